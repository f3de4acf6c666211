import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support

from dropedge_lab.lab.runs.train import train_once
from dropedge_lab.lab.sweep.cell import Cell
from tests.cli import people
from tests.lab.harness import COMPOSER

PROBABILITIES = [f"prob_{name}" for name in people.CLASSES]


def train(store, folder):
    words = [*people.settings(folder), "train.epochs=15", "threads=1", f"store={store}"]
    run_id, _, outcome = train_once(Cell(COMPOSER, COMPOSER.parse(words)))
    return run_id, outcome.metrics["test_acc"]


@pytest.fixture(scope="module")
def trained(empty_store, tmp_path_factory):
    """The folder with `runs` and `data`, the run's id, and its test accuracy."""
    folder = tmp_path_factory.mktemp("trained")
    return folder, *train(shutil.copytree(empty_store, folder / "runs"), folder / "data")


@pytest.fixture
def predict(cli, trained):
    return lambda *words: cli("predict", f"run={trained[1]}", f"store={trained[0]}/runs", *words)


@pytest.fixture
def table(predict):
    def read(*words):
        status, output, error = predict(*words)
        assert status == 0, error
        return people.read(io.StringIO(output))

    return read


def test_every_node_comes_back_under_its_own_id_with_the_recorded_accuracy(predict, trained):
    status, output, error = predict("run=best", "output=out/")
    found, nodes = people.read("out/predictions.csv"), people.tables()[0].set_index("user")
    assert (status, output, len([*Path("out").iterdir()])) == (0, "", 1)
    assert list(found.columns) == ["prediction", "split", *PROBABILITIES]
    assert sorted(found.index) == sorted(nodes.index)
    test = found[found.split == "test"]
    assert (test.prediction == nodes.topic[test.index]).mean() == trained[2]
    assert {*found.index[found.split == ""]} == {*nodes.index[nodes.topic == ""]}
    shares = found[PROBABILITIES].astype(float)
    assert np.allclose(shares.sum(axis=1), 1)
    assert (shares.idxmax(axis=1) == "prob_" + found.prediction).all()
    assert "as recorded" in error
    assert "majority" not in error
    truth = nodes.topic[test.index]
    for name, precision, recall, _, size in zip(
        people.CLASSES, *precision_recall_fscore_support(truth, test.prediction), strict=True
    ):
        assert re.search(rf"(?m)^{name} +{size} +{precision:.1%} +{recall:.1%}$", error)
    assert "'=1+1' as a formula" in error


def test_for_a_spreadsheet_formulas_become_text_and_numbers_stay(predict):
    predict("spreadsheet=true", "output=sheet.csv")
    found = people.read("sheet.csv")
    assert Path("sheet.csv").read_bytes().startswith(b"\xef\xbb\xbfid,")
    assert {"'=1+1", "'@ada", "-3", "007"} < {*found.index}
    assert {*found.prediction} == {"-2", "'=x", "no, thanks"}


def test_json_and_gzip_hold_the_same(predict, table):
    rows = pd.DataFrame(json.loads(predict("format=json")[1])).set_index("id")
    predict("output=all.csv.gz")
    assert rows.prediction.to_dict() == people.read("all.csv.gz").prediction.to_dict()


def test_a_grown_graph_is_scaled_as_in_training_and_keeps_the_split(table, tmp_path):
    nodes, edges = people.tables()
    # Apart from the others, so only a refitted scale or encoding could change their scores.
    new = pd.DataFrame({"user": ["a", "b"], "views": 9e5, "town": "Bern", "topic": ["=x", ""]})
    edges.loc[len(edges)] = ["a", "b"]
    grown = pd.concat([new, nodes]).iloc[::-1, ::-1]
    before, after = table(), table("dataset=csv", *people.write(tmp_path / "new", grown, edges))
    assert list(after.split[["a", "b"]]) == ["", ""]
    kept = after.drop(["a", "b"])
    assert kept[["prediction", "split"]].equals(before[["prediction", "split"]])
    assert np.allclose(*(each[PROBABILITIES].astype(float) for each in (kept, before)), atol=1e-6)


def test_a_new_graph_needs_no_labels_and_borrows_no_split(table, tmp_path):
    nodes, edges = people.tables(120)
    found = table(*people.write(tmp_path / "new", nodes.drop(columns="topic"), edges))
    assert (len(found), {*found.split}) == (120, {""})
    assert (found.prediction[nodes.user].to_numpy() == nodes.topic).mean() > 0.7


@pytest.mark.slow
def test_files_that_moved_or_grew_in_place(cli, store, tmp_path):
    train(store, tmp_path / "data")
    words = ("predict", f"store={store}")
    before = cli(*words)[1]
    people.write(tmp_path / "data", *people.tables(99))
    _, output, error = cli(*words)
    assert (output.count("\n"), "differs" in error) == (100, True)
    shutil.rmtree(tmp_path / "data")
    status, _, error = cli(*words)
    assert (status, "dataset.edges" in error) == (2, True)
    assert cli(*words, *people.settings(tmp_path / "moved"))[1] == before


def test_no_input_is_overwritten(predict, trained, tmp_path):
    new = people.write(tmp_path / "new", *people.tables(99))
    Path("link.csv").symlink_to(trained[0] / "data/nodes.csv")
    for path in (Path("link.csv"), tmp_path / "new/edges.csv", trained[0] / "runs/ledger.db"):
        before = path.read_bytes()
        status, _, error = predict(*new, f"output={path}")
        assert (status, path.read_bytes()) == (2, before)
        assert "choose another output" in error


def test_a_setting_too_long_to_be_a_file_s_name_is_no_obstacle(cli, store, tmp_path):
    nodes, edges = people.tables()
    column = "v" * 300
    files = people.write(tmp_path / "data", nodes.rename(columns={"views": column}), edges)
    words = ["dataset=csv", *files, "dataset.id=user", "dataset.label=topic", "train.epochs=2"]
    assert cli("train", *words, f"dataset.columns={column}", f"store={store}")[0] == 0
    Path("out.csv").write_text("earlier")
    status, _, error = cli("predict", "run=best", f"store={store}", "output=out.csv")
    assert status == 0, error
    assert len(people.read("out.csv")) == len(nodes)


def test_a_failure_leaves_the_earlier_predictions(predict, tmp_path, monkeypatch):
    Path("out.csv").write_text("earlier")
    nodes, edges = people.tables()
    lacking = people.write(tmp_path / "new", nodes.drop(columns="views"), edges)
    status, _, error = predict(*lacking, "output=out.csv")
    assert (status, "views" in error) == (2, True)

    def fill_the_disk(_, path, **options):
        path.write_text("half")
        raise OSError("No space left on device")

    monkeypatch.setattr(pd.DataFrame, "to_csv", fill_the_disk)
    assert predict("output=out.csv")[0] == 1
    assert [path.read_text() for path in Path().iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("run=12e45", "has no run 12e45"),
        ("run=", "has no value"),
        ("outptu=a.csv", "Did you mean output?"),
        ("depth=4", "A setting of predict"),
        ("dataset.edgse=a.csv", "Did you mean dataset.edges?"),
        ("dataset=cora", "only narrows run=best"),
        ("format=html", "text, csv, json"),
        ("spreadsheet=yes", "true or false"),
        ("best", "key=value"),
    ],
)
@pytest.mark.slow
def test_a_mistake_gets_one_line(predict, word, message):
    status, output, error = predict(word)
    assert (status, output, error.count("\n")) == (2, "", 1)
    assert message in error
