"""The store's ledger: every ended training, kept before MLflow hears of it.

It is one SQLite file, so a kill leaves each write whole or absent, commands can share it, and it
holds no path: the folder can move. Its outbox lists what each MLflow still has to be sent.
"""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from dropedge_lab.cache import write_atomically
from dropedge_lab.errors import DropEdgeLabError, InputError

FORMAT_VERSION = 1

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS entries (
    key TEXT PRIMARY KEY, study TEXT NOT NULL, summary TEXT NOT NULL, entry TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS entries_by_study ON entries (study);
CREATE TABLE IF NOT EXISTS outbox (
    target TEXT, experiment TEXT, key TEXT, sent INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (target, experiment, key));
CREATE INDEX IF NOT EXISTS unsent ON outbox (target, sent);
CREATE TABLE IF NOT EXISTS runs (
    target TEXT, experiment TEXT, run TEXT, run_id TEXT NOT NULL,
    PRIMARY KEY (target, experiment, run));
CREATE TABLE IF NOT EXISTS generations (study TEXT PRIMARY KEY, generation INTEGER NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class StoreError(DropEdgeLabError):
    """The store or the tracking server cannot be read or written."""


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What to log to one MLflow run. Sending it twice changes nothing.

    run, parent: our own keys of runs; several entries may add to one run.
    curves:      for each metric, its (step, value) pairs.
    saved:       what rebuilds the model of a run that kept its weights. MLflow is not sent it.
    """

    key: str
    run: str
    name: str
    started: float
    ended: float
    parent: str = ""
    failed: bool = False
    params: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    saved: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Address:
    """An experiment of one MLflow; `target` is its URI without credentials, or `local`."""

    target: str
    experiment: str


def weights_path(weights: bytes) -> str:
    """Within the store. Named by content, so that no later training can replace a record's."""
    return f"weights/{hashlib.sha256(weights).hexdigest()[:24]}.safetensors"


def check_writable(setting: str, folder: Path) -> None:
    """Refuse, without creating it, a folder that could not be written."""
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(
            f"{existing} is not a folder that you can write; choose another {setting}."
        )


class Store:
    """Safe to share between threads. Nothing is created until `create`."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder).expanduser().resolve()
        self._ledger = self.folder / "ledger.db"
        self.exists = self._ledger.is_file() and self._version() > 0

    def create(self) -> None:
        check_writable("store", self.folder)
        if not self.exists:
            self.folder.mkdir(parents=True, exist_ok=True)
            with self._transaction() as ledger:
                ledger.executescript(_SCHEMA)
            self.exists = True

    def generation(self, study: str) -> int:
        """How many times `fresh` has restarted this study."""
        rows = self._read("SELECT generation FROM generations WHERE study = ?", study)
        return rows[0][0] if rows else 0

    def set_generations(self, generations: Iterable[tuple[str, int]]) -> None:
        with self._transaction() as ledger:
            ledger.executemany("INSERT OR REPLACE INTO generations VALUES (?, ?)", generations)

    def summaries(self, study: str) -> dict[str, dict[str, Any]]:
        rows = self._read("SELECT key, summary FROM entries WHERE study = ?", study)
        return {key: json.loads(summary) for key, summary in rows}

    def add(self, address: Address, entry: Entry, study: str = "", summary: Any = None) -> Any:
        """Keep an entry and queue it.

        Of two commands that ran one trial the first counts, so its summary is the one returned.
        """
        row = (entry.key, study, json.dumps(summary), json.dumps(asdict(entry)))
        with self._transaction() as ledger:
            ledger.execute("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)", row)
            ledger.execute(
                "INSERT OR IGNORE INTO outbox VALUES (?, ?, ?, 0)",
                (address.target, address.experiment, entry.key),
            )
            kept = ledger.execute("SELECT summary FROM entries WHERE key = ?", [entry.key])
            return json.loads(kept.fetchone()[0])

    def add_weights(self, weights: bytes) -> None:
        """Once this returns they are on the disk, and a record may name them."""
        path = self.folder / weights_path(weights)
        try:
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, weights)
            for written in (path, path.parent):
                descriptor = os.open(written, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)
        except OSError as error:
            raise StoreError(f"Cannot write to {path.parent}: {error.strerror}.") from error

    def queue_studies(self, address: Address, studies: Iterable[str]) -> None:
        """Queue earlier work for an experiment or server that has not had it."""
        with self._transaction() as ledger:
            ledger.executemany(
                "INSERT OR IGNORE INTO outbox SELECT ?, ?, key, 0 FROM entries WHERE study = ?",
                [(address.target, address.experiment, study) for study in studies],
            )

    def unsent(self, target: str) -> list[tuple[Address, str]]:
        query = "SELECT experiment, key FROM outbox WHERE target = ? AND sent = 0 ORDER BY rowid"
        return [(Address(target, name), key) for name, key in self._read(query, target)]

    def addresses(self, target: str) -> list[Address]:
        rows = self._read("SELECT DISTINCT experiment FROM outbox WHERE target = ?", target)
        return [Address(target, name) for (name,) in rows]

    def entry(self, key: str) -> Entry:
        return Entry(**json.loads(self._read("SELECT entry FROM entries WHERE key = ?", key)[0][0]))

    def entry_of_run(self, run_id: str) -> Entry | None:
        """The training that an MLflow knows by this id."""
        query = "SELECT entry FROM runs JOIN entries ON entries.key = runs.run WHERE run_id = ?"
        rows = self._read(query, run_id) if run_id else []
        return Entry(**json.loads(rows[0][0])) if rows else None

    def mark_sent(self, address: Address, key: str) -> None:
        with self._transaction() as ledger:
            ledger.execute(
                "UPDATE outbox SET sent = 1 WHERE target = ? AND experiment = ? AND key = ?",
                (address.target, address.experiment, key),
            )

    def run_id(self, address: Address, run: str) -> str | None:
        """MLflow's id; empty if its creation was cut short, and None if never begun."""
        query = "SELECT run_id FROM runs WHERE target = ? AND experiment = ? AND run = ?"
        rows = self._read(query, address.target, address.experiment, run)
        return rows[0][0] if rows else None

    def set_run_id(self, address: Address, run: str, run_id: str) -> None:
        with self._transaction() as ledger:
            row = (address.target, address.experiment, run, run_id)
            ledger.execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?)", row)

    def resend(self, address: Address) -> None:
        """Queue everything again, for an experiment that MLflow no longer has."""
        where, row = "WHERE target = ? AND experiment = ?", (address.target, address.experiment)
        with self._transaction() as ledger:
            ledger.execute(f"UPDATE outbox SET sent = 0 {where}", row)
            ledger.execute(f"DELETE FROM runs {where}", row)

    def _version(self) -> int:
        with self._transaction() as ledger:
            version: int = ledger.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise InputError(
                f"The store {self.folder} has format {version}, and this dropedge-lab reads up to "
                f"{FORMAT_VERSION}; upgrade dropedge-lab."
            )
        return version

    def _read(self, query: str, *values: str) -> list[Any]:
        if not self.exists:
            return []
        with self._transaction() as ledger:
            return ledger.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._ledger, timeout=60)) as ledger, ledger:
                yield ledger
        except sqlite3.Error as error:
            raise StoreError(f"Cannot use {self._ledger}: {error}.") from error
