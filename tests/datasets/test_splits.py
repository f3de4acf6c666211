import numpy as np
import pytest

from dropedge_lab.datasets.splits import random_split
from dropedge_lab.errors import InputError


def parts(split):
    return [split.train.tolist(), split.val.tolist(), split.test.tolist()]


@pytest.mark.parametrize("seed", range(25))
def test_each_class_is_shared_out_in_proportion(seed):
    rng = np.random.default_rng(seed)
    sizes = np.append(rng.integers(1, 60, size=8), 200)
    labels = rng.permutation(np.repeat(np.arange(-1, 8), sizes))
    fractions = rng.dirichlet([8, 4, 4])
    split = parts(random_split(labels, fractions=fractions, seed=seed))
    assert sorted(np.concatenate(split)) == np.flatnonzero(labels >= 0).tolist()
    for nodes, share in zip(split, fractions, strict=True):
        assert np.abs(np.bincount(labels[nodes], minlength=8) - share * sizes[1:]).max() < 2
    assert set(labels[split[0]]) == set(range(8))


def test_the_seed_alone_decides_and_every_node_has_the_same_chance():
    labels = np.arange(20) % 2
    assert parts(random_split(labels, seed=3)) == parts(random_split(labels, seed=3))
    tested = np.concatenate([random_split(labels, seed=seed).test for seed in range(500)])
    np.testing.assert_allclose(np.bincount(tested) / 500, 0.2, atol=0.07)


def test_a_class_of_one_is_trained_on():
    assert 0 in random_split([0] + [1] * 100, fractions=(0.1, 0.1, 0.8)).train


def test_many_small_classes_still_fill_every_set():
    assert [len(nodes) for nodes in parts(random_split(np.arange(200) // 2))] == [120, 40, 40]


def test_fractions_below_one_leave_nodes_out():
    split = random_split(np.arange(100) % 2, fractions=(0.1, 0.1, 0.2))
    assert [len(nodes) for nodes in parts(split)] == [10, 10, 20]


@pytest.mark.parametrize(
    "fractions",
    [(60, 20, 20), (0.8, 0.2), (0.6, 0.3, 0.2), (0.8, 0.2, 0), (np.nan, 0.1, 0.1), 0.6, "0.6"],
)
def test_bad_fractions(fractions):
    with pytest.raises(InputError, match=r"dataset\.fractions must"):
        random_split(np.arange(100) % 2, fractions=fractions)


@pytest.mark.parametrize("labels", [[], [-1, -1], [0, 1, 2, 3]])
def test_too_few_labels(labels):
    with pytest.raises(InputError, match="set empty"):
        random_split(labels)
