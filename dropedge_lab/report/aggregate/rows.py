"""A row: the current state of one arm of one cell, and the runs that count towards it."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, stdev
from typing import Any, NamedTuple, TypeVar

from dropedge_lab.records import (
    FAILED,
    FINISHED,
    NO_METHOD,
    PERTURBATIONS,
    Place,
    Record,
    sampler_of,
)
from dropedge_lab.report.aggregate.scale import Scale, has_collapsed, scale_of, standing
from dropedge_lab.report.aggregate.style import PLAIN, Style

OK, PARTIAL, NOT_RUN, SKIPPED, DROPPED = "ok", "partial", "not run", "skipped", "dropped"
UNSCORED = "no predictions"
# Settings that a row shows by its position, or pools.
PLACE_SETTINGS = frozenset(
    {"dataset", "split", "model", "depth", "method", "metric", "drop_rate", "seed"}
)
_Place = TypeVar("_Place", bound=Place)


class NodeGroup(NamedTuple):
    """Some test nodes, such as those whose `degree` is `3–4`; `size` of them on the mean split."""

    order: int
    by: str
    value: str
    size: int

    @property
    def name(self) -> str:
        return f"{self.by} {self.value}"


@dataclass(frozen=True, kw_only=True, eq=False)
class Row(Place):
    """One arm of one cell.

    status: `ok`, `partial` (some seeds are missing), `failed`, `not run`, `skipped`, `dropped`
            from a race, or with `no predictions` to score in another metric.
    reason: what failed, if anything did, or why it was dropped.
    runs:   one finished training for each seed, in order of seed. `failures` has the other seeds.
    search: the search trials that have ended.
    budget: if known, how many of them the winner was chosen from.
    parts:  if the search was repeated, a row for each. This row's winner is then the first one's,
            and its `drop_rate` is None unless they agree.
    chosen_by: the metric of its validation scores, if its test scores are in another. `trivial` is
            then the trivial predictor's validation score in that other metric.
    command: that of the sweep which asked for it, if it is known.
    data:   the axes that change its data, which `axes` then lacks.
    group:  if it is scored on only some of the test nodes, which.
    """

    status: str
    reason: str = ""
    runs: tuple[Record, ...] = ()
    failures: tuple[Record, ...] = ()
    drop_rate: float | None = None
    search: tuple[Record, ...] = ()
    budget: int = 0
    parts: tuple["Row", ...] = ()
    data_hash: str = ""
    chosen_by: str = ""
    trivial: float | None = None
    command: str = ""
    data: Mapping[str, Any] = field(default_factory=dict)
    group: NodeGroup | None = None
    style: Style = PLAIN

    # Rows key dictionaries by identity; the inherited comparison would fail on `axes`.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @property
    def arm(self) -> str:
        """The method, under the name that JSON and CSV give it."""
        return "original" if self.is_original else self.method

    @property
    def method_name(self) -> str:
        return self.style.method(self.method)

    @property
    def conditions(self) -> dict[str, Any]:
        """Its `data`, less the perturbations that do nothing."""
        return {
            key: value for key, value in self.data.items() if PERTURBATIONS.get(key, ...) != value
        }

    @property
    def is_perturbed(self) -> bool:
        return not PERTURBATIONS.keys().isdisjoint(self.conditions)

    @property
    def is_original(self) -> bool:
        return self.method == NO_METHOD

    @property
    def sampler(self) -> str | None:
        """What drops its edges; None if nothing does, or if it takes a run to tell."""
        ran = (run.settings.get("sampler") for run in (*self.runs, *self.search))
        return next(ran, None) or sampler_of(self.method)

    @property
    def n(self) -> int:
        return len(self.runs)

    @property
    def trials(self) -> int:
        """How many trials one search made; with several searches, the most."""
        if self.parts:
            return max(part.trials for part in self.parts)
        return min(len(self.search), self.budget) if self.budget else len(self.search)

    @property
    def has_run(self) -> bool:
        """Whether it had its chance, even if it failed or lost a race."""
        return self.status not in (NOT_RUN, SKIPPED)

    @property
    def searches(self) -> int:
        """How many searches have a winner among its runs."""
        return len({run.repeat for run in self.runs}) if self.trials else 0

    @cached_property
    def test_scores(self) -> dict[int, float]:
        return {run.seed: run.test_score for run in self.runs if run.test_score is not None}

    @cached_property
    def val_mean(self) -> float | None:
        return mean(run.val_score for run in self.runs)

    @property
    def test_mean(self) -> float | None:
        return mean(self.test_scores.values())

    @cached_property
    def test_std(self) -> float | None:
        return deviation(self.test_scores.values())

    @property
    def val_metric(self) -> str:
        return self.chosen_by or self.metric

    @cached_property
    def val_scale(self) -> Scale:
        trivial = mean(run.majority_score for run in self.runs)
        return scale_of(self.val_metric, trivial, self.val_mean)

    @cached_property
    def scale(self) -> Scale:
        """That of its test scores."""
        trivial = self.trivial if self.chosen_by else self.val_scale.whole
        return scale_of(self.metric, trivial, self.test_mean)

    @cached_property
    def varies_split(self) -> bool:
        """Whether its cell has several splits."""
        return any(run.varied_split for run in self.runs)

    @property
    def splits(self) -> int:
        """How many splits its runs had. Earlier releases gave a drawn split no index."""
        drawn = {run.seed for run in self.runs if run.varied_split and run.split_index is None}
        return len(drawn or {run.split_index for run in self.runs})

    @property
    def diverged(self) -> int:
        return sum(run.diverged for run in self.runs)

    @property
    def collapsed(self) -> int:
        """How many runs are no better, on validation, than the trivial predictor."""
        return sum(has_collapsed(self.val_metric, r.val_score, r.majority_score) for r in self.runs)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The runs' settings, without those that the row's place shows."""
        return own_settings(self.runs[0]) if self.runs else {}


