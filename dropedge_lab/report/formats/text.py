"""Plain text, the same in a terminal and in a pipe. A wide table continues below; none is cut."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len

from dropedge_lab.report.table import Report, Table, printable

_GAP = 2
_LABEL_SHARE = 4  # in a table that is too wide, a label wraps at this fraction of the width


def as_text(report: Report, width: int) -> str:
    blocks = [block for table in report.tables for block in _blocks(table, width)]
    blocks.append(_notes(report.notes, width))
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _blocks(table: Table, width: int) -> Iterator[list[str]]:
    table = table.with_text(printable)
    yield _wrap(table.title, width) + _wrap(table.caption, width)
    room = width + _GAP  # the last column needs no gap
    grid, widths = table, _widths(table, label_limit=width)
    if sum(widths) > room:
        grid = table.with_text(_tighten)
        widths = _widths(grid, label_limit=width // _LABEL_SHARE)
    for columns in grid.panels(widths, room) if grid.rows else ():
        yield _grid(grid.with_columns(columns), [widths[column] for column in columns], width)
    yield _notes(table.notes, width)
    for about, command in table.commands:
        # A command stays on one line, to be copied.
        yield [*_wrap(about, width), f"  {printable(command)}"]


def _tighten(text: str) -> str:
    for spaced in (" ± ", " → "):
        text = text.replace(spaced, spaced.strip())
    return text.replace(", +", ",+").replace(", -", ",-")


def _widths(table: Table, label_limit: int) -> list[int]:
    """Each column's width with its gap. Headers wrap to fit what is under them."""
    widths, rows = [], table.rows
    for column, name in enumerate(table.header):
        texts = [row[column] for row in rows]
        if column < table.labels:
            texts = [part for text in texts for part in _wrap(text, label_limit)]
        widths.append(max(map(cell_len, [*name.split(), *texts]), default=0) + _GAP)
    return widths


def _grid(table: Table, widths: list[int], width: int) -> list[str]:
    def draw(row: Sequence[str]) -> Iterator[str]:
        parts = [_wrap(text, room - _GAP) for text, room in zip(row, widths, strict=True)]
        for texts in zip_longest(*parts, fillvalue=""):
            line = ""
            for column, (text, room) in enumerate(zip(texts, widths, strict=True)):
                padding = " " * (room - _GAP - cell_len(text))
                right = table.right and column >= table.labels
                line += (padding + text if right else text + padding) + " " * _GAP
            yield line.rstrip()

    rule = "─" * (sum(widths) - _GAP)
    lines = [*draw(table.header), rule]
    for index, group in enumerate(table.groups):
        lines += [""] * bool(index) + _wrap(group.heading, width)
        lines += [line for row in group.rows for line in draw(row)]
    return [*lines, rule]


def _notes(notes: Sequence[str], width: int) -> list[str]:
    return [line for note in notes for line in _wrap(printable(note), width, indent="  ")]


def _wrap(text: str, width: int, indent: str = "") -> list[str]:
    if len(text) <= width:
        return [text] if text else []
    return textwrap.wrap(
        text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
