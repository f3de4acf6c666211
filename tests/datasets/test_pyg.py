import re
from pathlib import Path

import numpy as np
import pytest
import torch

import dropedge_lab
from dropedge_lab import InputError, from_pyg, load_planetoid, make_sbm, to_pyg
from dropedge_lab.datasets.pyg import load_pyg

pyg = pytest.importorskip("torch_geometric")


def test_a_graph_comes_back_from_pyg_unchanged():
    graph = make_sbm(nodes=60, edges=100, features=5, classes=3)
    data = to_pyg(graph)
    assert data.validate() and data.is_undirected()
    assert from_pyg(data).fingerprint == graph.fingerprint


def test_the_manuals_examples_of_other_libraries():
    page = (Path(__file__).parents[2] / "docs/python.md").read_text("utf-8")
    names = {"lab": dropedge_lab}
    for code in re.findall(r"```python\n(.*?)```", page.partition("## Graphs from")[2], re.S):
        exec(code, names)
    assert len({names[graph].fingerprint for graph in ("graph", "same", "again")}) == 1
    assert names["edge_weight"].shape == (round(2 * 78 * 0.7),)


def test_masks_with_a_column_for_each_split_and_sparse_features():
    sets = torch.tensor([[0, 0, 1, 2], [2, 1, 0, 0]]).T
    masks = {f"{part}_mask": sets == n for n, part in enumerate(["train", "val", "test"])}
    edges, labels = torch.tensor([[0], [3]]), torch.tensor([[0], [1], [0], [1]])
    data = pyg.data.Data(torch.eye(4).to_sparse(), edges, y=labels, num_nodes=4, **masks)
    graph = from_pyg(data, split_index=1)
    assert (graph.split.train.tolist(), graph.num_edges) == ([2, 3], 1)
    np.testing.assert_array_equal(graph.features.toarray(), np.eye(4))


def test_pygs_planetoid_is_ours(tmp_path, citeseer_files):
    raw = tmp_path / "pyg/Planetoid/CiteSeer/raw"
    raw.mkdir(parents=True)
    for name, content in citeseer_files.items():
        (raw / name).write_bytes(content)
    theirs = load_pyg("Planetoid", name="CiteSeer", data_dir=tmp_path, download=False)
    ours = load_planetoid("citeseer", split="public")
    assert (theirs.adjacency != ours.adjacency).nnz == 0
    assert theirs.labels[theirs.split.test].tolist() == ours.labels[ours.split.test].tolist()


def test_a_generated_data_set_is_the_same_each_time():
    first, second = (load_pyg("FakeDataset", args={"avg_num_nodes": 60}) for _ in range(2))
    assert first.fingerprint == second.fingerprint


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("KarateClb", {}, "Did you mean KarateClub"),
        ("os.system", {}, "must be a class of torch_geometric.datasets"),
        ("WebKB", {}, "missing a required argument: 'name'"),
        ("WebKB", {"name": "Paris"}, "check dataset.name"),
        ("WebKB", {"name": "Texas"}, "files are not in .* download=false"),
        ("FakeDataset", {"args": {"num_graphs": 2, "avg_num_nodes": 9}}, "has 2 graphs"),
        ("FakeHeteroDataset", {"args": {"avg_num_nodes": 9}}, "homogeneous"),
    ],
)
def test_mistakes(tmp_path, name, settings, message):
    with pytest.raises(InputError, match=message):
        load_pyg(name, data_dir=tmp_path, download=False, **settings)


def ring(**more):
    nodes = torch.arange(12)
    return pyg.data.Data(torch.eye(12), torch.stack([nodes, nodes.roll(1)]), y=nodes % 3, **more)


def test_weights_in_edge_attr_are_used_or_refused():
    data = ring(edge_attr=torch.full((12, 1), 0.5))
    assert [from_pyg(data, weight=each).adjacency.max() for each in (None, False)] == [0.5, 1]
    for data in (ring(edge_attr=torch.ones(12, 2)), ring(edge_attr=torch.arange(12))):
        with pytest.raises(InputError, match=r"edge_attr may or may not .*weight=false"):
            from_pyg(data)
        saved = from_pyg(data, weight=False).preprocessing
        assert from_pyg(data, preprocessing=saved).adjacency.max() == 1


def test_a_class_outside_the_masks_may_mean_unknown_as_in_elliptic():
    known, late = torch.arange(12) % 3 < 2, torch.arange(12) >= 9
    data = ring(train_mask=known & ~late, test_mask=known & late)
    with pytest.raises(InputError, match=r"dataset\.unlabelled=2"):
        from_pyg(data)
    graph = from_pyg(data, unlabelled=2)
    assert (graph.class_names, graph.split.test.tolist()) == (("0", "1"), [9, 10])


def test_a_split_may_be_given_as_indices():
    train, val, test = torch.arange(12).split([6, 3, 3])
    split = from_pyg(ring(train_idx=train, valid_idx=val, test_idx=test)).split
    assert (split.name, split.val.tolist(), split.test.tolist()) == (
        "given",
        [6, 7, 8],
        [9, 10, 11],
    )
    with pytest.raises(InputError, match="test_idx names nodes outside"):
        from_pyg(ring(train_idx=train, test_idx=test + 1))
    with pytest.raises(InputError, match=r"no test_idx; .*split=random"):
        from_pyg(ring(train_idx=train))
    assert from_pyg(ring(train_idx=train), split="random").split.name == "random"
