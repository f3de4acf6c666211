"""`train.class_weight`: weigh each node's loss by its class, whoever computes that loss."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode

from dropedge_lab.errors import InputError
from dropedge_lab.tasks.task import Task


def weighted(losses: Iterable[Tensor], weights: Tensor, task: Task) -> Iterator[Tensor]:
    """The same losses, with `weights` in every call of the task's loss over its classes.

    Backbones and methods, users' own included, call PyTorch's loss themselves. So the weights go
    in at that call, and none of them needs to know.
    """
    remaining, weigher = iter(losses), _Weigher(weights, task)
    while True:
        with weigher:
            loss = next(remaining, None)
        if loss is None:
            return
        if not weigher.was_used:
            raise InputError(
                "train.class_weight needs a loss that calls torch's "
                f"{' or '.join(task.weighed_losses)} with no weight of its own; change the model's "
                "`losses`, or set train.class_weight=none."
            )
        yield loss


class _Weigher(TorchFunctionMode):
    def __init__(self, weights: Tensor, task: Task) -> None:
        super().__init__()
        self.weights, self.arguments, self.was_used = weights, task.weighed_losses, False

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        options = kwargs or {}
        argument = self.arguments.get(getattr(func, "__name__", ""), "")
        is_plain_loss = argument and options.get(argument) is None
        if not (is_plain_loss and args[0].shape[1:] == self.weights.shape):
            return func(*args, **options)
        self.was_used = True
        options = options | {argument: self.weights.to(args[0].dtype)}
        if argument != "weight" or options.get("reduction", "mean") != "mean":
            return func(*args, **options)
        # PyTorch's mean divides by the batch's own weights, which cancels them in a small batch.
        return func(*args, **options | {"reduction": "sum"}) / len(args[0])
