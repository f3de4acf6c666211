"""What users do in MLflow, and what it refuses: on the store's database and on a real server."""

import json
import os
import shutil
import sqlite3
import uuid
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner

from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.entry import Address, Entry
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.storage.tracking import Tracker
from dropedge_lab.lab.sweep.pages import refresh
from tests.lab.harness import TOY, free_port, pictured, planned, wait_until
from tests.lab.servers import ADMIN, mlflow_server, postgresql

GRID = ["depth=2,3", "train.lr=choice(0.05,0.2)", "drop_rate=0.5", "protocol=paper", "workers=1"]
SWEEP = [*GRID, "trials=2", "seeds=2"]
TRAININGS = 12
DESCRIPTION = "mlflow.note.content"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def swept(empty_store, tmp_path_factory):
    store = shutil.copytree(empty_store, tmp_path_factory.mktemp("swept") / "runs")
    planned(store, *SWEEP).run()
    return store


@pytest.fixture(scope="module")
def server(empty_store, tmp_path_factory):
    folder = shutil.copytree(empty_store, tmp_path_factory.mktemp("server") / "data")
    with mlflow_server(folder, port := free_port()):
        yield folder, f"http://ada:password@127.0.0.1:{port}"


@dataclass
class Lab:
    """A store, and an MLflow that has its sweep."""

    cli: object
    store: Path
    uri: str | None
    database: Path
    name: str = "multirun"

    def run(self, *words, status=0):
        places = [f"store={self.store}", *[f"tracking_uri={self.uri}"] * bool(self.uri)]
        result = self.cli(words[0], f"name={self.name}", *words[1:], *places)
        assert result[0] == status, result
        return result[1:]

    def sweep(self, *words):
        output, said = self.run("train", "-m", *TOY, *SWEEP, "format=json", *words)
        return json.loads(output), said

    def table(self, *words):
        return json.loads(self.run("report", "table=depth", "format=json", *words)[0])

    @property
    def client(self):
        return Tracker(Destination(Store(str(self.store)), self.uri))._client

    @property
    def experiment(self):
        return self.client.get_experiment_by_name(self.name)

    def runs(self, **wanted):
        """Those with these tags and params; the sweep's own run has the stage None."""
        runs = self.client.search_runs([self.experiment.experiment_id])
        held = [(run, run.data.tags | run.data.params) for run in runs]
        return [run for run, own in held if all(own.get(k) == v for k, v in wanted.items())]

    def shown(self, run, picture):
        return pictured(self.client, run.info.run_id, picture)

    def refresh(self):
        """What `ui` does whenever something has changed."""
        refresh(Tracker(Destination(Store(str(self.store)), self.uri)), self.name)

    def delete(self, runs, *, purge=False):
        from mlflow.cli import gc

        ids = [run.info.run_id for run in runs]
        assert ids
        for run_id in ids:
            self.client.delete_run(run_id)
        if purge:
            database = f"sqlite:///{self.database}"
            words = ["--backend-store-uri", database, "--run-ids", ",".join(ids)]
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("MLFLOW_TRACKING_URI", self.uri or database)
                assert CliRunner().invoke(gc, words, catch_exceptions=False).exit_code == 0


@pytest.fixture
def local(cli, swept, tmp_path):
    store = shutil.copytree(swept, tmp_path / "runs")
    return Lab(cli, store, None, store / "mlflow.db")


@pytest.fixture
def remote(local, server):
    folder, address = server
    lab = Lab(local.cli, local.store, address, folder / "mlflow.db", uuid.uuid4().hex)
    lab.sweep()
    return lab


@pytest.fixture(params=["local", "remote"])
def lab(request):
    return request.getfixturevalue(request.param)


def figures(rows):
    return [(row["depth"], row["status"], row["n"], row["test_mean"]) for row in rows]


def test_a_deleted_run_is_trained_again_once(lab):
    before = lab.table()
    gone = [lab.runs(stage="confirm")[0], lab.runs(stage="search")[0]]
    lab.delete(gone)
    assert "partial" in {row["status"] for row in lab.table()}
    rows, said = lab.sweep()
    assert "2 runs were deleted" in said
    assert "to do 2," in said
    assert figures(rows) == figures(lab.table()) == figures(before)
    assert len(lab.runs()) == TRAININGS + 1
    assert "to do 0," in lab.sweep()[1]
    # Even if the user now brings the old ones back, each training counts once.
    for run in gone:
        lab.client.restore_run(run.info.run_id)
    assert lab.table() == rows


