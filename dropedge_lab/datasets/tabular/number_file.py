"""Read a file of numbers that a program wrote: commas between them, and no header."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from dropedge_lab.datasets.assembly.limits import check_limit, too_large
from dropedge_lab.datasets.assembly.names import quoted
from dropedge_lab.datasets.tabular.text_file import open_text
from dropedge_lab.errors import InputError
from dropedge_lab.resources import free_memory

_BLOCK = 1 << 22  # In characters.
_EMPTY_ROW = re.compile(r'\s*(""\s*)?')


def read_number_file(
    path: Path, rows_are: str, dtype: DTypeLike = np.float64, *, keep_empty: bool = False
) -> np.ndarray:
    """The file as a matrix.

    rows_are:   `nodes` or `edges`, whose limit applies.
    keep_empty: an empty row of a single column is NaN, where it would be skipped.
    """
    number, line, room = 0, "", free_memory()

    def filled_lines() -> Iterator[str]:
        nonlocal number, line, room
        with open_text(path) as file:
            while text := file.read(_BLOCK) + file.readline(_BLOCK):
                lines = text.removesuffix("\n").split("\n")
                check_limit(path, rows_are, number + len(lines))
                # NumPy may copy the matrix as it grows.
                room -= 2 * np.dtype(dtype).itemsize * (len(lines) + text.count(","))
                if room < 0:
                    raise too_large(path)
                for line in lines:
                    number += 1
                    if keep_empty and _EMPTY_ROW.fullmatch(line):
                        yield "nan"
                    elif line.strip():
                        yield line

    rows = filled_lines()
    if (first := next(rows, None)) is None:
        raise InputError(f"{path} has no rows.")
    top = number
    try:
        return np.loadtxt(
            chain([first], rows), dtype, delimiter=",", quotechar='"', comments=None, ndmin=2
        )
    except InputError:
        raise
    except ValueError as error:  # NumPy stopped at the row that is wrong.
        width = "" if number == top else f"{first.count(',') + 1:,} "
        raise InputError(
            f"{path}, row {number}: {quoted(line)} is not {width}numbers; write as many in each "
            "row, with commas between them, and no header."
        ) from error
