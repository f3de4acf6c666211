"""Regression and several labels, from the files through searches to `predict`."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, root_mean_squared_error

from dropedge_lab.lab.execution.trial import Outcome, attempt
from dropedge_lab.lab.sweep.race import Race
from tests.cli import people
from tests.lab.harness import planned, tracker

NODES, EDGES = people.tables()
NODES["tags"] = np.resize(["x;y", "y", "z;x"], len(NODES))
TRUTH = NODES.set_index("user")


def data(folder, label, task):
    files = people.write(folder, NODES[["user", "town", label]], EDGES)
    return ["dataset=csv", *files, f"dataset.label={label}", f"dataset.task={task}"]


@pytest.fixture
def numbers(tmp_path):
    return data(tmp_path / "data", "views", "regression")


def predicted(cli, store, *words):
    status, output, error = cli("predict", f"store={store}", *words)
    assert status == 0, error
    return people.read(io.StringIO(output)), error


@pytest.mark.slow
def test_numbers_are_scored_and_predicted_in_their_own_units(cli, store, numbers, tmp_path):
    status, output, _ = cli("train", *numbers, "metric=rmse", "train.epochs=20", f"store={store}")
    found, remarks = predicted(cli, store)
    test = found[found.split == "test"]
    error = root_mean_squared_error(TRUTH.views[test.index], test.prediction.astype(float))
    assert status == 0 and list(found.columns) == ["prediction", "split"]
    assert f"Test RMSE {error:,.0f}, as recorded" in remarks
    assert f"{error:,.0f}" in output and "%" not in output + remarks

    # A graph with no labels has no scale of its own.
    unlabelled = people.write(tmp_path / "new", NODES[["user", "town"]], EDGES)
    assert predicted(cli, store, *unlabelled)[0].prediction.equals(found.prediction)


def test_several_labels_come_back_joined_and_each_with_its_probability(cli, store, tmp_path):
    words = [*data(tmp_path / "data", "tags", "multilabel"), "train.epochs=20", "format=json"]
    result = json.loads(cli("train", *words, f"store={store}")[1])
    found = predicted(cli, store)[0]
    chances = found[["prob_x", "prob_y", "prob_z"]].astype(float)
    assert np.array_equal(found.prediction.str.get_dummies(";"), chances > 0.5)
    test = found.index[found.split == "test"]
    expected = average_precision_score(TRUTH.tags[test].str.get_dummies(";"), chances.loc[test])
    assert (result["metric"], result["test_acc"]) == ("average_precision", None)
    assert result["test_score"] == pytest.approx(expected)


def test_what_does_not_fit_the_task_is_refused_before_any_training(numbers, tmp_path):
    with pytest.raises(ValueError, match="choose one of r2, rmse, mae"):
        planned(tmp_path, *numbers, "metric=roc_auc")
    with pytest.raises(ValueError, match="class_weight=none"):
        planned(tmp_path, *numbers, "train.class_weight=balanced")
    studies = planned(tmp_path, *numbers, "model=mlp,kled").studies
    assert [(each.cell.skipped, each.cell.metric) for each in studies] == [
        (False, "r2"),
        (True, "r2"),
    ]


def finish(study, score, trivial):
    job = study.next_job()
    metrics = {"val_score": score, "majority_val_score": trivial, "val_loss": 1, "seconds": 1}
    study.finish(job, study.summary(job, Outcome(metrics)))


@pytest.mark.parametrize("search", ["random", "tpe", "guided"])
@pytest.mark.parametrize(
    ("metric", "scores", "trivial"),
    [("rmse", [900, 200, None, 3000], 1000), ("r2", [-4, -0.1, None, -90], 0)],
)
def test_the_least_error_wins_a_search(search, metric, scores, trivial, numbers, tmp_path):
    words = f"metric={metric}", f"search={search}", "trials=4", "train.lr=interval(0.01,0.1)"
    (study,) = planned(tmp_path, *numbers, *words).studies
    for score in scores:
        finish(study, score, trivial)
    assert study.winner == "1"


def test_the_largest_error_loses_a_race(numbers, tmp_path):
    words = "metric=rmse", "model=gcn_b,graphsage", "trials=2", "train.lr=interval(0.01,0.1)"
    studies = planned(tmp_path, *numbers, *words).studies
    for study, error in zip(studies, (1000, 20), strict=True):
        finish(study, error, 1000)
    Race(studies, waits=False).judge()
    assert [study.dropped for study in studies] == ["1,000 against 20.00", ""]


def test_a_trial_is_pruned_for_a_large_error_and_not_for_a_small_one(numbers, tmp_path):
    words = "metric=mae", "prune=true", "train.epochs=40", "train.lr=interval(0.02,0.03)"
    (study,) = planned(tmp_path, *numbers, *words).studies
    job, graph = study.next_job(), study.cell.graph
    good, bad = job.trial, replace(job.trial, train=replace(job.trial.train, lr=0))

    def is_pruned(trial, leader):
        progress = study.summary(job, attempt(leader, graph, "cpu"))["progress"]
        return attempt(replace(trial, earlier=(progress,)), graph, "cpu").pruned

    assert is_pruned(bad, good) and not is_pruned(good, bad)


@pytest.mark.slow
def test_the_best_run_and_the_dashboards_first_have_the_least_error(cli, store, numbers):
    words = "metric=rmse", "train.lr=0,0.03", "train.epochs=20", "name=errors", "workers=1"
    records, _ = planned(store, *numbers, *words).run()
    best = min(records, key=lambda record: record.val_score)
    assert best.run_id in predicted(cli, store, "name=errors")[1]
    tags = tracker(store)._client.get_experiment_by_name("errors").tags
    assert json.loads(json.loads(tags["mlflow.sharedViewState.results"])["state"])["orderByAsc"]
