"""Train a model, and keep its best epoch by validation."""

import copy
import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

import torch

from dropedge_lab.errors import DivergedError, InputError, check_choice, check_count
from dropedge_lab.graph import Graph
from dropedge_lab.methods.attached import as_list, attach, methods_of
from dropedge_lab.methods.method import Method
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.direction import set_direction, visible
from dropedge_lab.models.estimator import Estimator
from dropedge_lab.models.survey import Survey
from dropedge_lab.ops.compiling import clock
from dropedge_lab.ops.device import resolve_device, seeded, tuned_cpu
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.predictions import Predictions
from dropedge_lab.tasks.metrics import METRICS
from dropedge_lab.training.estimating import Estimating, check_methods
from dropedge_lab.training.learner import Learner
from dropedge_lab.training.memory import TRAINING_COPIES, check_memory, estimate_bytes, weight_bytes
from dropedge_lab.training.rehearsal import rehearse
from dropedge_lab.training.settings import TrainSettings
from dropedge_lab.training.trainer import Trainer
from dropedge_lab.training.transforms import check_effect, rewired, timed_transforms

_DEFAULT_SETTINGS = TrainSettings()


@dataclass(frozen=True)
class Epoch:
    """The losses and validation scores of one epoch of training.

    index:      the epoch's number, from 0.
    train_loss: the training loss, with dropout and the sampler's dropped edges in effect,
                and any label smoothing.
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
    seconds:          the time to build, train and score the model, without compiling kernels.
    rewire_seconds:   the time that its methods took to make their graph, even if it now came from
                      the cache. `seconds` leaves it out.
    diverged:         whether training ended because the loss stopped being finite.
    history:          an `Epoch` for each epoch.
    predictions:      for `val` and `test`, the `nodes`, their `labels`, and as `scores` the
                      classes' log-probabilities, the labels' log-odds, or numbers in the target's
                      units; None if the test nodes were not scored.
    graph:            the graph as the model read it, after any method that changes it. The last
                      `graph.added` nodes are a method's.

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
    graph: Graph | None = field(default=None, repr=False)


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
    for each in methods:
        each.on_model(model)
        each.on_graph(visible(graph, model))
    with tuned_cpu() if device.type == "cpu" else nullcontext():
        check_effect(model, methods)
        graph, transform_seconds = timed_transforms(graph, methods, model)
        graph = visible(graph, model)
        survey = _start(graph, model, methods, seed, device)
        graph, rewire_seconds = rewired(graph, model, methods, seed)
        started = clock()
        with seeded(seed, device):
            model.build_for(graph.num_features, graph.task)
            attach(model, methods, survey)
            learner = (
                Estimating(graph, model, settings, seed)
                if isinstance(model, Estimator)
                else Trainer(graph, model, normalization, settings, seed, device)
            )
            best, history, diverged = _train(learner, settings, on_epoch)
            test_score = test_acc = predictions = None
            if score_test and graph.split.test.size:
                scores = {part: learner.scores(part) for part in Predictions._fields}
                _, test_score, test_acc = [
                    *learner.measures(scores["test"], "test").tolist(),
                    None,
                ][:3]
                predictions = Predictions(*map(learner.predicted, scores.values(), scores))
        seconds = clock() - started
    val = graph.labels[graph.split.val]

    def trivial(metric: str) -> float:
        return graph.task.trivial_score(metric, val) if len(val) else math.nan

    return Result(
        model=model,
        val_acc=best.val_acc,
        val_score=best.val_score,
        val_loss=best.val_loss,
        test_acc=test_acc,
        test_score=test_score,
        majority_val_acc=None if best.val_acc is None else trivial("accuracy"),
        majority_val_score=trivial(learner.metric),
        best_epoch=best.index,
        epochs=len(history),
        seconds=seconds,
        rewire_seconds=transform_seconds + rewire_seconds,
        diverged=diverged,
        history=tuple(history),
        predictions=predictions,
        graph=graph,
    )


def _start(
    graph: Graph, model: Backbone, methods: Sequence[Method], seed: int, device: torch.device
) -> Survey | None:
    """Refuse a run that cannot work or fit. Returns the survey, if its methods need one."""
    if isinstance(model, Estimator):
        check_methods(model, methods)
        return None
    with seeded(seed, device):
        # The weights alone come first, since the rehearsal allocates them.
        check_memory(TRAINING_COPIES * weight_bytes(graph, model), methods, device)
        rehearsal = rehearse(graph, model, methods, device)
    check_memory(estimate_bytes(graph, model, methods, device, rehearsal), methods, device)
    return rehearsal.survey


def _train(
    learner: Learner, settings: TrainSettings, on_epoch: Callable[[Epoch], bool | None] | None
) -> tuple[Epoch, list[Epoch], bool]:
    """Train, and go back to the best epoch. Returns (best, history, diverged)."""
    sign, takes_last = METRICS[learner.metric].sign, settings.select_by == "last"

    def merit(epoch: Epoch) -> tuple[float, float]:
        return (sign * epoch.val_score if settings.select_by == "val_score" else 0), -epoch.val_loss

    best, history, diverged = None, list[Epoch](), False
    lowest, highest, improved = math.inf, -math.inf, -1
    for index in range(settings.epochs):
        epoch = Epoch(index, *learner.epoch().tolist())
        if diverged := not math.isfinite(epoch.train_loss):
            break
        history.append(epoch)
        # Batch norm's running statistics can overflow in evaluation early on, and then recover.
        is_better = math.isfinite(epoch.val_loss) and (best is None or merit(epoch) > merit(best))
        if is_better or takes_last:
            best, improved = epoch, index
            learner.keep()
        is_record = epoch.val_loss <= lowest or sign * epoch.val_score >= highest
        lowest, highest = min(lowest, epoch.val_loss), max(highest, sign * epoch.val_score)
        if is_record and settings.patience_by == "either":
            improved = index
        waited = index - max(improved, learner.warmup - 1)
        if (on_epoch and on_epoch(epoch)) or waited == settings.patience:
            break
    if best is None:
        raise DivergedError(
            "No epoch had a finite loss. Lower the depth or train.lr, or use "
            "normalization=aug_norm or model.batch_norm=true."
        )
    learner.restore()
    if methods_of(learner.model, "correct"):
        measures = learner.measures(learner.scores("val"), "val")
        best = Epoch(best.index, best.train_loss, *measures.tolist())
    return best, history, diverged


def _check_arguments(
    graph: Graph, model: Backbone, normalization: str, settings: TrainSettings, seed: int
) -> None:
    if not isinstance(model, Backbone):
        raise InputError(f"The model must be a Backbone, such as GCNb(depth=4); got {model!r}.")
    check_choice("normalization", normalization, NORMALIZATIONS)
    check_count("seed", seed, 0, 2**32 - 1)
    graph.check_trainable(validates=settings.select_by != "last")
    train, val = graph.labels[graph.split.train], graph.labels[graph.split.val]
    graph.task.check(graph.task.metric(settings.metric), train, val if len(val) else train)
