import pytest
import torch

import dropedge_lab as lab
from dropedge_lab.training import trainer
from dropedge_lab.training.replay import is_replayable
from tests.graphs import small_graph
from tests.training.test_trainer import MODELS, Centred

GRAPH = small_graph(sparse=True)
SAMPLERS = {
    "none": None,
    "symmetric": lab.DropEdge(drop_rate=0.5, symmetric=True),
    "layerwise": lab.DropEdge(drop_rate=0.5, layerwise=True),
    "feature": lab.FeatureDropEdge(drop_rate=0.5),
    "node": lab.DropNode(drop_rate=0.5),
}
CASES = [pytest.param(make(), lab.DropEdge(drop_rate=0.5), id=n) for n, make in MODELS.items()]
CASES += [pytest.param(lab.GCNb(depth=3), sampler, id=n) for n, sampler in SAMPLERS.items()]


class Annealed(lab.DropEdge):
    """Drops less every epoch, which only Python knows."""

    def keep(self, edges, generator):
        self.drop_rate *= 0.9
        return super().keep(edges, generator)


def trained(model, sampler, graph=GRAPH):
    settings = lab.TrainSettings(epochs=12)
    return lab.fit(graph, model, sampler=sampler, settings=settings, device="cuda")


def replayed_with(model, sampler):
    settings = lab.TrainSettings(epochs=1)
    return is_replayable(lab.fit(GRAPH, model, sampler=sampler, settings=settings).model, settings)


def test_a_subclass_is_never_replayed():
    assert replayed_with(lab.GCNb(depth=2), lab.DropEdge(drop_rate=0.5))
    assert not replayed_with(Centred(depth=2), lab.DropEdge(drop_rate=0.5))
    assert not replayed_with(lab.GCNb(depth=2), Annealed(drop_rate=0.5))


@pytest.mark.gpu
@pytest.mark.parametrize(("model", "sampler"), CASES)
def test_replayed_epochs_are_the_epochs_that_python_would_run(model, sampler, monkeypatch):
    replayed = trained(model, sampler)
    monkeypatch.setattr(trainer, "is_replayable", lambda *parts: False)
    direct = trained(model, sampler)
    assert replayed.history == direct.history
    assert replayed.test_acc == direct.test_acc


@pytest.mark.gpu
def test_a_finished_run_leaves_no_memory_behind():
    held = []
    for _ in range(4):
        trained(lab.GCNb(depth=3), lab.DropEdge(drop_rate=0.5))
        held.append((torch.cuda.memory_allocated(), torch.cuda.memory_reserved()))
    assert held[-1] == held[1]


def test_a_class_can_opt_in_and_its_subclass_must_do_so_again():
    class Mine(lab.GCNb):
        cuda_graph_safe = reads_neighbours_only = True

    class Steady(lab.DropEdge):
        cuda_graph_safe = True

    class Changed(Mine):
        pass

    assert replayed_with(Mine(depth=2), Steady(drop_rate=0.5)) and Mine.reads_neighbours_only
    assert not (Changed.cuda_graph_safe or Changed.reads_neighbours_only)
