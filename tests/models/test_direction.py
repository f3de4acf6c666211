"""`direction`, for every model, sampler and method."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import dropedge_lab as lab
from dropedge_lab.errors import InputError
from dropedge_lab.graph import DIRECTIONS
from dropedge_lab.ops.edges import Edges
from dropedge_lab.training.trainer import class_scores
from tests.graphs import CPU, directed_graph, small_graph
from tests.test_contract import METHODS, MODELS, configured, small_model

GRAPH = directed_graph()
TURNED = replace(GRAPH, adjacency=GRAPH.adjacency.T)


def run(model, graph=GRAPH, epochs=2, **options):
    settings = lab.TrainSettings(epochs=epochs)
    return lab.fit(graph, model, settings=settings, device="cpu", **options)


def test_dropping_the_direction_gives_the_graph_that_is_read_without_it():
    ends = [0, 1, 1, 2, 3, 3], [1, 0, 2, 2, 1, 1], [1, 5, 2, 1, 3, 4]
    rest = np.eye(4), [0, 0, 1, 1], lab.Split([0, 3], [1], [2])
    (arcs, removed), (edges, all_removed) = lab.directed(4, *ends), lab.undirected(4, *ends)
    graph, plain = lab.Graph(arcs, *rest, cleaning=removed, directed=True), lab.Graph(edges, *rest)
    assert (graph.num_edges, graph.adjacency[3, 1], graph.adjacency[1, 3]) == (4, 4, 0)
    assert graph.as_undirected().fingerprint == plain.fingerprint
    assert graph.as_undirected().cleaning == all_removed
    assert replace(plain, directed=True).fingerprint != plain.fingerprint


@pytest.mark.parametrize("name", sorted({*MODELS} - {"dirgnn", "mlp"}))
def test_every_model_reads_the_direction_that_it_is_given(name):
    model = small_model(name)
    histories = {each: run(model, direction=each).history for each in DIRECTIONS}
    assert len({*histories.values()}) == 3
    assert histories["undirected"] == run(model, GRAPH.as_undirected()).history
    assert histories["reverse"] == run(model, TURNED, direction="forward").history


@pytest.mark.parametrize("model", [lab.GCNb(depth=2), lab.GAT(depth=2), lab.PyGModel("GraphSAGE")])
@pytest.mark.parametrize(("direction", "reached"), [("forward", [3, 4, 5]), ("reverse", [1, 2, 3])])
def test_a_node_reaches_only_those_downstream(model, direction, reached):
    path, _ = lab.directed(7, range(6), range(1, 7))
    x = np.random.default_rng(0).random((7, 5))
    graph = lab.Graph(path, x, np.arange(7) % 2, lab.Split([0, 1], [2, 3], []), directed=True)
    trained = run(model, graph, direction=direction).model
    changed = replace(graph, features=x + (np.arange(7) == 3)[:, None])
    before, after = (class_scores(each, trained, "aug_norm", CPU) for each in (graph, changed))
    assert (before != after).any(1).nonzero()[:, 0].tolist() == reached


@pytest.mark.parametrize("direction", ["forward", "reverse"])
def test_validation_on_the_rows_within_reach_is_that_of_the_whole_graph(path, direction):
    graph = replace(GRAPH, split=replace(GRAPH.split, val=GRAPH.split.val[:3]))
    result = run(lab.GCNb(depth=3), graph, epochs=4, direction=direction)
    assert result.best_epoch > 0  # The first validation uses every row.
    val = graph.split.val
    scores = class_scores(graph, result.model, "aug_norm", CPU)[val]
    loss = torch.nn.functional.cross_entropy(scores, torch.as_tensor(graph.labels[val]))
    assert result.val_loss == pytest.approx(loss.item(), rel=1e-5)


def test_the_test_period_of_a_split_by_time_is_read_in_the_same_direction():
    split = lab.time_split(np.arange(GRAPH.num_nodes), np.ones(GRAPH.num_nodes, bool))
    reverse = run(lab.GCNb(depth=2), replace(GRAPH, split=split), direction="reverse")
    forward = run(lab.GCNb(depth=2), replace(TURNED, split=split), direction="forward")
    assert np.array_equal(reverse.predictions.test.scores, forward.predictions.test.scores)


@pytest.mark.parametrize("direction", ["forward", "reverse"])
def test_a_direction_is_refused_on_an_undirected_graph(direction):
    with pytest.raises(InputError, match=r"dataset\.directed=true"):
        run(lab.GCNb(depth=2), small_graph(), direction=direction)


def kept_arcs(sampler):
    edges = Edges(GRAPH.adjacency, CPU, directed=True)
    sampler.prepare(GRAPH, edges)
    keep = sampler.keep(edges, torch.Generator().manual_seed(0))
    kept = np.zeros(GRAPH.adjacency.shape, bool)
    kept[edges.column[keep], edges.row[keep]] = True
    return kept


@pytest.mark.parametrize("sampler", [lab.DropEdge, lab.FeatureDropEdge])
def test_arcs_are_dropped_singly_unless_symmetric(sampler):
    arcs = GRAPH.adjacency.toarray() > 0
    kept = kept_arcs(sampler(drop_rate=0.5))
    assert kept.sum() == round(arcs.sum() / 2) and (kept & arcs.T & ~kept.T).any()
    kept = kept_arcs(sampler(drop_rate=0.5, symmetric=True))
    assert (kept | kept.T).sum() // 2 == round(GRAPH.as_undirected().num_edges / 2)
    assert np.array_equal(kept, arcs & (kept | kept.T))


def test_the_arcs_between_the_nearest_nodes_are_the_ones_kept():
    kept = kept_arcs(lab.FeatureDropEdge(drop_rate=0.5, sigma=1e-3))
    distances = np.linalg.norm(GRAPH.features[:, None] - GRAPH.features, axis=2)
    assert distances[kept].max() <= distances[(GRAPH.adjacency.toarray() > 0) & ~kept].min()


def test_a_random_graph_in_place_of_a_directed_one_is_directed():
    arcs = lab.ErdosRenyi(drop_rate=0.5).rewire(GRAPH, 0)
    assert arcs.nnz == round(GRAPH.num_edges / 2) and (arcs != arcs.T).nnz
    assert not arcs.diagonal().any()


def test_glasso_is_refused_where_direction_is_read():
    with pytest.raises(InputError, match="learns an undirected graph"):
        run(lab.DirGNN(depth=2), sampler=lab.Glasso(drop_rate=0.5))


@pytest.mark.parametrize("name", METHODS)
def test_every_method_acts_on_dirgnn_with_arcs(name):
    model = lab.DirGNN(depth=3, hidden=16)
    result = run(model, method=configured("method", name)[0])
    assert not result.diverged and result.history != run(model).history


def test_the_theorems_use_the_undirected_graph_and_say_so():
    assert lab.Smoothing(GRAPH).lambda_ == pytest.approx(
        lab.Smoothing(TURNED.as_undirected()).lambda_
    )
    assert lab.diagnose(GRAPH, run(lab.GCNb(depth=2)).model).covered
    found = lab.diagnose(GRAPH, run(lab.GCNb(depth=2), direction="reverse").model)
    notes = " ".join(found.notes)
    assert not found.covered and "not symmetric" in notes and "undirected graph" in notes
    turned = lab.diagnose(TURNED, run(lab.GCNb(depth=2), TURNED, direction="forward").model)
    assert [layer.norm for layer in found.layers] == [layer.norm for layer in turned.layers]
    assert len(lab.diagnose(GRAPH, run(lab.DirGNN(depth=3)).model).layers) == 4
