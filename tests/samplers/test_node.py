from itertools import combinations

import numpy as np
import pytest
import torch

from dropedge_lab.samplers.node import DropNode
from tests.samplers.draws import assert_distributed, draws, graph_of


def test_every_set_of_nodes_is_equally_likely_and_keeps_just_its_own_edges(path):
    complete = graph_of(list(combinations(range(6), 2)), np.eye(6))
    edges, kept = draws(DropNode(drop_rate=0.35), 1500, complete)
    assert kept.sum(1).tolist() == [4 * 3] * 1500
    survivors = [frozenset(edges.row[mask].tolist()) for mask in kept]
    assert_distributed(survivors, {frozenset(four): 1 / 15 for four in combinations(range(6), 4)})


def test_an_edge_stays_in_both_directions_with_the_chance_that_both_its_ends_do(path):
    edges, kept = draws(DropNode(drop_rate=0.3), 500)
    assert torch.equal(kept, kept[:, edges.mirror])
    assert kept.double().mean() == pytest.approx(63 / 90 * 62 / 89, abs=0.005)
