"""Puts the question and the verdicts into words. It takes a verdict to say that one won."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from dropedge_lab.records import FAILED, NO_METHOD
from dropedge_lab.report.aggregate.rows import NOT_RUN, PARTIAL, SKIPPED, UNSCORED, Row
from dropedge_lab.report.answer.findings import NAMED, Finding
from dropedge_lab.report.answer.forest import NO_VERDICT, unit, verdict_of
from dropedge_lab.report.compare.comparisons import Comparisons, Contrast
from dropedge_lab.report.compare.gain import (
    EQUIVALENT,
    HELPS,
    HURTS,
    INCOMPLETE,
    NO_EVIDENCE,
    ONE_SEARCH,
    TOO_FEW,
)
from dropedge_lab.report.layouts.captions import SAME_ANSWER, in_words, plural

_MOST_NAMED = 3
_DOUBTS = {
    EQUIVALENT: "which is too small to matter",
    NO_EVIDENCE: "which could be luck",
    TOO_FEW: "but there are too few seeds to rule out luck",
    ONE_SEARCH: "but that could be the luck of a single search",
    INCOMPLETE: "but runs diverged",
    None: "but protocol paper tunes only one side, which favours the method",
}
# For one comparison, and for several.
_COUNTED = {
    HELPS: ("is better", "are better"),
    HURTS: ("is worse", "are worse"),
    EQUIVALENT: ("differs too little to matter", "differ too little to matter"),
    NO_EVIDENCE: ("could be luck", "could be luck"),
    NO_VERDICT: ("has no verdict", "have no verdict"),
}
_LACKING = {
    FAILED: "failed",
    PARTIAL: "with seeds missing",
    NOT_RUN: "not run",
    UNSCORED: "with no stored predictions",
}


def some(names: Iterable[str], nouns: str, joint: str = "and") -> str:
    """The names if they are few, and otherwise their number."""
    own = [*dict.fromkeys(names)]
    if len(own) > _MOST_NAMED:
        return f"{'any of ' * (joint == 'or')}{len(own)} {nouns}"
    return f" {joint} ".join(filter(None, [", ".join(own[:-1]), *own[-1:]]))


def graphs(rows: Sequence[Row]) -> str:
    return some((row.style.of(row.dataset) for row in rows), "graphs")


@dataclass(frozen=True)
class Wording:
    """The sentences about some findings of these `comparisons`."""

    comparisons: Comparisons
    findings: Sequence[Finding]

    @property
    def is_about_methods(self) -> bool:
        return self.comparisons.reference == NO_METHOD

    def question(self, along: str = "") -> str:
        by, rows = self.comparisons.by, [each.contrast.row for each in self.findings]
        style = rows[0].style
        nouns = f"{by}s" if by in (*NAMED, "depth") else "settings"
        subjects = some((each.subject for each in self.findings), nouns, "or")
        models = some((style.of(row.model) for row in rows), "models")
        asked = f"help {models}"
        if not self.is_about_methods:
            asked = f"beat {self.comparisons.reference_name}" + f" for {models}" * (by != "model")
        groups = f", for nodes of each {rows[0].group.by}" if rows[0].group else ""
        curve = f", as {style.of(along)} changes" * bool(along)
        return f"Does {subjects} {asked} on {graphs(rows)}{groups}{curve}?"

    def answer(self, pools: Sequence[Contrast], *, is_whole: bool) -> tuple[str, str]:
        """The reply in a few words, and the sentence behind it. `is_whole`: nothing is lacking."""
        count, better, worse = len(self.findings), self._with(HELPS), self._with(HURTS)
        verdicts = {verdict_of(each.contrast) for each in self.findings}
        if better:
            share = f"{len(better)} of {count}" if len(better) < count else f"all {count}"
            reply = f"Yes, in {share} comparisons." if count > 1 else "Yes."
            if worse:
                reply = f"It depends: better in {share} comparisons, and worse in {len(worse)}."
            return reply, self._clear(better)
        if pool := next((each for each in pools if each.verdict == HELPS), None):
            return "It depends." if worse else "On average, yes.", self._on_average(pool)
        if verdicts <= {HURTS, EQUIVALENT} and is_whole:
            if worse:
                return "No.", self._clear(worse)
            return "No, not by enough to matter.", self._unclear()
        if verdicts == {NO_VERDICT}:
            return "No verdict.", self._unclear()
        return "No clear winner." if count > 1 else "Too close to call.", self._unclear()

    def support(self, pools: Sequence[Contrast], said: str) -> Iterator[str]:
        """What the answer's own sentence leaves out."""
        if len(self.findings) > 1:
            yield tally("comparisons", [each.contrast for each in self.findings])
        clear = [self._clear(worse)] if (worse := self._with(HURTS)) else []
        decided = [each for each in pools if each.verdict in (HELPS, HURTS)]
        clear += map(self._on_average, decided[:1])
        yield from (text for text in clear if text != said)

    def _with(self, verdict: str) -> list[Finding]:
        """The largest first."""
        own = (each for each in self.findings if each.contrast.verdict == verdict)
        return sorted(own, key=lambda each: -abs(each.size))

    def _clear(self, findings: Sequence[Finding]) -> str:
        first, is_gain = findings[0], findings[0].contrast.verdict == HELPS
        if findings[1:]:
            return (
                f"The largest clear {'gain' if is_gain else 'loss'} is for {first.subject}"
                f"{self._where(first)}: {size(first.contrast)}."
            )
        verb = first.contrast.verdict
        if not self.is_about_methods:
            verb = f"{'beats' if is_gain else 'loses to'} {self.comparisons.reference_name}"
        return f"{first.subject} {verb}{self._where(first)}, by {size(first.contrast)}."

    def _unclear(self) -> str:
        known = [each for each in self.findings if each.contrast.result.gain is not None]
        if not known:
            return "Runs failed or are missing, so no gain can be given."
        top = max(known, key=lambda each: each.size)
        if top.contrast.verdict == HURTS:
            return self._clear(self._with(HURTS))
        name = top.subject + self._where(top)
        if known[1:]:
            name = f"The {'front-runner' if top.size > 0 else 'closest'}, {name},"
        side = "ahead" if top.size >= 0 else "behind"
        doubt, (low, high) = _DOUBTS[top.contrast.verdict], top.contrast.result.interval or (0, 0)
        if top.contrast.verdict == NO_EVIDENCE and low * high > 0:
            doubt += f" among {top.contrast.family} comparisons"
        return f"{name} is {side} by {size(top.contrast)}, {doubt}."

    def _on_average(self, pool: Contrast) -> str:
        side = "better" if pool.verdict == HELPS else "worse"
        return (
            f"Averaged over {len(pool.pairs)} comparisons, {pool.name} is {side} by {size(pool)}."
        )

    def _where(self, finding: Finding) -> str:
        words = {"with": finding.model, "on": finding.place, "at": finding.depth}
        if finding.contrast is self.comparisons.at_best.get(finding.contrast.row):
            del words["at"]
        return "".join(f" {word} {text}" for word, text in words.items() if text)


