"""Whole sweeps, on real workers and a real MLflow."""

import shutil
from collections import Counter

import pytest

from benchmarks.report import multiply
from dropedge_lab.errors import InputError
from dropedge_lab.lab.execution.trial import attempt
from dropedge_lab.lab.runs.reload import load_run
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.storage.tracking import Tracker
from dropedge_lab.lab.sweep.estimate import measured_seconds
from dropedge_lab.lab.sweep.identity import identifying_settings
from dropedge_lab.report import summarize
from tests.lab.harness import COMPOSER, mlflow_runs, planned, scores, tracker

SEARCH = ["train.lr=interval(0.001,0.2)", "drop_rate=choice(0.2,0.6)", "workers=1"]


@pytest.fixture(scope="module")
def swept(empty_store, tmp_path_factory):
    store = shutil.copytree(empty_store, tmp_path_factory.mktemp("swept") / "runs")
    return store, *planned(store, *SEARCH, "trials=4", "seeds=2", "workers=2").run()


def test_each_arm_reruns_its_best_validation_trial_on_fresh_seeds(swept):
    _, records, plans = swept
    for arm in ("none", "dropedge"):
        trials = [r for r in records if (r.stage, r.method) == ("search", arm)]
        reruns = [r for r in records if (r.stage, r.method) == ("confirm", arm)]
        best = max(trial.val_score for trial in trials)
        winners = {trial.settings["train.lr"] for trial in trials if trial.val_score == best}
        assert [trial.searched_by for trial in trials] == ["random"] * 4
        assert sorted(rerun.seed for rerun in reruns) == [0, 1]
        assert not {trial.seed for trial in trials} & {0, 1}
        assert all(rerun.settings["train.lr"] in winners for rerun in reruns)
        assert all(bool(r.drop_rate) == (arm == "dropedge") for r in trials + reruns)
    assert [(row.status, row.n) for row in summarize(records, plans)] == [("ok", 2)] * 2


def test_runs_are_complete_and_search_runs_have_no_test_score(swept):
    runs = mlflow_runs(swept[0], "multirun")
    stages = Counter(run.data.tags.get("stage") for run in runs)
    assert stages == {"search": 8, "confirm": 4, None: 1}
    assert {run.info.status for run in runs} == {"FINISHED"}
    for run in runs:
        if stage := run.data.tags.get("stage"):
            assert any("test" in key for key in run.data.metrics) == (stage == "confirm")
            assert {"dataset", "split", "model", "depth", "drop_rate", "seed"} < {*run.data.params}
            assert {"version", "libraries", "device", "data_hash", "command"} < {*run.data.tags}


@pytest.mark.slow
def test_growing_a_sweep_on_one_worker_does_only_the_difference_and_ends_the_same(swept, store):
    _, before = planned(store, *SEARCH, "trials=1", "seeds=1").run()
    assert {plan.winner for plan in before} != {plan.winner for plan in swept[2]}
    larger = planned(store, *SEARCH, "trials=4", "seeds=2")
    assert [study.trials_left for study in larger.studies] == [3, 3]
    grown, expected = summarize(*larger.run()), summarize(*swept[1:])
    assert sorted(scores(row.runs) for row in grown) == sorted(scores(r.runs) for r in expected)
    assert sum(r.data.tags.get("stage") == "search" for r in mlflow_runs(store, "multirun")) == 8


def test_a_moved_store_has_nothing_to_redo_even_under_a_new_name(swept, tmp_path):
    store = shutil.copytree(swept[0], tmp_path / "données 100% (2)?")
    for name in ("multirun", "copy"):
        again = planned(store, *SEARCH, "trials=4", "seeds=2", f"name={name}")
        assert not any(study.has_job for study in again.studies)
        assert scores(again.run()[0]) == scores(swept[1])
        assert all(r.info.artifact_uri.startswith(store.as_uri()) for r in mlflow_runs(store, name))
    assert list(tmp_path.iterdir()) == [store]


@pytest.mark.slow
def test_failures_are_recorded_and_the_others_go_on(store):
    arguments = (
        "model=moody",
        "model.mood=dies,raises,diverges,fine,greedy,diverges_late",
        "workers=1",
    )
    records, _ = planned(store, *arguments).run()
    reasons = {record.settings["model.mood"]: record.reason for record in records}
    assert "SIGKILL" in reasons.pop("dies")
    assert "finite loss" in reasons.pop("diverges")
    assert reasons.pop("greedy").startswith("Out of memory")
    assert reasons == {"raises": "RuntimeError: not today", "fine": "", "diverges_late": ""}
    assert [r.settings["model.mood"] for r in records if r.diverged] == ["diverges_late"]
    # Only what the machine caused deserves another try.
    again = [study.has_job for study in planned(store, *arguments).studies]
    assert again == [True, False, False, False, True, False]


