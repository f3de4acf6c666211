"""A delimited text file as columns of text, by DuckDB."""

import csv
import gzip
import re
import zlib
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc

from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.tabular.database import query
from dropedge_lab.datasets.tabular.dialect import COMMENT, SEPARATORS, SPACE
from dropedge_lab.errors import InputError

_LONGEST_LINE = 1 << 24
_FIRST_LINES = 60
_ROWS_AROUND = 12
# With no null string, an empty cell is "", and only the cells that a short row lacks are null.
_READ = f"""read_csv($path, columns=$layout, delim=$separator, quote=$mark, escape=$mark,
    strict_mode=$is_strict, compression=$packing, header=false, auto_detect=false,
    null_padding=true, nullstr=chr(1), parallel=false, hive_partitioning=false,
    max_line_size={_LONGEST_LINE}, buffer_size={2 * _LONGEST_LINE})"""
# DuckDB has no separator for a run of spaces, so it reads whole lines and splits them.
_WORDS = """CASE WHEN contains(c0, '"')
    THEN [trim(word, '"') FOR word IN regexp_extract_all(c0, '("[^"]*")+|\\S+')]
    ELSE [word FOR word IN string_split(replace(c0, chr(9), ' '), ' ') IF word <> ''] END"""


class TextFile:
    """`separator` is None if the file has one column. `rows_are` says which limit applies."""

    def __init__(self, path: Path, separator: str | None, rows_are: str) -> None:
        self.path, self._rows_are = path, rows_are
        with open_text(path) as file:
            lines = iter(lambda: file.readline(_LONGEST_LINE), "")
            filled = filter(str.strip, lines)
            self._lines = [*islice(filled, _FIRST_LINES)]
            data = [line for line in self._lines if not COMMENT.match(line)]
            if len(data) < _ROWS_AROUND:  # Below a long comment.
                data += islice((line for line in filled if not COMMENT.match(line)), _FIRST_LINES)
        self._lines += data
        self.separator = self._separator(data or self._lines, separator)

    def read(self) -> pa.Table:
        """Every row but the empty lines. One spare column shows a row that is too long."""
        has_quotes = self._survey() and self.separator != SPACE
        width = 1 + max(map(len, _split(self._lines, self.separator or ",")), default=0)
        columns, sql = width, f"FROM {_READ}"
        if self.separator == SPACE:
            cells = ", ".join(f"words[{place + 1}] AS c{place}" for place in range(width))
            columns, sql = 1, f"SELECT {cells} FROM (SELECT {_WORDS} AS words {sql})"
        elif self.separator is None:  # Then DuckDB keeps empty lines, which may be nodes.
            columns = 1
        try:
            table = query(
                sql,
                self.path,
                layout={f"c{place}": "VARCHAR" for place in range(columns)},
                separator="\x1f" if columns == 1 else self.separator,
                mark="" if self.separator == SPACE else '"',
                is_strict=has_quotes,  # Otherwise `"a" b` is cut to `a`.
                packing="gzip" if _is_gzip(self.path) else "none",
            )
        except InputError as error:
            if not (has_quotes and "Cannot read" in str(error)):
                raise
            table = self._read_as_typed(columns)
        last = [column[-1].as_py() for column in table.columns[: width - 1] if len(column)]
        if has_quotes and any(c is None or "\n" in c for c in last):
            self._check_quotes_close()
        return table

    def row(self, index: int) -> str:
        """Where a row of `read` is, as an editor or a spreadsheet numbers it."""
        if self.separator in (SPACE, None):
            return f"row {index + 1}"
        numbers = (number for number, cells in enumerate(self._records(), start=1) if cells)
        return f"row {next(islice(numbers, index, None), index + 1)}"

    def _records(self, *more: str) -> Iterator[list[str]]:
        with open_text(self.path) as file:
            yield from _split(chain(file, more), self.separator or "\x1f")

    def _read_as_typed(self, width: int) -> pa.Table:
        """As a spreadsheet reads what strict DuckDB refuses: `"a" b`, and mixed line ends."""
        schema = pa.schema((f"c{place}", pa.string()) for place in range(width))
        records = (cells or [""] for cells in self._records() if cells or width == 1)
        rows, batches = (dict(zip(schema.names, cells, strict=False)) for cells in records), []
        while some := [*islice(rows, 1 << 14)]:
            batches.append(pa.RecordBatch.from_pylist(some, schema))
        table = pa.Table.from_batches(batches, schema)
        # A mark that is left open takes in the rows up to the next quoted cell.
        for column in table.columns:
            if (row := pc.index(pc.match_substring_regex(column, '\n.*"'), True).as_py()) >= 0:
                raise self._left_open(self.row(row))
        return table

    def _survey(self) -> bool:
        """Whether it has quotation marks. Too many lines stop it at once."""
        lines, has_quotes = -_ROWS_AROUND, False
        with open_text(self.path) as file:
            while text := file.read(1 << 20):
                if "\0" in text:
                    raise InputError(
                        f"{self.path} has a NUL character, so it is not UTF-8 text or is damaged; "
                        "save it as “CSV UTF-8”, or take the character out."
                    )
                lines, has_quotes = lines + text.count("\n"), has_quotes or '"' in text
                check_limit(self.path, self._rows_are, lines)
        return has_quotes

    def _check_quotes_close(self) -> None:
        """DuckDB says nothing of a cell that takes in the rest of the file."""
        ((number, cells),) = deque(enumerate(self._records("\n", "end"), start=1), maxlen=1)
        if cells != ["end"]:
            raise self._left_open(f"row {number}")

    def _left_open(self, row: str) -> InputError:
        return InputError(
            f"{self.path}, {row}: a quotation mark opens a cell and never closes; "
            "close or remove it."
        )

    def _separator(self, lines: list[str], given: str | None) -> str | None:
        """The one that splits most lines alike. DuckDB's own choice splits cells such as 1,0,1."""
        alike: dict[str, int] = {}
        for separator in filter(None, [given, *SEPARATORS.values()]):
            widths = Counter(len(cells) for cells in reversed([*_split(lines, separator)]))
            for width, count in widths.most_common(1):
                # Any text has spaces, so they count only if nothing else splits most lines.
                is_beaten = separator == SPACE and 2 * max(alike.values(), default=0) > len(lines)
                if width > 1 and not is_beaten:
                    alike[separator] = count
        if given in alike:  # Otherwise it is meant for another file.
            return given
        best = [separator for separator, count in alike.items() if count == max(alike.values())]
        if best[:2] == [";", ","] and not re.search(r";-?\d+,\d+(;|$)", "".join(lines), re.M):
            raise InputError(
                f"Both commas and semicolons could separate the cells of {self.path}; set "
                "dataset.separator=comma or semicolon."
            )
        return best[0] if best else None


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == SPACE:
        lines = (line.replace("\t", SPACE).strip() for line in lines)
    limit = csv.field_size_limit(1 << 30)
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    finally:
        csv.field_size_limit(limit)


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with (gzip.open if _is_gzip(path) else open)(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text; save it as “CSV UTF-8” or, if it is gzip, end its name "
            "in .gz."
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
