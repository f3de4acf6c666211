"""What a node table holds beside its ids and labels: the split, the times and the features."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from dropedge_lab.datasets.assembly.column import Column
from dropedge_lab.datasets.assembly.features import (
    CATEGORY,
    DATE,
    NUMBER,
    TAGS,
    TEXT,
    VECTOR,
    Feature,
)
from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import name_list, quoted
from dropedge_lab.datasets.assembly.times import read_times
from dropedge_lab.datasets.splits import time_split
from dropedge_lab.datasets.tabular.column_types import ID, IGNORE, LEFT_OUT, infer_type
from dropedge_lab.datasets.tabular.column_values import read_feature, type_setting
from dropedge_lab.datasets.tabular.roles.split import GivenSplit, find_split
from dropedge_lab.datasets.tabular.settings import NodeColumns, typed_places
from dropedge_lab.datasets.tabular.sheet import Cells, Sheet
from dropedge_lab.errors import InputError
from dropedge_lab.tasks.task import UNLABELLED


@dataclass(frozen=True)
class Contents:
    """In the order of the table's rows.

    masks: its own split, 1×3×N.
    split: the columns that hold that split.
    times: read from the column `time`.
    types: those of the columns that are left out as ids.
    """

    features: list[Feature]
    left_out: dict[str, str]
    masks: np.ndarray | None = None
    split: str | None = None
    times: Column | None = None
    time: str | None = None
    types: Mapping[str, str] = field(default_factory=dict)


def read_contents(
    sheet: Sheet, names: NodeColumns, taken: Collection[int], labels: np.ndarray, notes: list[str]
) -> Contents:
    """`taken` has the id and the label."""
    if names.trained is not None:
        return Contents([_as_trained(sheet, *each, names) for each in names.trained.items()], {})
    header, early, times, time = sheet.header, sheet, None, None
    if names.time:
        place = header.find("dataset.time", names.time)
        times, time, taken = read_times(sheet.column(place)), header.title(place), [*taken, place]
        if names.periods is not None and (known := labels != UNLABELLED).any():
            # What a column holds is judged by the training period alone.
            periods = time_split(times.codes, known, fractions=names.periods).periods
            early = sheet[np.flatnonzero(periods == 0)]
    listed, kinds = _listed(sheet, names), _given_types(sheet, names)
    asked = [*listed, *(at for at, kind in kinds.items() if kind not in (ID, IGNORE))]
    others = [at for at in range(len(header.cells)) if at not in taken]
    free = [at for at in others if at not in listed and at not in kinds]
    split = find_split(sheet, names.split, free, notes, wanted=names.splits)
    for place in {*asked} & {*taken, *split.places}:
        raise InputError(
            f"Column {quoted(header.title(place))} of {sheet.name} is the id, label, split or "
            "time, so it cannot be a feature; take it out of dataset.columns and dataset.types."
        )
    features, left_out, one_hot = [], {}, 0
    for place in dict.fromkeys([*listed, *(at for at in others if at not in split.places)]):
        title, cells = header.title(place), sheet.columns[place]
        reason = "" if place in asked else _reason(sheet, place, names, split)
        kind = kinds.get(place, "")
        if not (kind or reason):
            kind = infer_type(title, early.columns[place], is_asked_for=place in listed)
        if reason or kind in LEFT_OUT:
            left_out[header.cells[place] or f"column {place + 1}"] = LEFT_OUT.get(kind, reason)
            continue
        header.find("a feature", title)  # Its name must be its own.
        feature = replace(read_feature(title, cells, kind), is_asked_for=place in listed)
        one_hot += len(feature.categories) if kind in (CATEGORY, TAGS) else 0
        check_limit(sheet.name, "one-hot features", one_hot, f"set {type_setting(title, IGNORE)}")
        features.append(_checked(feature, cells, names))
    masks = None if split.masks is None else split.masks[None]
    titles = ", ".join(map(header.title, split.places)) or None
    types = {name: ID for name, reason in left_out.items() if reason == LEFT_OUT[ID]}
    return Contents(features, left_out, masks, titles, times, time, types)


def feature_places(sheet: Sheet, names: NodeColumns) -> set[int]:
    """The columns that the user or a saved model names as features, if this table has them."""
    given = names.trained or name_list(names.features, sheet.header.cells)
    return {place for name in given for place in sheet.header.matching(name)}


def _listed(sheet: Sheet, names: NodeColumns) -> list[int]:
    header = sheet.header
    return [header.find("dataset.columns", n) for n in name_list(names.features, header.cells)]


def _given_types(sheet: Sheet, names: NodeColumns) -> dict[int, str]:
    header = sheet.header
    categorical = name_list(names.categorical, header.cells)
    places = [header.find("dataset.categorical", name) for name in categorical]
    return dict.fromkeys(places, CATEGORY) | typed_places(header, names.types)


def _reason(sheet: Sheet, place: int, names: NodeColumns, split: GivenSplit) -> str:
    """Why a column that the user did not ask for is no feature, whatever its type; or nothing."""
    title = sheet.header.cells[place]
    reasons = {
        "a split": place in split.left_out,
        "not in dataset.columns": names.features is not None,
        "it says how to draw the node": title in names.drawing,
        "it has no name": not title,
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def _as_trained(sheet: Sheet, name: str, kind: str, names: NodeColumns) -> Feature:
    place = sheet.header.find("the features that the model was trained with", name)
    cells = sheet.columns[place]
    # Any cell passes for text, so a column that has become something else must be looked for.
    is_free = kind == TEXT and place not in _given_types(sheet, names)
    if is_free and (now := infer_type(name, cells)) in (NUMBER, DATE, VECTOR):
        raise sheet.header.error(
            f"column {quoted(name)} has the type {now}, but the model was trained with text."
        )
    return _checked(read_feature(name, cells, kind, is_trained=True), cells, names)


def _checked(feature: Feature, cells: Cells, names: NodeColumns) -> Feature:
    if not names.fills and feature.kind != TAGS:
        values = np.asarray(feature.values)
        gaps = np.isnan(values).any(1) if values.ndim > 1 else values < 0
        for row in np.flatnonzero(gaps & (cells.rows >= 0))[:1]:
            problem = f"column {quoted(feature.name)} has a gap"
            raise cells.error(row, f"{problem}; fill it in, or set dataset.missing=fill.")
    return feature
