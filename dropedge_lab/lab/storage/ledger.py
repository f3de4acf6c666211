"""The store's ledger: every ended training, kept before MLflow hears of it.

It is one SQLite file, so a kill leaves each write whole or absent, commands can share it, and it
holds no path: the folder can move. It has four tables:

entries:     each `Entry`, with the summary from which its study resumes.
outbox:      for each entry and each experiment that it belongs to, whether MLflow has it.
runs:        the id that MLflow gave each run.
generations: how often `fresh` has restarted each study.
"""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dropedge_lab.errors import DropEdgeLabError, InputError
from dropedge_lab.lab.storage.damage import is_damaged, set_aside
from dropedge_lab.lab.storage.entry import Address, Entry
from dropedge_lab.lab.storage.weights import write_weights
from dropedge_lab.remarks import say

# Format 2 has format 1's tables. It adds the states refused and held, and three fields of `Entry`.
FORMAT_VERSION = 2
# The outbox's column `sent`. A held entry is queued only if its command does not complete.
_QUEUED, _SENT, _REFUSED, _HELD = range(4)
_UNSENT = f"sent IN ({_QUEUED}, {_REFUSED})"
_AT_ADDRESS = "target = ? AND experiment = ?"
LOST_LEDGER = (
    "The tables are safe in MLflow. Run a sweep again, and it takes back from there what it had "
    "trained; until then predict cannot open its runs. A single run must be trained again."
)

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


def check_writable(setting: str, folder: Path) -> None:
    """Refuse, without creating it, a folder that could not be written."""
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(
            f"{existing} is not a folder that you can write; choose another {setting}."
        )


