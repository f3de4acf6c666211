"""One training, as a worker sees it: a `Trial` in, an `Outcome` out.

PyTorch is imported only inside functions, so that commands which train nothing start quickly.
"""

import math
import re
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from dropedge_lab.errors import (
    DropEdgeLabError,
    InputError,
    check_choice,
    check_count,
    exit_message,
    is_gpu_fault,
)
from dropedge_lab.lab.config.component import Component, running
from dropedge_lab.lab.execution.peak_memory import with_peak_bytes
from dropedge_lab.lab.execution.pruning import Progress, PruningCallback
from dropedge_lab.records import ESTIMATORS
from dropedge_lab.tasks.metrics import METRICS

if TYPE_CHECKING:
    from dropedge_lab.datasets.perturbation import Perturbation
    from dropedge_lab.graph import Graph, Split
    from dropedge_lab.lab.config.arm import Arm
    from dropedge_lab.methods.method import Method
    from dropedge_lab.models.backbone import Backbone
    from dropedge_lab.training.fit import Epoch, Result
    from dropedge_lab.training.settings import TrainSettings

_NO_MEMORY = re.compile("^OutOfMemoryError|can't allocate memory|CUDA error: out of memory")
_MOST_IMPORTANT = 12
_CURVES = ("train_loss", "val_loss", "val_score")


@dataclass(frozen=True)
class Trial:
    """With the graph, all that determines a result. A search trial never scores the test set.

    earlier: the progress of the search's earlier trials; with none, this one is never pruned.
             It is compared with them after each of the `checkpoints`, in epochs.
    split:   replaces the graph's, so that a worker holds one graph for all its splits.
    fold:    which of the training and validation nodes validate; see datasets/folds.py.
    perturbation: applied before the fold is.
    seconds: after so many it stops, with the best epoch so far.
    """

    model: Component
    arm: "Arm"
    depth: int
    normalization: str
    train: "TrainSettings"
    seed: int
    direction: str = "undirected"
    score_test: bool = True
    earlier: tuple[Progress, ...] = ()
    checkpoints: tuple[int, ...] = ()
    split: "Split | None" = None
    fold: int | str = 0
    perturbation: "Perturbation | None" = None
    seconds: float = math.inf

    def on(self, graph: "Graph") -> "Graph":
        """The graph with this trial's split, perturbation and fold."""
        from dropedge_lab.datasets.folds import fold_of

        graph = replace(graph, split=self.split) if self.split else graph
        graph = self.perturbation.applied(graph, self.seed) if self.perturbation else graph
        return replace(graph, split=fold_of(graph, self.fold)) if self.fold else graph

    def check(self) -> None:
        """Raise what training would raise for a wrong setting, without any data."""
        from dropedge_lab.graph import DIRECTIONS
        from dropedge_lab.ops.normalization import NORMALIZATIONS

        check_choice("normalization", self.normalization, NORMALIZATIONS)
        check_choice("direction", self.direction, DIRECTIONS)
        check_count("seed", self.seed, low=0, high=2**31)
        check_count("depth", self.depth)
        self.build_model()
        self.build_methods()

    def build_methods(self) -> list["Method"]:
        from dropedge_lab.methods.method import Method

        methods = [part.build() for part in self.arm.methods]
        for part, method in zip(self.arm.methods, methods, strict=True):
            if not isinstance(method, Method):
                raise InputError(f"{part.target} must subclass dropedge_lab.Method or Sampler.")
        return methods

    def build_model(self) -> "Backbone":
        """The model with its settings, and no layers yet."""
        from dropedge_lab.models.backbone import Backbone
        from dropedge_lab.models.direction import set_direction

        model = self.model.build(depth=self.depth, drop_rate=self.arm.drop_rate)
        if not isinstance(model, Backbone):
            raise InputError(f"{self.model.target} must subclass dropedge_lab.Backbone.")
        set_direction(model, self.direction_in_effect)
        return model

    @property
    def is_network(self) -> bool:
        # By name, since the user's class is not imported until its trial begins.
        return self.model.name not in ESTIMATORS

    @property
    def direction_in_effect(self) -> str:
        return "undirected" if "direction" in self.model.ignored else self.direction

    def settings(self) -> dict[str, Any]:
        """Flat and dotted, under the names that the command line takes."""
        train = asdict(self.train)
        settings = {
            "depth": self.depth,
            "normalization": self.normalization,
            "direction": self.direction,
            "metric": train.pop("metric"),
            "seed": self.seed,
            **{f"train.{key}": value for key, value in train.items()},
            "model": self.model.name,
            **self.model.settings("model"),
        }
        if self.fold:
            settings["fold"] = self.fold
        if self.perturbation:
            settings |= self.perturbation.settings()
        if code := self.model.code():
            settings["model_code"] = code
        for key in self.model.ignored.keys() - {"depth"}:  # Every table needs a depth.
            settings.pop(key, None)
        return settings | dict(self.arm.settings)


@dataclass(frozen=True)
class Outcome:
    """How a training ended: with `metrics`, or with the `reason` that it failed.

    transient: the machine or a time limit ended it, so the next command tries again.
    files:     the kept epoch's `weights` and `predictions`. A search trial has neither.
    smoothing, importance: see `Record`.
    """

    metrics: Mapping[str, float] = field(default_factory=dict)
    curves: Mapping[str, list[float]] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)
    reason: str = ""
    details: str = ""
    transient: bool = False
    diverged: bool = False
    pruned: bool = False
    warning: str = ""
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    smoothing: list[float] = field(default_factory=list)
    importance: Mapping[str, float] = field(default_factory=dict)
    ended: float = field(default_factory=time.time)


Task = Callable[[Trial, "Graph", str], Outcome]


