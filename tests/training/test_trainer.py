import pytest
import torch

import dropedge_lab as lab
from dropedge_lab.ops.device import plain_path
from dropedge_lab.training.trainer import Trainer
from tests.graphs import small_graph
from tests.portable import NoWaiting

MODELS = {
    "gcn_b": lambda: lab.GCNb(depth=3, self_weight=True, batch_norm=True),
    "resgcn": lambda: lab.ResGCN(depth=3),
    "jknet": lambda: lab.JKNet(depth=3),
    "incepgcn": lambda: lab.IncepGCN(depth=4),
    "appnp": lambda: lab.APPNP(depth=2, input_dropout=0.5),
    "gcnii": lambda: lab.GCNII(depth=2),
    "gcnii_star": lambda: lab.GCNIIStar(depth=2),
    "dagnn": lambda: lab.DAGNN(depth=2),
    "gat": lambda: lab.GAT(depth=2),
    "graphsage": lambda: lab.GraphSAGE(depth=2),
}
CASES = [(name, "accuracy") for name in MODELS] + [("gcn_b", "macro_f1"), ("gcn_b", "roc_auc")]


def warm_trainer(name, metric, device):
    graph, model, settings = (
        small_graph(sparse=True),
        MODELS[name](),
        lab.TrainSettings(metric=metric),
    )
    model.build(graph.num_features, graph.num_classes)
    sampler = lab.DropEdge(drop_rate=0.5)
    trainer = Trainer(graph, model, sampler, "aug_norm", settings, 0, torch.device(device))
    trainer.epoch()
    return trainer


@pytest.mark.parametrize(("name", "metric"), CASES)
def test_a_portable_epoch_has_fixed_shapes_and_reads_no_value(name, metric):
    with plain_path():
        trainer = warm_trainer(name, metric, "cpu")
        with NoWaiting() as first:
            trainer.epoch()
        with NoWaiting() as second:
            trainer.epoch()
    assert first.trace == second.trace != []


@pytest.mark.gpu
@pytest.mark.parametrize(("name", "metric"), CASES)
def test_a_gpu_epoch_never_waits_for_the_device(name, metric):
    trainer = warm_trainer(name, metric, "cuda")
    torch.cuda.set_sync_debug_mode("error")
    try:
        figures = trainer.epoch()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert figures.is_cuda
    assert figures.isfinite().all()
