"""The papers' claims, each put to the differences that bear on it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from statistics import fmean

from dropedge_lab.records import DROPEDGE, ORIGINAL
from dropedge_lab.report.aggregate.rows import Row, best_by_validation
from dropedge_lab.report.aggregate.statistics import TOLERANCE, Difference, mean_interval, verdicts
from dropedge_lab.report.compare.sections import Section, difference
from dropedge_lab.report.layouts.captions import plural
from dropedge_lab.report.layouts.cells import points
from dropedge_lab.report.papers.evidence import Evidence
from dropedge_lab.report.published import published

_DEEP = 16
_HOLDS = "holds where tested"
# A difference that the claim says is positive, with the name of its data set.
Test = tuple[str, Difference | None]


def claims(evidence: Evidence) -> list[str]:
    """A sentence for each claim that was tested, then one that names the rest."""
    found = evidence.sections
    searched, public = found("backbones"), found("chen_table2")
    findings = {
        "DropEdge improves every backbone under the paper's protocol": _tested(_gains(searched)),
        "DropEdge helps when the original is tuned as hard": _tested(
            _gains(found("backbones_fair"))
        ),
        f"Plain GCNs lose accuracy at {_DEEP} layers or more": _tested(_losses(searched)),
        f"DropEdge helps at {_DEEP} layers or more": _tested(_gains(searched, _DEEP)),
        "The accuracies in Huang et al.'s Table 2 are reached": _reached(searched, best=False),
        "DropEdge beats a random graph and a GLASSO graph": _tested(
            _samplers(found("huang_tables4_5"), "uniform", ("erdos_renyi", "glasso"))
        ),
        "Dropping by features beats uniform dropping": _tested(
            _samplers(found("huang_table6"), "feature", ("uniform",))
        ),
        "GCNII beats the other models on the public split": _tested(_against_gcnii(public)),
        "The accuracies in Chen et al.'s Table 2 are reached": _reached(public, best=True),
        "GCNII gains from depth": _tested(_deep_gcnii(found("chen_table3"))),
    }
    sentences = [f"**{claim}**: {finding}" for claim, finding in findings.items() if finding]
    untested = [claim for claim, finding in findings.items() if not finding]
    if not any(section.name.startswith("reddit") for section in searched):
        untested.append("Every claim about Reddit")
    return sentences + ([f"**Not tested**: {'. '.join(untested)}."] if untested else [])


def _tested(tests: Iterable[Test]) -> str:
    known = [(name, gap) for name, gap in tests if gap and gap.p_value is not None]
    if not known:
        return ""
    words = Counter(verdicts([gap for _, gap in known]))
    shown, contrary = words["helps"], words["hurts"]
    if shown > contrary:
        verdict = _HOLDS if shown == len(known) else "holds in part"
    else:
        verdict = "does not hold" if contrary else "no evidence"
    means = [gap.mean for _, gap in known]
    return (
        f"{verdict}. Shown in {shown} of {plural(len(known), 'comparison')} on {_graphs(known)},"
        f" and the opposite in {contrary}. The difference is positive in"
        f" {sum(mean > TOLERANCE for mean in means)}, and {points(fmean(means))} points on average."
    )


def _reached(sections: list[Section], *, best: bool) -> str:
    """Whether each published figure is at most the top of our interval."""
    cells = []
    for section in sections:
        for row in (section.at_best_depth() if best else section).rows:
            figure, scores = published(row, best=best), list(row.test_scores.values())
            if figure and figure.fraction and (interval := mean_interval(scores)):
                gap = fmean(scores) - figure.fraction
                cells.append((section.name, (figure.fraction <= interval[1], gap)))
    if not cells:
        return ""
    reached = sum(is_reached for _, (is_reached, _) in cells)
    # Few seeds give a wide interval, which reaches a figure more easily.
    matched = sum(gap > -TOLERANCE for _, (_, gap) in cells)
    verdict = _HOLDS if reached == len(cells) else "holds in part" if reached else "does not hold"
    return (
        f"{verdict}. Our interval reaches {reached} of {plural(len(cells), 'published figure')} on"
        f" {_graphs(cells)}, and our mean {matched}; our means differ from them by"
        f" {points(fmean(gap for _, (_, gap) in cells))} points on average."
    )


def _graphs(named: Iterable[tuple[str, object]]) -> str:
    return ", ".join(dict.fromkeys(name for name, _ in named))


def _gains(sections: list[Section], least_depth: int = 0) -> Iterator[Test]:
    for section in sections:
        for line in section.lines:
            depths = (depth for depth in section.depths if depth >= least_depth)
            yield from ((section.name, line.gain(depth)) for depth in depths)


def _losses(sections: list[Section]) -> Iterator[Test]:
    for section in sections:
        for model in ("gcn", "gcn_b"):
            rows = _rows(section, model, ORIGINAL)
            if shallow := [row for row in rows if row.depth < _DEEP]:
                best = best_by_validation(shallow)
                yield from ((section.name, difference(best, r)) for r in rows if r.depth >= _DEEP)


def _deep_gcnii(sections: list[Section]) -> Iterator[Test]:
    for section in sections:
        for model in ("gcnii", "gcnii_star"):
            rows = sorted(_rows(section, model, ORIGINAL), key=lambda row: row.depth)
            if rows and rows[0].depth < _DEEP <= rows[-1].depth:
                yield section.name, difference(rows[-1], rows[0])


def _against_gcnii(sections: list[Section]) -> Iterator[Test]:
    for section in sections:
        others = [row for row in section.rows if not row.model.startswith("gcnii")]
        for own in _rows(section, "gcnii", ORIGINAL):
            yield from ((section.name, difference(own, other)) for other in others)


def _samplers(sections: list[Section], better: str, worse: tuple[str, ...]) -> Iterator[Test]:
    for section in sections:
        rows = {row.sampler: row for row in _rows(section, "gcn_b", DROPEDGE)}
        yield from ((section.name, difference(rows.get(better), rows.get(w))) for w in worse)


def _rows(section: Section, model: str, arm: str) -> list[Row]:
    return [row for row in section.rows if row.n and (row.model, row.arm) == (model, arm)]
