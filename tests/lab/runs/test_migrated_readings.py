"""A run from an older store finds its graph again, though today's loaders read it otherwise."""

from dataclasses import replace

import numpy as np
import pytest

from dropedge_lab.lab.runs.prediction import predict
from dropedge_lab.lab.storage.old_readings import readable
from tests.datasets.files import write
from tests.datasets.stand_ins import use_stand_ins
from tests.datasets.test_roles import NUMBERS, PAIRS, ROWS, SETS, SHUFFLE, TABLE, bare, text
from tests.lab.runs.test_prediction import saved

INDEXED = TABLE.rename(columns={"id": "paper"}).iloc[SHUFFLE].set_axis(NUMBERS).assign(split=SETS)
NUMBERED = bare([number + 1, *row] for number, row in enumerate(ROWS))
LOOPS = bare([node, node if node % 3 else (node + 3) % 30, "xy"[node % 2]] for node in NUMBERS)
# The edges, the nodes, the user's settings, and those that spell out what 0.1.0 guessed.
GUESSES = {
    "first column": (PAIRS, text(INDEXED, index=True), "dataset.columns=x", "dataset.id=1"),
    "named id": (PAIRS, TABLE.assign(id=SHUFFLE, new_id=NUMBERS), "", "dataset.id=id"),
    "ends": (LOOPS, TABLE, "", "dataset.source=1 dataset.target=2"),
    "weight": (NUMBERED, TABLE, "dataset.source=2 dataset.target=3", "dataset.weight=1"),
}


def as_stored(run, *unset):
    """The run without some settings, and without the roles, before and after migration."""
    settings = {
        key: value for key, value in run.entry.saved["settings"].items() if key not in unset
    }
    preprocessing = {k: v for k, v in run.entry.saved["preprocessing"].items() if k != "roles"}
    old = run.entry.saved | {"settings": settings, "preprocessing": preprocessing}
    for each in (old, readable(old)):
        cell = replace(run.cell, values=each["settings"], graphs={})
        yield replace(run, cell=cell, entry=replace(run.entry, saved=each))


def check_predicts_alike(run, *unset):
    before, after = as_stored(run, *unset)
    assert before.trained_graph(before.cell) is None
    found = predict(after, after.cell)
    assert found.is_own
    assert np.array_equal(found.scores, predict(run, run.cell).scores)


@pytest.mark.parametrize("case", GUESSES)
@pytest.mark.slow
def test_tables_are_read_as_the_first_release_guessed(case, store, tmp_path):
    edges, nodes, given, guessed = GUESSES[case]
    edges, nodes = write(tmp_path / "e.csv", text(edges)), write(tmp_path / "n.csv", text(nodes))
    run = saved(store, f"dataset=csv dataset.edges={edges} dataset.nodes={nodes} {given} {guessed}")
    check_predicts_alike(run, *(each.partition("=")[0] for each in guessed.split()))


def test_a_run_on_word_counts_keeps_them(store, monkeypatch):
    use_stand_ins(monkeypatch)
    run = saved(store, "dataset=coauthor_cs dataset.raw_features=true")
    check_predicts_alike(run, "dataset.raw_features")


def test_a_pyg_graph_stays_without_the_weights_that_were_not_read(store, monkeypatch):
    datasets = pytest.importorskip("torch_geometric.datasets")

    class Weighted(datasets.KarateClub):
        def get(self, index):
            data = super().get(index)
            return data.update({"edge_attr": 1.0 + data.edge_index.sum(0)})

    monkeypatch.setattr(datasets, "Weighted", Weighted, raising=False)
    run = saved(store, "dataset=pyg dataset.class_name=Weighted dataset.weight=false")
    check_predicts_alike(run, "dataset.weight")