@pytest.mark.parametrize("purge", [False, True])
def test_without_the_sweeps_own_run_the_table_still_says_what_is_missing(lab, purge):
    before = lab.table()
    arm = lab.runs(stage="confirm", depth="2", arm="original")
    lab.delete([*arm, *lab.runs(stage=None)], purge=purge)
    assert [(row["depth"], row["n"]) for row in lab.table() if row["status"] != "ok"] == [(2, 0)]
    assert "Not run (gcn_b depth 2 Original)" in lab.run("report")[0]
    rows, said = lab.sweep()
    assert "eleted" in said
    assert figures(rows) == figures(before)
    assert [run.info.status for run in lab.runs()] == ["FINISHED"] * (TRAININGS + 1)


def test_another_experiments_plans_never_stand_in_for_a_deleted_sweeps(local):
    local.sweep("depth=2", "name=shallow")
    local.name = "shallow"
    local.delete(local.runs(stage=None), purge=True)
    assert [(row["depth"], row["status"]) for row in local.table()] == [(2, "ok")] * 2


def test_a_run_deleted_under_two_names_is_trained_once_and_fills_both(local):
    before, names = local.sweep("name=copy")[0], ("multirun", "copy")
    for local.name in names:
        local.delete(local.runs(stage="confirm", depth="2", arm="original", seed="1"))
    for local.name, to_do in zip(names, (1, 0), strict=True):
        rows, said = local.sweep()
        assert (figures(rows), f"to do {to_do}," in said) == (figures(before), True)


def test_late_entries_neither_revive_an_experiment_nor_make_it_the_default(local):
    local.run("train", *TOY, "name=junk")
    local.run("train", *TOY, "name=newest")
    store, junk = Store(str(local.store)), Address("local", "junk")
    late = {"name": "late", "started": 1, "ended": 2}
    store.add(junk, Entry(key="a", run=store.outbox.keys(junk)[0], status="KILLED", **late))
    store.add(Address("local", "multirun"), Entry(key="b", run="b", params={"no[": "1"}, **late))
    local.client.delete_experiment(local.client.get_experiment_by_name("junk").experiment_id)
    assert (
        "Experiment: newest. Others, for name=: multirun."
        in local.cli("report", f"store={local.store}")[2]
    )


def test_a_database_that_was_replaced_gets_its_runs_again(local, empty_store, tmp_path):
    theirs = shutil.copy(empty_store / "mlflow.db", tmp_path / "theirs.db")
    local.uri = f"sqlite:///{theirs}"
    local.run("train", *TOY, "seed=0")
    shutil.copy(empty_store / "mlflow.db", theirs)
    assert "sends it again" in local.run("train", *TOY, "seed=1")[1]
    assert [row["n"] for row in local.table()] == [2]


def test_losing_the_ledger_and_the_weights_doubles_nothing(local):
    (local.store / "ledger.db").unlink()
    shutil.rmtree(local.store / "weights")
    said = local.sweep()[1]
    assert ("to do 0," in said, "weights/ folder is gone" in said) == (True, True)
    assert len(local.runs()) == TRAININGS + 1


def test_a_sweep_that_is_deleted_whole_leaves_the_table(lab):
    lab.run("train", *TOY, "depth=5")
    lab.delete([run for run in lab.runs() if run.data.params.get("depth") != "5"])
    assert [row["depth"] for row in lab.table()] == [5]


def test_after_a_rename_either_name_goes_on_with_the_same_runs(lab):
    before, old = lab.table(), lab.name
    lab.client.rename_experiment(lab.experiment.experiment_id, f"{old} renamed")
    lab.name += " renamed"
    for name in (old, lab.name, old):
        rows, said = lab.sweep(f"name={name}")
        assert (rows, "to do 0," in said) == (before, True)
        assert lab.table(f"name={name}") == before
    assert len(lab.runs()) == TRAININGS + 1
    assert lab.client.get_experiment_by_name(old) is None
    assert "as recorded" in lab.run("predict")[1]


def test_a_deleted_experiment_stays_deleted(lab):
    old = lab.experiment.experiment_id
    lab.client.delete_experiment(old)
    assert "was deleted" in lab.run("train", *TOY)[1]
    assert (len(lab.runs()), lab.client.get_experiment(old).lifecycle_stage) == (1, "deleted")


@pytest.mark.parametrize("share_left", [None, 0, 0.6])
def test_a_lost_ledger_is_filled_again_from_mlflow(lab, share_left):
    before, ledger = lab.table(), lab.store / "ledger.db"
    summaries = [study.searched for study in planned(lab.store, *SWEEP).studies]
    if share_left is None:
        ledger.unlink()
    else:
        os.truncate(ledger, int(ledger.stat().st_size * share_left))
    assert "Run a sweep again" in lab.run("predict", status=2)[1]
    rows, said = lab.sweep()
    assert all(words in said for words in ("is missing", f"{TRAININGS} trainings", "to do 0,"))
    assert (rows, len(lab.runs())) == (before, TRAININGS + 1)
    assert [study.searched for study in planned(lab.store, *SWEEP).studies] == summaries
    assert "as recorded" in lab.run("predict")[1]
    assert len([*lab.store.glob("ledger.db.damaged-*")]) == bool(share_left)


