"""The ledger's SQLite file. A kill leaves each write whole or absent, and commands can share it.

It holds no path, so the store can move. It has four tables:

entries: each `Entry`, with the summary from which its study resumes.
studies: each study's `Definition`.
outbox:  for each entry and each experiment that it belongs to, whether MLflow has it.
runs:    the id that MLflow gave each run.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from dropedge_lab.errors import DropEdgeLabError

FORMAT_VERSION = 3
LOST_LEDGER = (
    "The tables are safe in MLflow. Run a sweep again, and it takes back from there what it had "
    "trained; until then predict cannot open its runs. A single run must be trained again."
)
SCHEMA = (
    "CREATE TABLE IF NOT EXISTS entries ("
    "key TEXT PRIMARY KEY, study TEXT NOT NULL, summary TEXT NOT NULL, entry TEXT NOT NULL)",
    "CREATE INDEX IF NOT EXISTS entries_by_study ON entries (study)",
    "CREATE TABLE IF NOT EXISTS studies (key TEXT PRIMARY KEY, definition TEXT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS outbox (target TEXT, experiment TEXT, key TEXT, "
    "sent INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (target, experiment, key))",
    "CREATE INDEX IF NOT EXISTS unsent ON outbox (target, sent)",
    "CREATE TABLE IF NOT EXISTS runs (target TEXT, experiment TEXT, run TEXT, "
    "run_id TEXT NOT NULL, PRIMARY KEY (target, experiment, run))",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class StoreError(DropEdgeLabError):
    """The store or the tracking server cannot be read or written."""


class Database:
    """Safe to share between threads. Until it `exists`, it reads as empty."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.exists = self.version() > 0

    def version(self) -> int:
        """Its format; 0 if there is none yet."""
        if not self.file.is_file():
            return 0
        with self.transaction() as ledger:
            return int(ledger.execute("PRAGMA user_version").fetchone()[0])

    def create(self) -> None:
        with self.transaction() as ledger:
            ledger.execute("BEGIN IMMEDIATE")
            for statement in SCHEMA:
                ledger.execute(statement)

    def read(self, query: str, *values: str) -> list[Any]:
        if not self.exists:
            return []
        with self.transaction() as ledger:
            return ledger.execute(query, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.file, timeout=60)) as ledger, ledger:
                yield ledger
        except sqlite3.Error as error:
            advice = f" Move it out of the store. {LOST_LEDGER}" * ("malformed" in str(error))
            raise StoreError(f"Cannot use {self.file}: {error}.{advice}") from error
