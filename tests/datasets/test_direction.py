"""`dataset.directed`."""

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import dropedge_lab as lab
from dropedge_lab.datasets.file import load_file
from dropedge_lab.datasets.summary import summarize
from tests.datasets.sources import ARCS


def test_every_reader_keeps_direction(any_reader):
    graph = any_reader(directed=True)
    assert {*zip(*graph.adjacency.nonzero(), strict=True)} == {*map(tuple, ARCS)}
    assert not any("Warning" in note for note in graph.notes)
    assert graph.as_undirected().fingerprint == any_reader().fingerprint
    assert any_reader(preprocessing=graph.preprocessing).directed
    found = summarize(graph)
    assert (found.edges, found.both_ways, found.components, found.degree.max) == (32, 2, 1, 2)


def test_a_source_that_declares_no_direction_is_refused(tmp_path):
    nx.write_gml(nx.path_graph(4), tmp_path / "path.gml")
    scipy.io.mmwrite(tmp_path / "path.mtx", sp.coo_array(1 - np.eye(3)), symmetry="symmetric")
    for name in ("path.gml", "path.mtx"):
        with pytest.raises(lab.InputError, match="declared undirected"):
            load_file(tmp_path / name, directed=True)
    with pytest.raises(lab.InputError, match="declared undirected"):
        lab.from_networkx(nx.path_graph(4), directed=True)


def test_an_undirected_list_is_pointed_out_in_any_order_of_its_nodes():
    order = [2, 0, 3, 1]
    once = np.triu(np.ones((4, 4)), 1)[order][:, order]
    with pytest.warns(UserWarning, match="each edge stored once"):
        lab.from_scipy(once, directed=True)
    with pytest.warns(UserWarning, match="every edge is given both ways"):
        lab.from_scipy(once + once.T, directed=True)