def test_a_lost_ledger_goes_on_from_the_last_fresh_start(local):
    before, _ = local.sweep("depth=2", "fresh=true", "trials=1", "seeds=1")
    (local.store / "ledger.db").unlink()
    rows, said = local.sweep("depth=2", "trials=1", "seeds=1")
    assert (rows, "to do 0," in said) == (before, True)


def test_lost_weights_cost_no_table(lab):
    before = lab.table()
    shutil.rmtree(lab.store / "weights")
    rows, said = lab.sweep()
    assert (rows, "weights/ folder is gone" in said) == (before, True)
    assert "dropedge-lab train" in lab.run("predict", status=1)[1]


@pytest.mark.parametrize("bytes_lost", [10**9, 100])
def test_a_damaged_database_is_rebuilt(local, swept, tmp_path, bytes_lost):
    before = local.table()
    local.store = shutil.copytree(swept, tmp_path / "other")  # This process has the first open.
    database = local.store / "mlflow.db"
    os.truncate(database, max(database.stat().st_size - bytes_lost, 0))
    output, said = local.run("report", "table=depth", "format=json")
    assert "was damaged" in said
    assert figures(json.loads(output)) == figures(before)


def test_a_refused_entry_is_set_aside_and_holds_up_no_other(lab):
    store = Store(str(lab.store))
    target = Destination(store, lab.uri).target
    for name, key, params in [("", "a", {}), (lab.name, "b", {"no[": "1"}), (lab.name, "c", {})]:
        entry = Entry(key=key, run=key, name=key, started=1, ended=2, params=params)
        store.add(Address(target, name), entry)
    assert lab.run("report")[1].count("set aside") == 2
    assert [key for _, key in store.outbox.unsent(target)] == ["a", "b"]
    said = lab.run("report")[1]
    assert ("set aside" in said, "has not accepted" in said) == (False, True)


def test_long_settings_and_names_that_are_not_utf8_come_back_whole(lab, tmp_path):
    path = str(tmp_path / os.fsdecode(b"donn\xe9es"))
    long = "x" * 17_000
    lab.name += " long"
    output, said = lab.run(
        "train", *TOY, f"dataset.path={path}", "model=moody", f"model.mood={long}"
    )
    (record,), _ = Tracker(Destination(Store(str(lab.store)), lab.uri)).read(lab.name)
    assert (record.run_id in output, "refused" in said) == (True, False)
    assert record.settings["model.mood"] == long
    assert f"model.mood={long} " in record.command
    assert [row["n"] for row in lab.table()] == [1]


def test_a_score_that_is_not_a_number_is_not_shown_as_zero(lab):
    (run, *_) = lab.runs(stage="confirm")
    lab.client.log_metric(run.info.run_id, "test_score", float("nan"), step=1)
    assert sorted(row["n"] for row in lab.table()) == [1, 2, 2, 2]


def test_the_sweeps_run_shows_its_table_and_keeps_the_users_notes(lab):
    (own,) = lab.runs(stage=None)
    lab.client.set_tag(own.info.run_id, DESCRIPTION, f"Mine.\n{own.data.tags[DESCRIPTION]}\nAlso.")
    lab.client.set_experiment_tag(own.info.experiment_id, DESCRIPTION, "In place of it all.")
    lab.sweep()
    (again,) = lab.runs(stage=None)
    tags = again.data.tags
    assert (again.info.status, tags["progress"]) == ("FINISHED", f"{TRAININGS}/{TRAININGS}")
    assert tags["command"].startswith("dropedge-lab train -m")
    assert "password" not in repr(tags)
    assert tags[DESCRIPTION] == f"Mine.\n{own.data.tags[DESCRIPTION]}\nAlso."
    table = lab.run("report", "table=depth")[0].partition("To settle")[0]
    assert lab.shown(own, "table").startswith(table)
    featured = lab.experiment.tags[DESCRIPTION]
    assert (own.info.run_id in featured, featured.endswith("In place of it all.")) == (True, True)


def test_axes_name_the_runs_and_a_replaced_winners_reruns_are_marked(local):
    local.name = "grown"
    search = ["depth=2", "model.hidden=4,8", "train.lr=tag(log,interval(1e-4,0.3))", "seeds=1"]
    for trials in (1, 5):
        rows, _ = local.sweep(*search, f"trials={trials}")
    current = {run_id for row in rows for run_id in row["run_ids"]}
    reruns = {run.info.run_id for run in local.runs(stage="confirm")}
    assert {run.info.run_id for run in local.runs(replaced="true")} == reruns - current != set()
    assert all(
        f"hidden={r.data.params['model.hidden']} " in r.info.run_name
        for r in local.runs(stage="search")
    )
    assert "params.`model.hidden`" in local.experiment.tags["mlflow.sharedViewState.results"]


