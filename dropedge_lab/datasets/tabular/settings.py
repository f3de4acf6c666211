"""The user's settings for a table's columns, checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dropedge_lab.datasets.assembly.names import Names, quoted, quoted_list
from dropedge_lab.datasets.assembly.source import Preprocessing, trained_columns
from dropedge_lab.datasets.assembly.times import time_name
from dropedge_lab.datasets.tabular.column_types import given_types
from dropedge_lab.datasets.tabular.header import Header
from dropedge_lab.errors import InputError, check_choice


def is_off(weight: object) -> bool:
    return str(weight).lower() in ("false", "none") and weight is not None


def is_first_version(preprocessing: Preprocessing | None) -> bool:
    return isinstance(preprocessing, Mapping) and preprocessing.get("version") == 1


@dataclass(frozen=True)
class EdgeColumns:
    """The user's names, or numbers from 1, for an edge list's columns, and how to read it.

    saved: a saved model's roles. What was in doubt about them was settled when it was trained.
    """

    source: str | None = None
    target: str | None = None
    weight: str | None = None
    header: bool | None = None
    bipartite: bool | None = None
    types: Mapping[str, str] = field(default_factory=dict)
    saved: Mapping[str, str | None] | None = None
    repeated: str = "max"


@dataclass(frozen=True)
class NodeColumns:
    """The user's settings for a node table.

    drawing: the columns that only say how to draw a node.
    trained: each feature column's type in training, when a saved model's columns are wanted.
    saved:   that model's roles.
    splits:  whether the table's own split is wanted.
    fills:   whether a feature may have gaps.
    periods: the `fractions` of a split by time, if that is wanted.
    """

    id: str | None = None
    label: str | None = None
    split: str | None = None
    features: Names = None
    categorical: Names = None
    unlabelled: Names = None
    types: Mapping[str, str] = field(default_factory=dict)
    drawing: Sequence[str] = ()
    splits: bool = True
    fills: bool = True
    trained: Mapping[str, str] | None = None
    saved: Mapping[str, str | None] = field(default_factory=dict)
    time: str | None = None
    periods: Sequence[float] | None = None

    def for_split(self, split: object, time: object, fractions: Sequence[float]) -> "NodeColumns":
        """These settings, and what follows from a loader's `split`, `time` and `fractions`."""
        name = time_name(time, split)
        by_time = name is not None and split in (None, "time")
        splits = not by_time and split in (None, "given")
        return replace(self, time=name, splits=splits, periods=fractions if by_time else None)

    def checked(
        self, types: Mapping[Any, Any] | None, missing: str, preprocessing: Preprocessing | None
    ) -> "NodeColumns":
        """These settings, and what follows from those of a loader."""
        return replace(
            self,
            types=given_types(types),
            fills=check_choice("dataset.missing", missing, ("refuse", "fill")) == "fill",
            trained=trained_columns(preprocessing) if preprocessing else None,
            saved=(preprocessing or {}).get("roles", {}),
        )


def typed_places(header: Header, types: Mapping[str, str]) -> dict[int, str]:
    """The types that the user gives to this table's columns."""
    found = {name: kind for name, kind in types.items() if header.matching(name)}
    return {header.find("dataset.types", name): kind for name, kind in found.items()}


def check_types_name_columns(types: Mapping[str, str], headers: Sequence[Header]) -> None:
    for name in types:
        if not any(header.matching(name) for header in headers):
            titles = quoted_list([title for header in headers for title in header.cells])
            raise InputError(
                f"There is no column {quoted(name)} for dataset.types; there are {titles}."
            )


def settling(roles: Mapping[str, str | None], task: str, unlabelled: Names) -> dict[str, Any]:
    """Settings that read a stored run's nodes, labels and split with no feature and no doubt."""
    source = roles.get("source")
    return {
        **{role: roles[role] for role in ("id", "label", "source", "target") if roles.get(role)},
        **({"header": False} if source == "1" and roles.get("target") == "2" else {}),
        "weight": "false",
        "bipartite": False,
        "columns": "[]",
        "categorical": None,
        "task": task,
        "unlabelled": "[]" if unlabelled is None else unlabelled,
    }
