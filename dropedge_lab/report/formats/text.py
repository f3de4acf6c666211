"""Writes tables as plain text. Columns that do not fit the width continue below."""

from collections.abc import Iterator, Sequence

from dropedge_lab.report.table import Report, Table, printable, wrap

_GAP = 2
_LABEL_SHARE = 4  # in a table that is too wide, a label wraps at this fraction of the width


def as_text(report: Report, width: int) -> str:
    paragraphs = [lines for table in report.tables for lines in _paragraphs(table, width)]
    paragraphs.append(_notes([*report.notes, *report.advice], width))
    if report.commands:
        paragraphs.append(["To settle more:", *(f"  {printable(c)}" for c in report.commands)])
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"


def _paragraphs(table: Table, width: int) -> Iterator[list[str]]:
    table = table.with_text(printable, "*{}*")
    yield wrap(table.title, width) + wrap(table.caption, width)
    room = width + _GAP  # the last column needs no gap
    grid, widths = table, _widths(table, label_limit=width)
    if sum(widths) > room:
        grid = table.tightened()
        widths = _widths(grid, label_limit=width // _LABEL_SHARE)
    for columns in grid.panels(widths, room) if grid.rows else ():
        yield _grid(grid.with_columns(columns), [widths[column] for column in columns], width)
    yield _notes(table.footnotes, width)
    for about, command in table.commands:
        # A command stays on one line, to be copied.
        yield [*wrap(about, width), f"  {printable(command)}"]


def _widths(table: Table, label_limit: int) -> list[int]:
    return [width + _GAP for width in table.widths(label_limit)]


def _grid(table: Table, widths: list[int], width: int) -> list[str]:
    import rich.table  # Here, since most commands print no table.
    from rich.console import Console
    from rich.text import Text

    console = Console(width=sum(widths), force_terminal=False, legacy_windows=False)

    def draw(rows: Sequence[Sequence[str]]) -> list[str]:
        grid = rich.table.Table.grid(padding=(0, _GAP, 0, 0), pad_edge=True)
        for column, room in enumerate(widths):
            right = table.right and column >= table.labels
            grid.add_column(
                width=room - _GAP, justify="right" if right else "left", overflow="fold"
            )
        for row in rows:
            grid.add_row(*map(Text, row))  # In a plain string, rich would read markup.
        return ["".join(part.text for part in line).rstrip() for line in console.render_lines(grid)]

    # rich has no heading that spans columns, so each group is a grid of its own.
    rule = "─" * (sum(widths) - _GAP)
    lines = [*draw([table.header]), rule]
    for index, group in enumerate(table.groups):
        lines += [""] * bool(index) + wrap(group.heading, width) + draw(group.rows)
    return [*lines, rule]


def _notes(notes: Sequence[str], width: int) -> list[str]:
    return [line for note in notes for line in wrap(printable(note), width, indent="  ")]
