"""Writes finished trainings to the store's own MLflow in SQL, just as its client would.

The client takes seconds to import, and many transactions for a run. It is left all that is
unusual: a sweep's own run, a delivery that was cut short, a renamed or deleted experiment, what
MLflow would cut or refuse, and tables with other columns than those written here.
"""

import math
import re
import sqlite3
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from dropedge_lab.lab.storage import dashboard
from dropedge_lab.lab.storage.blank_database import copy_blank, is_sound
from dropedge_lab.lab.storage.destination import LOCAL, Destination
from dropedge_lab.lab.storage.entry import Address, Entry
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.storage.mlflow_sql import WRITTEN_TAG, follow_move
from dropedge_lab.lab.storage.run_tags import as_unicode, first_tags, split_long

_COLUMNS = {
    "experiments": "experiment_id name artifact_location lifecycle_stage creation_time "
    "last_update_time workspace",
    "experiment_tags": "key value experiment_id",
    "runs": "run_uuid name source_type source_name entry_point_name user_id status start_time "
    "end_time source_version lifecycle_stage artifact_uri experiment_id deleted_time",
    "params": "key value run_uuid",
    "tags": "key value run_uuid",
    "metrics": "key value is_nan timestamp step run_uuid",
    "latest_metrics": "key value is_nan timestamp step run_uuid",
}
# Within what MLflow takes as it is.
_KEY = re.compile(r"(?=.{1,250}\Z)\w+([./-]\w+)*")
_LONGEST_PARAM, _LONGEST_NAME = 6000, 250


def deliver(destination: Destination) -> bool:
    """Send the outbox up to its first entry that needs the client; return whether none does."""
    store, outbox = destination.store, destination.store.outbox
    if destination.remote:
        return False
    outbox.release_abandoned(LOCAL)
    with suppress(sqlite3.Error, OSError), store.lock():
        if not (store.mlflow_file.exists() or outbox.has_runs(LOCAL)):
            copy_blank(store)
        if not is_sound(store.mlflow_file):
            return False
        follow_move(store.mlflow_file, store.artifacts)
        for address, key in outbox.unsent(LOCAL):
            if not add_run(store, address, store.entry(key)):
                return False
            outbox.mark_sent(address, key)
        return True
    return False


def add_run(store: Store, address: Address, entry: Entry) -> bool:
    """Write the whole run and mark its experiment as the latest, or do nothing and return False.

    The caller holds the store's lock.
    """
    if not _is_usual(entry) or store.outbox.run_id(address, entry.run) is not None:
        return False
    tags = first_tags(entry.run, store.outbox.run_id(address, entry.parent))
    try:
        with _writing(store) as database:
            if not (_is_familiar(database) and (found := _experiment(database, store, address))):
                return False
            # After a kill, the client then looks for the run before it makes one.
            store.outbox.set_run_id(address, entry.run, "")
            run_id = _insert_run(database, *found, entry, tags)
            _insert(database, "experiment_tags", [(WRITTEN_TAG, f"{time.time():.3f}", found[0])])
    except sqlite3.Error:  # The client meets the same trouble, and explains it.
        return False
    store.outbox.set_run_id(address, entry.run, run_id)
    return True


def _is_usual(entry: Entry) -> bool:
    return (
        entry.key == entry.run
        and not entry.status
        and 0 < len(entry.name) <= _LONGEST_NAME
        and all(map(_KEY.fullmatch, [*entry.params, *entry.tags, *entry.metrics, *entry.curves]))
        and all(len(as_unicode(text)) <= _LONGEST_PARAM for text in entry.params.values())
    )


@contextmanager
def _writing(store: Store) -> Iterator[sqlite3.Connection]:
    uri = f"{store.mlflow_file.as_uri()}?mode=rw"  # Never a new, empty file.
    with closing(sqlite3.connect(uri, timeout=60, uri=True)) as database, database:
        database.execute("BEGIN IMMEDIATE")
        yield database


def _is_familiar(database: sqlite3.Connection) -> bool:
    query = "SELECT name FROM pragma_table_info(?)"
    return all(
        {name for (name,) in database.execute(query, [table])} == {*columns.split()}
        for table, columns in _COLUMNS.items()
    )


def _experiment(
    database: sqlite3.Connection, store: Store, address: Address
) -> tuple[int, str] | None:
    """Its id and the place of its artifacts. It is created if the store has never had it."""
    name = address.experiment
    query = (
        "SELECT experiment_id, artifact_location, lifecycle_stage FROM experiments "
        "WHERE name = ? AND workspace = 'default'"
    )
    if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        return None
    if found := database.execute(query, [name]).fetchone():
        return found[:2] if found[2] == "active" else None
    if store.outbox.latest_run_ids(address, 1):
        return None
    now = int(time.time() * 1000)
    _insert(database, "experiments", [(None, name, store.artifacts, "active", now, now, "default")])
    number = database.execute(query, [name]).fetchone()[0]
    tags = dashboard.experiment_tags().items()
    _insert(database, "experiment_tags", ((key, text, number) for key, text in tags))
    return number, store.artifacts


def _insert_run(
    database: sqlite3.Connection, number: int, artifacts: str, entry: Entry, tags: dict[str, str]
) -> str:
    run_id, name, started = uuid.uuid4().hex, as_unicode(entry.name), int(entry.started * 1000)
    ended = max(int(entry.ended * 1000), started)
    run = (run_id, name, "UNKNOWN", "", "", "unknown", entry.state, started, ended, "", "active")
    _insert(database, "runs", [(*run, f"{artifacts}/{run_id}/artifacts", number, None)])
    _insert(database, "params", ((k, as_unicode(v), run_id) for k, v in entry.params.items()))
    tags = {**tags, "mlflow.runName": name, **split_long(entry.tags)}
    _insert(database, "tags", ((key, text, run_id) for key, text in tags.items()))
    curves = {key: [(0, value)] for key, value in entry.metrics.items()} | entry.curves
    for key, curve in curves.items():
        rows = [(key, *_stored(value), ended, step, run_id) for step, value in sorted(curve)]
        _insert(database, "metrics", rows)
        _insert(database, "latest_metrics", rows[-1:])
    return run_id


def _stored(value: float) -> tuple[float, bool]:
    """MLflow keeps NaN as a flagged 0, and an infinity as the largest number."""
    largest = sys.float_info.max
    return (0, True) if math.isnan(value) else (min(max(value, -largest), largest), False)


def _insert(database: sqlite3.Connection, table: str, rows: Iterable[tuple[object, ...]]) -> None:
    columns = _COLUMNS[table].split()
    places = ", ".join("?" * len(columns))
    database.executemany(
        f"INSERT OR REPLACE INTO {table} ({', '.join(columns)}) VALUES ({places})", rows
    )
