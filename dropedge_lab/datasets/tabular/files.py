"""Open a table: text, Parquet, a workbook, or a folder of parts."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import plain, quoted, quoted_list
from dropedge_lab.datasets.tabular.database import query
from dropedge_lab.datasets.tabular.dialect import Dialect
from dropedge_lab.datasets.tabular.formats import PARQUET, WORKBOOKS, parts_of, refusal, suffix_of
from dropedge_lab.datasets.tabular.sheet import Sheet, as_written
from dropedge_lab.datasets.tabular.text_file import TextFile
from dropedge_lab.errors import InputError

_WORKBOOK_STARTS = (b"PK", b"\xd0\xcf")


def open_table(path: Path, dialect: Dialect, what: str) -> Sheet:
    """Every row of a table of `nodes`, `edges` or `features`. Only Parquet comes with a header."""
    parts, rows_are = parts_of(path), "edges" if what == "edges" else "nodes"
    if len({*map(suffix_of, parts)}) != 1:
        raise InputError(f"{path} must be a table, or a folder of its parts and nothing else.")
    if suffix_of(parts[0]) in PARQUET:
        tables = [_with_keys(_parquet(part, rows_are), part.relative_to(path)) for part in parts]
        table = _stacked(path, tables, rows_are)
        titles = [name.strip() for name in table.column_names]
        return Sheet.of(str(path), titles, table.columns, dialect)
    if suffix_of(path) in WORKBOOKS and _is_workbook(path):
        columns = _workbook(path, what)
        return Sheet.of(str(path), None, columns, replace(dialect, separator=None, decimal="."))
    if message := refusal(parts[0]):
        raise InputError(message)
    if any(part != path and part.parent != path for part in parts):
        raise InputError(f"{path} has folders in it; only Parquet parts may be in folders.")
    files = [TextFile(part, dialect.separator, rows_are) for part in parts]
    tables = [file.read() for file in files]
    starts = np.cumsum([0, *map(len, tables)])

    def locate(row: int) -> str:
        part = int(starts.searchsorted(row, "right")) - 1
        where = files[part].row(row - starts[part])
        return where if parts == [path] else f"{parts[part].name}, {where}"

    columns = pa.concat_tables(tables, promote_options="default").columns
    dialect = replace(dialect, separator=files[0].separator)
    return Sheet.of(str(path), None, columns, dialect, locate)


def _parquet(path: Path, rows_are: str) -> pa.Table:
    try:
        about = pq.read_metadata(path)
        schema = about.schema.to_arrow_schema()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}") from error
    check_limit(path, rows_are, about.num_rows)
    table = query("FROM read_parquet($path, hive_partitioning=false)", path)
    columns = [*zip(schema.names, table.columns, strict=True)]
    # pandas' index comes first, as in its CSV files. It stores a range as three numbers.
    for index in reversed((schema.pandas_metadata or {}).get("index_columns", [])):
        if isinstance(index, str) and index in dict(columns):
            values = columns.pop([name for name, _ in columns].index(index))[1]
            columns.insert(0, ("" if index.startswith("__index_level_") else index, values))
        elif isinstance(index, dict) and (index["name"] or index["start"] or index["step"] != 1):
            values = np.arange(index["start"], index["stop"], index["step"])
            if len(values) == len(table) and index["name"] not in schema.names:
                columns.insert(0, (str(index["name"] or ""), values))
    return pa.table([values for _, values in columns], [name for name, _ in columns])


def _with_keys(table: pa.Table, part: Path) -> pa.Table:
    """With the columns that a part's folders give, as `year=2024/` does."""
    for key, equals, value in (folder.partition("=") for folder in part.parts[:-1]):
        if equals and key not in table.column_names:
            value = "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            table = table.append_column(key, pa.repeat(value, len(table)))
    return table


def _stacked(path: Path, tables: list[pa.Table], rows_are: str) -> pa.Table:
    check_limit(path, rows_are, sum(map(len, tables)))
    if len(tables) == 1:
        return tables[0]
    if any("" in table.column_names for table in tables):  # pandas' index, unless it began at 0.
        tables = [
            each if "" in each.column_names else each.add_column(0, "", [np.arange(len(each))])
            for each in tables
        ]
    if len({frozenset(table.column_names) for table in tables}) > 1:
        raise InputError(f"The parts in {path} have different columns; keep one table in it.")
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"The parts in {path} do not fit together: {error}") from error


def _is_workbook(path: Path) -> bool:
    """Many programs export text under the name .xls."""
    with path.open("rb") as file:
        return file.read(2) in _WORKBOOK_STARTS


def _workbook(path: Path, what: str) -> list[pa.ChunkedArray]:
    """The sheet that is called `what`, or the only one that is not empty."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
            ]
            filled = [sheet for sheet in sheets if sheet.height]
            found = [sheet for sheet in filled if plain(sheet.name) == what] or filled
            if len(found) != 1:
                raise InputError(
                    f"{path} has the sheets {quoted_list(book.sheet_names)}; call "
                    f"the one with the {what} {quoted(what)}, or save it on its own."
                )
            rows = found[0].to_python(skip_empty_area=False)
    except (CalamineError, OSError) as error:
        raise InputError(f"Cannot read {path} as an Excel workbook: {error}") from error
    columns = zip(*rows, strict=True)
    return [pa.chunked_array([[*map(as_written, cells)]], pa.string()) for cells in columns]
