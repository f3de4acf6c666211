"""Compares two sets of runs: the gain, its interval, and the verdict that it earns."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from dropedge_lab.records import CONFIRM, Record
from dropedge_lab.report.aggregate.rows import is_scored
from dropedge_lab.report.aggregate.scale import POINTS, Scale, has_collapsed, shared_scale
from dropedge_lab.report.aggregate.statistics import ALPHA, MIN_PAIRS, TOLERANCE, holm
from dropedge_lab.report.compare.hits import from_hits
from dropedge_lab.report.compare.scores import score
from dropedge_lab.report.compare.uncertainty import (
    Estimate,
    Sample,
    Tested,
    over_draws,
    over_draws_and_nodes,
)

HELPS, HURTS, EQUIVALENT, NO_EVIDENCE = "helps", "hurts", "equivalent", "no evidence"
TOO_FEW, ONE_SEARCH, INCOMPLETE = "too few seeds", "one search", "incomplete"
# Why a pool's verdict can be withheld.
COLLAPSED, OUTVOTED = "collapsed runs drive it", "most cells go the other way"
MARGIN = 1.0
# Test nodes ÷ training nodes, where runs drew their splits and did not record it.
_UNKNOWN_OVERLAP = 1.0
_MOST_DRAWS = 1000

_Records = Sequence[Record]
# Reading and scoring a run's predictions is the slow part, and a run is in many comparisons.
_TESTED: WeakKeyDictionary[Callable[[], object], dict[str, Tested | None]] = WeakKeyDictionary()


class Runs(NamedTuple):
    """One arm's runs, one for each seed, failed ones too; and how many more were asked for.

    scale, chosen_by: as in a `Row`.
    """

    records: _Records
    missing: int = 0
    scale: Scale = POINTS
    chosen_by: str = ""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """A method against its reference. `margin` is in hundredths of `scale.whole`.

    gain:      above zero where the method is better, even if its score is then lower. None if a
               run failed or is missing, or if the two share no seed.
    scale:     that of the gain and its interval. `estimate` is a share of its `whole`.
    n:         the pairs of runs behind it; in a pool, those of the cell with the fewest.
    cells:     how many were pooled. The gain was above zero in `ahead`, and below in `behind`.
    searches:  the fewest of any arm that was searched; 0 if none was.
    withheld:  the verdict, if it is not for the estimate to give.
    doubt:     why a pool's is withheld, if its mean does not speak for its cells.
    diverged:  whether a run of the method did, and whether one of the reference did. Such a run
               counts with its best epoch, but no verdict may then speak for its side.
    level:     what the p-value must be under; `judge` lowers it for a family.
    """

    gain: float | None = None
    scale: Scale = POINTS
    n: int = 0
    cells: int = 1
    ahead: int = 0
    behind: int = 0
    searches: int = 0
    estimate: Estimate | None = None
    withheld: str = ""
    doubt: str = ""
    diverged: tuple[bool, bool] = (False, False)
    margin: float = MARGIN
    level: float = ALPHA

    @property
    def interval(self) -> tuple[float, float] | None:
        """At 95%, with no correction for a family."""
        return _interval(self.estimate, self.scale) if self.estimate else None

    @property
    def p_value(self) -> float | None:
        return self.estimate.p_value if self.estimate else None

    @property
    def covers_nodes(self) -> bool:
        """Whether the interval was built from the runs' predictions."""
        return bool(self.estimate and self.estimate.nodes)

    @property
    def verdict(self) -> str:
        return self.withheld or (self._verdict(self.estimate) if self.estimate else TOO_FEW)

    @property
    def needed(self) -> int | None:
        """About how many searches in all, or else seeds, would settle a `no evidence`.

        It takes the gain to stay as it is. None if no number would.
        """
        if self.verdict != NO_EVIDENCE or self.withheld or not self.estimate:
            return None
        draws = self.estimate.draws
        while draws < _MOST_DRAWS:
            draws += max(1, draws // 10)
            if self._verdict(self.estimate.with_draws(draws)) != NO_EVIDENCE:
                return math.ceil(draws * (self.searches or self.n) / self.estimate.draws)
        return None

    @property
    def test_set_too_small(self) -> bool:
        """Whether the luck of the test nodes would leave it at `no evidence`, however many runs."""
        if self.verdict != NO_EVIDENCE or self.withheld or not self.estimate or self.needed:
            return False
        return self.estimate.with_draws(_MOST_DRAWS).is_limited_by_nodes

    def in_points(self) -> "Comparison":
        """The same, with the gain as a share of `scale.whole`."""
        return replace(self, gain=self.gain and self.gain / self.scale.whole, scale=POINTS)

    def _verdict(self, estimate: Estimate) -> str:
        # First, since a gain that is shown to be smaller than the margin does not matter.
        if estimate.is_within(self.margin / 100, ALPHA):
            return INCOMPLETE if any(self.diverged) else EQUIVALENT
        if estimate.p_value >= self.level:
            return NO_EVIDENCE
        if estimate.value > 0:
            return INCOMPLETE if self.diverged[0] else HELPS
        return INCOMPLETE if self.diverged[1] else HURTS


def compare(pairs: Sequence[tuple[Runs, Runs]], margin: float = MARGIN) -> Comparison:
    """The gain of a method's runs over its reference's; of several such pairs, their mean gain."""
    found = _compare(pairs, margin)
    if len(pairs) == 1 or found.withheld or found.verdict == NO_EVIDENCE:
        return found
    if not found.interval:
        return replace(found, withheld=NO_EVIDENCE)
    sound = [pair for pair in pairs if not any(map(_has_collapsed, pair))]
    if len(sound) < len(pairs) and (not sound or _compare(sound, margin).verdict != found.verdict):
        return replace(found, withheld=NO_EVIDENCE, doubt=COLLAPSED)
    if 2 * {HELPS: found.behind, HURTS: found.ahead}.get(found.verdict, 0) > found.cells:
        return replace(found, withheld=NO_EVIDENCE, doubt=OUTVOTED)
    return found


def judge(family: Sequence[Comparison]) -> list[Comparison]:
    """The same, with Holm's correction: the chance of any false `helps` or `hurts` is `ALPHA`."""
    p_values = [each.estimate.p_value for each in family if each.estimate and not each.withheld]
    # Holm's steps end at this level: all that passed are under it, and no others.
    level = ALPHA / max(sum(adjusted >= ALPHA for adjusted in holm(p_values)), 1)
    return [replace(each, level=level) for each in family]


def mean_interval(records: _Records, scale: Scale = POINTS) -> tuple[float, float] | None:
    """The 95% interval of the mean test score of those runs that have one."""
    runs = [run for run in records if is_scored(run)]
    if len(runs) < MIN_PAIRS:
        return None
    return _interval(_estimate([(1 / scale.whole, runs, _draws(runs))]), scale)


def _interval(estimate: Estimate, scale: Scale) -> tuple[float, float] | None:
    ends = estimate.interval(ALPHA)
    return (ends[0] * scale.whole, ends[1] * scale.whole) if ends else None


def _compare(pairs: Sequence[tuple[Runs, Runs]], margin: float) -> Comparison:
    method, reference = (
        any(run.diverged for pair in pairs for run in pair[side].records) for side in (0, 1)
    )
    found = Comparison(cells=len(pairs), margin=margin, diverged=(method, reference))
    if any(arm.missing or not all(map(is_scored, arm.records)) for pair in pairs for arm in pair):
        return replace(found, withheld=INCOMPLETE)
    cells = [_matched(ours.records, theirs.records) for ours, theirs in pairs]
    arms = [arm for cell in cells for arm in cell]
    if not (n := min(map(len, arms), default=0)):
        return replace(found, withheld=TOO_FEW)
    scale, weights = _weights(pairs)
    gains = [
        weight * float(_scores(ours).mean() - _scores(theirs).mean())
        for weight, (ours, theirs) in zip(weights, cells, strict=True)
    ]
    searches = min(filter(None, map(_searches, arms)), default=0)
    ahead, behind = (sum(sign * gain > TOLERANCE for gain in gains) for sign in (1, -1))
    found = replace(found, gain=fmean(gains) * scale.whole, scale=scale, n=n, searches=searches)
    found = replace(found, ahead=ahead, behind=behind)
    if n < MIN_PAIRS:
        return replace(found, withheld=TOO_FEW)
    terms = [
        (sign * weight / len(cells), arm, _draws(arm, other))
        for weight, (ours, theirs) in zip(weights, cells, strict=True)
        for sign, arm, other in ((1, ours, theirs), (-1, theirs, ours))
    ]
    return replace(found, estimate=_estimate(terms), withheld=ONE_SEARCH if searches == 1 else "")


def _weights(pairs: Sequence[tuple[Runs, Runs]]) -> tuple[Scale, list[float]]:
    """The gain's scale, and what turns each pair's difference into a share of its `whole`.

    Different targets have no unit in common, so their pool is in points.
    """
    scales = [shared_scale([ours.scale, theirs.scale]) for ours, theirs in pairs]
    scale = POINTS
    if len({(ours.records[0].data_hash, ours.scale.metric) for ours, _ in pairs}) == 1:
        scale = shared_scale(scales)
        scales = [scale] * len(pairs)
    return scale, [each.metric.sign / each.whole for each in scales]


def _matched(ours: _Records, theirs: _Records) -> tuple[_Records, _Records]:
    """The runs with a seed that both have; or a split, if a seed's split differs between them."""
    splits = {run.seed: run.split_index for run in theirs}
    by_split = all(run.split_index is not None for run in (*ours, *theirs)) and any(
        splits.get(run.seed, run.split_index) != run.split_index for run in ours
    )

    def key(run: Record) -> int | None:
        return run.split_index if by_split else run.seed

    shared = {*map(key, ours)} & {*map(key, theirs)}
    return [r for r in ours if key(r) in shared], [r for r in theirs if key(r) in shared]


def _draws(runs: _Records, other: _Records = ()) -> list[int]:
    """For each run, the widest luck that it shares with others: its split, search or seed.

    An arm without searches follows those of the `other`, so that pairs of seeds stay together.
    """
    searches = _searches(runs)
    if searches < 2 <= _searches(other) and {r.seed for r in runs} == {r.seed for r in other}:
        draw = dict(zip((run.seed for run in other), _draws(other), strict=True))
        return [draw[run.seed] for run in runs]
    splits = [run.split_index or 0 for run in runs]
    # Earlier releases reran one search's winner on several splits.
    spans_splits = searches > 1 and len({(run.repeat, run.split_index) for run in runs}) > searches
    if len(set(splits)) > 1 and not spans_splits:
        return splits
    return [run.repeat if searches > 1 else run.seed for run in runs]


def _estimate(terms: Sequence[tuple[float, _Records, list[int]]]) -> Estimate:
    """Of a weighted sum of arms' mean scores. Each term is a weight, the runs, and their draws."""
    arms = [runs for _, runs, _ in terms]
    samples = [
        Sample(weight, _scores(runs), np.array(draws), graph=runs[0].dataset)
        for weight, runs, draws in terms
    ]
    overlap = max(map(_overlap, arms))
    if all(_tested(run) for runs in arms for run in runs):
        samples = [
            replace(sample, tested=[*filter(None, map(_tested, runs))])
            for sample, runs in zip(samples, arms, strict=True)
        ]
        return over_draws_and_nodes(samples, one_split=not overlap)
    if not overlap:
        return over_draws(samples)
    # Splits of one graph share nodes. Without predictions, Nadeau and Bengio's (2003) term covers
    # that: the overlap times the variance of one seed's result.
    by_seed = over_draws(
        [
            replace(sample, draws=np.array([run.seed for run in runs]))
            for sample, runs in zip(samples, arms, strict=True)
        ]
    )
    shared = overlap * by_seed.draws * by_seed.by_draw
    return replace(over_draws(samples), by_node=shared, lasting=shared)


def _overlap(runs: _Records) -> float:
    """Test nodes ÷ training nodes if the runs had several splits, and otherwise 0."""
    splits = {r.seed if r.varied_split and r.split_index is None else r.split_index for r in runs}
    return fmean(run.test_ratio or _UNKNOWN_OVERLAP for run in runs) if len(splits) > 1 else 0.0


def _tested(run: Record) -> Tested | None:
    if not run.predictions:
        return from_hits(run.test_hits) if run.test_hits else None
    known = _TESTED.setdefault(run.predictions, {})
    if run.metric not in known:
        stored = run.predictions()
        known[run.metric] = stored and Tested(
            stored.test.nodes, score(run.metric, stored.test).influence
        )
    return known[run.metric]


def _scores(runs: _Records) -> np.ndarray:
    return np.array([run.test_score for run in runs])


def _searches(runs: _Records) -> int:
    return len({run.repeat for run in runs if run.stage == CONFIRM})


def _has_collapsed(arm: Runs) -> bool:
    return any(
        has_collapsed(arm.chosen_by or run.metric, run.val_score, run.majority_score)
        for run in arm.records
    )
