"""Joins the records of several files or stores, so that a training and a cell count once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from operator import attrgetter
from typing import Any

from dropedge_lab.errors import InputError
from dropedge_lab.records import (
    CONFIRM,
    ENSEMBLE,
    FINISHED,
    NO_SEARCH,
    PAPER,
    SEARCH,
    Experiment,
    Place,
    Plan,
    Record,
)
from dropedge_lab.remarks import say
from dropedge_lab.report.aggregate.rows import OK, Row, frozen, own_settings, position
from dropedge_lab.report.aggregate.selection import summarize


@dataclass
class _Version:
    """What one source has of one searched cell."""

    records: list[Record] = field(default_factory=list)
    plans: list[Plan] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)

    @property
    def studies(self) -> frozenset[str]:
        return frozenset(row.study for row in self.rows)

    @property
    def finished(self) -> int:
        return sum(row.status == OK for row in self.rows)

    @property
    def progress(self) -> tuple[int, int, int]:
        return (
            sum(row.searches for row in self.rows),
            sum(row.n for row in self.rows),
            sum(len(row.search) if row.parts else row.trials for row in self.rows),
        )

    @property
    def time(self) -> float:
        return max((row.time for row in self.rows), default=0)


def merge(sources: Sequence[Experiment]) -> Experiment:
    """One experiment from several. Of two copies of a training, the later source's is kept.

    A searched cell comes from one source, since the trials of two searches must not be mixed.
    The others add only reruns of the same winner on further seeds.
    """
    sources = [source for source in sources if source.records or source.plans]
    if len(sources) == 1:
        return sources[0]
    records = [r for source in sources for r in source.records if r.protocol == NO_SEARCH]
    plans = [p for source in sources for p in source.plans if p.protocol == NO_SEARCH]
    trials, conflicts = [], 0
    for versions in _searched_cells(sources):
        chosen = _choose(versions)
        plans += chosen.plans
        trials += [record for record in chosen.records if record.stage == SEARCH]
        winners = {_recipe(record) for record in chosen.records if record.stage != SEARCH}
        records += [r for version in versions for r in version.records if _recipe(r) in winners]
        conflicts += any(each.finished and each.studies != chosen.studies for each in versions)
    if conflicts:
        say(
            f"Searches that several sources finished with different data or settings: {conflicts}. "
            "The latest of each is shown; for another, report its file alone."
        )
    records.sort(key=lambda record: record.status == FINISHED)
    by_id = {record.run_id: record for record in records}
    distinct = {(_recipe(record), record.seed): record for record in by_id.values()}
    ensembles = {r.run_id: r for source in sources for r in source.records if r.stage == ENSEMBLE}
    return Experiment([*trials, *distinct.values(), *ensembles.values()], plans)


def check_joinable(experiments: Mapping[str, Experiment]) -> None:
    """Refuse experiments that differ in a data set's data or split, or in how they ran one cell."""
    records = {name: experiment.records for name, experiment in experiments.items()}
    for names, ours, theirs in _disagreements(records, attrgetter("dataset"), _data):
        (split, _), (other, _) = _data(ours), _data(theirs)
        how = f"splits ({split}; {other})" if split != other else "data or test nodes"
        raise InputError(
            f"{names} cannot be joined: they have different {how} for {ours.dataset}. Report each "
            "alone, or run them with the same dataset.* settings."
        )
    reruns = {name: [r for r in own if r.stage == CONFIRM] for name, own in records.items()}
    for names, run, _ in _disagreements(reruns, _search, attrgetter("first_study")):
        raise InputError(
            f"{names} cannot be joined: they trained {run.model} at depth {run.depth} with "
            f"method={run.method} on {run.dataset} with different settings or searches. Report "
            "each alone, or run both from one sweep file."
        )


def _disagreements(
    records: Mapping[str, Sequence[Record]],
    subject: Callable[[Record], Hashable],
    version: Callable[[Record], Any],
) -> Iterator[tuple[str, Record, Record]]:
    """The pairs of experiments that share a subject but no version of it, with a record of each."""
    found: dict[Hashable, dict[str, dict[Any, Record]]] = defaultdict(lambda: defaultdict(dict))
    for name, own in records.items():
        for record in own:
            found[subject(record)][name][version(record)] = record
    for versions in found.values():
        for (first, ours), (second, theirs) in combinations(versions.items(), 2):
            if ours.keys().isdisjoint(theirs):
                yield f"{first} and {second}", ours[min(ours)], theirs[min(theirs)]


def _data(record: Record) -> tuple[str, str]:
    return record.split + ", varied" * record.varied_split, record.data_hash


def _searched_cells(sources: Sequence[Experiment]) -> list[list[_Version]]:
    cells: dict[Hashable, dict[int, _Version]] = defaultdict(lambda: defaultdict(_Version))
    for number, (records, plans) in enumerate(sources):
        for record in records:
            if record.protocol != NO_SEARCH and record.stage != ENSEMBLE:
                cells[_search(record)][number].records.append(record)
        for plan in plans:
            if plan.protocol != NO_SEARCH:
                cells[_search(plan)][number].plans.append(plan)
    for versions in cells.values():
        for version in versions.values():
            version.rows = summarize(version.records, version.plans)
    return [list(versions.values()) for versions in cells.values()]


def _choose(versions: list[_Version]) -> _Version:
    """The latest study that was finished, if any was, in the version that got furthest."""
    latest = max(versions, key=lambda each: (each.finished, each.time))
    if latest.finished:
        versions = [each for each in versions if each.finished and each.studies == latest.studies]
    return max(reversed(versions), key=lambda each: (each.progress, each.time))


def _search(place: Place) -> Hashable:
    """Under `paper` a method and the model beside it share one search. No other arms do."""
    arm, beside = place.method, place.beside
    if beside and place.protocol == PAPER:
        arm, beside = beside, ""
    return *position(place).values(), frozen(place.axes), arm, beside


def _recipe(record: Record) -> Hashable:
    """What two trainings share if they differ only in seed, or in the machine that ran them."""
    study = () if record.protocol == NO_SEARCH else (record.study, record.winner)
    settings = frozen(own_settings(record))
    place = *position(record).values(), record.method
    return *place, *study, record.stage, record.drop_rate, record.data_hash, settings
