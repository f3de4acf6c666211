"""Tests the papers' claims against our results, and words each outcome for the results page.

A claim is a set of paired differences that should all be positive. Its verdict picks the headline,
and the sentences after it give the figures. No figure is typed by hand.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from dropedge_lab.records import NO_METHOD
from dropedge_lab.report.aggregate.rows import Row, best_by_validation
from dropedge_lab.report.aggregate.statistics import (
    HELPS,
    HURTS,
    NO_EVIDENCE,
    TOLERANCE,
    Difference,
    verdicts,
)
from dropedge_lab.report.compare.sections import Section, difference
from dropedge_lab.report.formats.markdown import escape
from dropedge_lab.report.layouts.captions import in_words, plural
from dropedge_lab.report.papers.evidence import Evidence
from dropedge_lab.report.published import published

HOLDS, HOLDS_IN_PART = "holds where tested", "holds in part"
FAILS, NOT_TESTED = "does not hold", "not tested"
DEEP = 16
# The name of a data set, and a difference on it that the claim says is positive.
Comparison = tuple[str, Difference | None]


@dataclass(frozen=True)
class Finding:
    """What became of one claim. `text` is Markdown, and is empty if the claim was not tested."""

    claim: str
    verdict: str
    text: str = ""


@dataclass(frozen=True)
class _Claim:
    """The words for one claim.

    statement: the claim, as it would follow "that".
    in_part:   the headline if only some comparisons bear it out.
    size:      a sentence on the mean difference. It may use {graphs}, {amount} ("0.4 points") and
               {direction}, which is the first of `directions` if the claim's side is ahead.
    subject:   what is ahead when a difference is positive.
    """

    statement: str
    in_part: str
    size: str
    subject: str
    directions: tuple[str, str] = ("higher", "lower")

    def headline(self, verdict: str) -> str:
        return {
            HOLDS: self.statement[0].upper() + self.statement[1:],
            HOLDS_IN_PART: self.in_part,
            FAILS: f"Our results go against the claim that {self.statement}",
            NO_EVIDENCE: f"We find no evidence that {self.statement}",
        }[verdict]


_EVERY_BACKBONE = _Claim(
    "DropEdge improves every backbone under the paper's protocol",
    "DropEdge helps in some cases, but not across the board",
    "On {graphs} it {direction} {amount} on average, under the paper's protocol, which tunes"
    " only the model with DropEdge.",
    "It",
    ("adds", "costs"),
)
_TUNED_AS_HARD = _Claim(
    "DropEdge helps when the original is tuned as hard",
    "DropEdge sometimes helps even when the original is tuned as hard",
    "On {graphs}, the mean {direction} is then {amount}.",
    "DropEdge",
    ("gain", "loss"),
)
_DEEP_GCNS = _Claim(
    f"plain GCNs lose accuracy at {DEEP} layers or more",
    f"Plain GCNs sometimes lose accuracy at {DEEP} layers or more",
    "On {graphs} they average {amount} {direction} their best shallower version.",
    "The shallow GCN",
    ("below", "above"),
)
_DEEP_DROPEDGE = _Claim(
    f"DropEdge helps at {DEEP} layers or more",
    f"DropEdge does not reliably help at {DEEP} layers or more",
    "These deep models average {amount} {direction} with it, on {graphs}.",
    "It",
)
_OTHER_GRAPHS = _Claim(
    "DropEdge beats a random graph and a GLASSO graph",
    "DropEdge beats some of the replacement graphs, random or learnt by GLASSO",
    "On {graphs}, dropping edges scores {amount} {direction} on average than replacing them.",
    "Dropping",
)
_BY_FEATURES = _Claim(
    "dropping by features beats uniform dropping",
    "Dropping by features sometimes beats uniform dropping",
    "It scores {amount} {direction} on {graphs}.",
    "It",
)
_GCNII_BEST = _Claim(
    "GCNII beats the other models on the public split",
    "GCNII clearly beats some of the other models on the public split",
    "On {graphs} it {direction} them by {amount} on average.",
    "It",
    ("leads", "trails"),
)
_GCNII_DEEP = _Claim(
    "GCNII gains from depth",
    "GCNII sometimes gains from depth",
    "On {graphs}, its deepest version scores {amount} {direction} than its shallowest.",
    "The deepest",
)


def findings(evidence: Evidence) -> list[Finding]:
    """The outcome of each of the papers' claims, in the order of the page."""
    found = evidence.sections
    searched, public = found("backbones"), found("chen_table2")
    other_graphs = _samplers(found("huang_tables4_5"), "uniform", ("erdos_renyi", "glasso"))
    return [
        _test(_EVERY_BACKBONE, _gains(searched)),
        _test(_TUNED_AS_HARD, _gains(found("backbones_fair"))),
        _test(_DEEP_GCNS, _losses_with_depth(searched)),
        _test(_DEEP_DROPEDGE, _gains(searched, DEEP)),
        _against_published("Huang et al.'s Table 2", searched, best=False),
        _test(_OTHER_GRAPHS, other_graphs),
        _test(_BY_FEATURES, _samplers(found("huang_table6"), "feature", ("uniform",))),
        _test(_GCNII_BEST, _against_gcnii(public)),
        _against_published("Chen et al.'s Table 2", public, best=True),
        _test(_GCNII_DEEP, _deep_gcnii(found("chen_table3"))),
    ]


