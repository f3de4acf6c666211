"""Rows of plain grids and single runs: trainings that differ in nothing but the seed."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from dropedge_lab.records import NO_SEARCH, ORIGINAL, Place, Plan, Record
from dropedge_lab.report.aggregate.rows import (
    NOT_RUN,
    PLACE_SETTINGS,
    SKIPPED,
    UNIFORM,
    Row,
    belongs_to_method,
    frozen,
    own_settings,
    plain_arm,
    position,
    tally,
    varying,
)


def plain_rows(records: Sequence[Record], plans: Sequence[Plan]) -> list[Row]:
    """One row for each distinct setting, run or planned. Both arguments are in order of time."""
    backbones: dict[Hashable, tuple[list[Record], list[Plan]]] = defaultdict(lambda: ([], []))
    for record in records:
        backbones[_backbone(record)][0].append(record)
    for plan in plans:
        backbones[_backbone(plan)][1].append(plan)
    return [row for backbone in backbones.values() for row in _rows(*backbone)]


def _rows(records: list[Record], plans: list[Plan]) -> Iterator[Row]:
    """One backbone's rows. Its axes are those planned, and whatever tells a cell's runs apart.

    Methods differ in their settings by nature, so each method's runs are only set against its own.
    """
    pools: dict[Hashable, list[Record]] = defaultdict(list)
    cells: dict[tuple[str, int, str], list[dict[str, Any]]] = defaultdict(list)
    for record in records:
        settings = own_settings(record)
        pool = pools[_spot(record, settings), record.data_hash]
        if not pool:
            cells[_method(record), record.depth, record.sampler].append(settings)
        pool.append(record)
    varied = {(method, name) for (method, *_), runs in cells.items() for name in varying(runs)}
    varied |= {(_method(plan), name) for plan in plans for name in _axes(plan)}
    shared = {name for _, name in varied if not belongs_to_method(name)}

    latest = {_spot(plan, _axes(plan)): plan for plan in plans}
    shapes = {frozenset(_axes(plan)) for plan in plans}
    unstarted = dict(latest)
    variants: dict[Hashable, dict[Hashable, dict[str, Any]]] = defaultdict(dict)
    for pool in pools.values():
        last = pool[-1]
        settings = own_settings(last)
        spots = [_spot(last, {name: settings.get(name) for name in shape}) for shape in shapes]
        seeds = max((latest[spot].seeds for spot in spots if spot in latest), default=0)
        for spot in spots:
            unstarted.pop(spot, None)
        axes = {k: v for k, v in settings.items() if k in shared or (_method(last), k) in varied}
        variants[_method(last), last.sampler][frozen(axes)] = axes
        yield _row(last, axes, data_hash=last.data_hash, **tally(pool, seeds))
    for plan in unstarted.values():
        # A plan that names no axes skips its depth on each of the backbone's lines.
        known = variants[_method(plan), plan.sampler]
        if not known and plan.method:
            known = variants["", UNIFORM]
        lines = known.values() if plan.skipped and not _axes(plan) else ()
        for axes in lines or [_axes(plan)]:
            yield _row(plan, axes, status=SKIPPED if plan.skipped else NOT_RUN)


def _row(source: Record | Plan, axes: dict[str, Any], **state: Any) -> Row:
    return Row(
        **{**position(source), "protocol": NO_SEARCH},
        **state,
        axes=axes,
        method=source.method,
        arm=plain_arm(source),
        drop_rate=source.drop_rate,
        time=source.time,
    )


def _axes(plan: Plan) -> dict[str, Any]:
    return {name: value for name, value in plan.axes.items() if name not in PLACE_SETTINGS}


def _method(source: Record | Plan) -> str:
    """The named method; empty for the model alone."""
    return "" if source.arm == ORIGINAL else source.method


def _backbone(place: Place) -> Hashable:
    return place.dataset, place.split, place.model, place.metric


def _spot(source: Record | Plan, settings: dict[str, Any]) -> Hashable:
    return source.depth, source.sampler, plain_arm(source), source.drop_rate, frozen(settings)
