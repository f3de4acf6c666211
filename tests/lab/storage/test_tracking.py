import errno
import os
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from dropedge_lab.errors import InputError
from dropedge_lab.lab.storage.database import FORMAT_VERSION
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.entry import Address, Entry
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.storage.sync import MlflowSync
from tests.lab.harness import mlflow_runs, tracker

ADDRESS = Address("local", "trial")
CURVE = [(step, step / 2) for step in range(1200)]
ENTRY = Entry(
    key="a", run="a", name="a", started=1, ended=2, params={"x": "1"}, curves={"c": CURVE}
)


@pytest.mark.parametrize("forgotten", ["UPDATE runs SET run_id = ''", "SELECT 1"])
def test_a_delivery_cut_short_is_completed_not_repeated(store, forgotten):
    Store(str(store)).add(ADDRESS, ENTRY)
    tracker(store).deliver()
    with closing(sqlite3.connect(store / "ledger.db")) as ledger:
        ledger.executescript(f"UPDATE outbox SET sent = 0; {forgotten};")
    tracker(store).deliver()
    (run,) = mlflow_runs(store, "trial")
    history = tracker(store)._client.get_metric_history(run.info.run_id, "c")
    assert sorted((metric.step, metric.value) for metric in history) == CURVE
    assert not Store(str(store)).outbox.unsent("local")


@pytest.mark.slow
def test_a_lost_database_is_rebuilt_from_the_ledger(store):
    Store(str(store)).add(ADDRESS, ENTRY)
    tracker(store).deliver()
    moved = store.rename(store.with_name("moved"))  # This process has the old file open.
    (moved / "mlflow.db").unlink()
    tracker(moved).deliver()
    assert [run.data.params for run in mlflow_runs(moved, "trial")] == [{"x": "1"}]


def test_the_latest_written_experiment_is_the_default(store):
    for key, name in enumerate(["first", "second", "first"]):
        entry = Entry(key=str(key), run=str(key), name="run", started=1, ended=2)
        Store(str(store)).add(Address("local", name), entry)
        tracker(store).deliver()
        assert tracker(store).experiment(None).name == name
    with pytest.raises(InputError, match="Did you mean second"):
        tracker(store).experiment("secnd")


def test_a_figures_experiment_is_the_default_only_if_there_is_no_other(store):
    defaults = []
    for name in ("figure_losses", "mine", "figure_dropout", "figure_3"):
        entry = Entry(key=name, run=name, name="run", started=1, ended=2)
        Store(str(store)).add(Address("local", name), entry)
        tracker(store).deliver()
        defaults.append(tracker(store).experiment(None).name)
    assert defaults == ["figure_losses", "mine", "mine", "figure_3"]
    assert tracker(store).experiment("figure_dropout").name == "figure_dropout"


def test_an_absent_server_loses_nothing_and_shows_no_password(store, closed_url, capfd):
    destination = Destination(Store(str(store)), closed_url.replace("//", "//ada:s3cr%40t@"))
    sync = MlflowSync(destination, "trial")
    sync.post(ENTRY)
    sync.flush()
    said = capfd.readouterr().err
    assert "kept in the store" in said
    assert "s3cr" not in said + repr(destination)
    assert b"s3cr" not in (store / "ledger.db").read_bytes()
    assert len(destination.store.outbox.unsent(closed_url)) == 1


def test_the_stores_own_database_is_read_without_importing_mlflow(store):
    Store(str(store)).add(ADDRESS, ENTRY)
    tracker(store).deliver()
    (run,) = mlflow_runs(store, "trial")
    script = f"""
import sys
from dropedge_lab.lab.storage.experiments import Destination, open_reader
from dropedge_lab.lab.storage.ledger import Store
reader = open_reader(Destination(Store({str(store)!r}), None))
print(reader.read(None), reader.history({run.info.run_id!r}, "c"), "mlflow" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output == f"{tracker(store).read(None)} {CURVE} False\n"


def test_of_two_commands_that_ran_one_trial_both_go_on_from_the_first(store):
    kept = [Store(str(store)).add(ADDRESS, ENTRY, "study", {"score": n}) for n in (1, 2)]
    assert kept == [{"score": 1}] * 2


@pytest.mark.parametrize("refused", [stat.S_ISDIR, bool])
def test_weights_are_kept_where_a_folder_or_anything_cannot_be_synced(store, monkeypatch, refused):
    def fsync(descriptor):
        if refused(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", fsync)
    Store(str(store)).add_file("weights", b"weights")
    assert [path.read_bytes() for path in (store / "weights").iterdir()] == [b"weights"]


def test_a_newer_format_is_refused(store):
    with closing(sqlite3.connect(store / "ledger.db")) as ledger:
        ledger.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(InputError, match="upgrade"):
        Store(str(store))