def summary(evidence: Evidence) -> list[str]:
    """An item for each tested claim, and one that names the rest."""
    outcomes = findings(evidence)
    untested = [f"whether {each.claim}" for each in outcomes if each.verdict == NOT_TESTED]
    if not any(section.name.startswith("reddit") for section in evidence.sections("backbones")):
        untested.append("any claim about Reddit")
    items = [each.text for each in outcomes if each.text]
    return items + ([f"**We have not tested** {'; '.join(untested)}."] if untested else [])


def _test(claim: _Claim, comparisons: Iterable[Comparison]) -> Finding:
    """Judge a claim by those of its comparisons that have enough seeds for a p-value."""
    known = [(name, gap) for name, gap in comparisons if gap and gap.p_value is not None]
    if not known:
        return Finding(claim.statement, NOT_TESTED)
    gaps = [gap for _, gap in known]
    counts = Counter(verdicts(gaps))
    wins, losses = counts[HELPS], counts[HURTS]
    if wins > losses:
        verdict = HOLDS if wins == len(gaps) else HOLDS_IN_PART
    else:
        verdict = FAILS if losses else NO_EVIDENCE
    mean = fmean(gap.mean for gap in gaps)
    size = claim.size.format(
        graphs=graph_names(name for name, _ in known),
        amount=_amount(mean),
        direction=claim.directions[mean < 0],
    )
    tally = _tally(claim.subject, gaps, wins, losses)
    return Finding(claim.statement, verdict, f"**{claim.headline(verdict)}.** {size} {tally}")


def _tally(subject: str, gaps: Sequence[Difference], wins: int, losses: int) -> str:
    """Say how many differences are positive, and how many are clear in each direction."""
    total, ahead = len(gaps), sum(gap.mean > TOLERANCE for gap in gaps)
    if total == 1:
        clarity = "is clear" if wins or losses else "could be chance"
        return f"That is a single comparison, and the difference {clarity}."
    if wins == total:
        return f"The gap is clear in {'both' if total == 2 else f'all {total}'} comparisons."
    share = f"all {total}" if ahead == total else f"{ahead or 'none'} of {total}"
    clearly = f", clearly so in {wins or 'none'}" if ahead else ""
    behind = f"clearly behind in {losses}" if losses else "never clearly behind"
    rest = "" if ahead == total else f", and {behind}"
    return f"{subject} is ahead in {share} comparisons{clearly}{rest}."


