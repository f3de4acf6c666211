"""What DuckDB does for the readers. It downloads nothing, and users' text is never SQL."""

import glob
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from dropedge_lab.datasets.assembly.limits import too_large
from dropedge_lab.errors import InputError

_BATCH = 1 << 17
_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    "threads": 1,
}


def query(sql: str, path: Path, **parameters: object) -> pa.Table:
    """Run a query on one file, which it calls $path."""
    with _database(path) as database:
        # An absolute path is no URL, and an escaped one is no pattern.
        given = {"path": glob.escape(str(path.absolute())), **parameters}
        # A query with parameters copies all its rows once more, so they become variables.
        for name, value in given.items():
            database.execute(f"SET VARIABLE {name} = ?", [value])
        rows = database.sql(re.sub(r"\$(\w+)", r"getvariable('\1')", sql))
        # Copies take two thirds of the room of DuckDB's batches, and Arrow can give it back.
        reader = rows.to_arrow_reader(_BATCH)
        return pa.Table.from_batches((pa.concat_batches([each]) for each in reader), reader.schema)


def places_in(known: Sequence[str] | np.ndarray, cells: pa.ChunkedArray, path: Path) -> np.ndarray:
    """Each cell's index among the distinct texts `known`, or −1. Twice as quick as `index_in`."""
    places = np.full(len(cells), -1, np.int32)
    with _database(path) as database:
        # Nearly every cell is known, so a filter before the join would only cost time.
        database.execute("SET disabled_optimizers = 'join_filter_pushdown'")
        database.register("cells", pa.table({"cell": cells}))
        numbers = np.arange(len(known), dtype=np.int32)
        database.register("known", pa.table({"cell": pa.array(known, pa.string()), "n": numbers}))
        rows = database.sql(
            "SELECT place, n FROM (SELECT cell, row_number() OVER () - 1 AS place FROM cells) "
            "JOIN known USING (cell)"
        )
        for batch in rows.to_arrow_reader(_BATCH):
            places[batch["place"].to_numpy()] = batch["n"].to_numpy()
    return places


@contextmanager
def _database(path: Path) -> Iterator[Any]:
    """A connection whose errors are about the file at `path`."""
    import duckdb

    try:
        with duckdb.connect(config=_CONFIG) as database:
            yield database
    except (MemoryError, duckdb.OutOfMemoryException) as error:
        raise too_large(path) from error
    except (duckdb.Error, OSError, pa.ArrowException) as error:
        cause = re.split(r"Possible |\n\n", str(error).partition("Error: ")[2])[0]
        raise InputError(f"Cannot read {path}: {' '.join(cause.split())[:300]}") from error
