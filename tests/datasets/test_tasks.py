"""Which task the labels are read for."""

import networkx as nx
import numpy as np
import pytest

import dropedge_lab as lab
from dropedge_lab import InputError
from dropedge_lab.datasets.summary import summarize
from tests.datasets.files import NODES as TABLE
from tests.datasets.files import read
from tests.datasets.sources import ARCS, NODES, SIZE

NUMBERS = NODES * 0.25 - 3
SEVERAL = np.column_stack([NODES % 2, NODES % 3 == 0, NODES % 5 == 0]).astype(int)
RATINGS = 1 + NODES % 10
EDGES = np.eye(SIZE, k=1)


@pytest.mark.parametrize(
    ("labels", "task"), [(NUMBERS, "regression"), (SEVERAL, "multilabel"), (NODES % 4, "classes")]
)
def test_every_reader_finds_a_plain_task_and_splits_it(any_reader, labels, task):
    graph = any_reader(labels)
    assert graph.task.name == task
    np.testing.assert_array_equal(graph.labels, labels)
    assert [len(graph.split.train), len(graph.split.val), len(graph.split.test)] == [18, 6, 6]
    assert any(task in note for note in graph.notes) == (task != "classes")
    again = any_reader(labels[::-1].copy(), preprocessing=graph.preprocessing)
    np.testing.assert_array_equal(again.labels, labels[::-1])
    assert again.task == graph.task


def test_every_reader_refuses_ratings_until_it_is_told(any_reader):
    with pytest.raises(InputError, match=r"'10'.*dataset.task=classes.*dataset.task=regression"):
        any_reader(RATINGS)
    assert any_reader(RATINGS, task="regression").labels.tolist() == RATINGS.tolist()
    assert any_reader(RATINGS, task="classes").labels.tolist() == (RATINGS - 1).tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["a", "a;b", "c; b"],
        ["a", "a|b", "b|c"],
        ["['a']", "['a', 'b']", '["c","b"]'],
        ["{a}", "{a,b}", "{b,c}"],
        ["[1, 0, 0]", "[1, 1, 0]", "[0, 1, 1]"],
        ["1;0;0", "1;1;0", "0;1;1"],
    ],
)
def test_spellings_of_several_labels(table, cells):
    assert table(cells).labels[:3].tolist() == [[1, 0, 0], [1, 1, 0], [0, 1, 1]]


@pytest.mark.parametrize(
    ("cells", "outcome"),
    [
        (["3", "7"], "classes"),
        (["0.5", "1.5"], "classes"),
        (["01", "02", "07"], "classes"),
        (["1", "a", "b"], "classes"),
        (["a", "b", "a, b"], "multilabel"),
        (["0,5", "1,25", "2"], "regression"),
        (["$1.50", "$2.25", "$3"], "regression"),
        (["1", "2", "3"], "classes.*regression"),
        (["0", "10", "200"], "classes.*regression"),
        (["1", "2", "1,2"], "regression.*multilabel"),
        (["Paris, France", "Lyon, France", "Oslo, Norway"], "classes.*multilabel"),
        (["art", "law", "R&amp;D"], "classes.*multilabel"),
        (["art", "law", "art law"], "classes.*multilabel"),
    ],
)
def test_what_is_plain_and_what_is_not(table, cells, outcome):
    if "*" not in outcome:
        assert table(cells).task.name == outcome
        return
    with pytest.raises(InputError, match=f"column 'label', row .*dataset.task={outcome}"):
        table(cells)


@pytest.mark.parametrize("task", [None, "regression"])
@pytest.mark.parametrize("text", ["high", "NA", "inf", "1;2"])
def test_text_among_numbers_is_refused_by_its_column_and_row(table, task, text):
    cells = [*NUMBERS[:27], text, 1.5, 2.5]
    with pytest.raises(InputError, match=f"column 'label', row 4: .*'{text}'"):
        table(cells, task=task)
    assert np.flatnonzero(~table(cells, task=task, unlabelled=text).is_labelled).tolist() == [27]


