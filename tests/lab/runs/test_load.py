"""`load`, as a notebook calls it."""

import io
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import dropedge_lab as lab
from dropedge_lab.cli.main import main
from dropedge_lab.lab.runs.train import train_once
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.sweep.cell import Cell
from tests.cli import people
from tests.cli.test_ensemble import data
from tests.lab.harness import COMPOSER, USER

COUNTING = """\
from pathlib import Path

import dropedge_lab as lab


class Counting(lab.Method):
    caches_transform = False

    def transform(self, graph):
        with Path(__file__).with_name("calls").open("a") as file:
            file.write("x")
        return graph.with_features(graph.adjacency.sum(1)[:, None])
"""


def trained(store, *words):
    values = COMPOSER.parse([*words, "train.epochs=4", "threads=1", f"store={store}"])
    return train_once(Cell(COMPOSER, values))[0]


def toy(store, settings=""):
    return lab.load(trained(store, "dataset=toy", *settings.split()), store, config_dir=USER)


def assert_as_the_command(table, capsys, *words):
    capsys.readouterr()
    assert main(["predict", *words]) == 0
    expected = people.read(io.StringIO(capsys.readouterr().out))
    pd.testing.assert_frame_equal(people.read(io.StringIO(table.to_csv(index=False))), expected)


@pytest.mark.slow
def test_it_predicts_as_the_command_does_on_its_own_graph_and_a_new_one(store, tmp_path, capsys):
    run_id = trained(store, *people.settings(tmp_path / "old"), "method=labels")
    threads, where = torch.get_num_threads(), [f"run={run_id[:8]}", f"store={store}"]
    run = lab.load(run_id[:8], store=store, threads=threads + 1)
    assert (run.run_id, run.settings["method"], run.model.training) == (run_id, "labels", False)
    assert run.transformed.num_features == run.graph.num_features + 3 + 1
    assert_as_the_command(run.predict(), capsys, *where, f"threads={threads + 1}")
    assert run.predict(run.graph).equals(run.predict())
    assert torch.get_num_threads() == threads

    run, words = lab.load(store=store), people.write(tmp_path / "new", *people.tables(120))
    files = {name: tmp_path / f"new/{name}.csv" for name in ("edges", "nodes")}
    assert_as_the_command(run.predict(**files), capsys, *where, *words)
    alike = lab.load_csv(**files, preprocessing=run.graph.preprocessing)
    assert run.predict(alike).equals(run.predict(**files))
    with pytest.raises(lab.InputError, match="preprocessing=run"):
        run.predict(lab.load_csv(**files, id="user", label="topic"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        "method=virtual_node+labels",
        "method=diffusion",
        "method=laplacian_pe dataset.label_share=0.5 dataset.edge_noise=0.5",
        "method=virtual_node+correct_smooth dataset.split=time dataset.time=views",
    ],
)
def test_a_transformed_run_scores_as_recorded_and_takes_a_new_graph(store, tmp_path, settings):
    trained(store, *people.settings(tmp_path / "old"), *settings.split())
    run = lab.load(store=store)
    table, test = run.predict(), run.graph.split.test
    truth = np.array(run.graph.class_names)[run.graph.labels[test]]
    assert np.mean(table.prediction[test] == truth) == pytest.approx(run.metrics["test_acc"])
    val = run.graph.split.val
    loss = -np.log(table.filter(like="prob_").to_numpy()[val, run.graph.labels[val]]).mean()
    assert "smooth" in settings or loss == pytest.approx(run.metrics["val_loss"], rel=1e-4)
    assert len(table) == len(run.embeddings()) == 90 == run.transformed.without_added().num_nodes
    people.write(tmp_path / "new", *people.tables(120))
    new = run.predict(edges=tmp_path / "new/edges.csv", nodes=tmp_path / "new/nodes.csv")
    assert new.id.tolist() == sorted(people.tables(120)[0].user)


def test_embeddings_are_the_last_hidden_layer(store):
    run = toy(store, "model=gcn depth=2")
    graph, first = run.graph, next(m for m in run.model.modules() if isinstance(m, lab.GraphConv))
    looped = graph.adjacency.toarray() + np.eye(graph.num_nodes)
    smoothed = looped / np.sqrt(np.outer(looped.sum(1), looped.sum(1))) @ graph.features
    expected = np.maximum(smoothed @ first.weight.detach().numpy(), 0)
    np.testing.assert_allclose(run.embeddings(), expected, atol=1e-5)


def test_no_embedding_is_shown_its_own_label(store):
    run = toy(store, "method=labels")
    restored, labels = run._saved.restored, run.graph.labels.copy()
    labels[0] = (labels[0] + 1) % 3
    cpu = torch.device("cpu")
    changed = restored(replace(run.graph, labels=labels)).embeddings(cpu).numpy()
    assert np.array_equal(changed[0], run.embeddings()[0])
    assert not np.array_equal(changed, run.embeddings())


@pytest.mark.slow
def test_your_own_transform_runs_once_and_your_imports_are_left_alone(store, tmp_path):
    (tmp_path / "mine/method").mkdir(parents=True)
    (tmp_path / "mine/method/counting.yaml").write_text("_target_: counting.Counting\n")
    (tmp_path / "mine/counting.py").write_text(COUNTING)
    words = [*people.settings(tmp_path / "old"), "method=counting+labels", "train.epochs=2"]
    assert main(["train", *words, f"store={store}", "--config-dir", str(tmp_path / "mine")]) == 0
    with pytest.raises(lab.InputError, match="config-dir"):
        lab.load(store=store)
    path, run = sys.path.copy(), lab.load(store=store, config_dir=tmp_path / "mine")
    (tmp_path / "mine/counting.py").write_text("An edit after loading.")
    (tmp_path / "mine/calls").write_text("")
    run.predict(replace(run.graph, features=2 * run.graph.features))
    assert (tmp_path / "mine/calls").read_text() == "x"
    assert (sys.path, "counting" in sys.modules) == (path, False)


def test_what_it_cannot_give_is_explained(store):
    run = toy(store, "model=label_propagation")
    assert len(run.predict()) == 90
    with pytest.raises(lab.NotApplicableError, match="no layers"):
        run.embeddings()
    with pytest.raises(lab.InputError, match="either a Graph"):
        run.predict("edges.csv")
    with pytest.raises(lab.InputError, match="Did you mean model"):
        lab.load(store=store, modle="gcn")
    with Store(str(store)).database.transaction() as db:
        db.execute(
            "INSERT INTO runs (target, experiment, run, run_id) "
            "SELECT target, 'twin', run, substr(run_id, 1, 6) || 'x' FROM runs"
        )
    with pytest.raises(lab.InputError, match="2 runs begin with"):
        lab.load(run.run_id[:6], store)


@pytest.mark.slow
@pytest.mark.parametrize("label", ["income", "tags"])
def test_an_ensemble_predicts_and_leads_to_its_members(store, tmp_path, capsys, label):
    small = ["model=trees,mlp", "train.epochs=5", "seeds=1", "workers=1", f"store={store}"]
    assert main(["sweep", "auto", *data(tmp_path / "data", label), *small]) == 0
    run = lab.load(store=store)
    assert_as_the_command(run.predict(), capsys, f"store={store}")
    assert sum(weight for _, weight in run.members) == pytest.approx(1)
    assert all(member.model.task.name == run.graph.task.name for member, _ in run.members)
    with pytest.raises(lab.NotApplicableError, match="members"):
        run.embeddings()
    assert len(lab.load(store=store, model="mlp").embeddings()) == run.graph.num_nodes
