"""Encode a settled column of labels for its task, and refuse one with nothing to learn."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dropedge_lab.datasets.assembly.classes import spelling
from dropedge_lab.datasets.assembly.column import Column
from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import matched, natural_order, quoted, quoted_list
from dropedge_lab.datasets.assembly.tasks import CLASSES, REGRESSION
from dropedge_lab.errors import InputError
from dropedge_lab.tasks import task_named
from dropedge_lab.tasks.task import Task

_FIX = "the labels must be classes, not names; see dataset.label and dataset.task"


def task_for(column: Column, nodes: np.ndarray | None = None) -> Task:
    """The column's task, with the names that the source lists, or else that `nodes` have."""
    task, values = task_named(column.task), np.array(column.values, object)
    if column.names:
        return replace(task, names=tuple(column.names))
    if nodes is not None:
        values = values[np.unique(column.codes[nodes])]
        values = values[natural_order(values)]
    return task.named_by(values.tolist())


def encoded(column: Column, task: Task, notes: list[str]) -> np.ndarray:
    """The labels as a graph keeps them. `notes` are told of names that the task lacks."""
    values: Sequence[Any] = column.values
    if column.task == REGRESSION:
        pairs = zip(column.numbers().tolist(), values, strict=True)
        values = [text if math.isnan(number) else number for number, text in pairs]
    elif column.task == CLASSES:  # A saved model's class 2 may be written 2.0 here.
        places = matched(np.array(values, object), task.names)
        alike = {spelling(name): name for name in task.names}
        values = [
            alike.get(spelling(value), value) if at < 0 else task.names[at]
            for value, at in zip(values, places, strict=True)
        ]
    known = {*task.names}
    if unseen := [name for name in task.names_in(values) if name not in known]:
        notes.append(f"Labels that training never saw were left out: {quoted_list(unseen)}.")
    return task.encode(column.codes, values, column.origin)


def check_varies(origin: str, column: Column, task: Task, labels: np.ndarray) -> None:
    """Refuse labels that are all the same or, as classes, all different."""
    check_limit(origin, "classes", len(task.names), _FIX)
    nodes = np.flatnonzero(task.is_labelled(labels))
    example = quoted(column.values[column.codes[nodes[0]]]) if nodes.size else ""
    if column.task != CLASSES and nodes.size:
        if (labels[nodes] == labels[nodes[0]]).all():
            raise InputError(
                f"{column.origin(nodes[0])}: this label and every other are {example}, so there "
                "is nothing to learn; choose other labels (for dataset=csv, with dataset.label)."
            )
        return
    present = np.unique(labels[nodes]).size
    if present < 2:
        found = f"only one class, {example}" if present else "no labels"
        raise InputError(
            f"{origin} has {found}; label nodes of at least two classes, "
            "or choose other labels (for dataset=csv, with dataset.label)."
        )
    if present == nodes.size > 3:
        raise InputError(
            f"{origin} has {present:,} different labels for {nodes.size:,} nodes, such as "
            f"{example}; {_FIX}."
        )
