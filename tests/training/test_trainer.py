from dataclasses import replace

import pytest
import torch
from torch.nn.functional import cross_entropy

import dropedge_lab as lab
from dropedge_lab.methods import attach
from dropedge_lab.ops.device import plain_path
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.tasks import TASKS
from dropedge_lab.tasks.classes import Classes
from dropedge_lab.training.reach import Reach
from dropedge_lab.training.trainer import Trainer
from tests.graphs import CPU, assert_close, dense_features, small_graph, with_task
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
CASES = [(name, "accuracy") for name in MODELS]
CASES += [("gcn_b", metric) for metric in Classes.metrics[1:]]
CASES += [("regression", "r2"), ("regression", "mae"), ("multilabel", "average_precision")]


def warm_trainer(name, metric, device):
    """`name` is a model's, or a task's for GCN-b."""
    task, name = (name, "gcn_b") if name in TASKS else ("classes", name)
    graph, model = with_task(small_graph(sparse=True), task), MODELS[name]()
    is_weighed = metric != "accuracy" and graph.task.weighed_losses
    settings = lab.TrainSettings(metric=metric, class_weight="balanced" if is_weighed else "none")
    model.build_for(graph.num_features, graph.task)
    attach(model, lab.DropEdge(drop_rate=0.5))
    trainer = Trainer(graph, model, "aug_norm", settings, 0, torch.device(device))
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


class Centred(lab.GCNb):
    """Mixes all nodes without Â, as PairNorm does."""

    def forward(self, x, adjacency):
        scores = super().forward(x, adjacency)
        return scores - scores.mean(0)


@pytest.mark.parametrize("name", [*MODELS, "subclass"])
@pytest.mark.parametrize("sparse", [False, True])
def test_validating_on_the_reachable_rows_gives_the_whole_graphs_loss(path, name, sparse):
    graph = small_graph(nodes=400, sparse=sparse)
    graph = replace(graph, split=replace(graph.split, val=graph.split.val[:4]))
    model = Centred(depth=3) if name == "subclass" else MODELS[name]()
    model.build(graph.num_features, graph.num_classes)
    attach(model, lab.DropEdge(drop_rate=0.5))
    val = graph.split.val
    trainer = Trainer(graph, model, "sym", lab.TrainSettings(), 0, CPU)
    whole = Edges(graph.adjacency, CPU).normalized(model.normalization or NORMALIZATIONS["sym"])
    for _ in range(3):
        found = trainer.epoch()[1]
        scores = model(dense_features(graph), lab.Adjacency.fixed(whole))
        assert_close(found, cross_entropy(scores[val], torch.as_tensor(graph.labels[val])))


def test_the_last_products_of_a_validation_shrink_to_its_nodes():
    graph = small_graph(nodes=400)
    whole = lab.Adjacency.of(graph).draw()
    reach = Reach(lab.GCNb(depth=8), whole, torch.tensor([5]))
    for _ in range(2):
        adjacency = reach.adjacency()
        sizes = [len(adjacency.draw().values) for _ in range(8)]
    assert sizes == sorted(sizes, reverse=True)
    assert (sizes[0], sizes[-1]) == (len(whole.values), graph.adjacency[[5]].nnz + 1)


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