def _against_published(table: str, sections: list[Section], *, best: bool) -> Finding:
    """Judge a published table. A score is reached if our 95% interval is not wholly below it."""
    claim = f"we reach the accuracies in {table}"
    names, gaps, reached = [], [], 0
    for section in sections:
        for row in (section.at_best_depth() if best else section).rows:
            figure, scores = published(row, best=best), list(row.test_scores.values())
            if figure and figure.fraction and (interval := row.test_interval):
                names.append(section.name)
                gaps.append(fmean(scores) - figure.fraction)
                reached += figure.fraction <= interval[1]
    if not gaps:
        return Finding(claim, NOT_TESTED)
    if reached == len(gaps):
        verdict, headline = HOLDS, f"We reach every accuracy that we tested from {table}"
    elif reached:
        share = "most" if 2 * reached > len(gaps) else "only some"
        verdict, headline = HOLDS_IN_PART, f"We reach {share} of the accuracies in {table}"
    else:
        verdict, headline = FAILS, f"We fall short of the accuracies in {table}"
    # Few seeds give a wide interval, which reaches a score more easily, so count the means apart.
    matched = sum(gap > -TOLERANCE for gap in gaps)
    text = f"We match or beat {matched or 'none'} of the {plural(len(gaps), 'published score')}"
    if close := reached - matched:
        text += f", {'and' if matched else 'but'} {close}{' more' if matched else ''}"
        text += f" {'lies' if close == 1 else 'lie'} within our 95% interval"
    # One collapsed run, ours or the paper's, would decide a mean.
    middle = median(gaps)
    typical = f"we are {_amount(middle)} {'lower' if middle < 0 else 'higher'} at the median"
    return Finding(claim, verdict, f"**{headline}.** {text}. On {graph_names(names)} {typical}.")


def _amount(difference: float) -> str:
    return f"{abs(100 * difference):.1f} points"


def graph_names(names: Iterable[str]) -> str:
    """The citation graphs and Reddit are proper names. The others are written as in `dataset=`."""
    proper = ("cora", "citeseer", "pubmed", "reddit")
    return in_words([n.capitalize() if n in proper else escape(n) for n in dict.fromkeys(names)])


def _gains(sections: list[Section], least_depth: int = 0) -> Iterator[Comparison]:
    """DropEdge minus the original, for every model at every depth from `least_depth` up."""
    for section in sections:
        for line in section.lines:
            depths = (depth for depth in section.depths if depth >= least_depth)
            yield from ((section.name, line.gain(depth)) for depth in depths)


def _losses_with_depth(sections: list[Section]) -> Iterator[Comparison]:
    """A plain GCN at its best shallow depth, by validation, minus each of its deep versions."""
    for section in sections:
        for model in ("gcn", "gcn_b"):
            rows = _rows(section, model, NO_METHOD)
            if shallow := [row for row in rows if row.depth < DEEP]:
                best = best_by_validation(shallow)
                yield from ((section.name, difference(best, r)) for r in rows if r.depth >= DEEP)


def _deep_gcnii(sections: list[Section]) -> Iterator[Comparison]:
    """The deepest GCNII minus the shallowest."""
    for section in sections:
        for model in ("gcnii", "gcnii_star"):
            rows = sorted(_rows(section, model, NO_METHOD), key=lambda row: row.depth)
            if rows and rows[0].depth < DEEP <= rows[-1].depth:
                yield section.name, difference(rows[-1], rows[0])


def _against_gcnii(sections: list[Section]) -> Iterator[Comparison]:
    """GCNII minus each other model, with and without DropEdge."""
    for section in sections:
        others = [row for row in section.rows if not row.model.startswith("gcnii")]
        for own in _rows(section, "gcnii", NO_METHOD):
            yield from ((section.name, difference(own, other)) for other in others)


def _samplers(sections: list[Section], better: str, worse: tuple[str, ...]) -> Iterator[Comparison]:
    """The sampler that is claimed to be `better` minus each of the `worse`, on `gcn_b`."""
    for section in sections:
        rows = {row.sampler: row for row in section.rows if row.n and row.model == "gcn_b"}
        yield from ((section.name, difference(rows.get(better), rows.get(w))) for w in worse)


def _rows(section: Section, model: str, arm: str) -> list[Row]:
    return [row for row in section.rows if row.n and (row.model, row.method) == (model, arm)]
