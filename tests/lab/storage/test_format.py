"""Stores that each release wrote. Never make them again: users have stores like these.

Each archive holds the two databases as SQL, the weights, and `expected.json`. That has each
experiment's command, and the table and predictions that the release printed for it.
"""

import io
import json
import os
import signal
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock

from dropedge_lab.cli.main import main
from dropedge_lab.lab.execution.trial import attempt
from dropedge_lab.lab.runs.reload import load_run
from dropedge_lab.lab.storage.database import FORMAT_VERSION, StoreError
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.storage.run_tags import RECORD_TAG
from dropedge_lab.lab.sweep.pages import refresh
from dropedge_lab.lab.sweep.sweeper import plan
from dropedge_lab.report import report, summarize
from tests.lab.harness import COMPOSER, TOY, USER, mlflow_runs, pictured, tracker

KILLER = Path(__file__).parents[2] / "cli/killer.py"
MEASURED = (
    "depth",
    "drop_rate",
    "n",
    "val_mean",
    "test_mean",
    "test_std",
    "diff_mean",
    "diff_low",
    "diff_p",
)


def unpack(version, folder):
    with tarfile.open(Path(__file__).with_name(f"format_{version}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    for dump in folder.glob("*.sql"):
        with closing(sqlite3.connect(dump.with_suffix(".db"))) as database:
            database.executescript(dump.read_text(encoding="utf-8"))
    return json.loads((folder / "expected.json").read_text())


@pytest.fixture(params=[1, 2])
def version(request):
    return request.param


@pytest.fixture
def old(version, tmp_path):
    return unpack(version, tmp_path)


def again(store, experiment, *changes):
    words = [word for word in experiment["command"].split() if "=" in word]
    words += ["prune=true"] if "search=guided" in words else []  # It used to imply that.
    return plan(COMPOSER, attempt, None, [*words, f"store={store}", *changes])


def left(sweep):
    return sum(study.trials_left + study.reruns_left for study in sweep.studies)


def measured(rows):
    """A set, since a plain grid used to list the same reference beside each sampler."""
    return {
        tuple(None if row[key] is None else round(row[key], 12) for key in MEASURED)
        for row in rows
        if row["n"]
    }


def table(store, name):
    return json.loads(report(*tracker(store).read(name), table="depth", format="json"))


def dump(file):
    with closing(sqlite3.connect(file)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0], [*database.iterdump()]


def test_it_reports_the_same_scores_and_keeps_the_old_ledger(old, version, tmp_path):
    before = dump(tmp_path / "ledger.db")
    for name, experiment in old.items():
        assert measured(table(tmp_path, name)) == measured(experiment["table"]), name
    assert dump(tmp_path / f"ledger.format-{version}.db") == before
    assert dump(tmp_path / "ledger.db")[0] == FORMAT_VERSION


@pytest.mark.slow
def test_it_predicts_the_same(old, tmp_path, capsys):
    for experiment in old.values():
        for run, expected in experiment["predictions"].items():
            assert main(["predict", f"run={run}", f"store={tmp_path}"]) == 0
            now, then = (pd.read_csv(io.StringIO(t)) for t in (capsys.readouterr().out, expected))
            pd.testing.assert_frame_equal(now, then, atol=1e-5)


@pytest.mark.slow
def test_its_sweeps_train_nothing_again_and_keep_their_tables(old, tmp_path):
    for name in old.keys() - {"single"}:
        sweep = again(tmp_path, old[name])
        assert left(sweep) == 0, name
        own = json.loads(report(*sweep.run(), table="depth", format="json"))
        assert {row["status"] for row in own} == {"ok"}, name
        assert measured(table(tmp_path, name)) == measured(old[name]["table"]), name


def test_its_descriptions_lose_our_text_and_keep_the_users(tmp_path):
    unpack(2, tmp_path)
    client, note = tracker(tmp_path)._client, "mlflow.note.content"
    (sweep,) = (run for run in mlflow_runs(tmp_path, "paper") if "stage" not in run.data.tags)
    edited = sweep.data.tags[note].replace("<!-- end of table", "Inside.\n<!-- end of table")
    client.set_tag(sweep.info.run_id, note, f"Before.\n{edited}")
    refresh(tracker(tmp_path), "paper", with_reports=lambda _: False)
    own, featured = (
        client.get_run(sweep.info.run_id).data.tags,
        tracker(tmp_path).find("paper").tags,
    )
    assert ("Before." in own[note], own[note].endswith("Inside.")) == (True, True)
    assert not {"<", "|"} & {*own[note], *featured[note]}
    assert "Finished" in pictured(client, sweep.info.run_id, "state")
    assert "±" in pictured(client, sweep.info.run_id, "table")


def test_only_a_stored_run_is_rebuilt_as_its_release_built_it(tmp_path):
    stored = next(iter(unpack(2, tmp_path)["pyg"]["predictions"]))
    assert main(["train", *TOY, f"store={tmp_path}", "--config-dir", USER]) == 0
    runs = [load_run(COMPOSER, run, {"store": str(tmp_path)}) for run in (stored, "best")]
    assert [run.model().is_from_0_2 for run in runs] == [True, False]


def test_a_gpus_failure_that_was_counted_as_done_is_trained_again(tmp_path):
    feature = unpack(1, tmp_path)["feature"]
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as ledger, ledger:
        ledger.execute(
            "UPDATE entries SET entry = json_set(entry, '$.tags.reason', 'No CUDA GPUs') "
            "WHERE key = (SELECT run FROM runs WHERE run_id = ?)",
            [min(feature["predictions"])],
        )
    assert left(again(tmp_path, feature)) == 1


@pytest.mark.slow
def test_a_stored_sweep_grows_by_seeds_and_depths_in_one_table(tmp_path):
    paper = unpack(1, tmp_path)["paper"]
    sweep = again(tmp_path, paper, "depth=2", "seeds=3")
    assert left(sweep) == 2
    sweep.run()
    again(tmp_path, paper, "depth=4", "trials=1", "seeds=1").run()
    rows = summarize(*tracker(tmp_path).read("paper"))
    assert sorted((row.depth, row.n, dict(row.axes)) for row in rows) == [
        (depth, n, {}) for depth, n in [(2, 3), (3, 2), (4, 1)] for _ in range(2)
    ]


def test_a_new_single_run_pools_with_a_stored_one(old, tmp_path):
    assert main([*old["single"]["command"].split(), "seed=1", f"store={tmp_path}"]) == 0
    assert [row["n"] for row in table(tmp_path, "single")] == [2]


@pytest.mark.parametrize(
    "change",
    [
        "train.lr=choice(0.3,0.4)",
        "model.dropout=choice(0.1,0.5)",
        "train.class_weight=balanced",
        "prune=true",
        "seed=1",
        "dataset.signal=2",
    ],
)
def test_another_request_does_not_take_a_stored_search(tmp_path, change):
    sweep = again(tmp_path, unpack(1, tmp_path)["paper"], change)
    assert not any(study.reused for study in sweep.studies)


def test_a_wider_search_under_another_name_leaves_a_stored_one_to_its_own_sweep(tmp_path):
    paper = unpack(2, tmp_path)["paper"]
    sweep = again(tmp_path, paper, "train.lr=interval(0.0001,0.9)", "name=wider")
    assert not any(study.reused for study in sweep.studies)


def test_a_search_keeps_its_sampler_though_its_first_trial_dropped_nothing(tmp_path):
    methods = unpack(2, tmp_path)["methods"]
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as ledger, ledger:
        query = "SELECT key, entry FROM entries WHERE entry LIKE '%dropedge+pairnorm%trial=0%'"
        rows = ledger.execute(query).fetchall()
        for key, entry in ((key, json.loads(text)) for key, text in rows):
            record = json.loads(entry["tags"][RECORD_TAG]) | {"drop_rate": 0.0}
            entry["tags"][RECORD_TAG] = json.dumps(record)
            ledger.execute("UPDATE entries SET entry = ? WHERE key = ?", [json.dumps(entry), key])
    assert rows
    assert left(again(tmp_path, methods)) == 0


def test_a_lost_ledger_is_taken_back_from_old_runs_in_mlflow(tmp_path):
    feature = unpack(2, tmp_path)["feature"]
    (tmp_path / "ledger.db").unlink()
    records, _ = again(tmp_path, feature).run()
    reruns = {record.run_id for record in records if record.stage == "confirm"}
    assert reruns == feature["predictions"].keys()
    assert all(load_run(COMPOSER, run, {"store": str(tmp_path)}).model() for run in reruns)


@pytest.mark.slow
@pytest.mark.parametrize("moment", [("UPDATE entries", "9"), ("DROP TABLE generations", "1")])
def test_a_kill_leaves_the_ledger_as_it_was(tmp_path, moment):
    paper = unpack(2, tmp_path)["paper"]
    before = dump(tmp_path / "ledger.db")
    killed = subprocess.run([sys.executable, KILLER, *moment, "report", f"store={tmp_path}"])
    assert killed.returncode == -signal.SIGKILL
    assert dump(tmp_path / "ledger.db") == before
    assert left(again(tmp_path, paper)) == 0


def test_a_read_only_store_is_read_through_a_copy(tmp_path, monkeypatch):
    run = next(iter(unpack(2, tmp_path)["paper"]["predictions"]))
    before = dump(tmp_path / "ledger.db")
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not stop root.
    assert load_run(COMPOSER, run, {"store": str(tmp_path)}).model()
    assert dump(tmp_path / "ledger.db") == before


def test_a_store_is_not_migrated_under_a_running_sweep(tmp_path):
    unpack(2, tmp_path)
    with FileLock(tmp_path / "locks/sweep"), pytest.raises(StoreError, match="Let it end"):
        Store(str(tmp_path))
    assert Store(str(tmp_path)).definitions()
