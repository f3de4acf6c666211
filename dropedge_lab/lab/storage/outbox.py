"""Which of the ledger's entries each MLflow experiment has had, and the ids of their runs."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dropedge_lab.lab.storage.database import Database, StoreError
from dropedge_lab.lab.storage.entry import Address, Entry

# The outbox's column `sent`. A held entry is queued only if its command does not complete.
_QUEUED, _SENT, _REFUSED, _HELD = range(4)
_UNSENT = f"sent IN ({_QUEUED}, {_REFUSED})"
_AT_ADDRESS = "target = ? AND experiment = ?"


class Outbox:
    def __init__(self, database: Database, locks: Path) -> None:
        self._database, self._locks = database, locks

    def addresses(self, target: str) -> list[Address]:
        """The experiments of one MLflow, the most recently written last."""
        query = "SELECT experiment FROM outbox WHERE target = ? GROUP BY 1 ORDER BY max(rowid)"
        return [Address(target, name) for (name,) in self._database.read(query, target)]

    def keys(self, address: Address, *, only_unsent: bool = False) -> list[str]:
        """The keys of an address's entries, in order."""
        states = _UNSENT if only_unsent else f"sent != {_HELD}"
        query = f"SELECT key FROM outbox WHERE {_AT_ADDRESS} AND {states} ORDER BY rowid"
        return [key for (key,) in self._database.read(query, *address)]

    def sent_keys(self, address: Address) -> set[str]:
        query = f"SELECT key FROM outbox WHERE {_AT_ADDRESS} AND sent = {_SENT}"
        return {key for (key,) in self._database.read(query, *address)}

    def studies(self, experiment: str) -> set[str]:
        """The studies with an entry under this name, in any MLflow."""
        query = "SELECT DISTINCT study FROM outbox JOIN entries USING (key) WHERE experiment = ?"
        return {study for (study,) in self._database.read(query, experiment)}

    def sweep_entries(self, address: Address) -> list[str]:
        """The keys of the entries that add to sweeps' own runs, in order."""
        query = (
            f"SELECT key FROM outbox JOIN entries USING (key) WHERE {_AT_ADDRESS} AND study = '' "
            f"AND sent != {_HELD} "
            # A training's curves can hold NaN, which is not valid JSON.
            "AND CASE WHEN json_valid(entry) THEN json_extract(entry, '$.run') != key END "
            "ORDER BY outbox.rowid"
        )
        return [key for (key,) in self._database.read(query, *address)]

    def unsent(self, target: str) -> list[tuple[Address, str]]:
        """The address and key of each entry that is queued or was refused, in order."""
        query = f"SELECT experiment, key FROM outbox WHERE target = ? AND {_UNSENT} ORDER BY rowid"
        return [(Address(target, name), key) for name, key in self._database.read(query, target)]

    def queue_studies(self, address: Address, studies: Iterable[str]) -> None:
        """Queue earlier work for an experiment or server that has not had it."""
        rows = f"SELECT ?, ?, key, {_QUEUED} FROM entries WHERE study = ?"
        with self._database.transaction() as ledger:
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
        with self._database.transaction() as ledger:
            ledger.execute(queue, address)
            ledger.execute(f"DELETE FROM runs WHERE {_AT_ADDRESS}", address)

    def forget(self, address: Address, keys: Iterable[str]) -> None:
        """Forget that these entries were sent, so that they can be queued again."""
        with self._database.transaction() as ledger:
            unsend(ledger, address, keys)

    @contextmanager
    def unless_completed(self, address: Address, entry: Entry) -> Iterator[None]:
        """Queue `entry` if the block raises. If the process is killed, the next command does."""
        with self._hold_lock(entry.key):
            with self._database.transaction() as ledger:
                insert(ledger, address, entry, state=_HELD)
            try:
                yield
            except BaseException:
                with suppress(StoreError):
                    self._release(entry.key)
                raise
            with self._database.transaction() as ledger:
                ledger.execute("DELETE FROM outbox WHERE key = ?", [entry.key])
                ledger.execute("DELETE FROM entries WHERE key = ?", [entry.key])

    def revise(self, entry: Entry) -> None:
        """Replace an entry that `unless_completed` still holds."""
        held = f"SELECT key FROM outbox WHERE key = ?1 AND sent = {_HELD}"
        with self._database.transaction() as ledger:
            query = f"UPDATE entries SET entry = ?2 WHERE key = ?1 AND EXISTS ({held})"
            ledger.execute(query, (entry.key, json.dumps(asdict(entry))))

    def release_abandoned(self, target: str) -> None:
        """Queue the entries of `unless_completed` whose process has died."""
        query = f"SELECT key FROM outbox WHERE target = ? AND sent = {_HELD}"
        for (key,) in self._database.read(query, target):
            with suppress(Timeout, OSError), self._hold_lock(key, timeout=0):
                self._release(key)

    # MLflow's run ids

    def run_id(self, address: Address, run: str) -> str | None:
        """MLflow's id; empty if its creation was cut short, and None if never begun."""
        query = f"SELECT run_id FROM runs WHERE {_AT_ADDRESS} AND run = ?"
        rows = self._database.read(query, *address, run)
        return rows[0][0] if rows else None

    def latest_run_ids(self, address: Address, most: int = -1) -> list[str]:
        query = f"SELECT run_id FROM runs WHERE {_AT_ADDRESS} AND run_id != '' ORDER BY rowid DESC"
        return [run_id for (run_id,) in self._database.read(f"{query} LIMIT {most}", *address)]

    def has_runs(self, target: str) -> bool:
        return any(self.latest_run_ids(each, 1) for each in self.addresses(target))

    def set_run_id(self, address: Address, run: str, run_id: str) -> None:
        with self._database.transaction() as ledger:
            ledger.execute("REPLACE INTO runs VALUES (?, ?, ?, ?)", (*address, run, run_id))

    def link(self, address: Address, run_ids: Mapping[str, str]) -> None:
        """Note that MLflow has these runs already, by key, so that none is sent to it again."""
        rows = [(*address, key, run_id) for key, run_id in run_ids.items()]
        sent = f"INSERT OR REPLACE INTO outbox SELECT ?, ?, key, {_SENT} FROM entries WHERE key = ?"
        with self._database.transaction() as ledger:
            ledger.executemany("REPLACE INTO runs VALUES (?, ?, ?, ?)", rows)
            ledger.executemany(sent, [row[:3] for row in rows])

    # Internals

    def _mark(self, address: Address, key: str, state: int) -> bool:
        where = f"WHERE {_AT_ADDRESS} AND key = ? AND sent != {state}"
        with self._database.transaction() as ledger:
            changed = ledger.execute(f"UPDATE outbox SET sent = {state} {where}", (*address, key))
            return bool(changed.rowcount)

    def _release(self, key: str) -> None:
        """Queue a held entry, behind all that came after it."""
        query = f"SELECT target, experiment, key, {_QUEUED} FROM outbox WHERE key = ? AND sent = ?"
        with self._database.transaction() as ledger:
            ledger.execute(f"REPLACE INTO outbox {query}", (key, _HELD))

    @contextmanager
    def _hold_lock(self, key: str, timeout: float = -1) -> Iterator[None]:
        path = self._locks / key
        with FileLock(path, timeout):
            yield
        path.unlink(missing_ok=True)


def insert(
    ledger: sqlite3.Connection,
    address: Address,
    entry: Entry,
    study: str = "",
    summary: Any = None,
    state: int = _QUEUED,
) -> None:
    """Keep an entry and queue it, within a transaction."""
    row = (entry.key, study, json.dumps(summary), json.dumps(asdict(entry)))
    ledger.execute("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)", row)
    ledger.execute("INSERT OR IGNORE INTO outbox VALUES (?, ?, ?, ?)", (*address, entry.key, state))


def unsend(ledger: sqlite3.Connection, address: Address, keys: Iterable[str]) -> None:
    rows = [(*address, key) for key in keys]
    ledger.executemany(f"DELETE FROM outbox WHERE {_AT_ADDRESS} AND key = ?", rows)
    ledger.executemany(f"DELETE FROM runs WHERE {_AT_ADDRESS} AND run = ?", rows)
