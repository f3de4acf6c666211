"""`direction` and `dirgnn` by the commands, on a graph whose classes only its arcs give away."""

import json

import numpy as np
import pandas as pd
import pytest

from dropedge_lab.lab.sweep.identity import define
from tests.lab.harness import planned, tracker

NODES = 120


@pytest.fixture
def arcs(tmp_path):
    """A node's class is the feature of the one node that it points to."""
    rng = np.random.default_rng(0)
    feature = rng.integers(2, size=NODES)
    targets = np.roll(np.arange(NODES), 1)
    path, edges = tmp_path / "arcs.npz", np.stack([np.arange(NODES), targets], 1)
    np.savez(path, edges=edges, node_features=np.eye(2)[feature], node_labels=feature[targets])
    training = "depth=1 train.epochs=40 train.lr=0.1 model.dropout=0 threads=1 device=cpu"
    return ["dataset=npz", f"dataset.path={path}", *training.split()]


@pytest.mark.parametrize("model", ["model=graphsage direction=reverse", "model=dirgnn"])
@pytest.mark.slow
def test_predict_and_diagnose_read_the_graph_as_training_did(cli, store, arcs, model):
    words = [*arcs, "dataset.directed=true", *model.split(), f"store={store}", "format=json"]
    status, printed, said = cli("train", *words)
    trained = json.loads(printed)
    assert (status, trained["test_acc"]) == (0, 1) and "as undirected" not in said
    run = [f"run={trained['run_id']}", f"store={store}"]
    assert cli("predict", *run, "output=found.csv")[0] == 0
    with np.load(arcs[1].partition("=")[2]) as file:
        assert np.array_equal(pd.read_csv("found.csv").prediction, file["node_labels"])

    status, printed, said = cli("diagnose", *run, "format=json")
    assert json.loads(printed)["verdict"] == "healthy" and "ignore its direction" in said


def test_a_direction_that_is_lost_or_missing_is_told(cli, store, arcs):
    train = ["train", *arcs, f"store={store}"]
    assert "set direction=forward" in cli(*train, "dataset.directed=true")[2]
    said = cli(*train, "model=dirgnn", "direction=forward")[2]
    assert "keep it with dataset.directed=true" in said and "direction has no effect" in said
    status, _, said = cli("predict", f"store={store}", "model=dirgnn", "dataset.directed=true")
    assert status and "was trained with dataset.directed=false" in said
    for words in (["direction=forward"], ["-m", "direction=choice(undirected,reverse)"]):
        status, _, said = cli(*train, *words)
        assert status and "a direction would have no effect" in said


@pytest.mark.slow
def test_it_can_be_listed_or_searched(cli, store, arcs):
    sweep = ["train", "-m", *arcs, "dataset.directed=true", f"store={store}", "workers=1"]
    every = "undirected,forward,reverse"
    assert cli(*sweep, "model=graphsage,dirgnn", f"direction={every}", "name=listed")[0] == 0
    runs = tracker(store).read("listed").records
    solved = {(run.model, run.settings.get("direction")): run.test_score == 1 for run in runs}
    assert solved == {
        ("graphsage", "undirected"): False,
        ("graphsage", "forward"): False,
        ("graphsage", "reverse"): True,
        ("dirgnn", None): True,
    }
    searched = f"direction=choice({every})", "seeds=1", "name=searched"
    assert cli(*sweep, "model=graphsage", *searched)[0] == 0
    (rerun,) = (run for run in tracker(store).read("searched").records if run.test_score)
    assert rerun.settings["direction"] == "reverse"


def test_it_is_no_part_of_a_study_on_an_undirected_graph(tmp_path):
    (cell,) = planned(tmp_path, "direction=undirected").cells
    assert "direction" not in define(cell, "fair").settings