def mean(values: Iterable[float | None]) -> float | None:
    """The mean of the values that are known."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def deviation(values: Iterable[float | None]) -> float | None:
    """The sample standard deviation of the values that are known; one value has none."""
    known = [value for value in values if value is not None]
    return stdev(known) if len(known) > 1 else None


def best_by_validation(rows: Iterable[Row]) -> Row:
    """The row with the best mean validation score; of equals, the shallowest.

    If none has a score, the one that best explains why.
    """
    rows = list(rows)
    ease = _ease_of_splits([row for row in rows if row.varies_split])

    def rank(row: Row) -> tuple[float, int, int]:
        luck = fmean(ease.get(run.seed, 0) for run in row.runs) if row.varies_split else 0
        metric = row.val_scale.metric
        score = -math.inf if row.val_mean is None else standing(metric, row.val_mean - luck)
        return -score, {FAILED: 1, NOT_RUN: 2, DROPPED: 3, SKIPPED: 4}.get(row.status, 0), row.depth

    return min(rows, key=rank)


def tally(records: Iterable[Record], seeds: int) -> dict[str, Any]:
    """The state of a row that wants `seeds` seeds of these trainings."""
    by_seed: dict[int, Record] = {}
    for record in sorted(records, key=lambda each: (is_scored(each), each.time, each.run_id)):
        by_seed[record.seed] = record
    counted = [by_seed[seed] for seed in sorted(by_seed)]
    runs = tuple(filter(is_scored, counted))
    failures = [record for record in counted if not is_scored(record)]
    if not runs:
        status = FAILED if failures else NOT_RUN
    else:
        status = PARTIAL if failures or len(runs) < seeds else OK
    reason = ""
    if failures:
        cause = failures[0].reason or "no finite score"
        reason = f"{len(failures)} of {len(counted)} seeds failed: {cause}"
    return {"runs": runs, "failures": tuple(failures), "status": status, "reason": reason}


def position(place: Place) -> dict[str, Any]:
    """The fields that put a record or plan in a cell, but for its axes."""
    names = ("dataset", "split", "model", "depth", "protocol", "metric")
    return {name: getattr(place, name) for name in names}


def original_of(place: Place, originals: Iterable[_Place]) -> _Place | None:
    """Among one backbone's original arms, the most specific one that fits this method.

    A method may have axes of its own, which the original arm lacks.
    """

    def axes(each: Place) -> set[Hashable]:
        return {(name, frozen(value)) for name, value in {"setup": "", **each.axes}.items()}

    fitting = (o for o in originals if o.beside in ("", place.method) and axes(o) <= axes(place))
    return max(fitting, key=lambda each: (bool(each.beside), len(each.axes)), default=None)


def belongs_to_method(setting: str) -> bool:
    """Whether this setting can affect only the arms that have a method."""
    return setting.startswith(("method", "sampler", "drop_rate"))


def own_settings(record: Record) -> dict[str, Any]:
    """A record's settings and axes, without those that its place shows."""
    merged = {**record.axes, **record.settings}
    return {name: merged[name] for name in sorted(merged.keys() - PLACE_SETTINGS)}


def varying(settings: Iterable[Mapping[str, Any]]) -> set[str]:
    """The names on which these settings do not all agree."""
    pairs = [{(name, frozen(value)) for name, value in each.items()} for each in settings]
    return {name for name, _ in set.union(*pairs) - set.intersection(*pairs)} if pairs else set()


def frozen(value: Any) -> Hashable:
    """A JSON value as a dictionary key, in which the order of names does not matter."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return frozenset((name, frozen(each)) for name, each in value.items())
    return tuple(map(frozen, value))


def _ease_of_splits(rows: list[Row]) -> dict[int, float]:
    """How far each seed's split lifts a score, so that missing the hard ones cannot win."""
    if not rows:
        return {}
    seeds = max(([run.seed for run in row.runs] for row in rows), key=len)
    complete = [row.runs for row in rows if [run.seed for run in row.runs] == seeds]
    levels = [fmean(run.val_score or 0 for run in runs) for runs in zip(*complete, strict=True)]
    usual = fmean(levels)
    return {seed: level - usual for seed, level in zip(seeds, levels, strict=True)}


def is_scored(record: Record) -> bool:
    scores = (record.val_score, record.test_score)
    return record.status == FINISHED and all(s is not None and math.isfinite(s) for s in scores)
