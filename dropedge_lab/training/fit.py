"""Train a model, and keep its best epoch by validation."""

import copy
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

import torch

from dropedge_lab.errors import DivergedError, InputError, check_choice, check_count
from dropedge_lab.graph import Graph
from dropedge_lab.methods.attached import as_list, attach
from dropedge_lab.methods.method import Method
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.direction import set_direction, visible
from dropedge_lab.models.user_code import lent
from dropedge_lab.ops.device import resolve_device, tuned_cpu
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.ops.warmup import load_kernels
from dropedge_lab.predictions import Predictions
from dropedge_lab.tasks.metrics import METRICS
from dropedge_lab.training.memory import TRAINING_COPIES, check_memory, estimate_bytes, weight_bytes
from dropedge_lab.training.rehearsal import rehearse
from dropedge_lab.training.settings import TrainSettings
from dropedge_lab.training.trainer import Trainer

_DEFAULT_SETTINGS = TrainSettings()


@dataclass(frozen=True)
class Epoch:
    """The losses and validation scores of one epoch of training.

    index:      the epoch's number, from 0.
    train_loss: the training loss, with dropout and the sampler's dropped edges in effect.
    val_loss:   the task's loss on the validation nodes, with any class weights.
    val_score:  the validation score by `TrainSettings.metric`: a fraction, or an error in the
                target's units.
    val_acc:    the validation accuracy, whatever the metric; None unless the task is `classes`.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> result = lab.fit(graph, lab.GCNb(depth=2), settings=lab.TrainSettings(epochs=3))
    >>> [epoch.index for epoch in result.history]
    [0, 1, 2]
    """

    index: int
    train_loss: float
    val_loss: float
    val_score: float
    val_acc: float | None = None


@dataclass(frozen=True)
class Result:
    """What `fit` returns: the model at its best epoch by validation, and its scores.

    model:            the trained model, with the best epoch's weights. It carries its methods.
    val_acc, val_score, val_loss: those of the best epoch; see `Epoch`.
    test_acc, test_score: the same on the test nodes; None if there are none, or none was scored.
    majority_val_acc: the accuracy of always answering the validation set's commonest class.
    majority_val_score: that answer's score by the metric; in regression, the mean's.
    best_epoch:       the best epoch's index, from 0.
    epochs:           the number of epochs that were trained.
    seconds:          the time to build, train and score the model.
    rewire_seconds:   the time to make the sampler's own graph, which `seconds` leaves out.
    diverged:         whether training ended because the loss stopped being finite.
    history:          an `Epoch` for each epoch.
    predictions:      for `val` and `test`, the `nodes`, their `labels`, and as `scores` the
                      classes' log-probabilities, the labels' log-odds, or numbers in the target's
                      units; None if the test nodes were not scored.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> result = lab.fit(graph, lab.GCNb(depth=2), settings=lab.TrainSettings(epochs=20))
    >>> result.history[result.best_epoch].val_acc == result.val_acc
    True
    """

    model: Backbone = field(repr=False)
    val_acc: float | None
    val_score: float
    val_loss: float
    test_acc: float | None
    test_score: float | None
    majority_val_acc: float | None
    best_epoch: int
    epochs: int
    seconds: float
    rewire_seconds: float
    diverged: bool
    history: tuple[Epoch, ...] = field(repr=False)
    majority_val_score: float | None = field(default=None, repr=False)
    predictions: Predictions | None = field(default=None, repr=False)


