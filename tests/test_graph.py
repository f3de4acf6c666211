import pickle
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
import scipy.sparse as sp

from dropedge_lab.errors import InputError
from dropedge_lab.graph import Cleaning, Graph, Split, undirected


@pytest.fixture
def path():
    adjacency, _ = undirected(5, [0, 1, 2, 3], [1, 2, 3, 4])
    return Graph(adjacency, np.eye(5), [0, 1, 0, 1, -1], Split([1, 2], [0], [3]))


@pytest.mark.parametrize("seed", range(30))
def test_undirected_agrees_with_a_dense_construction(seed):
    rng = np.random.default_rng(seed)
    nodes = int(rng.integers(1, 9))
    source, target = rng.integers(nodes, size=(2, 2 * seed))
    weight = rng.integers(1, 9, size=source.size)
    dense = np.zeros((nodes, nodes))
    np.maximum.at(dense, (source, target), weight)
    loops = np.count_nonzero(dense.diagonal())
    np.fill_diagonal(dense, 0)

    adjacency, cleaning = undirected(nodes, source, target, weight)
    assert np.array_equal(adjacency.toarray(), np.maximum(dense, dense.T))
    repeats = source.size - len(set(zip(source, target, strict=True)))
    assert cleaning == Cleaning(loops, repeats, np.count_nonzero(dense * dense.T) // 2)


def test_no_edges_only_loops_or_zero_weights_give_an_empty_adjacency():
    for edges in [([], []), ([1], [1]), ([0], [1], [0.0])]:
        assert undirected(2, *edges)[0].nnz == 0


def test_narrow_indices_do_not_overflow():
    adjacency, _ = undirected(100_000, np.int32([99_999]), np.int32([99_998]))
    assert adjacency[99_998, 99_999] == 1 and adjacency.indices.dtype == np.int32


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        (([0], [3]), "must join nodes"),
        (([-1], [0]), "must join nodes"),
        (([0.5], [1]), "whole numbers.*0.5"),
        (([np.nan], [1]), "whole numbers"),
        ((["a"], [1]), "whole numbers"),
        (([0, 1], [2]), "one source, one target"),
        (([0], [1], [1, 2]), "one weight"),
        (([0], [1], [-1]), "not negative"),
        (([0], [1], [np.inf]), "finite"),
    ],
)
def test_bad_edges(edges, message):
    with pytest.raises(InputError, match=message):
        undirected(3, *edges)


def test_a_split_takes_masks_and_indices_in_any_order():
    split = Split([False, True, True], [4.0, 3.0], [])
    assert (split.train.tolist(), split.val.tolist(), split.test.size) == ([1, 2], [3, 4], 0)


@pytest.mark.parametrize(
    ("train", "message"),
    [
        ([0, 8], "Node 8 is in both the train and the val"),
        ([0, 1, 1, 0], "for a mask, booleans"),
        (np.ones((3, 2), bool), "one-dimensional"),
        ([0.5], "whole numbers"),
        ([[0], [1, 2]], "differ in length"),
    ],
)
def test_bad_splits(train, message):
    with pytest.raises(InputError, match=message):
        Split(train, [8], [9])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"adjacency": sp.csr_array((5, 4))}, "square"),
        ({"adjacency": sp.csr_array((0, 0))}, "no nodes"),
        ({"adjacency": sp.eye_array(5, k=1)}, "symmetric"),
        ({"adjacency": sp.eye_array(5)}, "self-loops"),
        ({"adjacency": np.eye(5) - 1}, "not negative"),
        ({"features": np.ones(5)}, "one row of features"),
        ({"features": np.ones((4, 2))}, "one row of features"),
        ({"features": np.full((5, 1), np.nan)}, "finite"),
        ({"features": sp.eye_array(5) * np.inf}, "finite"),
        ({"labels": [0, 1]}, "one label each"),
        ({"labels": [0, 1, 0, 1, 2]}, "Labels must lie"),
        ({"labels": [0, 1, 0, 1, -2]}, "Labels must lie"),
        ({"labels": [0, 1, 0, 1, np.nan]}, "whole numbers"),
        ({"labels": [0, 1, 0, 1, 10**12], "class_names": ()}, "over the limit"),
        ({"class_names": ("a", "a")}, "same name"),
        ({"split": Split([5], [], [])}, "outside"),
        ({"split": Split([0], [], [4])}, "test set has unlabelled"),
    ],
)
def test_bad_graphs(path, change, message):
    with pytest.raises(InputError, match=message):
        replace(path, **change)


def test_sizes_and_frozen_fields(path):
    assert (path.num_nodes, path.num_edges, path.num_features, path.num_classes) == (5, 4, 5, 2)
    with pytest.raises(FrozenInstanceError):
        path.name = "other"


def test_the_fingerprint_ignores_names_and_storage(path):
    same = [
        replace(path, name="other", class_names=np.array(["x", "y"])),
        replace(path, adjacency=sp.coo_matrix(path.adjacency, dtype=np.int64)),
        replace(path, features=np.asfortranarray(path.features), inductive=np.False_),
        pickle.loads(pickle.dumps(path)),
    ]
    assert {graph.fingerprint for graph in same} == {path.fingerprint}


def test_the_fingerprint_follows_everything_that_a_result_depends_on(path):
    changes = [
        {},
        {"adjacency": path.adjacency * 2},
        {"features": path.features[::-1]},
        {"features": np.empty((5, 0))},
        {"labels": [1, 1, 0, 1, -1]},
        {"split": Split([1], [2], [3])},
        {"split": Split([1, 2], [], [3])},
        {"class_names": ("a", "b", "c")},
        {"inductive": True},
    ]
    assert len({replace(path, **change).fingerprint for change in changes}) == len(changes)


def test_untidy_sparse_features_are_tidied_in_a_copy(path):
    given = sp.csr_array((np.float32([1, 0, 2]), [3, 1, 3], [0, 3, 3, 3, 3, 3]), shape=(5, 4))
    features = replace(path, features=given).features
    assert (features.indices.tolist(), features.data.tolist()) == ([3], [3])
    assert (given.indices.tolist(), given.data.tolist()) == ([3, 1, 3], [1, 0, 2])


def test_training_sees_only_training_labels(path):
    view = path.training_view()
    assert view.labels.tolist() == [-1, 1, 0, -1, -1]
    assert (view.num_edges, view.split.val.size, view.split.test.size) == (4, 0, 0)


@pytest.mark.parametrize("layout", [np.array, sp.csr_array])
def test_inductive_training_sees_only_training_nodes(path, layout):
    view = replace(path, features=layout(path.features), inductive=True).training_view()
    assert view.adjacency.toarray().tolist() == [[0, 1], [1, 0]]
    assert np.array_equal(sp.csr_array(view.features).toarray(), np.eye(5)[1:3])
    assert (view.labels.tolist(), view.split.train.tolist()) == ([1, 0], [0, 1])
