"""Refuse ids that cannot be what their writer meant."""

import re
from collections.abc import Callable

import numpy as np

from dropedge_lab.datasets.assembly.checks import is_blank
from dropedge_lab.datasets.assembly.names import quoted
from dropedge_lab.errors import InputError

_EXPONENT = re.compile(r"\d(?:[.,](\d+))?[eE]\+(\d\d)")


def check_ids(ids: np.ndarray, error: Callable[[int, str], InputError]) -> None:
    """`ids` are NumPy's strings, and `error` names the row of the one at an index."""
    for place in np.flatnonzero(np.strings.find(ids, "\n") >= 0)[:1]:
        raise error(
            place,
            f"the id {quoted(ids[place])} has a line break in it; take that out or, if a quotation "
            "mark was left open, close it.",
        )
    for place in np.flatnonzero(np.strings.find(ids, "+") >= 0).tolist():
        match = _EXPONENT.fullmatch(ids[place])
        # Spreadsheets show a number of twelve digits or more in this way.
        if match and int(match[2]) > max(len(match[1] or ""), 10):
            raise error(
                place,
                f"the id {quoted(ids[place])} has lost digits, as when a spreadsheet rounds a long "
                "number; export the ids again, as text.",
            )
    words = np.flatnonzero(~np.strings.isdigit(ids) & (ids != ""))
    for place in words.tolist() if len(words) <= min(4, len(ids) // 10) else ():
        if is_blank(ids[place]) and not ids[place][-1].isdigit():
            raise error(
                place,
                f"every id is a number but {quoted(ids[place])}, which marks a missing one; fill "
                "it in, or remove the row.",
            )
