"""Writes tables as plain text. Columns that do not fit the width continue below."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len

from dropedge_lab.report.table import Report, Table, is_bold, printable, wrap

_GAP = 2
_LABEL_SHARE = 4  # in a table that is too wide, a label wraps at this fraction of the width


def as_text(report: Report, width: int) -> str:
    blocks = [block for table in report.tables for block in _blocks(table, width)]
    has_bold = any(is_bold(cell) for table in report.tables for row in table.rows for cell in row)
    blocks.append(_notes([*report.notes, *["Asterisks stand for bold."] * has_bold], width))
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _blocks(table: Table, width: int) -> Iterator[list[str]]:
    table = table.with_text(printable, "*{}*")
    yield wrap(table.title, width) + wrap(table.caption, width)
    room = width + _GAP  # the last column needs no gap
    grid, widths = table, _widths(table, label_limit=width)
    if sum(widths) > room:
        grid = table.tightened()
        widths = _widths(grid, label_limit=width // _LABEL_SHARE)
    for columns in grid.panels(widths, room) if grid.rows else ():
        yield _grid(grid.with_columns(columns), [widths[column] for column in columns], width)
    yield _notes(table.notes, width)
    for about, command in table.commands:
        # A command stays on one line, to be copied.
        yield [*wrap(about, width), f"  {printable(command)}"]


def _widths(table: Table, label_limit: int) -> list[int]:
    return [width + _GAP for width in table.widths(label_limit)]


def _grid(table: Table, widths: list[int], width: int) -> list[str]:
    def draw(row: Sequence[str]) -> Iterator[str]:
        parts = [wrap(text, room - _GAP) for text, room in zip(row, widths, strict=True)]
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
        lines += [""] * bool(index) + wrap(group.heading, width)
        lines += [line for row in group.rows for line in draw(row)]
    return [*lines, rule]


def _notes(notes: Sequence[str], width: int) -> list[str]:
    return [line for note in notes for line in wrap(printable(note), width, indent="  ")]
