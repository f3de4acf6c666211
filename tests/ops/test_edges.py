from collections import Counter

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from scipy.stats import chisquare
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from dropedge_lab.ops.edges import Edges, choose
from dropedge_lab.ops.normalization import NEIGHBOUR_MEAN, NORMALIZATIONS
from dropedge_lab.ops.sparse import SparseMatrix
from tests.graphs import CPU, assert_close, dense_kept, dense_normalized, small_graph

ALL = {**NORMALIZATIONS, "mean": NEIGHBOUR_MEAN}


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("drop_rate", [0, 0.6, 1])
@pytest.mark.parametrize("weighted", [False, True])
def test_normalized_matches_the_dense_formula_and_its_transpose(path, name, drop_rate, weighted):
    graph = small_graph(weighted=weighted)
    edges = Edges(graph.adjacency, CPU)
    keep = torch.rand(len(edges)) >= drop_rate
    matrix = edges.normalized(ALL[name], keep)
    expected = dense_normalized(dense_kept(graph, keep), name)
    assert_close(matrix.to_dense(), expected)
    assert_close(SparseMatrix(matrix.columns, matrix.rows).to_dense(), expected.T)


def test_aug_norm_of_an_unsymmetric_draw_matches_pyg(path):
    graph = small_graph(weighted=True)
    edges = Edges(graph.adjacency, CPU)
    keep = torch.rand(len(edges)) < 0.5
    index = torch.stack([edges.column, edges.row]).long()[:, keep]
    (source, target), weight = gcn_norm(index, edges.weight[keep], graph.num_nodes)
    expected = torch.zeros(graph.num_nodes, graph.num_nodes).index_put((target, source), weight)
    assert not torch.equal(expected, expected.T)
    assert_close(edges.normalized(NORMALIZATIONS["aug_norm"], keep).to_dense(), expected)


def test_a_graph_without_edges_normalises_to_the_identity(path):
    edges = Edges(sp.csr_array((4, 4), dtype=np.float32), CPU)
    assert_close(edges.normalized(NORMALIZATIONS["aug_norm"]).to_dense(), torch.eye(4))


def test_mirror_is_the_same_edge_reversed():
    edges = Edges(small_graph().adjacency, CPU)
    assert torch.equal(edges.row[edges.mirror], edges.column)
    assert torch.equal(edges.column[edges.mirror], edges.row)


@pytest.mark.parametrize(("total", "count"), [(0, 0), (1, 1), (9, 0), (9, 9), (10_556, 7389)])
def test_choose_takes_exactly_the_count(path, total, count):
    chosen = choose(total, count, torch.Generator().manual_seed(0))
    assert (len(chosen), chosen.sum()) == (total, count)


def test_choose_makes_every_subset_equally_likely(path):
    generator = torch.Generator().manual_seed(0)
    subsets = Counter(tuple(choose(6, 3, generator).tolist()) for _ in range(6000))
    assert len(subsets) == 20
    assert chisquare(list(subsets.values())).pvalue > 0.001
