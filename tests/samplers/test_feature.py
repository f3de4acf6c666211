from collections import defaultdict
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import scipy.sparse as sp
import torch

from dropedge_lab import InputError
from dropedge_lab.samplers import feature
from dropedge_lab.samplers.feature import FeatureDropEdge
from tests.graphs import small_graph
from tests.samplers.draws import assert_distributed, draws, graph_of, kept_sets


def star(*distances):
    """Node 0 joined to one node at each distance."""
    features = np.outer([0, *distances], [0.6, -0.8]) + 3
    return graph_of([(0, leaf + 1) for leaf in range(len(distances))], features)


def drawn_in_turn(distances, sigma, count):
    """The exact chance of each subset, when items are drawn by weight without replacement."""
    weights = np.exp(-(np.array(distances) ** 2) / (2 * sigma**2))
    chances = defaultdict(float)
    for order in permutations(range(len(weights)), count):
        picked = weights[list(order)]
        left = weights.sum() - picked.cumsum() + picked
        chances[frozenset(order)] += np.prod(picked / left)
    return chances


@pytest.mark.parametrize(("sigma", "used"), [(None, 2.5), (4, 4)])
def test_edges_are_drawn_in_turn_by_their_kernel_weight(sigma, used):
    sampler = FeatureDropEdge(drop_rate=0.5, sigma=sigma, symmetric=True)
    edges, kept = draws(sampler, 4000, star(3, 0, 5, 2))
    assert torch.equal(kept, kept[:, edges.mirror])
    assert_distributed(kept_sets(kept[:, :4]), drawn_in_turn([3, 0, 5, 2], used, 2))


def test_by_default_each_direction_is_drawn_on_its_own():
    _, kept = draws(FeatureDropEdge(drop_rate=0.5), 4000, star(3, 1, 2))
    assert_distributed(kept_sets(kept), drawn_in_turn([3, 1, 2, 3, 1, 2], 2, 3))


@pytest.mark.parametrize("drop_rate", [0.1, 0.35, 0.95, 1])
def test_keeps_as_many_entries_as_uniform_dropping(drop_rate):
    edges, kept = draws(FeatureDropEdge(drop_rate=drop_rate), 5)
    assert kept.sum(1).tolist() == [round(len(edges) * (1 - drop_rate))] * 5


@pytest.mark.parametrize(("distances", "used"), [((0, 0, 0, 0), 1), ((0, 0, 0, 2), 2)])
def test_equal_rows_leave_a_usable_sigma(distances, used):
    _, kept = draws(FeatureDropEdge(drop_rate=0.5, symmetric=True), 2000, star(*distances))
    assert_distributed(kept_sets(kept[:, :4]), drawn_in_turn(distances, used, 2))


def test_weights_too_small_for_a_float_still_rank_the_edges():
    sampler = FeatureDropEdge(drop_rate=0.5, sigma=1, symmetric=True)
    _, kept = draws(sampler, 20, star(400, 100, 300, 200))
    assert set(kept_sets(kept[:, :4])) == {frozenset({1, 3})}


def test_the_draw_depends_on_neither_storage_nor_block_size_nor_units(monkeypatch):
    graph = small_graph(sparse=True)
    _, wanted = draws(FeatureDropEdge(drop_rate=0.5), 5, graph)
    monkeypatch.setattr(feature, "_BLOCK", 170)
    dense = graph.features.toarray()
    for features in (dense, sp.csr_array(dense), dense * 2.0**100):
        _, found = draws(FeatureDropEdge(drop_rate=0.5), 5, replace(graph, features=features))
        assert torch.equal(found, wanted)


@pytest.mark.parametrize("sigma", [0, -1, float("inf"), "median"])
def test_a_wrong_sigma_is_refused(sigma):
    with pytest.raises(InputError, match=r"sampler\.sigma"):
        FeatureDropEdge(drop_rate=0.5, sigma=sigma)