def train(
    trial: Trial, graph: "Graph", device: str, on_epoch: Callable[[Any], Any] | None = None
) -> Outcome:
    work = partial(_train, trial, graph, device, on_epoch)
    # No table shows what a search trial cost.
    outcome, peak = with_peak_bytes(work, device) if trial.score_test else (work(), None)
    if peak is None:
        return outcome
    return replace(outcome, metrics={**outcome.metrics, "peak_bytes": peak})


def _train(
    trial: Trial, whole: "Graph", device: str, on_epoch: Callable[[Any], Any] | None
) -> Outcome:
    import torch

    from dropedge_lab.lab.execution.provenance import provenance
    from dropedge_lab.models.estimator import Estimator
    from dropedge_lab.ops.compiling import clock
    from dropedge_lab.smoothing.by_layer import smoothing_by_layer
    from dropedge_lab.training.fit import fit

    graph, is_late, end = trial.on(whole), False, clock() + trial.seconds
    wall, own = time.perf_counter(), time.process_time()

    def is_over(epoch: "Epoch") -> bool:
        nonlocal is_late, wall, own
        if not epoch.index:  # It may have waited for another worker's transform until now.
            wall, own = time.perf_counter(), time.process_time()
        is_late = clock() > end and epoch.index + 1 < trial.train.epochs
        return bool(on_epoch and on_epoch(epoch)) or is_late

    with running(trial.model, *trial.arm.methods):
        methods = trial.build_methods()
        result = fit(
            graph,
            trial.build_model(),
            method=methods,
            normalization=trial.normalization,
            direction=trial.direction_in_effect,
            settings=trial.train,
            seed=trial.seed,
            device=device,
            score_test=trial.score_test,
            on_epoch=is_over,
        )
        # On a busy machine, the arm that happened to share a core would look slower.
        busy = (time.process_time() - own) / (time.perf_counter() - wall) if device == "cpu" else 1
        model, smoothing, importance = result.model, [], {}
        if isinstance(model, Estimator):
            importance = dict(islice(model.importance().items(), _MOST_IMPORTANT))
        elif result.predictions and result.graph:
            with suppress(Exception):  # It is only for a plot, and not worth a finished training.
                smoothing = smoothing_by_layer(result.graph, model, trial.normalization, device)

    def is_measured(key: str) -> bool:
        return bool(graph.split.val.size) or "val_" not in key

    metrics = {k: v for k, v in vars(result).items() if _is_number(v) and is_measured(k)}
    metrics["own_seconds"] = result.seconds * min(busy, 1)
    if not isinstance(model, Estimator):
        metrics["parameters"] = sum(each.numel() for each in model.parameters())
    return Outcome(
        metrics=metrics,
        curves={k: [getattr(e, k) for e in result.history] for k in _CURVES if is_measured(k)},
        transient=is_late,
        importance=importance,
        environment={"threads": str(torch.get_num_threads()), **provenance(device)},
        diverged=result.diverged,
        smoothing=smoothing,
        files=_files(result, whole, trial.train.metric) if trial.score_test else {},
    )


def attempt(trial: Trial, graph: "Graph", device: str) -> Outcome:
    """Train, and turn any failure into an outcome, so that the sweep goes on."""
    try:
        return (_train_or_prune if trial.earlier else train)(trial, graph, device)
    except (Exception, SystemExit) as error:
        return failure(error)


def _train_or_prune(trial: Trial, graph: "Graph", device: str) -> Outcome:
    """The pruner is told merits, in which the `earlier` trials' progress is too."""
    seen, metric = trial.on(graph), graph.task.metric(trial.train.metric)
    merit = METRICS[metric].merit
    trivial = seen.task.trivial_score(metric, seen.labels[seen.split.val])
    chance = merit(trivial, trivial)
    pruner = PruningCallback(
        trial.earlier, trial.train.epochs, trial.checkpoints, chance, trial.train.warmup
    )

    def is_hopeless(epoch: "Epoch") -> bool:
        return pruner(replace(epoch, val_score=merit(epoch.val_score, trivial)))

    return replace(train(trial, graph, device, is_hopeless), pruned=pruner.pruned)


def failure(error: BaseException) -> Outcome:
    ours = isinstance(error, DropEdgeLabError)
    reason = str(error) if ours else f"{type(error).__name__}: {error}"
    if isinstance(error, SystemExit):
        reason = exit_message(error)
    # PyTorch has a class for a full GPU, and only a message for a full machine.
    no_memory = isinstance(error, MemoryError) or bool(_NO_MEMORY.search(reason))
    return Outcome(
        reason=f"Out of memory. {reason}" if no_memory else reason,
        details="" if ours else "".join(traceback.format_exception(error)),
        transient=no_memory or isinstance(error, OSError) or is_gpu_fault(reason),
    )


def _files(result: "Result", graph: "Graph", metric: str | None) -> dict[str, bytes]:
    from safetensors.torch import save

    from dropedge_lab.datasets.traits import traits
    from dropedge_lab.predictions import as_file

    # Copies, since safetensors refuses tensors that share memory, as tied weights do.
    state = result.model.state_dict()
    files = {"weights": save({name: v.cpu().contiguous().clone() for name, v in state.items()})}
    if predictions := result.predictions:
        # A number needs every digit, as does a metric that ranks the nodes. With two classes or
        # several labels, such a metric is often wanted.
        task = result.model.task
        exact = METRICS[task.metric(metric)].ranks or task.width == 2 or not task.takes_softmax
        # Of the graph as it was read, so that every arm's nodes fall into the same groups.
        test = predictions.test
        test = replace(test, traits=traits(graph, test.nodes), names=graph.class_names)
        files["predictions"] = as_file(predictions._replace(test=test), exact=exact)
    return files


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
