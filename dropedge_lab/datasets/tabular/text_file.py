"""A delimited text file as columns of text, by DuckDB."""

import csv
import glob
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

from dropedge_lab.datasets.assembly.limits import check_limit, too_large
from dropedge_lab.datasets.tabular.dialect import COMMENT, SEPARATORS, SPACE
from dropedge_lab.errors import InputError

_LONGEST_LINE = 1 << 24
_BATCH = 1 << 17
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


def query(sql: str, path: Path, **parameters: object) -> pa.Table:
    """Run a query on one file, which it calls $path. It can reach nothing else."""
    import duckdb

    config = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    try:
        with duckdb.connect(config={**config, "temp_directory": "", "threads": 1}) as database:
            # An absolute path is no URL, and an escaped one is no pattern.
            given = {"path": glob.escape(str(path.absolute())), **parameters}
            # A query with parameters copies all its rows once more, so they become variables.
            for name, value in given.items():
                database.execute(f"SET VARIABLE {name} = ?", [value])
            rows = database.sql(re.sub(r"\$(\w+)", r"getvariable('\1')", sql))
            # Copies take two thirds of the room of DuckDB's batches, and Arrow can give it back.
            reader = rows.to_arrow_reader(_BATCH)
            return pa.Table.from_batches(
                (pa.concat_batches([each]) for each in reader), reader.schema
            )
    except (MemoryError, duckdb.OutOfMemoryException) as error:
        raise too_large(path) from error
    except (duckdb.Error, OSError, pa.ArrowException) as error:
        cause = re.split(r"Possible |\n\n", str(error).partition("Error: ")[2])[0]
        raise InputError(f"Cannot read {path}: {' '.join(cause.split())[:300]}") from error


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
        has_quotes, is_mixed = self._survey()
        width = 1 + max(map(len, _split(self._lines, self.separator or ",")), default=0)
        columns, sql = width, f"FROM {_READ}"
        if self.separator == SPACE:
            cells = ", ".join(f"words[{place + 1}] AS c{place}" for place in range(width))
            columns, sql = 1, f"SELECT {cells} FROM (SELECT {_WORDS} AS words {sql})"
        elif self.separator is None:  # Then DuckDB keeps empty lines, which may be nodes.
            columns = 1
        table = query(
            sql,
            self.path,
            layout={f"c{place}": "VARCHAR" for place in range(columns)},
            separator="\x1f" if columns == 1 else self.separator,
            mark="" if self.separator == SPACE else '"',
            # Strictness refuses mixed line ends, but without it `"a"b` is cut to `a`.
            is_strict=has_quotes and not is_mixed,
            packing="gzip" if _is_gzip(self.path) else "none",
        )
        last = [column[-1].as_py() for column in table.columns[: width - 1] if len(column)]
        if has_quotes and self.separator != SPACE and any(c is None or "\n" in c for c in last):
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
            yield from _split(chain(file, more), self.separator or ",")

    def _survey(self) -> tuple[bool, bool]:
        """Whether it has quotation marks, and mixed line ends. Too many lines stop it at once."""
        lines, has_quotes = -_ROWS_AROUND, False
        with open_text(self.path) as file:
            while text := file.read(1 << 20):
                if "\0" in text:
                    raise _not_text(self.path)
                lines, has_quotes = lines + text.count("\n"), has_quotes or '"' in text
                check_limit(self.path, self._rows_are, lines)
            return has_quotes, isinstance(file.newlines, tuple)

    def _check_quotes_close(self) -> None:
        """DuckDB says nothing of a cell that takes in the rest of the file."""
        ((number, cells),) = deque(enumerate(self._records("\n", "end"), start=1), maxlen=1)
        if cells != ["end"]:
            raise InputError(
                f"{self.path}, row {number}: a quotation mark opens a cell and never closes; "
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
        raise _not_text(path) from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path} is not UTF-8 text; save it as “CSV UTF-8” or, if it is gzip, end its name in .gz."
    )