@pytest.mark.parametrize(
    ("lab", "is_deleted"), [("local", False), ("remote", True)], indirect=["lab"]
)
def test_a_killed_sweep_says_so_even_if_its_run_was_deleted_meanwhile(lab, start, is_deleted):
    lab.name += " live"
    places = [
        f"store={lab.store}",
        f"name={lab.name}",
        *[f"tracking_uri={lab.uri}"] * bool(lab.uri),
    ]
    driver = start(
        "train", "-m", *TOY, "model=moody", "model.mood=fine,stuck", "workers=1", *places
    )

    def own():
        return next(iter(lab.runs(stage=None) if lab.experiment else ()), None)

    wait_until(lambda: (run := own()) and run.data.tags.get("progress") == "1/2")
    lab.table()  # Another command leaves a live sweep's state alone.
    run = own()
    assert (run.info.status, "mood=stuck" in run.data.tags["training_now"]) == ("RUNNING", True)
    driver.kill()
    driver.communicate(timeout=60)
    if is_deleted:
        lab.delete([run])
    lab.table()
    if is_deleted:
        assert run.info.run_id not in lab.experiment.tags.get(DESCRIPTION, "")
        lab.client.restore_run(run.info.run_id)
        lab.refresh()
    assert run.info.run_id in lab.experiment.tags[DESCRIPTION]
    assert (own().info.status, own().info.end_time > own().info.start_time) == ("KILLED", True)
    assert lab.shown(run, "state").startswith("1/2 · Killed")


def test_a_colleagues_experiment_refuses_us_and_stops_nothing(local, empty_store, tmp_path):
    from mlflow.server.auth.client import AuthServiceClient

    folder, port = shutil.copytree(empty_store, tmp_path / "server"), free_port()
    admin, bob = (f"http://{login}@127.0.0.1:{port}" for login in (ADMIN, "bob:a-long-password"))
    with mlflow_server(folder, port, accounts=True):
        AuthServiceClient(admin).create_user("bob", "a-long-password")
        local.uri = admin
        local.run("train", *TOY, "depth=4")
        local.uri = bob
        output, said = local.run("train", *TOY, "depth=5", "format=json")
        assert "ask for permission" in said
        assert "as recorded" in local.run("predict", f"run={json.loads(output)['run_id']}")[1]
        rows, _ = local.sweep("depth=2")
        assert [(row["status"], row["n"]) for row in rows] == [("ok", 2)] * 2
        assert [row["depth"] for row in local.table()] == [4]
        local.run("train", *TOY, "depth=6", "name=bobs")
        assert [row["depth"] for row in local.table("name=bobs")] == [6]
        local.uri = admin  # With permission, what was set aside arrives.
        assert {row["depth"] for row in local.table()} == {2, 4, 5}


def test_with_mlflow_away_the_ledger_answers(local, closed_url):
    before = local.table()
    local.uri = closed_url
    rows, said = local.sweep()
    assert (figures(rows), said.count("kept in the store")) == (figures(before), 1)
    assert (local.store / "reports/multirun/report.html").exists()
    assert "as recorded" in local.run("predict")[1]
    output, said = local.run("report", "table=depth", "format=json")
    assert (figures(json.loads(output)), "from the store" in said) == (figures(before), True)
    assert "from the store" in local.run("export")[1]
    assert "report format=html" in local.run("ui", status=1)[1]


def test_someone_elses_older_database_is_never_migrated(local, swept, tmp_path):
    theirs = Path(shutil.copy(swept / "mlflow.db", tmp_path / "theirs.db"))
    with closing(sqlite3.connect(theirs)) as database:
        database.executescript(
            "UPDATE alembic_version SET version_num = '0584bdc529eb'; DROP TABLE webhooks;"
        )
    before, local.uri = theirs.read_bytes(), f"sqlite:///{theirs}"
    assert "mlflow db upgrade" in local.run("report", status=1)[1]
    assert theirs.read_bytes() == before


def test_a_missing_driver_is_named_before_training(local, diary):
    local.uri = "mssql+pymssql://ada@127.0.0.1:9/runs"
    assert "pip install pymssql" in local.run("train", *TOY, "model=moody", status=2)[1]
    assert not diary()


def test_postgresql_takes_a_sweep_and_the_edits(local):
    before = local.table()
    with postgresql() as local.uri:
        local.sweep()
        local.delete([local.runs(stage="confirm")[0], *local.runs(stage=None)])
        local.client.rename_experiment(local.experiment.experiment_id, "renamed")
        assert "1 run was deleted" in local.sweep()[1]
        local.name = "renamed"
        assert figures(local.table()) == figures(before)
        assert len(local.runs()) == TRAININGS + 1
