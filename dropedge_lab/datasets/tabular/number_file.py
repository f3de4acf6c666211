"""Read a file of numbers that a program wrote: commas between them, and no header."""

import re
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
    blocks: list[np.ndarray] = []
    done, room = 0, free_memory()
    with open_text(path) as file:
        while text := file.read(_BLOCK) + file.readline(_BLOCK):
            lines = text.removesuffix("\n").split("\n")
            check_limit(path, rows_are, done + len(lines))
            if keep_empty:
                lines = ["nan" if _EMPTY_ROW.fullmatch(line) else line for line in lines]
            if any(map(str.strip, lines)):
                width = blocks[0].shape[1] if blocks else None
                blocks.append(_block(path, lines, done, width, dtype))
                room -= 2 * blocks[-1].nbytes  # Joining the blocks copies them.
            if room < 0:
                raise too_large(path)
            done += len(lines)
    if not blocks:
        raise InputError(f"{path} has no rows.")
    return np.concatenate(blocks)


def _block(
    path: Path, lines: list[str], done: int, width: int | None, dtype: DTypeLike
) -> np.ndarray:
    if (block := _parsed(lines, width, dtype)) is not None:
        return block
    # Go through the rows one by one, to name the first that is wrong.
    rows = []
    for number, line in enumerate(lines, start=done + 1):
        if not line.strip():
            continue
        if (row := _parsed([line], width, dtype)) is None:
            wanted = "numbers" if width is None else f"{width:,} numbers, as the rows above are"
            raise InputError(
                f"{path}, row {number}: {quoted(line)} is not {wanted}; write numbers with commas "
                "between them, and no header."
            )
        rows.append(row)
        width = row.shape[1]
    return np.concatenate(rows)


def _parsed(lines: list[str], width: int | None, dtype: DTypeLike) -> np.ndarray | None:
    try:
        block = np.loadtxt(lines, dtype, delimiter=",", quotechar='"', comments=None, ndmin=2)
    except ValueError:
        return None
    return block if width in (None, block.shape[1]) else None