def size(contrast: Contrast) -> str:
    """As in `1.6 points (95% interval 1.0 to 2.1)`. A loss and its interval are turned round."""
    result, scale = contrast.result, contrast.result.scale
    sign = -1 if (result.gain or 0) < 0 else 1
    text = scale.text(abs(result.gain or 0))
    text += f" {unit(contrast)}" if scale.metric.is_percentage else f" in {scale.metric.title}"
    ends = sorted(sign * end for end in result.interval or ())
    return text + f" (95% interval {' to '.join(map(scale.text, ends))})" * bool(ends)


def tally(nouns: str, contrasts: Sequence[Contrast]) -> str:
    """How many have each verdict."""
    counts, total = Counter(map(verdict_of, contrasts)), len(contrasts)
    if len(counts) == 1:
        return f"{'Both' if total == 2 else f'All {total}'} {nouns} {_COUNTED[min(counts)][1]}."
    parts = [f"{n} {words[n > 1]}" for key, words in _COUNTED.items() if (n := counts[key])]
    return f"Of {total} {nouns}, {in_words(parts)}."


def lacking(rows: Sequence[Row]) -> str:
    """A sentence on the results that are not whole; empty if all are."""
    counts = Counter(row.status for row in rows if row.status != SKIPPED)
    parts = [f"{counts[status]} {words}" for status, words in _LACKING.items() if counts[status]]
    total = plural(counts.total(), "result")
    return f"The sweep is incomplete: of {total}, {in_words(parts)}." * bool(parts)


def mishaps(rows: Iterable[Row]) -> str:
    """A sentence on the runs that count in a mean although they went wrong."""
    # Each group of nodes has a row of the same runs.
    rows = [*{row.runs[0].run_id: row for row in rows if row.n}.values()]
    counts = {
        f"did no better than {SAME_ANSWER}": sum(row.collapsed for row in rows),
        "diverged": sum(row.diverged for row in rows),
    }
    parts = [f"{count} {words}" for words, count in counts.items() if count]
    total = plural(sum(row.n for row in rows), "run")
    return f"Of the {total} that count, {in_words(parts)}." * bool(parts)