def fit(
    graph: Graph,
    model: Backbone,
    *,
    sampler: Method | None = None,
    method: Method | Sequence[Method] | None = None,
    normalization: str = "aug_norm",
    direction: str = "undirected",
    settings: TrainSettings = _DEFAULT_SETTINGS,
    seed: int = 0,
    device: str | torch.device = "auto",
    score_test: bool = True,
    on_epoch: Callable[[Epoch], bool | None] | None = None,
) -> Result:
    """Train a fresh copy of `model`, keep its best epoch by validation, and test that once.

    The same seed, device and thread count give the same result. A model or method may change its
    inputs in place: neither the graph nor any other pass sees that.

    graph:         the graph, with its labels and split.
    model:         a `Backbone`, such as `GCNb(depth=4)`. It is left unchanged.
    method:        a `Method`, such as `PairNorm()` or `DropEdge(drop_rate=0.5)`, or a list of them
                   to apply in that order.
    sampler:       one more method, which goes last; usually a `Sampler`.
    normalization: how the adjacency becomes Â, unless the model has its own way: `aug_norm`,
                   `first_order`, `bingge`, `aug_rwalk` or `sym`. `Adjacency.of` defines them.
    direction:     how the model reads a directed graph: as `undirected`, with messages going
                   `forward` from each arc's source to its target, or in `reverse`.
    settings:      the learning rate, the number of epochs and the other `TrainSettings`. What
                   they leave unsaid is the model's default, as on the command line.
    seed:          seeds the initial weights, dropout and the sampler.
    device:        `cpu`, `cuda`, `cuda:N`, or `auto` for a GPU if there is one.
    score_test:    False leaves the test set unscored, as in a search of hyper-parameters.
    on_epoch:      called with each `Epoch`. It stops the training by returning True.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500, classes=2)
    >>> sampler, settings = lab.DropEdge(drop_rate=0.5), lab.TrainSettings(epochs=20)
    >>> result = lab.fit(graph, lab.GCNb(depth=4), sampler=sampler, settings=settings)
    >>> result.test_acc > 0.6
    True
    """
    _check_arguments(graph, model, normalization, settings, seed)
    device, settings = resolve_device(device), settings.for_model(model).for_task(graph.task)
    model, methods = copy.deepcopy(model), copy.deepcopy(as_list(method) + as_list(sampler))
    set_direction(model, direction)
    graph = visible(graph, model)
    for each in methods:
        each.on_model(model)
        each.on_graph(graph)
    with tuned_cpu() if device.type == "cpu" else nullcontext():
        if device.type == "cpu":
            load_kernels()
        with seeded(seed, device):
            # The weights alone come first, since the rehearsal allocates them.
            check_memory(TRAINING_COPIES * weight_bytes(graph, model), methods, device)
            rehearsal = rehearse(graph, model, methods, device)
        check_memory(estimate_bytes(graph, model, methods, device, rehearsal), methods, device)
        graph, rewire_seconds = rewired(graph, model, methods, seed)
        started = time.perf_counter()
        with seeded(seed, device):
            model.build_for(graph.num_features, graph.task)
            attach(model, methods, rehearsal.survey)
            trainer = Trainer(graph, model, normalization, settings, seed, device)
            best, history, diverged = _train(trainer, settings, on_epoch)
            test_score = test_acc = predictions = None
            if score_test and graph.split.test.size:
                measures, predictions = trainer.test()
                _, test_score, test_acc = [*measures.tolist(), None][:3]
        seconds = time.perf_counter() - started
    trivial = partial(graph.task.trivial_score, labels=graph.labels[graph.split.val])
    return Result(
        model=model,
        val_acc=best.val_acc,
        val_score=best.val_score,
        val_loss=best.val_loss,
        test_acc=test_acc,
        test_score=test_score,
        majority_val_acc=None if best.val_acc is None else trivial("accuracy"),
        majority_val_score=trivial(trainer.metric),
        best_epoch=best.index,
        epochs=len(history),
        seconds=seconds,
        rewire_seconds=rewire_seconds,
        diverged=diverged,
        history=tuple(history),
        predictions=predictions,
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


def rewired(
    graph: Graph, model: Backbone, methods: Sequence[Method], seed: int
) -> tuple[Graph, float]:
    """The graph that a run of this model and methods uses, and the seconds that making it took."""
    graph, seconds = visible(graph, model), 0.0
    for method in methods:
        if method.replaces_graph():
            seen = lent(replace(graph, inductive=False).training_view(), method.rewire)
            started = time.perf_counter()
            with seeded(seed, torch.device("cpu")):
                adjacency = method.rewire(seen, seed)
            seconds += method.rewire_seconds or time.perf_counter() - started
            graph = replace(graph, adjacency=adjacency)
    return graph, seconds


def _train(
    trainer: Trainer, settings: TrainSettings, on_epoch: Callable[[Epoch], bool | None] | None
) -> tuple[Epoch, list[Epoch], bool]:
    """Train, and restore the best epoch's weights. Returns (best, history, diverged)."""
    sign = METRICS[trainer.metric].sign

    def merit(epoch: Epoch) -> tuple[float, float]:
        return (sign * epoch.val_score if settings.select_by == "val_score" else 0), -epoch.val_loss

    live = list(trainer.model.state_dict().values())
    kept = [tensor.clone() for tensor in live]
    best, history, diverged = None, list[Epoch](), False
    lowest, highest, improved = math.inf, -math.inf, -1
    for index in range(settings.epochs):
        epoch = Epoch(index, *trainer.epoch().tolist())
        if diverged := not math.isfinite(epoch.train_loss):
            break
        history.append(epoch)
        # Batch norm's running statistics can overflow in evaluation early on, and then recover.
        if math.isfinite(epoch.val_loss) and (best is None or merit(epoch) > merit(best)):
            best, improved = epoch, index
            _copy(kept, live)
        is_record = epoch.val_loss <= lowest or sign * epoch.val_score >= highest
        lowest, highest = min(lowest, epoch.val_loss), max(highest, sign * epoch.val_score)
        if is_record and settings.patience_by == "either":
            improved = index
        if (on_epoch and on_epoch(epoch)) or index - improved == settings.patience:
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


def _check_arguments(
    graph: Graph, model: Backbone, normalization: str, settings: TrainSettings, seed: int
) -> None:
    if not isinstance(model, Backbone):
        raise InputError(f"The model must be a Backbone, such as GCNb(depth=4); got {model!r}.")
    check_choice("normalization", normalization, NORMALIZATIONS)
    check_count("seed", seed, 0, 2**32 - 1)
    graph.check_trainable()
    train, val = graph.labels[graph.split.train], graph.labels[graph.split.val]
    graph.task.check(graph.task.metric(settings.metric), train, val)