@pytest.mark.parametrize(("cell", "task"), [("2.5", "regression"), ("a;b", "multilabel")])
def test_a_constant_target_is_refused(table, cell, task):
    with pytest.raises(InputError, match=f"column 'label', row 31: .* every other are '{cell}'"):
        table([cell], task=task)


def test_a_loss_in_brackets_is_a_negative_target(table):
    assert table(["(1.5)", "(2.5)", "0.5"]).labels[:3].tolist() == [-1.5, -2.5, 0.5]


def test_a_total_below_the_target_is_refused():
    with pytest.raises(InputError, match=r"row 30.*a total"):
        lab.from_scipy(np.pad(EDGES, (0, 1)), labels=[*NUMBERS, NUMBERS.sum()])


def test_a_negative_number_is_a_target_but_no_class():
    labels = NODES % 3 - 1
    assert lab.from_scipy(EDGES, labels=labels).is_labelled.sum() == 20
    assert lab.from_scipy(EDGES, labels=labels, task="regression").labels.min() == -1
    with pytest.raises(InputError, match=r"dataset\.task"):
        lab.from_scipy(EDGES, labels=NODES % 7 - 3)


def test_matrices_and_lists_from_python():
    gaps = np.where(NODES[:, None] < 2, np.nan, SEVERAL)
    assert lab.from_scipy(EDGES, labels=gaps).labels[1:3].tolist() == [[-1, -1, -1], [0, 0, 0]]
    assert lab.from_scipy(EDGES, labels=np.eye(3)[NODES % 3]).labels.tolist() == [0, 1, 2] * 10
    with pytest.raises(InputError, match="several labels"):
        lab.from_scipy(EDGES, labels=SEVERAL, task="regression")
    network = nx.path_graph(12)
    nx.set_node_attributes(network, dict(enumerate([["b", "a"], {"b"}, [], None] * 3)), "tags")
    found = lab.from_networkx(network, label="tags")
    assert found.labels[:4].tolist() == [[1, 1], [0, 1], [0, 0], [-1, -1]]


def test_a_saved_encoding_that_names_no_task_has_classes(table):
    cells = ["a", "b", "a;b"]
    old = {k: v for k, v in table(cells, task="classes").preprocessing.items() if k != "task"}
    assert table(cells, preprocessing=old).labels[:3].tolist() == [0, 2, 1]


def test_a_target_has_the_decimal_mark_of_its_file(tmp_path):
    nodes = TABLE.replace(",", ";").replace("art", "1.200,5").replace("law", "-0,25")
    graph = read(tmp_path, nodes=nodes, task="regression")
    assert {*graph.labels[graph.is_labelled]} == {1200.5, -0.25}


@pytest.mark.parametrize("labels", [np.where(NODES == 3, np.nan, NUMBERS), SEVERAL])
def test_pyg_gives_back_the_same_graph(labels):
    pytest.importorskip("torch_geometric")
    graph = lab.from_scipy(EDGES, np.eye(SIZE), labels, directed=True)
    assert lab.from_pyg(lab.to_pyg(graph), directed=True).fingerprint == graph.fingerprint


def test_the_summary_of_each_task(table):
    pairs = np.vstack([ARCS[:SIZE], ARCS[:SIZE, ::-1]]).T
    found = summarize(table(NUMBERS))
    assert (found.target.max, found.target.std) == (4.25, pytest.approx(NUMBERS.std()))
    assert found.edge_correlation == pytest.approx(np.corrcoef(NUMBERS[pairs])[0, 1])
    found = summarize(table(["a", "a;b", "c"]))
    assert found.class_counts == {"a": 20, "b": 10, "c": 10}
    assert found.edge_homophily == pytest.approx((1 / 2 + 0 + 0) / 3)
