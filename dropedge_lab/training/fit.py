"""Train a model, and keep its best epoch by validation."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from dropedge_lab.errors import DivergedError, InputError, check_choice, check_count
from dropedge_lab.graph import Graph
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.ops.device import resolve_device, tuned_cpu
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.ops.warmup import load_kernels
from dropedge_lab.samplers.sampler import Sampler
from dropedge_lab.training.memory import check_memory
from dropedge_lab.training.settings import TrainSettings
from dropedge_lab.training.trainer import Trainer

_DEFAULT_SETTINGS = TrainSettings()


@dataclass(frozen=True)
class Epoch:
    """One epoch's figures. `index` counts from 0; the training loss includes the dropping."""

    index: int
    train_loss: float
    val_loss: float
    val_score: float
    val_acc: float


@dataclass(frozen=True)
class Result:
    """The kept epoch's model and figures.

    majority_val_acc: what always answering the validation set's commonest class would score.
    rewire_seconds:   the time to make the sampler's own graph, which `seconds` leaves out.
    diverged:         the loss stopped being finite, and training ended there.
    """

    model: Backbone = field(repr=False)
    val_acc: float
    val_score: float
    val_loss: float
    test_acc: float | None
    test_score: float | None
    majority_val_acc: float
    best_epoch: int
    epochs: int
    seconds: float
    rewire_seconds: float
    diverged: bool
    history: tuple[Epoch, ...] = field(repr=False)


def fit(
    graph: Graph,
    model: Backbone,
    *,
    sampler: Sampler | None = None,
    normalization: str = "aug_norm",
    settings: TrainSettings = _DEFAULT_SETTINGS,
    seed: int = 0,
    device: str | torch.device = "auto",
    score_test: bool = True,
    on_epoch: Callable[[Epoch], bool | None] | None = None,
) -> Result:
    """Train a fresh copy of `model`, and score the test set once, with the kept epoch.

    The same seed, device and thread count give the same result. `on_epoch` sees each epoch, and
    stops the training by returning True.
    """
    _check(graph, model, normalization, settings, seed)
    device = resolve_device(device)
    model, sampler = copy.deepcopy(model), copy.deepcopy(sampler) or Sampler(drop_rate=0)
    sampler.check(graph)
    with tuned_cpu() if device.type == "cpu" else nullcontext():
        if device.type == "cpu":
            load_kernels()
        with seeded(seed, device):
            check_memory(graph, model, sampler, device)
            graph, rewire_seconds = rewired(graph, sampler, seed)
        started = time.perf_counter()
        with seeded(seed, device):
            model.build(graph.num_features, graph.num_classes)
            trainer = Trainer(graph, model, sampler, normalization, settings, seed, device)
            best, history, diverged = _train(trainer, settings, on_epoch)
            test_score = test_acc = None
            if score_test and graph.split.test.size:
                _, test_score, test_acc = trainer.evaluate("test").tolist()
        seconds = time.perf_counter() - started
    return Result(
        model=model,
        val_acc=best.val_acc,
        val_score=best.val_score,
        val_loss=best.val_loss,
        test_acc=test_acc,
        test_score=test_score,
        majority_val_acc=float(np.bincount(graph.labels[graph.split.val]).max())
        / graph.split.val.size,
        best_epoch=best.index,
        epochs=len(history),
        seconds=seconds,
        rewire_seconds=rewire_seconds,
        diverged=diverged,
        history=tuple(history),
    )


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed PyTorch's default generators, which users' own layers draw from, then restore them."""
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus), torch.cuda.device(device) if gpus else nullcontext():
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield


def rewired(graph: Graph, sampler: Sampler, seed: int) -> tuple[Graph, float]:
    """The graph that a run with this sampler uses, and the seconds that making it took."""
    if not sampler.replaces_graph():
        return graph, 0.0
    started = time.perf_counter()
    adjacency = sampler.rewire(replace(graph, inductive=False).training_view(), seed)
    seconds = sampler.rewire_seconds or time.perf_counter() - started
    return replace(graph, adjacency=adjacency), seconds


def _train(
    trainer: Trainer, settings: TrainSettings, on_epoch: Callable[[Epoch], bool | None] | None
) -> tuple[Epoch, list[Epoch], bool]:
    """Run the epochs, and leave the model at the best one."""

    def merit(epoch: Epoch) -> tuple[float, float]:
        return (epoch.val_score if settings.select_by == "val_score" else 0), -epoch.val_loss

    live = list(trainer.model.state_dict().values())
    kept = [tensor.clone() for tensor in live]
    best, history, diverged = None, list[Epoch](), False
    for index in range(settings.epochs):
        epoch = Epoch(index, *trainer.epoch().tolist())
        if diverged := not math.isfinite(epoch.train_loss):
            break
        history.append(epoch)
        # Batch norm's running statistics can overflow in evaluation early on, and then recover.
        if math.isfinite(epoch.val_loss) and (best is None or merit(epoch) > merit(best)):
            best = epoch
            _copy(kept, live)
        waited = index - (best.index if best else -1)
        if (on_epoch and on_epoch(epoch)) or waited == settings.patience:
            break
    if best is None:
        raise DivergedError(
            "No epoch had a finite loss. Lower the depth or train.lr, or use "
            "normalization=aug_norm or model.batch_norm=true."
        )
    _copy(live, kept)
    return best, history, diverged


def _copy(targets: list[torch.Tensor], sources: list[torch.Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)


def _check(
    graph: Graph, model: Backbone, normalization: str, settings: TrainSettings, seed: int
) -> None:
    if not isinstance(model, Backbone):
        raise InputError(f"The model must be a Backbone, such as GCNb(depth=4); got {model!r}.")
    check_choice("normalization", normalization, NORMALIZATIONS)
    check_count("seed", seed, 0, 2**32 - 1)
    graph.check_trainable()
    if settings.metric == "roc_auc" and np.unique(graph.labels[graph.split.val]).size < 2:
        raise InputError("metric=roc_auc needs two classes among the validation nodes.")
