"""Small files in the layouts of the benchmark graphs and of the Open Graph Benchmark.

tests/lab/sweep/identities.json freezes hashes of these graphs, so their values must not change.
"""

import io
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp

from dropedge_lab.datasets import benchmarks
from dropedge_lab.errors import InputError
from tests.datasets.files import write

NODES = np.arange(30)
EDGES = np.column_stack([NODES, np.roll(NODES, 1)])
LABELS = NODES % 2
FEATURES = np.eye(3, dtype=np.float32)[NODES % 3] * (1 + NODES[:, None])
# Each node's set in each of ten splits: 0 is training, 1 validation and 2 test.
PARTS = np.array([np.roll(NODES // 10, 2 * split) for split in range(10)])
OGB = {
    "raw/num-node-list": "6\n",
    "raw/num-edge-list": "5\n",
    "raw/edge": "0,1\n1,0\n1,2\n3,4\n4,5\n",
    "raw/node-feat": "0.5,-1\n2,3\n4,5\n6,7\n8,9\n10,1e2\n",
    "raw/node-label": "0\n1\n0\n1\n1\nnan\n",
    "split/time/train": "1\n0\n",
    "split/time/valid": "2\n",
    "split/time/test": "3\n4\n",
}


def benchmark_file(collection):
    if collection is benchmarks.HETEROPHILOUS:
        arrays = {"edges": EDGES, "node_features": FEATURES, "node_labels": LABELS}
        arrays |= {f"{part}_masks": n == PARTS for n, part in enumerate(("train", "val", "test"))}
    else:
        arrays = {"labels": LABELS, "class_names": np.array(["even", "odd"])}
        links = sp.csr_array((1.0 + LABELS, tuple(EDGES.T)))
        for prefix, matrix in {"adj": links, "attr": sp.csr_array(FEATURES)}.items():
            for part in ("data", "indices", "indptr", "shape"):
                arrays[f"{prefix}_{part}"] = getattr(matrix, part)
    content = io.BytesIO()
    np.savez(content, **arrays)
    return content.getvalue()


def use_stand_ins(monkeypatch):
    """In this process, every benchmark graph is read from `benchmark_file`."""

    def obtain(collection, name, forms, *_):
        return dict.fromkeys(forms[0], benchmark_file(collection))

    for collection in (benchmarks.HETEROPHILOUS, benchmarks.GNN_BENCHMARK):
        monkeypatch.setitem(vars(collection), "obtain", partial(obtain, collection))


def real_graph(name):
    """The published graph. Tests never reach GitHub, so they skip if it is not on this machine."""
    try:
        return benchmarks.load_benchmark(name, download=False)
    except InputError as error:
        if "Its files are missing" in str(error):
            pytest.skip(f"no {name} under DROPEDGE_LAB_DATA")
        raise


def write_ogb(folder, changes=None):
    """Write `OGB`. A change gives a file another text, or with None leaves it out."""
    for name, text in (OGB | (changes or {})).items():
        if text is not None:
            path = folder / (name if "." in name else f"{name}.csv.gz")
            path.parent.mkdir(parents=True, exist_ok=True)
            write(path, text)
    return folder
