"""The optimiser's settings, early stopping, and the choice of the best epoch."""

from dataclasses import dataclass

from dropedge_lab.errors import check_choice, check_count, check_number

METRICS = ("accuracy", "macro_f1", "roc_auc", "average_precision")
MAX_EPOCHS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class TrainSettings:
    """The settings with which `fit` trains a model. The optimiser is Adam.

    lr:           the learning rate.
    weight_decay: the L2 penalty, added to the gradient as in torch.optim.Adam, and not AdamW.
    epochs:       the largest number of epochs.
    patience:     stop after this many epochs without a better one; None never stops early.
    patience_by:  what restarts the wait: a newly `kept` epoch, or `either` a validation loss or a
                  validation score that is at least as good as any before it.
    select_by:    keep the epoch with the best `val_score` (ties by loss), or the lowest `val_loss`.
    metric:       what the score is: `accuracy`, `macro_f1`, `roc_auc` or `average_precision`.
    class_weight: `none`, or `balanced` to give each class the same weight in the loss.

    >>> import dropedge_lab as lab
    >>> settings = lab.TrainSettings(lr=0.005, epochs=20, patience=5, metric="macro_f1")
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> result = lab.fit(graph, lab.GCNb(depth=2), settings=settings)
    """

    lr: float = 0.01
    weight_decay: float = 5e-4
    epochs: int = 400
    patience: int | None = None
    patience_by: str = "kept"
    select_by: str = "val_score"
    metric: str = "accuracy"
    class_weight: str = "none"

    def __post_init__(self) -> None:
        check_number("train.lr", self.lr)
        check_number("train.weight_decay", self.weight_decay)
        check_count("train.epochs", self.epochs, 1, MAX_EPOCHS)
        if self.patience is not None:
            check_count("train.patience", self.patience)
        check_choice("train.patience_by", self.patience_by, ("kept", "either"))
        check_choice("train.select_by", self.select_by, ("val_score", "val_loss"))
        check_choice("metric", self.metric, METRICS)
        check_choice("train.class_weight", self.class_weight, ("none", "balanced"))
