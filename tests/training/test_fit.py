import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import dropedge_lab
from dropedge_lab import (
    Adjacency,
    Backbone,
    DivergedError,
    DropEdge,
    GCNb,
    InputError,
    ResGCN,
    Sampler,
    TrainSettings,
    fit,
    load_planetoid,
)
from tests.graphs import assert_close, dense_features, dense_normalized, small_graph

GRAPH = small_graph()


def run(graph=GRAPH, model=None, epochs=15, *, drop_rate=0.4, settings=None, **options):
    options.setdefault("sampler", DropEdge(drop_rate=drop_rate))
    options.setdefault("device", "cpu")
    settings = TrainSettings(epochs=epochs, **settings or {})
    return fit(graph, model or GCNb(depth=3, hidden=16), settings=settings, **options)


class Spy(Backbone):
    """Notes the matrices that it is given, and its first weights and dropout draws."""

    def build(self, features, classes):
        self.linear = torch.nn.Linear(features, classes)
        self.start, self.seen, self.noise = self.linear.weight.detach().clone(), [], []

    def forward(self, x, adjacency):
        self.seen += [(self.training, adjacency @ torch.eye(len(x))) for _ in range(self.depth)]
        self.noise.append(torch.rand(()).item())
        return adjacency @ self.linear(x)


def test_the_same_seed_repeats_and_another_does_not(path):
    assert run(seed=3).history == run(seed=3).history != run(seed=4).history


def test_fit_leaves_the_given_model_and_the_global_generator_alone():
    model, state = GCNb(depth=2), torch.get_rng_state()
    run(model=model)
    assert not list(model.parameters())
    assert torch.equal(state, torch.get_rng_state())


def test_edges_are_redrawn_every_epoch_and_whole_in_evaluation(path):
    seen = run(model=Spy(depth=2), epochs=3).model.seen
    whole = dense_normalized(torch.as_tensor(GRAPH.adjacency.toarray()), "aug_norm")
    drawn = [matrix for training, matrix in seen if training]
    for matrix in (matrix for training, matrix in seen if not training):
        assert_close(matrix, whole)
    for matrix in drawn:
        kept = (matrix != 0).double().fill_diagonal_(0)
        assert kept.sum() == round(2 * GRAPH.num_edges * 0.6)
        assert_close(matrix, dense_normalized(kept, "aug_norm"))
    assert [torch.equal(drawn[0], other) for other in drawn[1:4]] == [True, False, False]


def test_layerwise_draws_for_every_layer(path):
    sampler = DropEdge(drop_rate=0.4, layerwise=True)
    (_, first), (_, second), *_ = run(model=Spy(depth=2), epochs=1, sampler=sampler).model.seen
    assert not torch.equal(first, second)


def test_both_arms_start_from_the_same_weights_and_share_dropout():
    original, dropped = (run(model=Spy(depth=1), drop_rate=rate).model for rate in (0, 0.5))
    assert torch.equal(original.start, dropped.start)
    assert original.noise == dropped.noise


@pytest.mark.parametrize("select_by", ["val_score", "val_loss"])
def test_the_kept_model_is_the_best_epoch_by_validation(select_by):
    model = GCNb(depth=3, hidden=16, batch_norm=True)
    result = run(model=model, epochs=60, settings={"select_by": select_by, "lr": 0.2})
    best = min(result.history, key=lambda e: (-e.val_acc * (select_by == "val_score"), e.val_loss))
    assert result.best_epoch == best.index < 59
    scores = result.model(dense_features(GRAPH), Adjacency.of(GRAPH)).detach()
    val, test, labels = GRAPH.split.val, GRAPH.split.test, torch.as_tensor(GRAPH.labels)
    loss = torch.nn.functional.cross_entropy(scores[val], labels[val])
    assert loss.item() == pytest.approx(best.val_loss)
    assert (scores.argmax(1) == labels)[test].double().mean() == result.test_acc


def test_test_labels_change_nothing_but_the_test_score():
    labels = GRAPH.labels.copy()
    labels[GRAPH.split.test] = (labels[GRAPH.split.test] + 1) % 3
    honest, shifted = run(), run(replace(GRAPH, labels=labels))
    assert honest.history == shifted.history
    assert honest.test_acc > shifted.test_acc


def test_a_search_run_has_no_test_score():
    result = run(score_test=False)
    assert (result.test_acc, result.test_score) == (None, None)


def test_inductive_training_sees_nothing_of_the_other_nodes(path):
    graph = replace(GRAPH, inductive=True)
    features = graph.features.copy()
    features[np.concatenate([graph.split.val, graph.split.test])] += 5
    first, second = run(graph).history, run(replace(graph, features=features)).history
    assert [e.train_loss for e in first] == [e.train_loss for e in second]
    assert first[-1].val_loss != second[-1].val_loss


def test_patience_and_the_callback_stop_early():
    result = run(epochs=500, settings={"patience": 5, "select_by": "val_loss", "lr": 0.3})
    assert result.epochs == result.best_epoch + 6 < 500
    assert run(on_epoch=lambda epoch: epoch.index == 2).epochs == 3


def test_patience_by_either_also_waits_for_the_score_but_keeps_the_lowest_loss(monkeypatch):
    def run_by(patience_by):
        losses, scores = [5, 4, 6, 6, 6, 6, 6, 6, 6], [1, 2, 1, 3, 1, 3, 1, 1, 9]
        epochs = iter(torch.tensor([losses, losses, scores, scores]).T)
        monkeypatch.setattr("dropedge_lab.training.trainer.Trainer.epoch", lambda _: next(epochs))
        settings = {"patience": 2, "patience_by": patience_by, "select_by": "val_loss"}
        result = run(epochs=9, settings=settings)
        return result.best_epoch, result.epochs

    assert (run_by("kept"), run_by("either")) == ((1, 4), (1, 8))


def test_a_run_that_overflows_at_once_says_so(path):
    with pytest.raises(DivergedError, match="finite"):
        run(model=ResGCN(depth=300, hidden=16), normalization="bingge")


def test_a_run_that_diverges_later_keeps_its_best_epoch():
    class Explodes(Spy):
        def forward(self, x, adjacency):
            return super().forward(x, adjacency) * (1 if len(self.noise) <= 6 else torch.nan)

    result = run(model=Explodes(depth=1))
    assert (result.diverged, result.epochs) == (True, 3)
    assert result.model.linear.weight.isfinite().all()


def test_a_sampler_that_returns_the_wrong_thing_is_named():
    class Short(Sampler):
        def keep(self, edges, generator):
            return torch.ones(3, dtype=torch.bool)

    with pytest.raises(InputError, match=r"Short\.keep must return"):
        run(sampler=Short(drop_rate=0.5))


def test_gcn_learns_cora():
    assert run(load_planetoid("cora"), GCNb(depth=2), 60).val_acc > 0.84


@pytest.mark.slow
def test_the_library_loads_without_the_experiment_stack():
    script = (
        "import sys, dropedge_lab\n"
        "assert 'torch' not in sys.modules\n"
        "from dropedge_lab import *\n"
        "print({'hydra', 'optuna', 'mlflow', 'pooch'} & set(sys.modules))"
    )
    assert "fit" in dropedge_lab.__all__
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
