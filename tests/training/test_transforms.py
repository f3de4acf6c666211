"""What a user's `transform` may do, what it sees, and how often it runs."""

import importlib
import os
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch

import dropedge_lab as lab
from dropedge_lab import cache
from dropedge_lab.smoothing.by_layer import smoothing_by_layer
from dropedge_lab.training import transform_cache
from dropedge_lab.training.digest import digest
from dropedge_lab.training.transforms import timed_transforms, transformed
from tests.graphs import VARIED, relabelled, small_graph, varied_graph

GRAPH = small_graph()
OTHER_SPLIT = replace(GRAPH, split=lab.Split(GRAPH.split.test, GRAPH.split.val, GRAPH.split.train))
BRIEFLY = lab.TrainSettings(epochs=2)


class By(lab.Method):
    def __init__(self, change):
        super().__init__()
        self.change = change

    def transform(self, graph):
        return self.change(graph)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "dropedge-lab" / "transforms"


@pytest.fixture
def on_disk(monkeypatch):
    monkeypatch.setattr(transform_cache, "_SECONDS_FOR_A_FILE", -1)


def stamp(change, graph=GRAPH):
    """The time of the call that made the result: no two calls take exactly as long."""
    return timed_transforms(graph, [change if isinstance(change, lab.Method) else By(change)])[1]


def hubs(graph):
    """A node for each ten, so that every view gains another number."""
    own = np.arange(graph.num_nodes)
    count = own[-1] // 10 + 1
    larger = graph.with_nodes(count, np.ones((count, graph.num_features)))
    return larger.with_edges(own, own.size + own // 10)


@pytest.mark.parametrize("kind", VARIED, ids="-".join)
def test_added_nodes_are_in_no_split_and_no_prediction(kind):
    graph = replace(varied_graph(*kind), node_ids=np.arange(90))
    direction = "reverse" if graph.directed else "undirected"
    methods = [By(hubs), lab.VirtualNode(), lab.DropEdge(drop_rate=0.2)]
    result = lab.fit(
        graph, lab.GCNb(depth=2), method=methods, direction=direction, settings=BRIEFLY
    )
    assert (result.graph.num_nodes, result.graph.added) == (100, 10)
    assert not result.graph.is_labelled[90:].any()
    assert result.graph.without_added().fingerprint == graph.fingerprint
    np.testing.assert_array_equal(result.predictions.val.nodes, graph.split.val)
    np.testing.assert_array_equal(result.predictions.test.labels, graph.labels[graph.split.test])


@pytest.mark.parametrize("split", ["inductive", "time"])
def test_training_reads_the_transform_of_its_own_view(split):
    graph, seen = varied_graph("classes", "directed", split), []

    class Spy(lab.GCNb):
        def prepare(self, graph):
            seen.append(graph)

    lab.fit(graph, Spy(depth=2), method=By(hubs), direction="reverse", settings=BRIEFLY)
    assert not (seen[-1].adjacency != hubs(graph.training_view()).adjacency.T).nnz


def test_the_measures_of_smoothing_leave_added_nodes_out():
    alone = By(lambda graph: graph.with_nodes(2, np.full((2, 24), 50)).with_edges(90, 91))
    model = lab.GCNb(depth=3, dropout=0)
    plain, larger = (lab.fit(GRAPH, model, method=m, settings=BRIEFLY) for m in (None, alone))
    found, wanted = (lab.diagnose(each.graph, each.model).layers for each in (larger, plain))
    for one, other in zip(found, wanted, strict=True):
        assert (one.norm, one.gradient) == pytest.approx((other.norm, other.gradient), rel=1e-4)
    found, wanted = (
        smoothing_by_layer(r.graph, r.model, "aug_norm", "cpu") for r in (larger, plain)
    )
    assert found == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda graph: graph.adjacency, "must return a Graph"),
        (lambda graph: graph.subgraph(np.arange(50)), "returned 50 of the 90 nodes"),
        (lambda graph: graph.subgraph(np.arange(90)[::-1]), "reordered the nodes"),
        (lambda graph: graph.with_features(np.eye(graph.num_nodes)), "69 features on one part"),
        (lambda graph: graph.with_nodes(2, np.ones(24)), r"features of shape \(2, 24\)"),
        (lambda graph: graph.with_adjacency(sp.eye_array(3)), "90×90 matrix"),
    ],
)
def test_a_wrong_result_is_named(change, message):
    with pytest.raises(lab.InputError, match=message):
        transformed(replace(GRAPH, inductive="part" in message), [By(change)])