class Store:
    """The folder of a store, and its ledger.

    Safe to share between threads. Nothing is created until `create`.
    """

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder).expanduser().resolve()
        self.ledger_file = self.folder / "ledger.db"
        self.mlflow_file = self.folder / "mlflow.db"
        if self.ledger_file.is_file() and is_damaged(self.ledger_file):
            self._set_damaged_aside()
        self.exists = self._version() > 0

    def create(self) -> None:
        """Make the store ready to be written: create the ledger, or migrate an older one."""
        check_writable("store", self.folder)
        had_runs = self.mlflow_file.exists() or (self.folder / "weights").exists()
        if (version := self._version()) < FORMAT_VERSION:
            if had_runs and not version:
                say(f"{self.ledger_file} is missing, so a new one is begun. {LOST_LEDGER}")
            self.folder.mkdir(parents=True, exist_ok=True)
            with self._transaction() as ledger:
                ledger.executescript(_SCHEMA)
        self.exists = True

    def lock(self) -> FileLock:
        """Held to send entries, so that none is sent twice, and to replace a damaged database."""
        return FileLock(self.folder / "mlflow.lock")

    # Entries and studies

    def add(
        self,
        address: Address,
        entry: Entry,
        study: str = "",
        summary: Any = None,
        *,
        replace: bool = False,
    ) -> Any:
        """Keep an entry and queue it; return the summary of the entry that is kept.

        If two commands ran the same trial, the first one's entry is kept. With `replace` the new
        one is, and it gets a new run in MLflow.
        """
        with self._transaction() as ledger:
            if replace:
                ledger.execute("DELETE FROM entries WHERE key = ?", [entry.key])
                _forget(ledger, address, [entry.key])
            _insert(ledger, address, entry, _QUEUED, study, summary)
            kept = ledger.execute("SELECT summary FROM entries WHERE key = ?", [entry.key])
            return json.loads(kept.fetchone()[0])

    def add_weights(self, weights: bytes) -> None:
        """Write the weights through to the disk. Only then may an entry name them."""
        try:
            write_weights(self.folder, weights)
        except OSError as error:
            raise StoreError(f"Cannot write to {self.folder}/weights: {error.strerror}.") from error

    def entry(self, key: str) -> Entry:
        return Entry(**json.loads(self._read("SELECT entry FROM entries WHERE key = ?", key)[0][0]))

    def entry_of_run(self, run_id: str) -> Entry | None:
        """The training that an MLflow knows by this id or, before it has one, by this key."""
        query = (
            "SELECT entry FROM entries WHERE key = ? "
            "OR key IN (SELECT run FROM runs WHERE run_id = ?)"
        )
        rows = self._read(query, run_id, run_id) if run_id else []
        return Entry(**json.loads(rows[0][0])) if rows else None

    def summaries(self, study: str) -> dict[str, dict[str, Any]]:
        rows = self._read("SELECT key, summary FROM entries WHERE study = ?", study)
        return {key: json.loads(summary) for key, summary in rows}

    def generation(self, study: str) -> int:
        """How many times `fresh` has restarted this study."""
        rows = self._read("SELECT generation FROM generations WHERE study = ?", study)
        return rows[0][0] if rows else 0

    def set_generations(self, generations: Iterable[tuple[str, int]]) -> None:
        with self._transaction() as ledger:
            ledger.executemany("INSERT OR REPLACE INTO generations VALUES (?, ?)", generations)

    # The outbox

    def addresses(self, target: str) -> list[Address]:
        """The experiments of one MLflow, the most recently written last."""
        query = "SELECT experiment FROM outbox WHERE target = ? GROUP BY 1 ORDER BY max(rowid)"
        return [Address(target, name) for (name,) in self._read(query, target)]

    def keys(self, address: Address, *, only_unsent: bool = False) -> list[str]:
        """The keys of an address's entries, in order."""
        states = _UNSENT if only_unsent else f"sent != {_HELD}"
        query = f"SELECT key FROM outbox WHERE {_AT_ADDRESS} AND {states} ORDER BY rowid"
        return [key for (key,) in self._read(query, *address)]

    def sent_keys(self, address: Address) -> set[str]:
        query = f"SELECT key FROM outbox WHERE {_AT_ADDRESS} AND sent = {_SENT}"
        return {key for (key,) in self._read(query, *address)}

    def sweep_entries(self, address: Address) -> list[str]:
        """The keys of the entries that add to sweeps' own runs, in order."""
        query = (
            f"SELECT key FROM outbox JOIN entries USING (key) WHERE {_AT_ADDRESS} AND study = '' "
            # A training's curves can hold NaN, which is not valid JSON.
            "AND CASE WHEN json_valid(entry) THEN json_extract(entry, '$.run') != key END "
            "ORDER BY outbox.rowid"
        )
        return [key for (key,) in self._read(query, *address)]

    def unsent(self, target: str) -> list[tuple[Address, str]]:
        """The address and key of each entry that is queued or was refused, in order."""
        query = f"SELECT experiment, key FROM outbox WHERE target = ? AND {_UNSENT} ORDER BY rowid"
        return [(Address(target, name), key) for name, key in self._read(query, target)]

    def queue_studies(self, address: Address, studies: Iterable[str]) -> None:
        """Queue earlier work for an experiment or server that has not had it."""
        rows = f"SELECT ?, ?, key, {_QUEUED} FROM entries WHERE study = ?"
        with self._transaction() as ledger:
            ledger.executemany(
                f"INSERT OR IGNORE INTO outbox {rows}", [(*address, study) for study in studies]
            )

    def mark_sent(self, address: Address, key: str) -> None:
        self._mark(address, key, _SENT)

    def mark_refused(self, address: Address, key: str) -> bool:
        """Set an entry aside; return whether it had not been before."""
        return self._mark(address, key, _REFUSED)

    def resend(self, address: Address) -> None:
        """Queue everything again, for an MLflow that has lost it all."""
        queue = f"UPDATE outbox SET sent = {_QUEUED} WHERE {_AT_ADDRESS} AND sent != {_HELD}"
        with self._transaction() as ledger:
            ledger.execute(queue, address)
            ledger.execute(f"DELETE FROM runs WHERE {_AT_ADDRESS}", address)

    def forget(self, address: Address, keys: Iterable[str]) -> None:
        """Forget that these entries were sent, so that they can be queued again."""
        with self._transaction() as ledger:
            _forget(ledger, address, keys)

    @contextmanager
    def unless_completed(self, address: Address, entry: Entry) -> Iterator[None]:
        """Queue `entry` if the block raises. If the process is killed, the next command does."""
        with self._hold_lock(entry.key):
            with self._transaction() as ledger:
                _insert(ledger, address, entry, _HELD)
            try:
                yield
            except BaseException:
                with suppress(StoreError):
                    self._release(entry.key)
                raise
            with self._transaction() as ledger:
                ledger.execute("DELETE FROM outbox WHERE key = ?", [entry.key])
                ledger.execute("DELETE FROM entries WHERE key = ?", [entry.key])

    def release_abandoned(self, target: str) -> None:
        """Queue the entries of `unless_completed` whose process has died."""
        query = f"SELECT key FROM outbox WHERE target = ? AND sent = {_HELD}"
        for (key,) in self._read(query, target):
            with suppress(Timeout, OSError), self._hold_lock(key, timeout=0):
                self._release(key)

    # MLflow's run ids

    def run_id(self, address: Address, run: str) -> str | None:
        """MLflow's id; empty if its creation was cut short, and None if never begun."""
        query = f"SELECT run_id FROM runs WHERE {_AT_ADDRESS} AND run = ?"
        rows = self._read(query, *address, run)
        return rows[0][0] if rows else None

    def latest_run_ids(self, address: Address, most: int = -1) -> list[str]:
        query = f"SELECT run_id FROM runs WHERE {_AT_ADDRESS} AND run_id != '' ORDER BY rowid DESC"
        return [run_id for (run_id,) in self._read(f"{query} LIMIT {most}", *address)]

    def set_run_id(self, address: Address, run: str, run_id: str) -> None:
        with self._transaction() as ledger:
            ledger.execute("REPLACE INTO runs VALUES (?, ?, ?, ?)", (*address, run, run_id))

    def link(self, address: Address, run_ids: Mapping[str, str]) -> None:
        """Note that MLflow has these runs already, by key, so that none is sent to it again."""
        rows = [(*address, key, run_id) for key, run_id in run_ids.items()]
        sent = f"INSERT OR REPLACE INTO outbox SELECT ?, ?, key, {_SENT} FROM entries WHERE key = ?"
        with self._transaction() as ledger:
            ledger.executemany("REPLACE INTO runs VALUES (?, ?, ?, ?)", rows)
            ledger.executemany(sent, [row[:3] for row in rows])

    # Internals

    def _mark(self, address: Address, key: str, state: int) -> bool:
        where = f"WHERE {_AT_ADDRESS} AND key = ? AND sent != {state}"
        with self._transaction() as ledger:
            changed = ledger.execute(f"UPDATE outbox SET sent = {state} {where}", (*address, key))
            return bool(changed.rowcount)

    def _release(self, key: str) -> None:
        """Queue a held entry, behind all that came after it."""
        query = f"SELECT target, experiment, key, {_QUEUED} FROM outbox WHERE key = ? AND sent = ?"
        with self._transaction() as ledger:
            ledger.execute(f"REPLACE INTO outbox {query}", (key, _HELD))

    @contextmanager
    def _hold_lock(self, key: str, timeout: float = -1) -> Iterator[None]:
        path = self.folder / "locks" / key
        with FileLock(path, timeout):
            yield
        path.unlink(missing_ok=True)

    def _set_damaged_aside(self) -> None:
        with self.lock():
            if self.ledger_file.is_file() and is_damaged(self.ledger_file):
                say(f"{self.ledger_file} was damaged, and is now {set_aside(self.ledger_file)}.")

    def _version(self) -> int:
        """The ledger's format; 0 if there is none yet."""
        if not self.ledger_file.is_file():
            return 0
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
            with closing(sqlite3.connect(self.ledger_file, timeout=60)) as ledger, ledger:
                yield ledger
        except sqlite3.Error as error:
            advice = f" Move it out of the store. {LOST_LEDGER}" * ("malformed" in str(error))
            raise StoreError(f"Cannot use {self.ledger_file}: {error}.{advice}") from error


def _insert(
    ledger: sqlite3.Connection,
    address: Address,
    entry: Entry,
    state: int,
    study: str = "",
    summary: Any = None,
) -> None:
    row = (entry.key, study, json.dumps(summary), json.dumps(asdict(entry)))
    ledger.execute("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)", row)
    ledger.execute("INSERT OR IGNORE INTO outbox VALUES (?, ?, ?, ?)", (*address, entry.key, state))


def _forget(ledger: sqlite3.Connection, address: Address, keys: Iterable[str]) -> None:
    rows = [(*address, key) for key in keys]
    ledger.executemany(f"DELETE FROM outbox WHERE {_AT_ADDRESS} AND key = ?", rows)
    ledger.executemany(f"DELETE FROM runs WHERE {_AT_ADDRESS} AND run = ?", rows)
