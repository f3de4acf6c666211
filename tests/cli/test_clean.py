import json
import os
import shlex
import shutil
import sqlite3
import sys
import time
import zipfile

import pytest

from dropedge_lab.lab.runs.cleaning import audit, remove
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.entry import Address
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.report import summarize
from tests.lab.harness import TOY, free_port, planned, tracker, wait_until
from tests.lab.servers import mlflow_server

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def swept(empty_store, tmp_path_factory):
    """Two models on three seeds: six weights files, in two rows."""
    folder = shutil.copytree(empty_store, tmp_path_factory.mktemp("swept") / "runs")
    planned(folder, "model=gcn_b,mlp", "seed=0,1,2", "workers=1", "name=grid").run()
    return folder


@pytest.fixture
def store(swept, tmp_path):
    return shutil.copytree(swept, tmp_path / "runs")


def weights(store):
    return {*(store / "weights").iterdir()}


def a_worse_run(store):
    rows = summarize(*tracker(store).read("grid"))
    row = next(row for row in rows if row.model == "gcn_b")
    return min(reversed(row.runs), key=lambda run: run.val_score)


def test_each_row_keeps_its_best_run_and_another_can_be_trained_again(cli, store):
    place = f"store={store}"
    commands = [("predict", "run=best", f"model={model}", place) for model in ("gcn_b", "mlp")]
    commands += [("report", place, "table=depth")]
    before = [cli(*command)[:2] for command in commands]
    status, _, error = cli("clean", place, "confirm=true")
    assert status == 0 and "Removed 4 unused" in error and len(weights(store)) == 2
    assert [cli(*command)[:2] for command in commands] == before
    assert "nothing to remove" in cli("clean", place)[2]

    run = f"run={a_worse_run(store).run_id}"
    for command in ("predict", "diagnose"):
        status, _, error = cli(command, run, place)
        assert status == 1 and "are gone" in error
    again = shlex.split(error.splitlines()[-1])[1:]
    trained = json.loads(cli(*again, "format=json")[1])
    assert cli("predict", f"run={trained['run_id']}", place)[0] == 0


def test_nothing_is_removed_unless_confirmed(cli, store, monkeypatch):
    place = f"store={store}"
    status, listing, _ = cli("clean", place, "dry_run=true", "confirm=true")
    assert status == 0 and all(word in listing for word in ("mlflow.db", "weights", "grid"))
    sizes = json.loads(cli("clean", place, "dry_run=true", "format=json")[1])
    assert sum(sizes["weights"]["grid"].values()) == sizes["parts"]["weights"]
    status, _, error = cli("clean", place)
    assert status == 2 and "confirm=true" in error
    keyboard, terminal = os.openpty()
    with os.fdopen(terminal) as stdin, os.fdopen(keyboard, "wb", 0) as keys:
        monkeypatch.setattr(sys, "stdin", stdin)
        for answer, left in ((b"\n", 6), (b"y\n", 2)):
            keys.write(answer)
            assert "[y/N]" in cli("clean", place)[2] and len(weights(store)) == left


def test_a_file_that_another_experiment_uses_is_kept_even_if_it_came_during_the_question(
    cli, store
):
    destination = Destination(Store(str(store)), None)
    unused, seed = audit(destination).unused, a_worse_run(store).seed
    assert cli("train", *TOY, "model=gcn_b", f"seed={seed}", f"store={store}")[0] == 0
    assert len(weights(store)) == 6 and len(unused) == 4
    assert len(remove(destination, unused)) == 3
    assert cli("predict", "run=best", "name=train", f"store={store}")[0] == 0


def test_weights_that_the_ledger_does_not_list_yet_are_kept(cli, store):
    Store(str(store)).add_file("weights", b"A running sweep has only just written these.")
    assert "does not list" in cli("clean", f"store={store}", "confirm=true")[2]
    assert len(weights(store)) == 3


def test_runs_of_an_mlflow_that_is_not_named_or_is_away_are_kept(cli, store, closed_url):
    studies = {record.study for record in tracker(store).read("grid")[0]}
    Store(str(store)).outbox.queue_studies(Address(closed_url, "grid"), studies)
    with sqlite3.connect(store / "ledger.db") as ledger:
        ledger.execute("UPDATE outbox SET sent = 1")
    ledger.close()
    assert "add tracking_uri" in cli("clean", f"store={store}", "confirm=true")[2]
    error = cli("clean", f"store={store}", "confirm=true", f"tracking_uri={closed_url}")[2]
    assert "clean again later" in error and len(weights(store)) == 6


def test_an_experiment_deleted_in_the_dashboard_uses_no_weights(cli, store):
    from mlflow import MlflowClient

    client = MlflowClient(Destination(Store(str(store)), None).uri)
    client.delete_experiment(client.get_experiment_by_name("grid").experiment_id)
    assert cli("clean", f"store={store}", "confirm=true")[0] == 0 and not weights(store)


def test_cleaning_beside_a_sweep_on_a_server_keeps_its_best_run(cli, start, store, tmp_path):
    with mlflow_server(store, port := free_port()):
        local = tmp_path / "local"
        places = [f"store={local}", f"tracking_uri=http://127.0.0.1:{port}"]
        words = ["model=moody", "model.mood=slow", "seed=range(8)", "workers=1"]
        sweep = start("train", "-m", *TOY, *words, *places)
        wait_until((local / "weights").exists)
        while sweep.poll() is None:
            assert cli("clean", "confirm=true", *places)[0] == 0
            time.sleep(0.3)
        assert sweep.returncode == 0, sweep.communicate()
        assert cli("clean", "confirm=true", *places)[0] == 0 and len(weights(local)) == 1
        assert cli("predict", "run=best", *places)[0] == 0
        assert cli("export", "output=a.zip", *places)[0] == 0
    with zipfile.ZipFile("a.zip") as archive:
        assert not any(b"127.0.0.1" in archive.read(name) for name in archive.namelist())
