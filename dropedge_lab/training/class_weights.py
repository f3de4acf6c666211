"""`train.class_weight`: weigh each node's loss by its class, whoever computes that loss."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, nll_loss
from torch.overrides import TorchFunctionMode

from dropedge_lab.errors import InputError


def balanced(labels: Tensor, classes: int) -> Tensor:
    """Weights that give each class the same total, and the nodes a mean of 1.

    A class with no node among `labels` has weight 1.
    """
    counts = torch.bincount(labels, minlength=classes)
    return torch.where(counts > 0, len(labels) / (counts.count_nonzero() * counts), 1)


def weighted(losses: Iterable[Tensor], weights: Tensor) -> Iterator[Tensor]:
    """The same losses, with `weights` in every cross-entropy over the classes.

    Backbones and methods, users' own included, call PyTorch's loss themselves. So the weights go
    in at that call, and none of them needs to know.
    """
    remaining, weigher = iter(losses), _Weigher(weights)
    while True:
        with weigher:
            loss = next(remaining, None)
        if loss is None:
            return
        if not weigher.was_used:
            raise InputError(
                "train.class_weight needs a loss that calls torch's cross_entropy or nll_loss "
                "with no weight of its own; change the model's `losses`, or set "
                "train.class_weight=none."
            )
        yield loss


class _Weigher(TorchFunctionMode):
    def __init__(self, weights: Tensor) -> None:
        super().__init__()
        self.weights, self.was_used = weights, False

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        options = kwargs or {}
        is_plain_loss = func in (cross_entropy, nll_loss) and options.get("weight") is None
        if not (is_plain_loss and args[0].shape[1:] == self.weights.shape):
            return func(*args, **options)
        self.was_used = True
        options = options | {"weight": self.weights.to(args[0].dtype)}
        if options.get("reduction", "mean") != "mean":
            return func(*args, **options)
        # PyTorch's mean divides by the batch's own weights, which cancels them in a small batch.
        return func(*args, **options | {"reduction": "sum"}) / len(args[0])