def test_a_pyg_transform_keeps_the_nodes_and_the_weights():
    pyg, graph = pytest.importorskip("torch_geometric.transforms"), small_graph(weighted=True)
    with pytest.raises(lab.InputError, match="removes or reorders"):
        graph.with_pyg(pyg.LargestConnectedComponents())
    a = graph.adjacency.toarray()
    wanted = np.where(a > 0, a, (a @ a > 0) * (1 - np.eye(90)))
    np.testing.assert_array_equal(graph.with_pyg(pyg.TwoHop()).adjacency.toarray(), wanted)
    method = By(lambda graph: graph.with_pyg(pyg.AddRandomWalkPE(3)))
    assert stamp(method, graph) == stamp(method, replace(graph, split=OTHER_SPLIT.split))
    assert (
        lab.fit(
            graph, lab.PyGModel(class_name="GCN"), method=method, settings=BRIEFLY
        ).graph.num_features
        == 27
    )


def test_a_transform_that_turns_out_to_have_no_effect_is_refused():
    with pytest.raises(lab.NotApplicableError, match="By changes only the edges, but MLP"):
        lab.fit(GRAPH, lab.MLP(depth=2), method=By(hubs))


def test_it_runs_once_for_each_graph_and_setting_and_a_quick_one_needs_no_file(folder, monkeypatch):
    monkeypatch.setattr(transform_cache, "_SECONDS_FOR_A_FILE", 60)
    first = stamp(lab.VirtualNode())
    assert first == stamp(lab.VirtualNode(), OTHER_SPLIT)
    assert first != stamp(lab.VirtualNode(weight=2))
    assert first != stamp(lab.VirtualNode(), replace(GRAPH, features=GRAPH.features + 1))
    assert first != stamp(lab.VirtualNode(), small_graph(weighted=True))
    result = lab.fit(GRAPH, lab.GCNb(depth=2), method=lab.VirtualNode(), seed=3, settings=BRIEFLY)
    assert result.rewire_seconds == first
    assert not [*folder.iterdir()]


@pytest.mark.parametrize(
    "read",
    [
        lambda graph: graph.labels,
        lambda graph: graph.known_labels()[:, 0],
        lambda graph: np.isin(np.arange(90), graph.with_nodes(1).split.train),
        lambda graph: vars(graph)["labels"],
    ],
)
def test_one_that_reads_the_split_runs_for_each_and_sees_no_other_label(read):
    method = By(lambda graph: graph.with_features(read(graph)[:, None]))
    for graph in (GRAPH, OTHER_SPLIT):
        found = transformed(graph, [method]).features[:, -1]
        np.testing.assert_array_equal(found, read(graph.with_training_labels()))
    assert stamp(method) == stamp(method, relabelled(GRAPH, GRAPH.split.test))


def test_random_draws_are_the_same_without_the_cache():
    class Noise(lab.Method):
        caches_transform = False

        def transform(self, graph):
            return graph.with_features(np.random.rand(90, 1) + torch.rand(90, 1).numpy())

    (first, one), (second, other) = (timed_transforms(GRAPH, [Noise()]) for _ in range(2))
    assert one != other and first.fingerprint == second.fingerprint
    rng = np.random.default_rng(0)
    drawn = By(lambda graph: graph.with_features(rng.random((90, 1))))
    assert stamp(drawn) == stamp(drawn)