def test_a_run_that_would_not_fit_is_out_of_memory(tmp_path):
    (study,) = planned(tmp_path, "model.hidden=65536", "depth=300").studies
    outcome = attempt(study.next_job().trial, study.cell.graph, "cpu")
    assert outcome.transient
    assert outcome.reason.startswith("Out of memory. This run needs about")


def test_only_reruns_keep_their_weights(swept):
    store, records, _ = swept
    for record in records:
        if record.stage == "search":
            with pytest.raises(InputError, match="no weights"):
                load_run(COMPOSER, record.run_id, {"store": str(store)})
        else:
            run = load_run(COMPOSER, record.run_id, {"store": str(store)})
            assert identifying_settings(run.cell, run.trial) == record.settings
            assert run.model().hidden == 8


@pytest.mark.parametrize(
    "change",
    [
        "dataset.noise=2",
        "train.lr=interval(0.001,0.3)",
        "train.epochs=5",
        "search=tpe",
        "prune=true",
    ],
)
def test_a_change_of_data_space_epochs_or_method_reuses_nothing(swept, change):
    same = (*SEARCH, "trials=4", "seeds=2")
    assert [study.reused for study in planned(swept[0], *same).studies] == [6, 6]
    assert [study.reused for study in planned(swept[0], *same, change).studies] == [0, 0]


@pytest.mark.slow
def test_every_run_is_read_past_the_end_of_a_page_and_no_deleted_one(swept, tmp_path):
    store = shutil.copytree(swept[0], tmp_path / "runs")
    multiply(store / "mlflow.db", 84)
    tracker(store)._client.delete_run(swept[1][0].run_id)
    # Named as a tracking_uri, the same database is read through MLflow's client.
    by_client = Tracker(Destination(Store(str(store)), f"sqlite:///{store}/mlflow.db")).read(None)
    in_sql = tracker(store).read(None)
    assert len(in_sql[0]) == 85 * 12 - 1
    for ours, theirs in zip(in_sql, by_client, strict=True):
        assert sorted(map(repr, ours)) == sorted(map(repr, theirs))


def test_a_new_depth_is_the_only_new_work(swept):
    studies = planned(swept[0], *SEARCH, "trials=4", "seeds=2", "depth=2,3").studies
    assert [(study.reused, study.trials_left) for study in studies] == [(6, 0)] * 2 + [(0, 4)] * 2


@pytest.mark.slow
def test_tpe_with_pruning_records_its_pruned_trials_and_resumes(store):
    search = ("train.lr=tag(log,interval(1e-6,0.1))", "search=tpe", "prune=true", "workers=1")
    arguments = (*search, "train.epochs=40", "seeds=1")
    planned(store, *arguments, "trials=11").run()
    records, plans = planned(store, *arguments, "trials=14").run()
    trials = [record for record in records if record.stage == "search"]
    assert len({trial.settings["train.lr"] for trial in trials}) == len(trials) == 14
    assert {trial.status for trial in trials} == {"finished", "pruned"}
    assert all((record.epochs < 40) == (record.status == "pruned") for record in records)
    assert [(row.status, row.n) for row in summarize(records, plans)] == [("ok", 1)]


@pytest.mark.slow
def test_fresh_starts_again_and_then_counts_as_the_current_study(swept, tmp_path):
    store = shutil.copytree(swept[0], tmp_path / "runs")
    records, _ = planned(store, *SEARCH, "trials=1", "seeds=1", "fresh=true").run()
    assert len(records) == 4
    assert len(mlflow_runs(store, "multirun")) == 13 + 5
    assert [study.reused for study in planned(store, *SEARCH, "trials=1").studies] == [2, 2]


@pytest.mark.slow
def test_a_time_limit_ends_the_search_early_and_says_how_many_trials_it_had(store):
    arguments = ("model=moody", "model.mood=slow", "trials=5000", "seeds=1", "protocol=paper")
    records, plans = planned(store, *SEARCH, *arguments, "minutes=0.4").run()
    trials = sum(record.stage == "search" for record in records)
    assert 0 < trials < 5000
    assert {plan.trials for plan in plans} == {trials}
    assert all(plan.winner for plan in plans)


def test_the_repeats_of_a_search_share_their_measured_times(store):
    studies = planned(store, *SEARCH, "repeats=3", "seeds=3").studies
    first, second, third = (study for study in studies if study.cell.method == "none")
    first.seconds, second.seconds = [1.0, 10.0], [1.0]
    assert measured_seconds(studies) == dict.fromkeys((first, second, third), 4.0)
