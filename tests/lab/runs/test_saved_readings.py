"""A saved run reads its graph again with its task and its split by time."""

from dataclasses import replace

import numpy as np

from dropedge_lab.lab.runs.prediction import predict, source_of
from dropedge_lab.lab.runs.reload import load_run
from dropedge_lab.lab.storage.ledger import Store
from tests.datasets.files import write
from tests.datasets.test_roles import NUMBERS, PAIRS, TABLE, text
from tests.lab.harness import COMPOSER
from tests.lab.runs.test_prediction import saved


def files(folder, nodes):
    edges, nodes = write(folder / "e.csv", text(PAIRS)), write(folder / "n.csv", text(nodes))
    return f"dataset=csv dataset.edges={edges} dataset.nodes={nodes}"


def test_a_run_split_by_time_predicts_its_own_nodes_and_others_with_no_time(store, tmp_path):
    run = saved(store, f"{files(tmp_path, TABLE.assign(day=NUMBERS))} dataset.time=day")
    own = predict(run, run.cell)
    test = own.graph.split.test
    assert own.is_own and test.tolist() == [*range(24, 30)]
    right = own.table()["prediction"] == TABLE["label"]
    assert right[test].mean() == run.entry.metrics["test_acc"]
    other = write(tmp_path / "other.csv", text(TABLE.drop(columns="label")))
    found = predict(run, source_of(run, {"dataset.nodes": str(other)}))
    assert np.array_equal(found.table().filter(like="prob_"), own.table().filter(like="prob_"))


def test_a_run_from_before_there_were_tasks_still_has_classes(store, tmp_path, monkeypatch):
    nodes = TABLE.assign(label=[0.5, 1.5, 2.5] * 10)
    run = saved(store, f"{files(tmp_path, nodes)} dataset.task=classes")
    old = {key: value for key, value in run.entry.saved.items() if key != "task"}
    old["settings"] = {k: v for k, v in old["settings"].items() if k != "dataset.task"}
    old["preprocessing"] = {k: v for k, v in old["preprocessing"].items() if k != "task"}
    monkeypatch.setattr(Store, "entry_of_run", lambda *_: replace(run.entry, saved=old))
    again = load_run(COMPOSER, run.run_id, {"store": str(store)})
    found = predict(again, again.cell)
    assert found.is_own and found.table().equals(predict(run, run.cell).table())
