"""One small graph, given to every reader."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch

import dropedge_lab as lab
from dropedge_lab.datasets.file import load_file
from tests.datasets.stand_ins import write_ogb

SIZE = 30
NODES = np.arange(SIZE)
# A ring that runs one way, but for two edges.
ARCS = np.vstack([np.column_stack([NODES, np.roll(NODES, -1)]), [[1, 0], [6, 5]]])
X = np.random.default_rng(0).normal(size=SIZE).round(3)


def _frame(labels, times):
    if labels.ndim == 2:
        labels = [";".join(map(str, np.flatnonzero(row))) or ";" for row in labels]
    frame = pd.DataFrame({"x": X, "label": labels})
    return frame if times is None else frame.assign(year=times)


def _network(labels, times):
    graph = nx.DiGraph()
    graph.add_nodes_from(_frame(labels, times).to_dict("index").items())
    graph.add_edges_from(ARCS.tolist())
    return graph


def _csv(folder, labels, times, suffix=".csv", **settings):
    edges, nodes = folder / "edges.csv", folder / f"nodes{suffix}"
    pd.DataFrame(ARCS, columns=["source", "target"]).to_csv(edges, index=False)
    frame = _frame(labels, times).assign(id=NODES)[::-1]
    (frame.to_csv if suffix == ".csv" else frame.to_parquet)(nodes, index=False)
    return lab.load_csv(edges, nodes, **settings)


def _parquet(*given, **settings):
    return _csv(*given, suffix=".parquet", **settings)


def _file(folder, labels, times, **settings):
    nx.write_graphml(_network(labels, times), folder / "graph.graphml")
    return load_file(folder / "graph.graphml", label="label", **settings)


def _networkx(folder, labels, times, **settings):
    return lab.from_networkx(_network(labels, times), label="label", **settings)


def _scipy(folder, labels, times, time=None, **settings):
    matrix = sp.coo_array((np.ones(len(ARCS)), tuple(ARCS.T)))
    return lab.from_scipy(matrix, X, labels, time=times, **settings)


def _npz(folder, labels, times, **settings):
    more = {} if times is None else {"year": times}
    np.savez(folder / "graph.npz", edges=ARCS, node_features=X, node_labels=labels, **more)
    return lab.load_npz(folder / "graph.npz", **settings)


def _ogb(folder, labels, times, split="random", **settings):
    arrays = {"edge": ARCS, "node-feat": X, "node-label": labels, "year": times}
    files = {
        f"raw/{name}": pd.DataFrame(values).to_csv(header=False, index=False)
        for name, values in arrays.items()
        if values is not None
    }
    files |= {"raw/num-node-list": None, "raw/num-edge-list": None}
    return lab.load_ogb(write_ogb(folder / "ogb", files), split=split, **settings)


def _pyg(folder, labels, times, **settings):
    data = pytest.importorskip("torch_geometric.data").Data(
        x=torch.tensor(X[:, None]), edge_index=torch.tensor(ARCS.T), y=torch.tensor(labels)
    )
    data.year = None if times is None else torch.tensor(times)
    return lab.from_pyg(data, **settings)


@pytest.fixture(params=[_csv, _parquet, _file, _networkx, _scipy, _npz, _ogb, _pyg])
def any_reader(request, tmp_path):
    """Call it with the labels, any `times`, which are named `year`, and the reader's settings."""

    def read(labels=NODES % 2, times=None, **settings):
        return request.param(tmp_path, np.asarray(labels), times, **settings)

    return read


@pytest.fixture
def table(tmp_path):
    """The same for a CSV table alone, whose rows count down: node 29 is in row 2."""

    def read(labels=NODES % 2, times=None, **settings):
        times = None if times is None else np.resize(times, SIZE)
        return _csv(tmp_path, np.resize(labels, SIZE), times, **settings)

    return read
