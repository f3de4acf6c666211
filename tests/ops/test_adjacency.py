import pytest
import torch

from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS, UNNORMALIZED
from tests.graphs import CPU, dense_kept, small_graph

GRAPH = small_graph(weighted=True)
EDGES = Edges(GRAPH.adjacency, CPU)
KEEP = torch.rand(len(EDGES), generator=torch.Generator().manual_seed(0)) < 0.8


@pytest.mark.parametrize("name", NORMALIZATIONS)
def test_edge_index_lists_the_kept_edges_from_source_to_target(path, name):
    found = Adjacency.fixed(EDGES.normalized(NORMALIZATIONS[name], KEEP)).edge_index()
    assert found.dtype == torch.int64
    assert found.tolist() == [EDGES.column[KEEP].tolist(), EDGES.row[KEEP].tolist()]


def test_the_unnormalized_matrix_is_the_kept_part_of_a(path):
    matrix, wanted = EDGES.normalized(UNNORMALIZED, KEEP), dense_kept(GRAPH, KEEP)
    assert matrix.to_dense().equal(wanted)
    assert matrix.columns.times(torch.eye(GRAPH.num_nodes)).equal(wanted.T)
