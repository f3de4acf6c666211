"""What holds for every sampler."""

from functools import partial

import numpy as np
import pytest
import torch

from dropedge_lab import DropEdge, GCNb, TrainSettings, fit
from dropedge_lab.ops.device import plain_path
from dropedge_lab.ops.edges import Edges
from dropedge_lab.samplers.erdos_renyi import ErdosRenyi
from dropedge_lab.samplers.feature import FeatureDropEdge
from dropedge_lab.samplers.glasso import Glasso
from dropedge_lab.samplers.node import DropNode
from tests.graphs import CPU, small_graph
from tests.portable import NoWaiting
from tests.samplers.draws import draws, graph_of

PER_EPOCH = {
    "uniform": DropEdge,
    "uniform-symmetric": partial(DropEdge, symmetric=True),
    "feature": FeatureDropEdge,
    "feature-symmetric": partial(FeatureDropEdge, symmetric=True),
    "node": DropNode,
}
ALL = PER_EPOCH | {"erdos_renyi": ErdosRenyi, "glasso": Glasso}
per_epoch = pytest.mark.parametrize("make", PER_EPOCH.values(), ids=PER_EPOCH)
every = pytest.mark.parametrize("make", ALL.values(), ids=ALL)
pytestmark = pytest.mark.usefixtures("cache")


def history(graph, sampler):
    settings = TrainSettings(epochs=3)
    model = GCNb(depth=2, hidden=8)
    return fit(graph, model, sampler=sampler, settings=settings, device="cpu").history


@every
def test_rate_0_trains_exactly_as_no_sampler_does(make):
    graph = small_graph(weighted=True)
    assert history(graph, make(drop_rate=0)) == history(graph, None)


@every
def test_dropping_changes_the_training_and_the_seed_repeats_it(make):
    graph = small_graph()
    dropped = history(graph, make(drop_rate=0.5))
    assert dropped == history(graph, make(drop_rate=0.5))
    assert dropped != history(graph, None)


@every
def test_rate_1_trains_as_on_a_graph_without_edges(make):
    graph = small_graph()
    bare = type(graph)(graph.adjacency * 0, graph.features, graph.labels, graph.split)
    found, wanted = history(graph, make(drop_rate=1)), history(bare, None)
    assert [e.train_loss for e in found] == pytest.approx([e.train_loss for e in wanted])


@every
def test_a_graph_without_edges_is_left_so(path, make):
    graph, sampler = graph_of([], np.eye(3)), make(drop_rate=0.5)
    edges = Edges(sampler.rewire(graph, 0), CPU)
    sampler.prepare(graph, edges)
    keep = sampler.keep(edges, torch.Generator())
    assert len(edges) == 0
    assert keep is None or keep.shape == (0,)


@per_epoch
def test_the_portable_draw_has_no_value_or_shape_that_the_host_waits_for(make):
    sampler = make(drop_rate=0.5)
    with plain_path():
        edges, _ = draws(sampler, 1)
        with NoWaiting():
            assert sampler.keep(edges, torch.Generator()).shape == (len(edges),)


@pytest.mark.gpu
@per_epoch
def test_a_draw_stays_on_the_gpu(make):
    sampler, device = make(drop_rate=0.5), torch.device("cuda")
    edges, _ = draws(sampler, 1, device=device)
    generator = torch.Generator(device)
    torch.cuda.set_sync_debug_mode("error")
    try:
        assert sampler.keep(edges, generator).is_cuda
    finally:
        torch.cuda.set_sync_debug_mode("default")
