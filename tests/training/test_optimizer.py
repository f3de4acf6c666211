"""The optimiser, its schedule and its clipping, against PyTorch's own."""

import copy
from dataclasses import replace

import pytest
import torch
from torch.optim.lr_scheduler import CosineAnnealingLR, LambdaLR, LinearLR, SequentialLR

import dropedge_lab as lab
from dropedge_lab.training.optimizer import Adam
from dropedge_lab.training.replay import is_replayable
from tests.graphs import dense_features, small_graph

GRAPH = small_graph()
OPTIMIZERS = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_steps_are_pytorchs_even_when_a_weight_has_no_gradient(device, name):
    ours = lab.GCNb(depth=3, hidden=70)
    ours.build(301, 3)
    theirs = copy.deepcopy(ours.to(device))
    optimizer = Adam(ours, lab.TrainSettings(lr=0.01, weight_decay=0.1, optimizer=name))
    oracle = OPTIMIZERS[name](theirs.parameters(), 0.01, weight_decay=0.1, fused=True)
    pairs = list(zip(ours.parameters(), theirs.parameters(), strict=True))
    for step in range(4):
        for weight, twin in pairs[step % 2 :]:
            weight.grad = torch.randn_like(weight)
            twin.grad = weight.grad.clone()
        optimizer.step()
        oracle.step()
        oracle.zero_grad()
    for weight, twin in pairs:
        torch.testing.assert_close(weight, twin)
        assert weight.grad is None


class Batched(lab.Backbone):
    """It takes two steps in an epoch, and its bias has a decay of its own."""

    def build(self, features, classes):
        self.weight = torch.nn.Parameter(
            torch.linspace(-1, 1, features * classes).view(-1, classes)
        )
        self.bias = torch.nn.Parameter(torch.ones(classes))

    def forward(self, x, adjacency):
        return x @ self.weight + self.bias

    def losses(self, x, adjacency, nodes, labels):
        for batch, answers in zip(nodes.chunk(2), labels.chunk(2), strict=True):
            yield self.task.loss(self(x, adjacency)[batch], answers)

    def weight_decay(self, name, default):
        return 0.7 if name == "bias" else default


@pytest.mark.parametrize(
    "given",
    [
        {"optimizer": "adamw"},
        {"schedule": "cosine"},
        {"warmup": 3},
        {"warmup": 20},
        {"clip": 0.5},
        {"label_smoothing": 0.3},
        {
            "optimizer": "adamw",
            "schedule": "cosine",
            "warmup": 3,
            "clip": 2,
            "label_smoothing": 0.1,
        },
    ],
    ids=str,
)
def test_a_training_is_pytorchs_loop(given):
    settings = lab.TrainSettings(lr=0.05, weight_decay=0.1, epochs=8, select_by="last", **given)
    result = lab.fit(GRAPH, Batched(depth=1), settings=settings, device="cpu")
    model, x, y = Batched(depth=1), dense_features(GRAPH), torch.tensor(GRAPH.labels)
    model.build(24, 3)
    groups = [{"params": [model.weight]}, {"params": [model.bias], "weight_decay": 0.7}]
    optimizer = OPTIMIZERS[settings.optimizer](groups, 0.05, weight_decay=0.1)
    warmup, is_cosine = settings.warmup, settings.schedule == "cosine"
    schedule = (
        CosineAnnealingLR(optimizer, 8 - warmup) if is_cosine else LambdaLR(optimizer, lambda _: 1)
    )
    if warmup:
        rising = LinearLR(optimizer, 1 / (warmup + 1), total_iters=warmup)
        schedule = SequentialLR(optimizer, [rising, schedule], [warmup])
    loss = torch.nn.CrossEntropyLoss(label_smoothing=settings.label_smoothing)
    for _ in range(8):
        for batch in torch.tensor(GRAPH.split.train).chunk(2):
            optimizer.zero_grad()
            loss(model(x, None)[batch], y[batch]).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), settings.clip or torch.inf)
            optimizer.step()
        schedule.step()
    torch.testing.assert_close(result.model.state_dict(), model.state_dict())
    unsmoothed = torch.nn.functional.cross_entropy(
        model(x, None)[GRAPH.split.val], y[GRAPH.split.val]
    )
    assert result.val_loss == pytest.approx(unsmoothed.item(), rel=1e-5)


def test_patience_starts_after_the_warm_up():
    frozen = lab.TrainSettings(lr=0, epochs=20, patience=3)
    runs = (lab.fit(GRAPH, Batched(depth=1), settings=replace(frozen, warmup=w)) for w in (0, 6))
    assert [run.epochs for run in runs] == [4, 9]


@pytest.mark.parametrize("given", [{"schedule": "cosine"}, {"warmup": 1}], ids=str)
def test_a_rate_that_changes_is_never_replayed(given):
    assert is_replayable(lab.GCNb(depth=2), lab.TrainSettings())
    assert not is_replayable(lab.GCNb(depth=2), lab.TrainSettings(**given))


@pytest.mark.parametrize(
    ("key", "value"),
    {
        "optimizer": "sgd",
        "schedule": "step",
        "warmup": 0.1,
        "clip": -1,
        "label_smoothing": 1,
    }.items(),
)
def test_a_wrong_setting_is_named(key, value):
    with pytest.raises(lab.InputError, match=f"train.{key}"):
        lab.TrainSettings(**{key: value})
