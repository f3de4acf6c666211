"""Notices a damaged SQLite file, and moves it out of the way so that it can be rebuilt."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_damaged(database: Path) -> bool:
    """Whether the file was cut short or overwritten. Only its first pages are read."""
    try:
        with closing(sqlite3.connect(database, timeout=60)) as connection:
            connection.execute("BEGIN")  # No other process writes while the size is read.
            connection.execute("SELECT count(*) FROM sqlite_master").fetchone()
            (page_size,) = connection.execute("PRAGMA page_size").fetchone()
            return bool(database.stat().st_size % page_size)
    except sqlite3.Error as error:
        return error.sqlite_errorcode in _DAMAGE


def set_aside(database: Path) -> str:
    """Rename the file, which is never deleted, and return its new name."""
    name = f"{database.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}"
    return database.rename(database.with_name(name)).name
