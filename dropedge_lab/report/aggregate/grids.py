"""Rows of plain grids and single runs: trainings that differ in nothing but the seed."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from dropedge_lab.records import (
    DROPEDGE,
    NO_METHOD,
    NO_SEARCH,
    NOISE_SEED,
    PERTURBATIONS,
    Place,
    Plan,
    Record,
    with_sampler,
)
from dropedge_lab.report.aggregate.rows import (
    NOT_RUN,
    PLACE_SETTINGS,
    SKIPPED,
    Row,
    belongs_to_method,
    frozen,
    own_settings,
    position,
    tally,
    varying,
)


def plain_rows(records: Sequence[Record], plans: Sequence[Plan]) -> list[Row]:
    """One row for each distinct setting, run or planned. Both arguments are in order of time."""
    backbones: dict[Hashable, tuple[list[Record], list[Plan]]] = defaultdict(lambda: ([], []))
    for record in _with_data_settings(records):
        backbones[_backbone(record)][0].append(record)
    for plan in plans:
        backbones[_backbone(plan)][1].append(plan)
    return [row for backbone in backbones.values() for row in _rows(*backbone)]


def _with_data_settings(records: Sequence[Record]) -> Iterator[Record]:
    """A run on the same data shows the settings that a reader has gained since an older run."""
    known: dict[str, dict[str, Any]] = defaultdict(dict)
    for record in records:
        own = {k: v for k, v in record.settings.items() if k.startswith("dataset.")}
        known[record.data_hash] |= {k: own[k] for k in own.keys() - {*PERTURBATIONS, NOISE_SEED}}
    for record in records:
        is_whole = known[record.data_hash].keys() <= record.settings.keys()
        yield (
            record
            if is_whole
            else replace(record, settings=known[record.data_hash] | {**record.settings})
        )


def _rows(records: list[Record], plans: list[Plan]) -> Iterator[Row]:
    """One backbone's rows. Its axes are those planned, and whatever tells a cell's runs apart."""
    pools: dict[Hashable, list[Record]] = defaultdict(list)
    for record in records:
        pools[_spot(record, own_settings(record)), record.data_hash].append(record)
    varied = _varied([pool[-1] for pool in pools.values()])
    varied |= {(plan.method, name) for plan in plans for name in _axes(plan)}
    shared = {name for _, name in varied if not belongs_to_method(name)}

    latest = {_spot(plan, _axes(plan)): plan for plan in plans}
    shapes = {frozenset(_axes(plan)) for plan in plans}
    unstarted = dict(latest)
    variants: dict[str, dict[Hashable, dict[str, Any]]] = defaultdict(dict)
    for pool in pools.values():
        last = pool[-1]
        settings = own_settings(last)
        spots = [_spot(last, {name: settings.get(name) for name in shape}) for shape in shapes]
        asked = [latest[spot] for spot in spots if spot in latest]
        seeds = max((plan.seeds for plan in asked), default=0)
        command = max(asked, key=lambda plan: plan.time).command if asked else ""
        for spot in spots:
            unstarted.pop(spot, None)
        axes = {k: v for k, v in settings.items() if k in shared or (last.method, k) in varied}
        variants[last.method][frozen(axes)] = axes
        yield _row(last, axes, data_hash=last.data_hash, command=command, **tally(pool, seeds))
    for plan in unstarted.values():
        # A plan that names no axes skips its depth on each of the backbone's lines.
        known = variants[plan.method] or variants[NO_METHOD]
        lines = known.values() if plan.skipped and not _axes(plan) else ()
        for axes in lines or [_axes(plan)]:
            yield _row(plan, axes, status=SKIPPED if plan.skipped else NOT_RUN)


def _varied(runs: list[Record]) -> set[tuple[str, str]]:
    """Each method with each setting that differs among its runs at one depth.

    A method may fix any setting, so its runs are only set against its own. But a sampler fixes
    none, so if it ran with other settings than the model alone, the user changed them.
    """
    arms: dict[tuple[str, int], list[dict[str, Any]]] = defaultdict(list)
    for run in runs:
        arms[run.method, run.depth].append(own_settings(run))
    varied = {(method, name) for (method, _), own in arms.items() for name in varying(own)}
    for run in runs:
        if run.method == with_sampler(DROPEDGE, run.settings.get("sampler", "uniform")):
            for alone in arms.get((NO_METHOD, run.depth), ()):
                changed = alone.keys() & varying([alone, own_settings(run)])
                varied |= {(NO_METHOD, name) for name in changed}
    return varied


def _row(source: Record | Plan, axes: dict[str, Any], **state: Any) -> Row:
    return Row(
        **{**position(source), "protocol": NO_SEARCH},
        **state,
        axes=axes,
        method=source.method,
        drop_rate=source.drop_rate,
        time=source.time,
    )


def _axes(plan: Plan) -> dict[str, Any]:
    return {name: value for name, value in plan.axes.items() if name not in PLACE_SETTINGS}


def _backbone(place: Place) -> Hashable:
    return place.dataset, place.split, place.model, place.metric


def _spot(source: Record | Plan, settings: dict[str, Any]) -> Hashable:
    return source.depth, source.method, source.drop_rate, frozen(settings)
