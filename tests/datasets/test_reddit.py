import numpy as np
import pytest
import scipy.sparse as sp

from dropedge_lab import GCNb, InputError, TrainSettings, fit, load_reddit, load_reddit_dgl
from tests.graphs import small_graph

GRAPH = small_graph()
# As in the real files, some nodes are in no split, and the indices are in no order.
PARTS = {"train": GRAPH.split.train[::-1], "val": GRAPH.split.val, "test": GRAPH.split.test[2:]}
FEATURES = np.column_stack([3 * GRAPH.features.astype(float) + 10, np.full(GRAPH.num_nodes, 7.0)])


@pytest.fixture
def data_dir(tmp_path):
    folder = tmp_path / "reddit"
    folder.mkdir()
    sp.save_npz(folder / "reddit_adj.npz", sp.csr_matrix(sp.triu(GRAPH.adjacency)))
    indices = {f"{part}_index": nodes for part, nodes in PARTS.items()}
    labels = {f"y_{part}": GRAPH.labels[nodes] for part, nodes in PARTS.items()}
    np.savez(folder / "reddit.npz", feats=FEATURES, **indices, **labels)

    sp.save_npz(folder / "reddit_graph.npz", sp.coo_matrix(GRAPH.adjacency))
    kinds = np.zeros(GRAPH.num_nodes, int)
    for kind, nodes in enumerate(PARTS.values(), 1):
        kinds[nodes] = kind
    np.savez(folder / "reddit_data.npz", feature=FEATURES, label=GRAPH.labels, node_types=kinds)
    return tmp_path


@pytest.mark.parametrize("load", [load_reddit, load_reddit_dgl])
def test_both_formats_give_the_graph_standardised_by_its_training_rows(load, data_dir):
    graph = load(data_dir=data_dir)
    assert (graph.adjacency != GRAPH.adjacency).nnz == 0
    for part, nodes in PARTS.items():
        assert getattr(graph.split, part).tolist() == sorted(nodes)
        assert np.array_equal(graph.labels[nodes], GRAPH.labels[nodes])
    seen = FEATURES[PARTS["train"], :-1]
    expected = (FEATURES[:, :-1] - seen.mean(0)) / seen.std(0)
    np.testing.assert_allclose(graph.features[:, :-1], expected, atol=1e-5)
    assert not graph.features[:, -1].any()
    assert graph.training_view().num_nodes == len(PARTS["train"])
    assert fit(graph, GCNb(depth=2), settings=TrainSettings(epochs=20)).val_acc > 0.8


def test_missing_files_are_named_with_their_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(InputError, match=rf"reddit_adj.npz and reddit.npz in {tmp_path}/reddit"):
        load_reddit(data_dir=tmp_path)


@pytest.mark.parametrize("name", ["reddit.npz", "reddit_adj.npz"])
@pytest.mark.parametrize("damage", [lambda whole: whole[:200], lambda whole: b"<html>"])
def test_a_damaged_file_is_named(data_dir, name, damage):
    file = data_dir / "reddit" / name
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(InputError, match=f"{name} is not a whole"):
        load_reddit(data_dir=data_dir)


def test_the_other_format_and_pickled_arrays_are_refused(data_dir):
    folder = data_dir / "reddit"
    (folder / "reddit_data.npz").replace(folder / "reddit.npz")
    with pytest.raises(InputError, match="lacks feats; it has feature"):
        load_reddit(data_dir=data_dir)
    np.savez(folder / "reddit.npz", feats=np.array([{}]))
    with pytest.raises(InputError, match="plain arrays"):
        load_reddit(data_dir=data_dir)
