"""One node in ten is a fraud, and only its feature hints at that."""

import json
from pathlib import Path

import pytest

from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.imbalance import collapse_warning
from tests.lab.harness import COMPOSER

FLAG = "no better than always answering the majority class, which has 90.0%"


@pytest.fixture
def data(tmp_path):
    rows = (f"{n},{int(n % 5 == 0)},{'ok' if n % 10 else 'fraud'}\n" for n in range(100))
    edges, nodes = Path(tmp_path, "edges.csv"), Path(tmp_path, "nodes.csv")
    nodes.write_text("id,x,label\n" + "".join(rows).replace(",0,ok", ",1,ok", 20))
    edges.write_text("from,to\n" + "".join(f"{n},{(n + 1) % 100}\n" for n in range(100)))
    return ["dataset=csv", f"dataset.edges={edges}", f"dataset.nodes={nodes}", "model=mlp"]


def test_only_a_candidate_leaves_accuracy_and_only_where_it_says_little(data):
    cases = [data, [*data, "metric=accuracy"], ["dataset=toy"]]
    found = [Cell(COMPOSER, COMPOSER.parse(words), is_candidate=True).metric for words in cases]
    assert found == ["average_precision", "accuracy", "accuracy"]
    assert Cell(COMPOSER, COMPOSER.parse(data)).metric == "accuracy"


def test_a_run_is_judged_by_its_own_metric():
    cell = Cell(Composer.create([]), {"metric": "average_precision"})
    metrics = {"val_acc": 0.7, "majority_val_acc": 0.9, "majority_val_score": 0.1}
    assert not collapse_warning(cell, metrics | {"val_score": 0.4})
    assert "Try train.class_weight" in collapse_warning(cell, metrics | {"val_score": 0.1})


@pytest.mark.slow
def test_train_and_predict_flag_one_answer_and_class_weights_find_the_rare_class(cli, store, data):
    words = ["train", *data, "train.epochs=60", "threads=1", f"store={store}", "format=json"]
    remedy = ["train.class_weight=balanced", "metric=macro_f1", "train.select_by=val_loss"]
    for more, recall in (([], "0.0%"), (remedy, "100.0%")):
        _, output, trained = cli(*words, *more)
        predicted = cli("predict", f"run={json.loads(output)['run_id']}", f"store={store}")[2]
        assert "'label' is the label" in trained
        assert [FLAG in trained, FLAG in predicted] == [not more] * 2
        assert predicted.partition("\nfraud ")[2].split()[2] == recall
    cli(*words, remedy[0], "seed=1")
    rows = cli("report", "name=train", f"store={store}", "format=json")[1]
    assert [row["n"] for row in json.loads(rows) if row["metric"] == "accuracy"] == [1, 1]
