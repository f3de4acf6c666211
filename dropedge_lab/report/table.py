"""`Table` and `Report`: what a layout builds and a format draws."""

import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rich.cells import cell_len

_SPARE_SPACE = re.compile(r" (?=[±→↑↓≈])|(?<=[±→]) |(?<=\d,) (?=[-+])")


class Bold(str):
    """A text to print in bold."""


@dataclass(frozen=True)
class Group:
    """Rows that stay together, under a heading that spans the table."""

    rows: Sequence[Sequence[str]]
    heading: str = ""


@dataclass(frozen=True)
class Table:
    """One table, with its title, caption and notes.

    Every string is plain text that may hold a user's names, so each format must escape it.

    labels:   how many columns, from the left, name the row rather than hold a result.
    right:    whether the other columns are aligned right.
    commands: shell commands, each after its description.
    legend:   each mark that it has, with its meaning.
    key:      tells it from its report's other tables, in a label that a paper can refer to.
    """

    title: str
    caption: str
    header: Sequence[str]
    groups: Sequence[Group]
    labels: int = 1
    right: bool = False
    notes: Sequence[str] = ()
    commands: Sequence[tuple[str, str]] = ()
    legend: Sequence[tuple[str, str]] = ()
    key: str = ""

    @property
    def footnotes(self) -> list[str]:
        """The legend in one line, and then the notes."""
        legend = " ".join(f"{mark}: {meaning}." for mark, meaning in self.legend)
        return [*[legend] * bool(legend), *self.notes]

    @property
    def rows(self) -> list[Sequence[str]]:
        return [row for group in self.groups for row in group.rows]

    def with_columns(self, columns: Sequence[int]) -> "Table":
        """Keep only these columns, and drop the rows that are then empty."""
        groups = []
        for group in self.groups:
            rows = [[row[column] for column in columns] for row in group.rows]
            if filled := [row for row in rows if any(row[self.labels :])]:
                groups.append(replace(group, rows=filled))
        return replace(self, header=[self.header[column] for column in columns], groups=groups)

    def without_blanks(self) -> "Table":
        """Drop the empty columns and rows."""
        rows, columns = self.rows, range(len(self.header))
        return self.with_columns(
            [c for c in columns if c < self.labels or any(row[c] for row in rows)]
        )

    def with_text(self, convert: Callable[[str], str], bold: str = "{}") -> "Table":
        """Apply `convert` to every string but the commands. `bold` is a bold cell's template."""

        def written(cell: str) -> str:
            return bold.format(convert(cell)) if is_bold(cell) else convert(cell)

        return replace(
            self,
            title=convert(self.title),
            caption=convert(self.caption),
            header=[convert(name) for name in self.header],
            groups=[
                Group([[*map(written, row)] for row in g.rows], convert(g.heading))
                for g in self.groups
            ],
            notes=[convert(note) for note in self.notes],
            legend=[(written(mark), convert(meaning)) for mark, meaning in self.legend],
            commands=[(convert(about), command) for about, command in self.commands],
        )

    def tightened(self) -> "Table":
        """Remove the spaces inside results such as `86.4 ± 0.3` and `[-0.1, +0.7]`."""

        def tighten(row: Sequence[str]) -> list[str]:
            results = (type(text)(_SPARE_SPACE.sub("", text)) for text in row[self.labels :])
            return [*row[: self.labels], *results]

        groups = [replace(group, rows=list(map(tighten, group.rows))) for group in self.groups]
        return replace(self, groups=groups)

    def widths(self, label_limit: int) -> list[int]:
        """Each column's width, if labels wrap at `label_limit` and headers at every word."""
        widths, rows = [], self.rows
        for column, name in enumerate(self.header):
            texts = [row[column] for row in rows]
            if column < self.labels:
                texts = [part for text in texts for part in wrap(text, label_limit)]
            widths.append(max(map(cell_len, [*name.split(), *texts]), default=0))
        return widths

    def panels(self, widths: Sequence[int], room: int) -> list[list[int]]:
        """Split the columns into even panels that fit in `room`. Each repeats the labels."""
        panels = self._greedy_panels(widths, room)
        while (
            len(panels) > 1
            and room
            and len(even := self._greedy_panels(widths, room)) == len(panels)
        ):
            panels, room = even, room - 1
        return panels

    def _greedy_panels(self, widths: Sequence[int], room: int) -> list[list[int]]:
        labels = list(range(self.labels))
        panels = [labels.copy()]
        for column in range(self.labels, len(self.header)):
            if panels[-1] != labels and sum(widths[c] for c in [*panels[-1], column]) > room:
                panels.append(labels.copy())
            panels[-1].append(column)
        return panels


@dataclass(frozen=True)
class Report:
    """The tables of one `table=`, with the notes that they share.

    data:     the same results for JSON and CSV, with a dictionary for each row.
    advice:   for the one who ran it, and not for a paper: what would give the verdicts it lacks.
    commands: those that would.
    """

    tables: Sequence[Table]
    notes: Sequence[str] = ()
    data: Sequence[dict[str, Any]] = field(default_factory=list)
    advice: Sequence[str] = ()
    commands: Sequence[str] = ()


def is_bold(text: str) -> bool:
    return isinstance(text, Bold)


def wrap(text: str, width: int, indent: str = "") -> list[str]:
    """Break text into lines, at spaces only, so that no number or name is cut."""
    if len(text) <= width:
        return [text] if text else []
    return textwrap.wrap(
        text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def printable(text: str) -> str:
    """Put text on one line, with any control character spelt out, as in `\\n`."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
