"""Turn labels into classes: merge the spellings of a number, and drop the marks for no label."""

import numpy as np

from dropedge_lab.datasets.assembly.column import Column
from dropedge_lab.datasets.assembly.names import Names, as_integer, distinct, name_list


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
