"""`sweep` and `results`, as a script or a notebook calls them."""

import shutil
import sys

import numpy as np
import pytest

import dropedge_lab as lab
from dropedge_lab.lab.api.arguments import arguments
from tests.lab.harness import USER

SMALL = {"dataset": "toy", "depth": 3, "train": {"epochs": 4}, "workers": 1, "device": "cpu"}


@pytest.fixture(scope="module")
def swept(empty_store, tmp_path_factory):
    store = shutil.copytree(empty_store, tmp_path_factory.mktemp("swept") / "runs")
    methods = ["none", "dropedge+pairnorm"]
    return store, lab.sweep(
        "methods", config_dir=USER, method=methods, trials=2, seeds=3, store=store, **SMALL
    )


def test_runs_has_a_row_for_each_training_and_agrees_with_the_table(swept):
    runs, table = swept[1].runs, swept[1].table("methods")
    # Each of the three seeds has a search of its own.
    assert runs.groupby(["method", "stage"]).size().tolist() == [3, 3 * 2, 3, 3 * 2]
    assert runs[runs.stage == "search"].test_score.isna().all()
    means = runs[runs.in_table].groupby("method").test_score.mean().to_dict()
    assert table.frame.set_index("method").test_mean.to_dict() == pytest.approx(means)
    assert {len(layers) for layers in runs[runs.in_table].smoothing} == {3}
    assert "<table>" in table._repr_html_()
    assert "DropEdge+PairNorm" in str(table)
    assert r"\toprule" in table.render("latex")
    assert len(swept[1].plots()) == 2


def test_results_reads_the_same_later(swept):
    later = lab.results(store=swept[0], name="methods")
    assert later.runs.equals(swept[1].runs)
    assert str(later) == str(swept[1].table("methods"))
    with pytest.raises(lab.InputError, match="Did you mean methods"):
        later.table("metods")


def test_a_run_with_a_method_predicts_as_it_scored(swept):
    for row in swept[1].runs.query("in_table and seed == 0").itertuples():
        places = {"store": swept[0], "config_dir": USER, "method": row.method}
        assert lab.load("best", **places).settings["method"] == row.method
        run = lab.load(row.run_id, **places)
        test = run.graph.split.test
        given = run.predict().prediction[test].astype(int)
        assert np.mean(given == run.graph.labels[test]) == pytest.approx(row.test_score)


def test_python_values_become_settings():
    given = {
        "depth": range(2, 4),
        "train": {"lr": np.float64(0.5), "patience": None},
        "prune": True,
    }
    assert arguments(given) == ["depth=2,3", "train.lr=0.5", "train.patience=null", "prune=true"]
    with pytest.raises(lab.InputError, match="config_dir"):
        arguments({"model": lab.GCN})


@pytest.mark.slow
def test_an_edit_between_two_calls_trains_anew(store, tmp_path):
    folder = tmp_path / "mine"
    (folder / "model").mkdir(parents=True)
    (folder / "model/edited.yaml").write_text("_target_: edited_net.Net\n")
    (tmp_path / "plain.yaml").write_text("settings: {seeds: 1, model: edited}\n")
    path, studies = sys.path.copy(), []
    for ending in ("pass", "min_depth = 2"):
        code = f"from dropedge_lab import GCNb\nclass Net(GCNb): {ending}\n"
        (folder / "edited_net.py").write_text(code)
        done = lab.sweep(tmp_path / "plain.yaml", config_dir=[folder, USER], store=store, **SMALL)
        studies += done.runs.study.tolist()
    assert len({*studies}) == 2
    assert (sys.path, "edited_net" in sys.modules) == (path, False)
