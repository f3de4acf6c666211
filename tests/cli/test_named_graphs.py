"""The benchmark graphs and `dataset=ogb`, as the commands see them."""

import json

import pytest

from dropedge_lab.datasets.benchmarks import BENCHMARKS
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.sweep.cell import Cell
from tests.datasets.files import write
from tests.datasets.stand_ins import use_stand_ins, write_ogb
from tests.lab.harness import COMPOSER, planned


@pytest.fixture(autouse=True)
def _stand_ins(monkeypatch):
    use_stand_ins(monkeypatch)


def test_each_name_loads_its_graph_with_its_own_metric():
    cells = {name: Cell(COMPOSER, {"dataset": name}) for name in BENCHMARKS}
    assert all(cell.graph.name == name for name, cell in cells.items())
    by_auc = {name for name, cell in cells.items() if cell.config.metric == "roc_auc"}
    assert by_auc == {"minesweeper", "tolokers", "questions"}
    assert {cells[name].config.metric for name in cells.keys() - by_auc} == {"accuracy"}


@pytest.mark.parametrize(
    ("words", "metrics"),
    [([], ["roc_auc", "accuracy", "accuracy"]), (["metric=macro_f1"], ["macro_f1"] * 3)],
)
def test_a_sweep_uses_each_graphs_metric_unless_one_is_given(words, metrics, tmp_path):
    sweep = planned(tmp_path, "dataset=minesweeper,actor,toy", *words)
    found = {study.cell.names["dataset"]: study.cell.metric for study in sweep.studies}
    assert [found[name] for name in ("minesweeper", "actor", "toy")] == metrics


def test_a_users_recipe_and_data_set_win(tmp_path):
    for group in ("recipe", "dataset"):
        (tmp_path / group).mkdir()
    recipe = "# @package _global_\ndefaults: [override /dataset: minesweeper]\nmetric: macro_f1\n"
    write(tmp_path / "recipe/mine.yaml", recipe)
    for name in ("actor", "tolokers"):
        write(tmp_path / f"dataset/{name}.yaml", "_target_: dropedge_lab.make_sbm\n")
    composer = Composer.create([str(tmp_path)])
    assert composer.config({"recipe": "mine"}).metric == "macro_f1"
    for name in ("actor", "tolokers"):
        config = composer.config({"dataset": name})
        assert (config.dataset, config.metric) == ({"_target_": "dropedge_lab.make_sbm"}, None)


def test_describe_gives_the_credit_and_the_warning(cli):
    status, output, _ = cli("describe", "dataset=texas")
    assert status == 0 and "CMU WebKB" in output and "too few to rank methods" in output


def test_predict_overwrites_no_file_of_a_graph(cli, store, tmp_path):
    folder = write_ogb(tmp_path / "ogbn_tiny")
    (tmp_path / "heterophilous").mkdir()
    files = [folder / "raw/edge.csv.gz", write(tmp_path / "heterophilous/texas.npz", "theirs")]
    words = ["dataset=ogb", f"dataset.root={folder}", "train.epochs=2", "threads=1", "format=json"]
    run = json.loads(cli("train", f"store={store}", *words)[1])["run_id"]
    predict = ["predict", f"run={run}", f"store={store}", f"data_dir={tmp_path}"]
    assert len(cli(*predict)[1].splitlines()) == 1 + 6
    for file in files:
        before = file.read_bytes()
        assert "is part of the data" in cli(*predict, f"output={file}")[2]
        assert file.read_bytes() == before