def test_what_a_transform_fits_comes_back_with_it(on_disk):
    first, second = lab.LaplacianPE(), lab.LaplacianPE()
    assert stamp(first) == stamp(second)
    torch.testing.assert_close(first.state_dict(), second.state_dict())

    class Counts(lab.Method):
        def transform(self, graph):
            self.nodes = graph.num_nodes
            return graph

    first, second = Counts(), Counts()
    assert stamp(first) != stamp(second)
    assert second.nodes == 90


SOURCE = """
import functools
import dropedge_lab as lab

SIZE = 1

@functools.cache
def helper(value=1):
    return value + 1

class Base(lab.Method):
    share = 1

    @staticmethod
    def part():
        return [1 for _ in "a"][0]

class Mine(Base):
    def transform(self, graph):
        from edited_later import LATER
        total = SIZE + helper() + self.share + self.part() + LATER + 1
        return graph.with_features(graph.features[:, :1] * 0 + total)
"""


@pytest.mark.parametrize(
    "old", ["SIZE = 1", "value=1", "value + 1", "share = 1", "[1", "R + 1", "R = 1"]
)
def test_an_edit_to_any_code_that_it_can_reach_shows(old, tmp_path, monkeypatch, on_disk):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(new):
        for name, text in {"edited": SOURCE, "edited_later": "LATER = 1"}.items():
            (tmp_path / f"{name}.py").write_text(text.replace(old, new))
            monkeypatch.delitem(sys.modules, name, raising=False)
        importlib.invalidate_caches()
        graph, seconds = timed_transforms(GRAPH, [importlib.import_module("edited").Mine()])
        return graph.features[0, -1], seconds

    assert run(old) == run(old)
    assert (run(old)[0], run(old[:-1] + "2")[0]) == (7, 8)


def test_classes_of_one_name_that_have_no_file_differ():
    def made(value):
        exec(f"class Mine:\n def f(self): return {value}", namespace := {})
        return digest(namespace["Mine"]())

    assert made(1) == made(1) != made(2)


def test_an_edit_to_the_package_shows(monkeypatch):
    before = digest(lab.VirtualNode())
    monkeypatch.setattr("dropedge_lab.training.digest._OUR_CODE", b"edited")
    assert digest(lab.VirtualNode()) != before


def test_code_that_cannot_be_hashed_is_run_each_time_with_a_warning(monkeypatch, capsys):
    monkeypatch.setattr(transform_cache, "_SECONDS_FOR_A_WARNING", 0)
    unreadable = (number for number in range(9))
    method = By(lambda graph: unreadable and graph)
    assert stamp(method) != stamp(method)
    assert "By.transform runs again for every training" in capsys.readouterr().err


def test_a_file_that_is_damaged_anywhere_is_never_believed(folder, on_disk):
    wanted = transformed(GRAPH, [By(hubs)]).fingerprint
    (file,) = folder.iterdir()
    whole, rng = file.read_bytes(), np.random.default_rng(0)
    for place in [*rng.integers(len(whole), size=15), *len(whole) - rng.integers(1, 600, 25)]:
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 0x15]) + whole[place + 1 :])
        assert transformed(GRAPH, [By(hubs)]).fingerprint == wanted
    file.write_bytes(b"")
    assert stamp(hubs) == stamp(hubs)


def test_the_cache_drops_what_was_used_longest_ago(folder, monkeypatch, on_disk):
    stamps = [stamp(lab.VirtualNode(weight=weight)) for weight in (1, 2)]
    monkeypatch.setattr(cache, "MOST_BYTES_ON_DISK", 2.5 * next(folder.iterdir()).stat().st_size)
    for file in folder.iterdir():
        os.utime(file, (time.time() - 9,) * 2)
    for weight in (1, 3):
        stamp(lab.VirtualNode(weight=weight))
    assert len([*folder.iterdir()]) == 2
    assert [stamp(lab.VirtualNode(weight=w)) == stamps[w - 1] for w in (1, 2)] == [True, False]
