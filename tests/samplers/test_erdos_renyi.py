from itertools import combinations
from math import comb

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.stats import poisson

from dropedge_lab.samplers.erdos_renyi import ErdosRenyi
from tests.graphs import small_graph
from tests.samplers.draws import assert_distributed, graph_of


def pairs_of(adjacency):
    return frozenset(zip(*np.nonzero(np.triu(adjacency.toarray())), strict=True))


@pytest.mark.parametrize("drop_rate", [0.05, 0.5, 0.95, 1])
def test_gives_a_simple_unweighted_graph_with_the_kept_number_of_edges(drop_rate):
    graph = small_graph(weighted=True)
    a = ErdosRenyi(drop_rate=drop_rate).rewire(graph, 0).toarray()
    assert np.array_equal(a, a.T) and not a.diagonal().any()
    assert np.count_nonzero(a) == a.sum() == 2 * round(graph.num_edges * (1 - drop_rate))


@pytest.mark.parametrize("nodes", range(2, 12))
def test_every_pair_can_be_drawn(nodes):
    pairs = list(combinations(range(nodes), 2))
    drawn = ErdosRenyi(drop_rate=1e-6).rewire(graph_of(pairs, np.eye(nodes)), 0)
    assert pairs_of(drawn) == set(pairs)


@pytest.mark.parametrize("nodes", [4, 5])
def test_every_graph_is_equally_likely(nodes):
    graph = graph_of([(0, 1), (1, 2), (2, 3), (0, 3)], np.eye(nodes))
    drawn = [pairs_of(ErdosRenyi(drop_rate=0.5).rewire(graph, seed)) for seed in range(400)]
    pairs = list(combinations(range(nodes), 2))
    chance = 1 / comb(len(pairs), 2)
    assert_distributed(drawn, {frozenset(two): chance for two in combinations(pairs, 2)})


def test_a_graph_with_billions_of_pairs_has_poisson_degrees():
    nodes = 100_000
    chain = np.c_[np.arange(nodes - 1), np.arange(1, nodes)]
    drawn = ErdosRenyi(drop_rate=0.25).rewire(graph_of(chain, sp.csr_array((nodes, 1))), 0)
    degrees = np.minimum(np.diff(drawn.indptr), 6).tolist()
    chances = {k: poisson.pmf(k, 1.5) for k in range(6)} | {6: poisson.sf(5, 1.5)}
    assert_distributed(degrees, chances)
