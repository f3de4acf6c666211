"""What is predicted of each node: one class, several labels, or a number."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dropedge_lab.errors import check_choice
from dropedge_lab.tasks.classes import Classes
from dropedge_lab.tasks.multilabel import Multilabel
from dropedge_lab.tasks.regression import Regression
from dropedge_lab.tasks.task import Task

TASKS: dict[str, type[Task]] = {each.name: each for each in (Classes, Multilabel, Regression)}


def task_named(name: object) -> Task:
    """The task of this name, before it has seen any label."""
    return TASKS[check_choice("dataset.task", name, TASKS)]()


def task_from(saved: Mapping[str, Any]) -> Task:
    """The task whose `as_json` is part of `saved`. What names no task has classes."""
    return task_named(saved.get("task", Classes.name)).restored(saved)


def task_of(labels: np.ndarray) -> Task:
    """The task whose labels have this form, with no names or scale."""
    if labels.ndim == 2:
        return Multilabel()
    return Regression() if labels.dtype.kind == "f" else Classes()
