"""Read a delimited text file: detect its separator and header, and give its cells as text.

Rows are numbered as an editor or a spreadsheet shows them, titles and empty rows included.
"""

import copy
import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import dropwhile, filterfalse, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from dropedge_lab.datasets.assembly.limits import LIMITS, check_limit
from dropedge_lab.datasets.assembly.names import quoted, quoted_list
from dropedge_lab.datasets.tabular.header import TextRow
from dropedge_lab.errors import InputError, check_choice, check_flag

SPACE = " "
# In order of preference, where several split the rows equally well.
_SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": SPACE}
LONGEST_PACKED = 128
# In characters: few enough that a block's cells stay in the CPU's cache.
_BLOCK = 1 << 19
_COLUMNS_IN_BLOCK = 512
_PREVIEW_SIZE = 1 << 22
_LONGEST_LINE = 1 << 28
_PREVIEW_ROWS = 50
_TITLE_ROWS = 12
# A spreadsheet's error, such as #N/A or #REF!, is a cell and not a comment; so is %C3%81.
_COMMENT = r"(?:#(?!N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|VALUE)!)|%(?=[\s%]))"


@dataclass(frozen=True)
class Dialect:
    """The user's settings for a file's format. Each that is None is inferred from the file."""

    separator: str | None = None
    decimal: str | None = None
    comments: bool | None = None

    def __post_init__(self) -> None:
        if self.separator is not None:
            given = str(self.separator)
            separator = {**_SEPARATORS, "\\t": "\t", "": SPACE}.get(given.lower(), given)
            if len(separator.encode()) != 1 or separator in '"\r\n':
                raise InputError(
                    f"dataset.separator must be one ASCII character, or one of "
                    f"{', '.join(_SEPARATORS)}; got {given!r}."
                )
            object.__setattr__(self, "separator", separator)
        if self.decimal is not None:
            check_choice("dataset.decimal", self.decimal, (".", ","))
        if self.comments is not None:
            check_flag("dataset.comments", self.comments)


@dataclass(frozen=True)
class PreviewRow(TextRow):
    """One of the first rows. `cells` has no empty ones at its end; `fields` counts them too."""

    number: int
    fields: int


