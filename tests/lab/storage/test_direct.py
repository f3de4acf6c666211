"""What is written in SQL must be what MLflow's own client would have written."""

import math
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from dropedge_lab.lab.storage import direct
from dropedge_lab.lab.storage.blank_database import keep_blank
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.entry import Address, Entry
from dropedge_lab.lab.storage.ledger import Store
from tests.lab.harness import mlflow_runs, tracker

ADDRESS = Address("local", "trial")
ENTRY = Entry(
    key="a",
    run="a",
    name="caf\udce9's run",
    started=1.5,
    ended=2.5,
    params={"model.hidden": "8", "path": "é\udce9", "empty": ""},
    tags={"stage": "single", "record": "x" * 9000},
    metrics={"low": -math.inf, "high": math.inf, "none": math.nan, "epochs": 3},
    curves={"curve/loss": [(0, 0.5), (1, math.nan), (2, 0.25)], "curve/empty": []},
)


def delivered(folder, entry=ENTRY):
    (store := Store(str(folder))).create()
    store.add(ADDRESS, entry)
    return direct.deliver(Destination(store, None))


def rows_of(folder):
    """Every row of every table, less what must differ: the id, the folder and the clock."""
    store = Store(str(folder))
    with closing(sqlite3.connect(store.mlflow_file)) as database:
        database.executescript(
            "UPDATE experiments SET creation_time = 0, last_update_time = 0;"
            "UPDATE experiment_tags SET value = json_remove(value, '$.createdAt')"
            " WHERE key LIKE '%View%';"
            "UPDATE experiment_tags SET value = value > '1' WHERE key LIKE '%written';"
        )
        run_id = store.outbox.run_id(ADDRESS, "a")
        rows = (row for row in database.iterdump() if row.startswith("INSERT"))
        return sorted(row.replace(run_id, "").replace(store.artifacts, "") for row in rows)


@pytest.mark.parametrize("failed", [False, True])
def test_the_database_is_as_the_client_leaves_it(store, tmp_path, monkeypatch, failed):
    entry, twin = replace(ENTRY, failed=failed), shutil.copytree(store, tmp_path / "twin")
    assert delivered(store, entry)
    monkeypatch.setattr(direct, "add_run", lambda *_: False)
    assert not delivered(twin, entry)
    tracker(twin).deliver()
    assert rows_of(store) == rows_of(twin)


@pytest.mark.parametrize(
    ("change", "entry"),
    [
        ("ALTER TABLE runs ADD COLUMN novelty", ENTRY),
        ("", replace(ENTRY, params={"long": "x" * 7000})),
        ("", replace(ENTRY, params={"a b": "1"})),
    ],
)
def test_what_is_unusual_is_left_to_the_client(store, change, entry):
    with closing(sqlite3.connect(store / "mlflow.db")) as database:
        database.executescript(change)
    assert not delivered(store, entry)
    tracker(store).deliver()
    assert len(mlflow_runs(store, "trial")) == 1


@pytest.mark.parametrize("edit", ["rename", "delete"])
def test_an_edited_experiment_is_left_to_the_client(store, edit):
    assert delivered(store)
    client = tracker(store)._client
    client.rename_experiment("1", "other") if edit == "rename" else client.delete_experiment("1")
    assert not delivered(store, replace(ENTRY, key="b", run="b"))


def test_a_new_store_copies_a_sound_blank_database(empty_store, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    keep_blank(empty_store / "mlflow.db")
    assert delivered(tmp_path / "first")
    assert len(mlflow_runs(tmp_path / "first", "trial")) == 1
    (blank,) = tmp_path.rglob("blank-*.db")
    blank.write_bytes(blank.read_bytes()[:5000])
    assert not delivered(tmp_path / "second")
