"""The optimiser's settings, early stopping, and the choice of the best epoch."""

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
    """The settings with which `fit` trains a model. The optimiser is Adam.

    An `lr`, `weight_decay` or `epochs` that is left out is the model's default, as on the command
    line. For most models those are 0.01, 5e-4 and 400.

    lr:           the learning rate.
    weight_decay: the L2 penalty, added to the gradient as in torch.optim.Adam, and not AdamW.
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

    def for_task(self, task: Task) -> "TrainSettings":
        """These settings, which must fit the task, with its default if they name no metric."""
        if self.class_weight != "none" and not task.weighed_losses:
            raise InputError(f"The task, {task.name}, has no classes; set train.class_weight=none.")
        return replace(self, metric=task.metric(self.metric))

    def for_model(self, model: "Backbone") -> "TrainSettings":
        """These settings, with the model's defaults for what they leave out."""
        defaults = model.training_defaults._asdict()
        left_out = (key for key in defaults if getattr(self, key) is _LEFT_OUT)
        return replace(self, **{key: defaults[key] for key in left_out})