class TextFile:
    """A delimited file, whose format is inferred from its first rows. `blocks` reads the rest.

    rows:   the first rows that are neither empty nor comments.
    width:  how many cells most of them have.
    fields: the same, counting empty cells at their ends.
    header: the row in which `is_header` recognises most names, if any. It may be a comment line.
    start:  the number of the line above `rows`, if that line is not to be read.
    """

    start = 0

    def __init__(
        self, path: Path, dialect: Dialect, is_header: Callable[[PreviewRow], int]
    ) -> None:
        self.path, self.dialect, self._is_header = path, dialect, is_header
        lines, comment = self._first_lines()
        self.separator = self._separator(lines, is_header)
        self.rows = _split_lines(lines, self.separator)
        if not self.rows:
            hint = " Set dataset.comments=false if its ids begin with #." if comment else ""
            raise InputError(f"{path} has no rows.{hint}")
        self.width = _commonest([len(row.cells) for row in self.rows])
        self.fields = _commonest([row.fields for row in self.rows])
        self.header = self._known_header(_split_lines(comment, self.separator), is_header)

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self.path}, row {row}: {message}")

    def below(self, row: PreviewRow) -> "TextFile":
        """The same file, as if it began under `row`."""
        rest = copy.copy(self)
        rest.rows, rest.start = [each for each in self.rows if each.number > row.number], row.number
        return rest

    def spans(self, row: PreviewRow) -> bool:
        """Whether a row could be the header: it has a place for each column, and names most."""
        return row.fields >= self.width and 2 * len(row.cells) > self.width

    def titles(self, header: PreviewRow) -> list[str]:
        return header.cells + [""] * (self.width - len(header.cells))

    def count_rows(self, most: int) -> int:
        """How many lines are neither empty nor comments, counting no further than `most`."""
        is_skipped = re.compile(rf"[\s{re.escape(self.separator)}]*(?:$|{_COMMENT})").match
        with open_text(self.path) as file:
            return sum(1 for _ in islice(filterfalse(is_skipped, file), most))

    def check_header_is_whole(self) -> None:
        """Refuse a header that is one cell short, which would otherwise be taken for a title.

        R's write.table writes one: it gives the column of row names no name.
        """
        if self.header:
            return
        body = [*dropwhile(lambda row: row.fields != self.fields, self.rows)]
        for row in self.rows[: -len(body)][-1:]:
            is_numbered = all(each.cells[0] == str(n) for n, each in enumerate(body, start=1))
            is_one_short = 1 < len(row.cells) == row.fields == self.fields - 1
            if is_one_short and (is_numbered or self._is_header(row)):
                raise self.error(
                    row.number,
                    f"{quoted_list(row.cells)} is one cell short of a header for the rows below; "
                    "name every column (in R, write with col.names=NA) or, if it is a title, "
                    "remove it.",
                )

    def check_length(self, what: str) -> None:
        """Refuse too many rows by counting lines, which is far quicker than parsing them."""
        if self.path.suffix.lower() == ".gz" or self.path.stat().st_size > 2 * LIMITS[what]:
            with open_text(self.path) as file:
                lines = -_TITLE_ROWS
                while text := file.read(_BLOCK):
                    lines += text.count("\n")
                    check_limit(self.path, what, lines)

    def blocks(
        self, after: int, width: int, *, packed: bool = False
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the rows below line `after` in blocks, as (row numbers, n×width cells).

        packed: give short cells as UTF-8 bytes of one length, which are far quicker to make.
        """
        packing = 8 if packed else 0
        with open_text(self.path) as file:
            done = sum(1 for _ in islice(file, after))
            text, size = "", _BLOCK * (1 + width // _COLUMNS_IN_BLOCK)
            # A block that ends inside a quoted cell is tried again at twice the size.
            while more := file.read(max(size, len(text))) + self._line(file):
                text += more
                cells = self._parse(text, done, width, packing, last=len(more) < size)
                while packing and cells is not None and np.strings.str_len(cells).max() == packing:
                    packing = 2 * packing if packing < LONGEST_PACKED else 0  # One may be cut off.
                    cells = self._parse(text, done, width, packing, last=True)
                if cells is None:
                    continue
                numbers = np.arange(done + 1, done + 1 + len(cells))
                done, text = done + len(cells), ""
                blank = b"" if packing else ""
                if (long := np.flatnonzero((cells[:, width:] != blank).any(1))).size:
                    raise self._too_long(numbers[long[0]], width)
                suspects = np.flatnonzero(cells[:, 0] == blank)
                empty = suspects[(cells[suspects] == blank).all(1)]
                if empty.size:
                    numbers, cells = np.delete(numbers, empty), np.delete(cells, empty, axis=0)
                if numbers.size:
                    yield numbers, cells[:, :width]
            if text:
                self._parse(text, done, width, 0, last=True)

    def _parse(
        self, text: str, done: int, width: int, packing: int, last: bool
    ) -> np.ndarray | None:
        # The first line tells pandas how many cells a row may have, empty ones at its end included.
        ruler = self.separator.join(["x"] * max(width + 1, self.fields)) + "\n"
        text = self._uncommented(text, done, width)
        if "\0" in text:
            raise _not_text(self.path)
        kind = np.dtype(f"S{packing}" if packing else object)
        try:
            frame = pd.read_csv(
                io.StringIO(ruler + text),
                sep=r"\s+" if self.separator == SPACE else self.separator,
                header=None,
                dtype=kind,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            if found := re.search(r"fields in line (\d+)", str(error)):
                raise self._too_long(done + int(found[1]) - 1, width) from error
            if not (found := re.search(r"inside string starting at row (\d+)", str(error))):
                raise InputError(f"Cannot read {self.path} below row {done}: {error}") from error
            if last or len(text) > _LONGEST_LINE:
                message = "a quotation mark opens a cell and never closes; close or remove it."
                raise self.error(done + int(found[1]), message) from error
            return None
        return np.asarray(frame.to_numpy()[1:], kind)

    def _uncommented(self, text: str, done: int, width: int) -> str:
        """Blank the comment lines. pandas' own `comment` would also cut a row at the # of `C#`."""
        if self.dialect.comments is False or not ("#" in text or "%" in text):
            return text

        def emptied(match: re.Match[str]) -> str:
            line = match["comment"]
            if line is None:
                return match[0]
            could_be_row = self.dialect.comments is None and re.match(r"#[^\s#]", line)
            if could_be_row and _split_lines([line], self.separator)[0].fields == width:
                raise self.error(
                    done + text.count("\n", 0, match.start()) + 1,
                    f"{quoted(line)} could be a comment or a row whose id begins with #; set "
                    "dataset.comments=true or false.",
                )
            return ""

        cell = rf'(?:^|(?<={re.escape(self.separator)})) *"[^"]*(?:""[^"]*)*(?:"|\Z)'
        return re.sub(rf"(?m){cell}|^[ \t]*(?P<comment>{_COMMENT}.*)", emptied, text)

    def _too_long(self, row: int, width: int) -> InputError:
        return self.error(
            row,
            f"there are more than the {width} cells of the first row; put quotation marks around "
            f"a cell that holds {self.separator!r}, or set dataset.separator.",
        )

    def _line(self, file: TextIO) -> str:
        line = file.readline(_LONGEST_LINE)
        if len(line) == _LONGEST_LINE:
            raise InputError(f"{self.path} has a line of over {_LONGEST_LINE:,} characters.")
        return line

    def _first_lines(self) -> tuple[list[str], list[str]]:
        """The first lines with comments blanked, and the last comment above them.

        The comment may be the header, so it comes after blank lines that keep its line number.
        """
        lines, comment, rows, size = list[str](), list[str](), 0, 0
        with open_text(self.path) as file:
            while rows < (_PREVIEW_ROWS if size < _PREVIEW_SIZE else 3) and (
                line := self._line(file)
            ):
                if "\0" in line:
                    raise _not_text(self.path)
                if self.dialect.comments is not False and re.match(_COMMENT, line.lstrip()):
                    comment = comment if rows else [*lines, line.lstrip("#% ")]
                    line = "\n"
                lines.append(line)
                rows, size = rows + bool(line.strip()), size + len(line)
        return lines, comment

    def _separator(self, lines: list[str], is_header: Callable[[PreviewRow], int]) -> str:
        """Choose the separator that gives a known header, or else most rows of equal length."""
        given, merits = self.dialect.separator, {}
        for separator in filter(None, dict.fromkeys([given, *_SEPARATORS.values()])):
            rows = _split_lines(lines, separator)
            fields = _commonest([row.fields for row in rows] or [0])
            alike = [row for row in rows if row.fields == fields]
            if fields < 2:
                continue
            if separator == given:  # It may be meant for the other file only.
                return separator
            if separator == SPACE and all(
                re.search(r"[,;|]( |$)", " ".join(row.cells[:-1])) for row in alike
            ):
                continue
            named = any(len(row.cells) > 1 and is_header(row) for row in rows[:_TITLE_ROWS])
            merits[separator] = (named and separator != SPACE, len(alike))
        best = [separator for separator, merit in merits.items() if merit == max(merits.values())]
        if best[:2] == [";", ","] and not re.search(r";-?\d+,\d+(;|$)", "".join(lines), re.M):
            raise InputError(
                f"Both commas and semicolons could separate the cells of {self.path}; set "
                "dataset.separator=comma or semicolon."
            )
        return best[0] if best else given or ","

    def _known_header(
        self, comment: list[PreviewRow], is_header: Callable[[PreviewRow], int]
    ) -> PreviewRow | None:
        def fits(row: PreviewRow) -> bool:
            return any(other.fields == row.fields for other in self.rows if other is not row)

        rows = [*self.rows[:_TITLE_ROWS], *filter(fits, comment)]
        known = [row for row in rows if self.spans(row) and is_header(row)]
        return max(
            known,
            key=lambda r: (len(r.cells) >= self.width, fits(r), r not in comment, is_header(r)),
            default=None,
        )


def decoded(cells: np.ndarray) -> np.ndarray:
    """A column's cells as text, whether or not they are packed."""
    return (
        np.array([*map(bytes.decode, cells.tolist())], object) if cells.dtype.kind == "S" else cells
    )


def existing_file(setting: str, given: object) -> Path:
    if not isinstance(given, str | Path) and type(given) is not int:
        raise InputError(f"{setting} must be the path of a file; got {given!r}.")
    path = Path(str(given)).expanduser()
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise InputError(f"{setting} must be the path of a file; {path} {problem}.")
    return path


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise _not_text(path) from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path} is not UTF-8 text; save it as “CSV UTF-8” or, if it is gzip, end its name in .gz."
    )


def _split_lines(lines: list[str], separator: str) -> list[PreviewRow]:
    """Split a few lines into rows of any length. pandas would pad them to one, or refuse."""
    if separator == SPACE:
        lines = [line.replace("\t", SPACE).strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, limit = [], csv.field_size_limit(_LONGEST_LINE)
    try:
        for fields in reader:
            cells = [field.strip() for field in fields]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(PreviewRow(cells, reader.line_num, len(fields)))
    finally:
        csv.field_size_limit(limit)
    return rows


def _commonest(counts: list[int]) -> int:
    """The commonest count. In a tie the last one wins, since titles come first."""
    return Counter(reversed(counts)).most_common(1)[0][0]
