import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

from dropedge_lab import InputError, load_npz
from dropedge_lab.datasets.assembly.limits import LIMITS
from tests.datasets.files import dense, read, weights

SETS = np.array([[0, 0, 0, 0, 1, 1, 2, 2], [2, 2, 1, 1, 0, 0, 0, 0]])
EDGE_LAYOUT = {
    "edges": np.array([[0, 1], [1, 2], [7, 2]]),
    "node_features": np.arange(16.0).reshape(8, 2),
    "node_labels": np.arange(8) % 2,
    **{f"{part}_masks": np.equal(SETS, n) for n, part in enumerate(["train", "val", "test"])},
}


def parts(prefix, matrix):
    names = ("data", "indices", "indptr", "shape")
    return {f"{prefix}_{name}": getattr(sp.csr_array(matrix), name) for name in names}


CSR_LAYOUT = {
    **parts("adj", np.eye(8, k=6) * 2),
    **parts("attr", np.eye(8)),
    "labels": np.arange(8) % 2,
    "node_names": np.array(list("hgfedcba")),
    "class_names": np.array(["law", "art"]),
}


class Trap:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def saved(folder, arrays):
    np.savez(folder / "graph.npz", **arrays)
    return folder / "graph.npz"


def test_edges_with_several_splits(tmp_path):
    graph = load_npz(saved(tmp_path, EDGE_LAYOUT), split_index=1)
    assert weights(graph) == {("0", "1"): 1, ("1", "2"): 1, ("2", "7"): 1}
    np.testing.assert_array_equal(graph.features, EDGE_LAYOUT["node_features"])
    assert (graph.split.name, graph.split.test.tolist()) == ("given", [0, 1])
    with pytest.raises(InputError, match=r"split_index .* at most 1"):
        load_npz(tmp_path / "graph.npz", split_index=2)


def test_csr_parts_with_names(tmp_path):
    graph = load_npz(saved(tmp_path, CSR_LAYOUT))
    assert weights(graph) == {("b", "h"): 2, ("a", "g"): 2}
    np.testing.assert_array_equal(dense(graph.features), np.eye(8))
    assert (graph.class_names, graph.split.name) == (("law", "art"), "random")


def test_nothing_is_unpickled(tmp_path):
    trap = np.array([Trap(tmp_path / "sprung")] * 8)
    with pytest.raises(InputError, match="labels is pickled"):
        load_npz(saved(tmp_path, CSR_LAYOUT | {"labels": trap}))
    graph = load_npz(saved(tmp_path, CSR_LAYOUT | {"node_names": trap}))
    assert (graph.ids[7], "node_names is pickled" in graph.notes[0]) == ("7", True)
    np.save(tmp_path / "features.npy", trap)
    sparse = {"format": b"csr", "shape": (8, 8), "indices": range(8), "indptr": range(9)}
    for path in (tmp_path / "features.npy", saved(tmp_path, sparse | {"data": trap})):
        with pytest.raises(InputError, match="plain"):
            read(tmp_path, features=path)
    assert not (tmp_path / "sprung").exists()
    np.load(tmp_path / "features.npy", allow_pickle=True)
    assert (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.ones(3)}, "has 'x'; it needs edges"),
        (EDGE_LAYOUT | {"edges": [[0, 1], [1, 2], [8, 2]]}, "edge 2 joins 8 and 2"),
        (EDGE_LAYOUT | {"node_features": np.full((8, 2), np.inf)}, "row 0, column 0"),
        (EDGE_LAYOUT | {"node_labels": np.ones(8)}, "one class"),
        (EDGE_LAYOUT | {"val_masks": SETS < 2}, "row 0 is in the train and val sets"),
        (CSR_LAYOUT | {"adj_data": [1, -1]}, "row 1 to 7 has weight -1"),
        (CSR_LAYOUT | {"adj_indices": [6, 80]}, "not a CSR matrix"),
        (CSR_LAYOUT | {"adj_shape": [10**10] * 2}, "more nodes than the limit"),
        (CSR_LAYOUT | {"node_names": list("abcdefga")}, "rows 0 and 7 have the same id"),
    ],
)
def test_mistakes_name_the_file_and_the_place(tmp_path, arrays, message):
    with pytest.raises(InputError, match=rf"graph\.npz.*{message}"):
        load_npz(saved(tmp_path, arrays))


@pytest.mark.parametrize(
    ("columns", "message"),
    [(10**12, "node_features has shape"), (10**30, "node_features has shape"), (9, "not a whole")],
)
def test_an_array_that_claims_more_than_it_holds(tmp_path, columns, message):
    path = saved(tmp_path, {name: EDGE_LAYOUT[name] for name in ("edges", "node_labels")})
    header = {"descr": "<f8", "fortran_order": False, "shape": (8, columns)}
    with zipfile.ZipFile(path, "a") as archive, archive.open("node_features.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(InputError, match=rf"graph\.npz.*{message}"):
        load_npz(path)


def test_a_cut_archive_and_too_many_edges(tmp_path, monkeypatch):
    path = saved(tmp_path, EDGE_LAYOUT)
    monkeypatch.setitem(LIMITS, "edges", 2)
    with pytest.raises(InputError, match="more edges than the limit"):
        load_npz(path)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match="not a whole"):
        load_npz(path)
