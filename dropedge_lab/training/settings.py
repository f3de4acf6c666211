"""The optimiser's settings, early stopping, and the choice of the best epoch."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from dropedge_lab.errors import InputError, check_choice, check_count, check_number
from dropedge_lab.tasks.metrics import METRICS
from dropedge_lab.tasks.task import Task

if TYPE_CHECKING:  # Commands that train nothing read this file, and must not wait for PyTorch.
    from dropedge_lab.models.backbone import Backbone

MAX_EPOCHS = 1_000_000
_LEFT_OUT: Any = None


@dataclass(frozen=True, kw_only=True)
class TrainSettings:
    """The settings with which `fit` trains a model.

    An `lr`, `weight_decay` or `epochs` that is left out is the model's default, as on the command
    line. For most models those are 0.01, 5e-4 and 400.

    lr:           the learning rate.
    weight_decay: with `adam`, an L2 penalty that is added to the gradient. With `adamw`, each step
                  shrinks the weights by lr times this share, so it is usually far larger.
    epochs:       the largest number of epochs.
    patience:     stop after this many epochs without a better one; None never stops early.
    patience_by:  what restarts the wait: a newly `kept` epoch, or `either` a validation loss or a
                  validation score that is at least as good as any before it.
    select_by:    keep the epoch with the best `val_score` (ties by loss), the lowest `val_loss`, or
                  the `last`, which needs no validation nodes.
    metric:       what the score is. For classes, `accuracy`; for those or several labels,
                  `average_precision`, `roc_auc`, `macro_f1` or `micro_f1`; in regression, `r2`,
                  `rmse` or `mae`. None is the first of these that fits.
    class_weight: `none`, or `balanced` to give each class the same weight in the loss.
    optimizer:    `adam` or `adamw`.
    schedule:     after the warm-up, the learning rate stays `constant`, or falls as a `cosine` that
                  would reach 0 after the last of the `epochs`. It changes once an epoch.
    warmup:       the number of epochs in which it first rises evenly. Patience starts after them.
    clip:         the largest norm of a step's whole gradient; 0 for no limit.
    label_smoothing: the share of each label that the training loss spreads evenly over the classes
                  or, with several labels, over yes and no. The validation loss is not smoothed.

    >>> import dropedge_lab as lab
    >>> settings = lab.TrainSettings(lr=0.005, epochs=20, patience=5, metric="macro_f1")
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> result = lab.fit(graph, lab.GCNb(depth=2), settings=settings)
    """

    lr: float = _LEFT_OUT
    weight_decay: float = _LEFT_OUT
    epochs: int = _LEFT_OUT
    patience: int | None = None
    patience_by: str = "kept"
    select_by: str = "val_score"
    metric: str | None = None
    class_weight: str = "none"
    optimizer: str = "adam"
    schedule: str = "constant"
    warmup: int = 0
    clip: float = 0.0
    label_smoothing: float = 0.0

    def __post_init__(self) -> None:
        if self.lr is not _LEFT_OUT:
            check_number("train.lr", self.lr)
        if self.weight_decay is not _LEFT_OUT:
            check_number("train.weight_decay", self.weight_decay)
        if self.epochs is not _LEFT_OUT:
            check_count("train.epochs", self.epochs, 1, MAX_EPOCHS)
        if self.patience is not None:
            check_count("train.patience", self.patience)
        check_choice("train.patience_by", self.patience_by, ("kept", "either"))
        check_choice("train.select_by", self.select_by, ("val_score", "val_loss", "last"))
        if self.metric is not None:
            check_choice("metric", self.metric, METRICS)
        check_choice("train.class_weight", self.class_weight, ("none", "balanced"))
        check_choice("train.optimizer", self.optimizer, ("adam", "adamw"))
        check_choice("train.schedule", self.schedule, ("constant", "cosine"))
        check_count("train.warmup", self.warmup, 0, MAX_EPOCHS)
        # A search's `choice` cannot hold null, so that is only another spelling of 0.
        object.__setattr__(self, "clip", check_number("train.clip", self.clip or 0.0))
        check_number("train.label_smoothing", self.label_smoothing, 0, 1, below=True)

    def lr_at(self, epoch: int) -> float:
        """The learning rate of this epoch, counted from 0."""
        if epoch < self.warmup:
            return self.lr * (epoch + 1) / (self.warmup + 1)
        if self.schedule == "constant":
            return self.lr
        done = (epoch - self.warmup) / (self.epochs - self.warmup)
        return self.lr * (1 + math.cos(math.pi * done)) / 2

    def for_task(self, task: Task) -> "TrainSettings":
        """These settings, which must fit the task, with its default if they name no metric."""
        if self.class_weight != "none" and not task.weighed_losses:
            raise InputError(f"The task, {task.name}, has no classes; set train.class_weight=none.")
        if self.label_smoothing and not task.weighed_losses:
            raise InputError(f"The task, {task.name}, has no classes; set train.label_smoothing=0.")
        return replace(self, metric=task.metric(self.metric))

    def for_model(self, model: "Backbone") -> "TrainSettings":
        """These settings, with the model's defaults for what they leave out."""
        defaults = model.training_defaults._asdict()
        left_out = (key for key in defaults if getattr(self, key) is _LEFT_OUT)
        return replace(self, **{key: defaults[key] for key in left_out})
