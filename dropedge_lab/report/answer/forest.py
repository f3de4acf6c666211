"""The numbers and words of a forest plot: a line for each gain or score, with its interval."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.compare import gain
from dropedge_lab.report.compare.comparisons import Contrast, score_interval
from dropedge_lab.report.layouts import captions, cells

NO_VERDICT = "no verdict"
_WHY = {
    gain.HELPS: "beyond luck",
    gain.HURTS: "beyond luck",
    gain.EQUIVALENT: "too small to matter",
    gain.NO_EVIDENCE: "could be luck",
    gain.TOO_FEW: "too few seeds",
    gain.ONE_SEARCH: "only one search",
    gain.INCOMPLETE: "runs went wrong",
    None: "not tuned alike",
}
_DOUBTS = {gain.COLLAPSED: "runs collapsed", gain.OUTVOTED: "most cells disagree"}
VERDICTS = (gain.HELPS, gain.HURTS, gain.EQUIVALENT, gain.NO_EVIDENCE)


@dataclass(frozen=True, kw_only=True)
class Mark:
    """One line of the plot. Its numbers are in the unit that `axis` names.

    heading: that of its group of lines.
    margin:  half the width of the band in which a gain is too small to matter. A score has None.
    verdict: one of `VERDICTS`, or `NO_VERDICT`; `why` puts it in plain words.
    tag:     such as `best mean`, which is no verdict.
    """

    name: str
    detail: str = ""
    heading: str = ""
    axis: str
    value: float | None
    interval: tuple[float, float] | None
    text: str
    interval_text: str
    margin: float | None
    verdict: str = ""
    why: str = ""
    tag: str = ""


Forest = Sequence[Mark]


def forests(marks: Iterable[Mark]) -> list[Forest]:
    """One for each axis, since gains in different units cannot share one."""
    found: dict[str, list[Mark]] = defaultdict(list)
    for mark in marks:
        found[mark.axis].append(mark)
    return list(found.values())


def verdict_of(contrast: Contrast) -> str:
    return contrast.verdict if contrast.verdict in VERDICTS else NO_VERDICT


def gain_mark(contrast: Contrast, against: str, **labels: str) -> Mark:
    """`against` names the reference, if all the plot's lines have the same."""
    result, scale = contrast.result, contrast.result.scale
    if result.gain is None and len(contrast.pairs) == 1:  # Its result then has no scale.
        scale = contrast.reference.scale if contrast.reference.n else contrast.row.scale
    ends, rows = result.interval, [row for row, _ in contrast.pairs]
    metrics = " or ".join(sorted({row.scale.metric.title for row in rows}))
    axis = f"Gain in test {metrics}{f' over {against}' * bool(against)}, in {unit(contrast)}"
    if not scale.metric.is_percentage:
        axis = f"Fall in test {metrics}{f' from {against}' * bool(against)} {_own_units(rows[0])}"
    margin, why = scale.whole * result.margin / 100, _WHY[contrast.verdict]
    if result.doubt:
        why = _DOUBTS[result.doubt]
    elif contrast.verdict == gain.NO_EVIDENCE and ends and max(map(abs, ends)) < margin:
        # Its bar lies within the band, so the reader would expect `equivalent`.
        why = "too few test nodes"
    return Mark(
        axis=axis,
        value=None if result.gain is None else scale.factor * result.gain,
        interval=(scale.factor * ends[0], scale.factor * ends[1]) if ends else None,
        text=cells.signed(result.gain, scale),
        interval_text=" to ".join(scale.text(end, "+") for end in ends or ()),
        margin=scale.factor * margin,
        verdict=verdict_of(contrast),
        why=why,
        **labels,
    )


def score_mark(row: Row, **labels: str) -> Mark:
    scale, ends = row.scale, score_interval(row)
    axis = f"Test {scale.name}"
    return Mark(
        axis=axis if scale.metric.is_percentage else f"{axis} (lower is better) {_own_units(row)}",
        value=scale.factor * (row.test_mean or 0),
        interval=(scale.factor * ends[0], scale.factor * ends[1]) if ends else None,
        text=scale.text(row.test_mean or 0),
        interval_text=" to ".join(map(scale.text, ends or ())),
        margin=None,
        why=captions.plural(row.n, "seed") + cells.mishaps([row]),
        **labels,
    )


def unit(contrast: Contrast) -> str:
    """Of a gain that is a percentage. Only a pool of several targets turns an error into one."""
    has_errors = not all(row.scale.metric.is_percentage for row, _ in contrast.pairs)
    return f"percent of the error of {captions.SAME_ANSWER}" if has_errors else "points"


def _own_units(row: Row) -> str:
    return f"on {row.style.of(row.dataset)}, in the target's units"
