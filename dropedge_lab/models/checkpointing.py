"""Gradient checkpointing runs layers again in the backward pass. Methods must act there too."""

import threading
import weakref
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

# About this many rows of a layer's output are kept to recognise it by.
_ROWS = 64


class _Backward(threading.local):
    """A GPU's backward pass has a thread of its own, which sees no ContextVar of the caller's."""

    holder: Any = None


_backward = _Backward()


def visit_in_backward(outputs: Iterable[Tensor], visitor: object) -> None:
    """Make this the `backward_visitor` from when a backward pass reaches one of `outputs`."""

    def start(_: Tensor) -> None:
        def holder() -> Any:
            return visitor

        # PyTorch owns `holder` until the backward pass ends, even if that ends with an error.
        torch.autograd.Variable._execution_engine.queue_callback(holder)
        _backward.holder = weakref.ref(holder)

    for output in outputs:
        if output.grad_fn:
            output.register_hook(start)


def backward_visitor() -> Any:
    """The visitor of the forward pass whose gradient is being computed, if there is one."""
    holder = _backward.holder and _backward.holder()
    return holder and holder()


def is_in_reentrant_checkpoint() -> bool:
    """It runs as an autograd Function, which unlike `no_grad` turns off forward mode too."""
    return not torch._C._is_fwd_grad_enabled()


def signature(h: Tensor) -> Tensor:
    return h.detach()[:: max(len(h) // _ROWS, 1)].clone()


def recognised(h: Tensor, signatures: list[Tensor]) -> int:
    """Which layer gave `h` again. Their order does not tell, and one module may be many layers."""
    own = signature(h)
    alike = [place for place, other in enumerate(signatures) if other.shape == own.shape]
    # The nearest, since a GPU may round differently the second time.
    return min(alike, key=lambda place: float((signatures[place] - own).abs().sum()))
