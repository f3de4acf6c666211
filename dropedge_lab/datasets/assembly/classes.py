"""Turn labels into classes: merge the spellings of one, and drop the marks for no label."""

import re
import shlex
import unicodedata
from collections import defaultdict
from dataclasses import replace

import numpy as np

from dropedge_lab.datasets.assembly.checks import NO_LABEL
from dropedge_lab.datasets.assembly.column import Column
from dropedge_lab.datasets.assembly.names import (
    Names,
    as_integer,
    as_number,
    distinct,
    name_list,
    quoted,
    quoted_list,
)
from dropedge_lab.errors import InputError
from dropedge_lab.tasks.classes import Classes


def merged(codes: np.ndarray, names: list[str]) -> tuple[np.ndarray, list[str]]:
    """Make `1` and `1.0` one name. Names stay as they are written unless two are one number."""
    numbers = [as_integer(name) for name in names]
    if len({*numbers}) == len(names) or not all(map(_is_integer_or_word, numbers)):
        return codes, names
    places, fewer = distinct(np.array(numbers, object))
    return np.append(places, -1)[codes], fewer


def _is_integer_or_word(name: str) -> bool:
    """False for a name such as 1.1: among section or version numbers, 1 and 1.0 differ."""
    return not name.replace(".", "", 1).isdigit() or "." not in name


def without(column: Column, marks: Names) -> Column:
    """Unlabel the nodes whose label is one of `marks`, in any letter case."""
    if not (gone := {as_integer(mark).casefold() for mark in name_list(marks, column.values)}):
        return column
    return column.keeping([as_integer(name).casefold() not in gone for name in column.values])


def check_no_marks(column: Column) -> None:
    """Refuse a class that may mean “no label”, as `unknown` may, or 999 far above the others."""
    numbers = [*map(as_number, column.values)]
    if {*numbers} == {-1, 1}:  # As the only classes, these mean no and yes.
        return
    marks = [
        name
        for name, number in zip(column.values, numbers, strict=True)
        if NO_LABEL.fullmatch(name)
        or (re.fullmatch(r"99+|255", as_integer(name)) and _stands_apart(number, numbers))
    ]
    if marks:
        raise _may_be_marks(column, marks, "")


def check_split_has_each_class(column: Column, masks: np.ndarray) -> None:
    """A class that is in no set of the given splits, K×3×N, may mean “no label” too."""
    if column.task != Classes.name:
        return
    used = {*np.unique(column.codes[masks.any((0, 1))])}
    unused = [column.values[c] for c in np.flatnonzero(column.counts()).tolist() if c not in used]
    if unused and len(column.values) > 2:
        raise _may_be_marks(column, unused, ", since no node of the given split has it")


def _may_be_marks(column: Column, marks: list[str], why: str) -> InputError:
    setting = ",".join(marks[:5])
    setting = "[null]" if setting == "null" else setting  # On its own, it unsets the setting.
    return InputError(
        f"{column.origin_of(column.values.index(marks[0]))}: {quoted_list(marks)} may mean that a "
        f"node has no label{why}. Set dataset.unlabelled={shlex.quote(setting)} if it marks the "
        "nodes to predict, or dataset.unlabelled='[]' if it is a label."
    )


def _stands_apart(number: float, numbers: list[float]) -> bool:
    return len(numbers) > 2 and all(other == number or 4 * other < number for other in numbers)


def as_classes(column: Column, notes: list[str], *, is_given: bool) -> Column:
    """With one name for each class: 2 for 2.0, and the commonest of `Fraud` and `fraud`.

    is_given: the user says that each value is a class, so spellings stay apart.
    """
    names, counts = list(column.values), column.counts()
    if all(as_integer(name).lstrip("-").isdigit() for name in names):
        names = [*map(as_integer, names)]
    if not is_given:
        _check_are_classes(column)
    for group in _lookalikes(names):
        shown = quoted_list([names[code] for code in group])
        if is_given:
            notes.append(f"{shown} are separate classes, since dataset.task=classes is set.")
            continue
        commonest = names[max(group, key=counts.__getitem__)]
        if len(commonest) == 1:
            raise InputError(
                f"{column.origin_of(group[0])}: {shown} differ only in case; write them alike or, "
                "if each is a class, set dataset.task=classes."
            )
        notes.append(f"{shown} were read as one class; dataset.task=classes keeps them apart.")
        names = [commonest if code in group else name for code, name in enumerate(names)]
    if names == list(column.values):
        return column
    places, fewer = distinct(np.array(names, object))
    return replace(column, codes=np.append(places, -1)[column.codes], values=fewer)


def _check_are_classes(column: Column) -> None:
    names, problem = column.values, ""
    if {"train", "test"} <= {*map(str.lower, names)}:
        problem = f"the labels {quoted_list(names)} look like a split"
    elif 2 * np.count_nonzero(column.counts() == 1) > len(names) > 5:
        problem = f"most of the {len(names):,} labels, such as {quoted(names[0])}, name one node"
    if problem:
        raise InputError(
            f"{column.origin_of(0)}: {problem}; set dataset.label to another column or, if they "
            "are the classes, set dataset.task=classes."
        )


def spelling(name: str) -> str:
    """Equal for names that differ only in case, accents, spaces or a full stop."""
    letters = (c for c in unicodedata.normalize("NFKD", name) if not "\u0300" <= c <= "\u036f")
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=\w)|\.$", "", "".join(letters)).casefold()


def _lookalikes(names: list[str]) -> list[list[int]]:
    groups = defaultdict(list)
    for code, name in enumerate(names):
        groups[spelling(name)].append(code)
    return [group for group in groups.values() if len(group) > 1]
