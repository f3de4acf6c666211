import hashlib
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh

from dropedge_lab.datasets import planetoid
from dropedge_lab.datasets.fetch import planetoid_sources
from dropedge_lab.datasets.planetoid import NAMES, load_planetoid
from dropedge_lab.datasets.summary import summarize
from dropedge_lab.errors import InputError

load = cache(load_planetoid)


@pytest.mark.parametrize(
    ("name", "sizes", "loops", "isolated", "unlabelled", "components", "citations"),
    [
        ("cora", (2708, 5278, 1433, 7), 0, 0, 0, 78, 5429),
        ("citeseer", (3327, 4552, 3703, 6), 124, 48, 15, 438, 4732),
        ("pubmed", (19717, 44324, 500, 3), 3, 0, 0, 1, 44338),
    ],
)
def test_counts(name, sizes, loops, isolated, unlabelled, components, citations):
    found = summarize(load(name))
    assert (found.nodes, found.edges, found.features, found.classes) == sizes
    assert (found.isolated, found.unlabelled) == (isolated, unlabelled)
    assert (found.components, found.cleaning.self_loops) == (components, loops)
    assert found.edges + loops + found.cleaning.duplicates == citations


@pytest.mark.parametrize(
    ("name", "expected"), [("cora", 0.996379), ("citeseer", 0.998744), ("pubmed", 0.990520)]
)
def test_lambda(name, expected):
    looped = load(name).adjacency + sp.eye_array(load(name).num_nodes)
    root = np.sqrt(looped.sum(axis=1))
    _, component = connected_components(looped)
    unit = root / np.sqrt(np.bincount(component, root**2))[component]

    def apply(x):
        return looped @ (x / root) / root - unit * np.bincount(component, unit * x)[component]

    start = np.random.default_rng(0).normal(size=root.size)
    values, _ = eigsh(LinearOperator(looped.shape, apply), k=1, v0=start, tol=1e-7)
    assert abs(values[0]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "full", "public"),
    [("cora", 1208, 140), ("citeseer", 1812, 120), ("pubmed", 18217, 60)],
)
def test_fixed_splits(name, full, public):
    for graph, size in [(load(name), full), (load(name, split="public"), public)]:
        assert graph.split.train.tolist() == list(range(size))
        assert graph.split.val.tolist() == list(range(size, size + 500))
        assert graph.split.test.size == 1000 and graph.split.test.min() == full + 500
    assert set(np.bincount(graph.labels[graph.split.train])) == {20}


def test_a_seed_for_a_fixed_split_is_remarked_on():
    assert not load("cora").notes and not load("cora", split="random", split_seed=1).notes
    assert "needs dataset.split=random" in load("cora", split_seed=1).notes[0]


def test_the_random_split_follows_its_seed_and_omits_unlabelled_nodes():
    first, second = (load("citeseer", split="random", split_seed=seed).split for seed in (0, 1))
    assert (first.train.size, first.val.size, first.test.size) == (1987, 663, 662)
    assert first.name == "random" and not np.array_equal(first.train, second.train)


@pytest.mark.parametrize("name", NAMES)
def test_features_are_sparse_and_row_normalised(name):
    graph = load(name)
    assert sp.issparse(graph.features)
    np.testing.assert_allclose(graph.features.sum(axis=1), graph.labels >= 0, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "split", "fingerprint"),
    [
        ("cora", "full", "0192d315e2c8ba74"),
        ("cora", "random", "298ff86c7bd6fdd6"),
        ("citeseer", "full", "fd97cf5c2cd25169"),
        ("pubmed", "full", "331a1219738d3b2a"),
    ],
)
def test_fingerprints_hold_whichever_source_this_machine_has(name, split, fingerprint):
    """Stored results are keyed by these, so they must not drift between releases either."""
    assert load(name, split=split).fingerprint == fingerprint


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_citeseer_agrees_with_pyg(citeseer_files, tmp_path):
    io = pytest.importorskip("torch_geometric.io")
    for name, content in citeseer_files.items():
        (tmp_path / name).write_bytes(content)
    theirs, ours = (
        io.read_planetoid_data(str(tmp_path), "citeseer"),
        load("citeseer", split="public"),
    )
    words = theirs.x / theirs.x.sum(dim=1, keepdim=True).clamp(min=1)
    assert np.allclose(ours.features.toarray(), words.numpy())
    assert np.array_equal(np.maximum(ours.labels, 0), theirs.y)  # PyG files the gaps under 0.
    assert sorted(theirs.edge_index.T.tolist()) == np.transpose(ours.adjacency.nonzero()).tolist()
    for part in ("train", "val", "test"):
        assert np.array_equal(getattr(ours.split, part), np.flatnonzero(theirs[f"{part}_mask"]))


def test_cora_in_the_linqs_format_is_the_same_graph(tmp_path, monkeypatch):
    cora = load("cora")
    papers = Path(planetoid.__file__).with_name("cora_order.txt").read_text().split()
    flags = np.where(cora.features.toarray() > 0, "1", "0").tolist()
    rows = zip(papers, flags, cora.labels, strict=True)
    content = sorted("\t".join([paper, *row, cora.class_names[y]]) for paper, row, y in rows)
    edges = np.transpose(sp.tril(cora.adjacency).nonzero())
    cites = [f"{papers[cited]}\t{papers[citing]}" for cited, citing in edges]
    (tmp_path / "planetoid").mkdir()
    for name, lines in {"cora.content": content, "cora.cites": cites}.items():
        text = "\r\n".join(lines).encode()
        (tmp_path / "planetoid" / name).write_bytes(text)
        pin = hashlib.sha256(text).hexdigest()
        monkeypatch.setitem(planetoid_sources.PLANETOID.pins, name, pin)
    assert "cora.content" in planetoid_sources.obtain_files("cora", tmp_path, False)
    assert load_planetoid("Cora", data_dir=tmp_path).fingerprint == cora.fingerprint


def test_a_warm_load_is_silent_and_imports_nothing_heavy():
    load("cora")
    script = (
        "import sys; from dropedge_lab.datasets.planetoid import load_planetoid;"
        "load_planetoid('cora', split='random'); print(*sys.modules)"
    )
    run = subprocess.run([sys.executable, "-Werror", "-c", script], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert not {"torch", "pandas", "sklearn", "pooch", "requests"} & set(run.stdout.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "corra"}, "Did you mean cora"),
        ({"name": None}, "dataset must be one of"),
        ({"split": "given"}, "full, public, random"),
        ({"split_seed": -1}, "split_seed"),
        ({"download": "no"}, "true or false"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        load_planetoid(**{"name": "cora"} | arguments)
