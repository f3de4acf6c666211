"""The folds of cross-validation."""

from dataclasses import replace

import numpy as np
import pytest

from dropedge_lab.datasets.folds import ALL, fold_count, fold_of
from dropedge_lab.errors import InputError
from dropedge_lab.graph import Split
from tests.graphs import small_graph, varied_graph


@pytest.mark.parametrize("seed", range(20))
def test_each_node_validates_once_and_no_test_node_ever(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers([20, 1, 1], [55, 20, 10])
    train, val, test, _ = np.split(rng.permutation(90), sizes.cumsum())
    graph = replace(small_graph(), split=Split(train, val, test))
    folds = [fold_of(graph, fold) for fold in range(fold_count(graph.split))]
    assert folds[0] is graph.split
    assert sorted(np.concatenate([fold.val for fold in folds])) == sorted([*train, *val])
    for fold in folds:
        assert {*fold.train, *fold.val} == {*train, *val}
        assert {*fold.test} == {*test}
    counts = [np.bincount(graph.labels[fold.val], minlength=3) for fold in folds[1:]]
    assert np.ptp(counts, axis=0).max() <= 1


def test_no_fold_trains_on_the_future_but_the_refit():
    graph = varied_graph("classes", "dense", "time")
    with pytest.raises(InputError, match="from 0 to 0"):
        fold_of(graph, 1)
    assert fold_of(graph, ALL).train.size == 90
