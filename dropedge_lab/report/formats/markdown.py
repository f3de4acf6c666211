"""Writes tables as GitHub-flavoured Markdown."""

import html
import re
from collections.abc import Iterator, Sequence

from dropedge_lab.report.table import Report, Table, printable

# A bracket is harmless, as in an interval, unless what follows makes it a link.
_MARKUP = re.compile(r"[\\`*_|~$#]|\](?=[(\[:])")


def as_markdown(report: Report, level: int = 3) -> str:
    """Write each table under a heading of this `level`, and then the shared notes."""
    tables = (table.with_text(escape, "**{}**") for table in report.tables)
    paragraphs = [text for table in tables for text in _paragraphs(table, level)]
    paragraphs += map(escape, [*report.notes, *report.advice])
    if report.commands:
        paragraphs += ["To settle more:", *(f"    {printable(c)}" for c in report.commands)]
    return "\n\n".join(paragraphs) + "\n"


def _paragraphs(table: Table, level: int) -> Iterator[str]:
    yield f"{'#' * level} {table.title}"
    yield table.caption
    columns = len(table.header)
    rule = ["---:" if table.right and c >= table.labels else ":---" for c in range(columns)]
    rows: list[Sequence[str]] = [table.header, rule]
    for group in table.groups:
        if group.heading:
            rows.append([f"**{group.heading.strip()}**", *[""] * (columns - 1)])
        rows += group.rows
    if table.groups:
        yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    yield from table.footnotes
    for about, command in table.commands:
        yield about
        yield f"    {printable(command)}"


def escape(text: str) -> str:
    """Escape text so that Markdown shows it as it is, on one line."""
    return html.escape(_MARKUP.sub(r"\\\g<0>", printable(text)), quote=False)
