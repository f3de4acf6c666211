"""The store's folder, and its ledger: every ended training, kept before MLflow hears of it."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock

from dropedge_lab.errors import InputError
from dropedge_lab.lab.storage.damage import is_damaged, set_aside
from dropedge_lab.lab.storage.database import FORMAT_VERSION, LOST_LEDGER, Database, StoreError
from dropedge_lab.lab.storage.definition import Definition
from dropedge_lab.lab.storage.entry import Address, Entry
from dropedge_lab.lab.storage.outbox import Outbox, insert, unsend
from dropedge_lab.lab.storage.run_files import write_file
from dropedge_lab.remarks import say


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
        self.ledger_file = self.folder / "ledger.db"
        self.mlflow_file = self.folder / "mlflow.db"
        self.artifacts = (self.folder / "artifacts").as_uri()
        if self.ledger_file.is_file() and is_damaged(self.ledger_file):
            self._set_damaged_aside()
        self.database = self._in_todays_format(Database(self.ledger_file))
        self.outbox = Outbox(self.database, self.folder / "locks")

    @property
    def exists(self) -> bool:
        return self.database.exists

    def create(self) -> None:
        """Make the store ready to be written."""
        check_writable("store", self.folder)
        if self.database.file != self.ledger_file:
            raise StoreError(f"Cannot write to {self.ledger_file}; choose another store.")
        if not self.database.version():
            if self.mlflow_file.exists() or (self.folder / "weights").exists():
                say(f"{self.ledger_file} is missing, so a new one is begun. {LOST_LEDGER}")
            self.folder.mkdir(parents=True, exist_ok=True)
            self.database.create()
        self.database.exists = True

    def lock(self, name: str = "mlflow") -> FileLock:
        """`mlflow` is held to send entries, so that none goes twice, and to replace a database."""
        return FileLock(self.folder / f"{name}.lock")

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
        with self.database.transaction() as ledger:
            if replace:
                ledger.execute("DELETE FROM entries WHERE key = ?", [entry.key])
                unsend(ledger, address, [entry.key])
            insert(ledger, address, entry, study, summary)
            kept = ledger.execute("SELECT summary FROM entries WHERE key = ?", [entry.key])
            return json.loads(kept.fetchone()[0])

    def add_file(self, kind: str, content: bytes) -> None:
        """Write a run's file through to the disk. Only then may an entry name it."""
        try:
            write_file(self.folder, kind, content)
        except OSError as error:
            raise StoreError(f"Cannot write to {self.folder}/{kind}: {error.strerror}.") from error

    def entry(self, key: str) -> Entry:
        ((text,),) = self.database.read("SELECT entry FROM entries WHERE key = ?", key)
        return Entry(**json.loads(text))

    def entry_of_run(self, run_id: str) -> Entry | None:
        """The training that an MLflow knows by this id or, before it has one, by this key."""
        query = (
            "SELECT entry FROM entries WHERE key = ? "
            "OR key IN (SELECT run FROM runs WHERE run_id = ?)"
        )
        rows = self.database.read(query, run_id, run_id) if run_id else []
        return Entry(**json.loads(rows[0][0])) if rows else None

    def summaries(self, study: str) -> dict[str, dict[str, Any]]:
        rows = self.database.read("SELECT key, summary FROM entries WHERE study = ?", study)
        return {key: json.loads(summary) for key, summary in rows}

    def definitions(self) -> list[Definition]:
        rows = self.database.read("SELECT definition FROM studies")
        return [Definition(**json.loads(text)) for (text,) in rows]

    def define(self, definitions: Iterable[Definition]) -> None:
        rows = [(each.key, json.dumps(asdict(each))) for each in definitions]
        with self.database.transaction() as ledger:
            ledger.executemany("REPLACE INTO studies VALUES (?, ?)", rows)

    def _set_damaged_aside(self) -> None:
        with self.lock():
            if self.ledger_file.is_file() and is_damaged(self.ledger_file):
                say(f"{self.ledger_file} was damaged, and is now {set_aside(self.ledger_file)}.")

    def _in_todays_format(self, database: Database) -> Database:
        version = database.version()
        if version > FORMAT_VERSION:
            raise InputError(
                f"The store {self.folder} has format {version}, and this dropedge-lab reads up to "
                f"{FORMAT_VERSION}; upgrade dropedge-lab."
            )
        if version in (0, FORMAT_VERSION):
            return database
        from dropedge_lab.lab.storage.migration import migrated

        return migrated(database)
