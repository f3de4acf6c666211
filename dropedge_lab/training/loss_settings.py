"""`train.class_weight` and `train.label_smoothing`, whoever computes the training loss.

Backbones and methods, users' own included, call PyTorch's loss themselves. So these go in at that
call, and none of them needs to know.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.overrides import TorchFunctionMode

from dropedge_lab.errors import InputError
from dropedge_lab.tasks.task import Task

Loss = Callable[..., Tensor]


def weighted(losses: Iterable[Tensor], weights: Tensor, task: Task) -> Iterator[Tensor]:
    """The same losses, with `weights` in every call of the task's loss over its classes."""

    def weigh(loss: Loss, scores: Tensor, targets: Tensor, **options: Any) -> Tensor | None:
        argument = task.weighed_losses[loss.__name__]
        if options.get(argument) is not None:
            return None
        options[argument] = weights.to(scores.dtype)
        if argument != "weight" or options["reduction"] != "mean":
            return loss(scores, targets, **options)
        # PyTorch's mean divides by the batch's own weights, which cancels them in a small batch.
        return loss(scores, targets, **options | {"reduction": "sum"}) / len(scores)

    return _Change(weigh, task).applied(losses, "class_weight", "weight", "none")


def smoothed(losses: Iterable[Tensor], share: float, task: Task) -> Iterator[Tensor]:
    """The same losses, with this share of each label spread evenly over the possible answers.

    A node keeps the weight of its true label. PyTorch would give the share that goes to a rare
    class that class's weight, which can outweigh the true label of every other node.
    """

    def of_classes(loss: Loss, scores: Tensor, targets: Tensor, **options: Any) -> Tensor | None:
        if options.get("label_smoothing"):
            return None
        # Log-probabilities are logits too, so this serves for `nll_loss`.
        options["label_smoothing"], weights = share, options["weight"]
        if weights is None or targets.is_floating_point():
            return cross_entropy(scores, targets, **options)
        unweighted: dict[str, Any] = options | {"weight": None, "reduction": "none"}
        each = cross_entropy(scores, targets, **unweighted)
        own = weights[targets.clamp(min=0)] * (targets != options["ignore_index"])
        if options["reduction"] == "none":
            return each * own
        return each @ own / (own.sum() if options["reduction"] == "mean" else 1)

    def of_labels(loss: Loss, scores: Tensor, targets: Tensor, **options: Any) -> Tensor:
        if (positive := options.pop("pos_weight")) is not None:
            given = 1 if options["weight"] is None else options["weight"]
            options["weight"] = given * (1 + targets * (positive - 1))
        return loss(scores, targets * (1 - share) + share / 2, **options)

    change = _Change(of_classes if task.takes_softmax else of_labels, task)
    return change.applied(losses, "label_smoothing", "smoothing", "0")


class _Change(TorchFunctionMode):
    """Calls `change` in place of the task's loss. It returns None for a call that it leaves."""

    def __init__(self, change: Callable[..., Tensor | None], task: Task) -> None:
        super().__init__()
        self._change, self._task, self._was_used = change, task, False

    def applied(
        self, losses: Iterable[Tensor], setting: str, noun: str, off: str
    ) -> Iterator[Tensor]:
        remaining = iter(losses)
        while True:
            with self:
                loss = next(remaining, None)
            if loss is None:
                return
            if not self._was_used:
                raise InputError(
                    f"train.{setting} needs a loss that calls torch's "
                    f"{' or '.join(self._task.weighed_losses)} with no {noun} of its own; change "
                    f"the model's `losses`, or set train.{setting}={off}."
                )
            yield loss

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        options = kwargs or {}
        is_loss = getattr(func, "__name__", "") in self._task.weighed_losses
        is_of_scores = is_loss and args[0].shape[1:] == (self._task.width,)
        if is_of_scores and (changed := self._change(func, *args, **options)) is not None:
            self._was_used = True
            return changed
        return func(*args, **options)
