"""The gains that the results page opens with: each over one cell or pooled over several."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.aggregate.statistics import (
    HELPS,
    HURTS,
    NO_EVIDENCE,
    TOLERANCE,
    TOO_FEW,
    Difference,
    verdicts,
)
from dropedge_lab.report.compare.pooling import Pooled, pooled
from dropedge_lab.report.compare.sections import difference
from dropedge_lab.report.layouts import cells

_Key = TypeVar("_Key")
DROPEDGE_VERDICTS = {
    HELPS: "DropEdge helps",
    HURTS: "DropEdge hurts",
    NO_EVIDENCE: "We find no evidence that DropEdge helps",
}


def judged(claims: Mapping[_Key, Sequence[tuple[Row, Row]]]) -> dict[_Key, tuple[Pooled, str]]:
    """The gain and the verdict of each claim that has enough seeds, corrected for their number."""
    gains = {name: each for name, pairs in claims.items() if (each := _over(pairs))}
    words = verdicts([each.gain for each in gains.values()])
    found = zip(gains, gains.values(), words, strict=True)
    return {name: (each, word) for name, each, word in found if word != TOO_FEW}


def clear_alone(
    claims: Mapping[_Key, Sequence[tuple[Row, Row]]],
) -> dict[tuple[_Key, str], list[str]]:
    """By claim and verdict, the graph of each pair that is clear alone, which a mean can hide."""
    singly = {(key, pair): [pair] for key, pairs in claims.items() for pair in pairs}
    clear: dict[tuple[_Key, str], list[str]] = {}
    for (key, (row, _)), (_, word) in judged(singly).items():
        if word in (HELPS, HURTS):
            clear.setdefault((key, word), []).append(row.dataset)
    return clear


def _over(pairs: Sequence[tuple[Row, Row]]) -> Pooled | None:
    if len(pairs) != 1:
        return pooled(pairs)
    gain = difference(*pairs[0])
    return Pooled(gain, 1, int(gain.mean > TOLERANCE)) if gain else None


def stated(gain: Difference) -> str:
    """As in `+1.2 [+0.4, +2.0] points`."""
    return f"{cells.gain_with_interval(gain, gain.n)} points"
