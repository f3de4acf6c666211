"""The one path from rows to verdicts: which rows are paired, and which are judged together.

An experiment is judged whole. A table only looks its rows up, so what it shows changes no verdict.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from dropedge_lab.records import FAILED, NO_METHOD, PAPER, SINGLE
from dropedge_lab.report.aggregate.rows import OK, UNSCORED, Row, best_by_validation
from dropedge_lab.report.aggregate.selection import CONTROLS
from dropedge_lab.report.compare import gain
from dropedge_lab.report.compare.gain import INCOMPLETE, MARGIN, NO_EVIDENCE, Comparison, Runs
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.compare.sides import Side, choose_reference, nearest, sides_of

# A smaller group of test nodes cannot show how much its gain varies.
_FEWEST_NODES = 5
_Key = TypeVar("_Key")


@dataclass(frozen=True, eq=False)
class Contrast:
    """A row against its reference, or several such pairs pooled.

    family: how many were tested together, this one included.
    """

    name: str
    pairs: Sequence[tuple[Row, Row]]
    result: Comparison
    family: int = 1

    @property
    def row(self) -> Row:
        return self.pairs[0][0]

    @property
    def reference(self) -> Row:
        return self.pairs[0][1]

    @property
    def is_fair(self) -> bool:
        """Under `paper`, the model alone is not tuned as its method is."""
        return not any(
            a.protocol == PAPER and a.model == b.model and a.is_original != b.is_original
            for a, b in self.pairs
        )

    @property
    def verdict(self) -> str | None:
        return self.result.verdict if self.is_fair or self.result.withheld == INCOMPLETE else None


def contrast(pairs: Sequence[tuple[Row, Row]], margin: float = MARGIN, name: str = "") -> Contrast:
    """The gain of each first row over the second, as if nothing else were tested."""
    return Contrast(name, pairs, gain.compare([(_runs(a), _runs(b)) for a, b in pairs], margin))


def judged(family: dict[_Key, Contrast]) -> dict[_Key, Contrast]:
    """The same, with Holm's correction over those that can have a verdict."""
    fair = {key: each.result for key, each in family.items() if each.is_fair}
    size = sum(bool(each.estimate and not each.withheld) for each in fair.values())
    results = zip(fair, gain.judge([*fair.values()]), strict=True)
    return family | {key: replace(family[key], result=own, family=size) for key, own in results}


def score_interval(row: Row) -> tuple[float, float] | None:
    """The 95% interval of the row's mean test score."""
    ends = gain.mean_interval(_runs(row).records, row.scale)
    return (row.scale.clipped(ends[0]), row.scale.clipped(ends[1])) if ends else None


class Comparisons:
    """Every value of the setting `by` against the `reference`, in all of an experiment's sections.

    There are three families for Holm's correction: `at_best`, `at_depth` and `pooled`.
    """

    def __init__(
        self,
        sections: Sequence[Section],
        by: str = "method",
        reference: object = None,
        margin: float = MARGIN,
    ) -> None:
        self.sections, self.by, self.margin = sections, by, margin
        self.sides = sides_of(sections, by)
        self.reference: Any = choose_reference(self.sides, by, reference)
        references = [side for side in self.sides if side.settings[by] == self.reference]
        self._against = {
            side: found
            for side in self.sides
            if side.settings[by] != self.reference and (found := nearest(side, references, by))
        }

    @property
    def reference_name(self) -> str:
        style, is_named = self.sections[0].style, self.by in ("method", "model")
        is_alone = self.reference == NO_METHOD
        return (style.value if is_named or is_alone else style.setting)(self.by, self.reference)

    @cached_property
    def at_best(self) -> dict[Row, Contrast]:
        """Each side at its best by validation, of the depths that both ran."""
        found: dict[Row, Contrast] = {}
        for side in self._against:
            found |= self._best(side, *self._choices(side, side.rows))
        return judged(found)

    @cached_property
    def at_depth(self) -> dict[Row, Contrast]:
        """Each row against the reference at its depth. One that is in `at_best` is as there."""
        found: dict[Row, Contrast] = {}
        for side in self._against:
            for row in side.rows:
                found |= self._best(side, *self._choices(side, [row], chosen=False))
        found = judged(found)
        best = self.at_best
        return found | {r: best[r] for r in found if r in best and best[r].pairs == found[r].pairs}

    @cached_property
    def pooled(self) -> dict[Side, Contrast]:
        """For each side, the mean gain of its value over all the cells of its protocol."""
        pools: dict[tuple[str, str], list[Side]] = defaultdict(list)
        for side, (other, *_) in self._against.items():
            # A `setup` marks a search from before the data or the settings changed.
            if "setup" not in side.settings and not side.rows[0].group:
                own = {k: v for k, v in side.settings.items() if k not in other.settings}
                style = side.section.style
                name = style.labelled(style.value(self.by, side.settings[self.by]), own)
                pools[side.section.protocol, name].append(side)
        found = judged(
            {
                key: contrast(pairs, self.margin, key[1])
                for key, sides in pools.items()
                if len(pairs := [*self._ended(sides)]) > 1
            }
        )
        return {side: pool for key, pool in found.items() for side in pools[key]}

    def _choices(
        self, side: Side, rows: Iterable[Row], *, chosen: bool = True
    ) -> tuple[list[Row], list[Row]]:
        """Those of these rows, and of the reference's, that have a depth in common."""
        ours = [row for row in rows if row.has_run]
        theirs = [row for other in self._against[side] for row in other.rows if row.has_run]
        depths = {row.depth for row in theirs}
        shared = depths & {row.depth for row in ours}
        # Another model that has one depth serves for all, unless that gives one side more choice.
        serves = len(depths) == 1 and not (chosen and shared and self.reference not in CONTROLS)
        if self.by == "depth" or (self.by == "model" and serves):
            return ours, theirs
        return [r for r in ours if r.depth in shared], [r for r in theirs if r.depth in shared]

    def _best(self, side: Side, ours: list[Row], theirs: list[Row]) -> dict[Row, Contrast]:
        if not (ours and theirs):
            return {}
        pair = row, _ = best_by_validation(ours), best_by_validation(theirs)
        if not all((each.n or each.status == FAILED) and each.status != UNSCORED for each in pair):
            return {}
        found = contrast([pair], self.margin, side.section.name_of(row))
        if row.group and row.group.size < _FEWEST_NODES and not found.result.withheld:
            found = replace(
                found, result=replace(found.result, estimate=None, withheld=NO_EVIDENCE)
            )
        return {row: found}

    def _ended(self, sides: Iterable[Side]) -> Iterator[tuple[Row, Row]]:
        """The pairs with no seed still to come. One with a failure stays, to be counted."""
        for each in (self.at_depth.get(row) for side in sides for row in side.rows):
            if each and (each.verdict == INCOMPLETE or {r.status for r in each.pairs[0]} == {OK}):
                yield each.pairs[0]


def _runs(row: Row) -> Runs:
    records = [*row.runs, *row.failures]
    if not (row.trials or row.budget):  # A recipe's runs are stored as a winner's are.
        records = [replace(run, stage=SINGLE) for run in records]
    # A search that failed, or lost a race, leaves a reason and no record of its reruns.
    is_lacking = bool(row.reason) or any(run.cut_short for run in row.runs)
    return Runs(records, is_lacking, row.scale, row.chosen_by)
