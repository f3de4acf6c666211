import pytest
import torch

from dropedge_lab import GAT, GCNII, DropEdge, GCNb, IncepGCN, InputError, JKNet, fit
from dropedge_lab.ops.device import plain_path
from dropedge_lab.training.memory import estimate_bytes
from dropedge_lab.training.rehearsal import rehearse
from tests.graphs import CPU, small_graph

GRAPH = small_graph(nodes=20_000, features=8)
ACTIVATION = GRAPH.num_nodes * 64 * 4


def estimate(model, **options):
    run = GRAPH, model, [DropEdge(drop_rate=0.5, **options)], CPU
    return estimate_bytes(*run, rehearse(*run))


@pytest.mark.parametrize("backbone", [GCNb, JKNet, GCNII])
def test_each_layer_saves_one_activation(path, backbone):
    shallow, deep = (estimate(backbone(depth=depth, hidden=64)) for depth in (4, 14))
    saves = 2 if (backbone, path) == (GCNII, "plain") else 1
    assert (deep - shallow) / 10 / ACTIVATION == pytest.approx(saves, rel=0.08)


def test_attention_and_layerwise_draws_count_by_the_edge():
    model = GCNb(depth=20, hidden=64)
    extra = estimate(model, layerwise=True) - estimate(model)
    assert extra == pytest.approx(19 * 0.5 * 16 * (GRAPH.adjacency.nnz + GRAPH.num_nodes))
    with plain_path():
        many, one = (estimate(GAT(depth=2, heads=heads)) for heads in (64, 1))
    # The kernels keep nothing for each edge.
    assert many > max(one, estimate(GAT(depth=2, heads=64))) + 10 * ACTIVATION


@pytest.mark.parametrize("model", [GCNb(depth=4096, hidden=65_536), IncepGCN(depth=40, hidden=32)])
def test_a_run_that_cannot_fit_is_refused_with_its_estimate(model, monkeypatch):
    monkeypatch.setattr("dropedge_lab.training.memory.free_bytes", lambda device: 2**30)
    with pytest.raises(InputError, match=r"needs about [\d,.]+ GiB.* 1.0 GiB is free.*Lower depth"):
        fit(GRAPH, model, device=torch.device("cpu"), on_epoch=lambda epoch: pytest.fail("trained"))
