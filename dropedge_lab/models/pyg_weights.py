"""Give a PyTorch Geometric model the first weights that its seed stands for."""

import copy
import inspect
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.parameter import UninitializedBuffer, is_lazy

Module = TypeVar("Module", bound=nn.Module)


def lazy_buffers(module: nn.Module) -> dict[int, Any]:
    """A memo for `deepcopy`, which fails on a lazy buffer such as `LazyBatchNorm1d`'s."""
    lazy = filter(is_lazy, module.buffers())
    return {id(each): UninitializedBuffer() for each in lazy}


def copied(module: Module) -> Module:
    return copy.deepcopy(module, lazy_buffers(module))


def redraw(network: nn.Module) -> None:
    """Draw the weights of a module that is already made, from the default generator.

    A weight that no `reset_parameters` draws came from a distribution that we cannot know. If it
    looks random, shuffling it gives another draw from that one. Otherwise it stays.
    """
    # The weights that are not drawn are those that come out the same from another seed.
    other = copied(network)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(torch.initial_seed() + 1)
        _reset(other)
    _reset(network)
    for weight, twin in zip(network.parameters(), other.parameters(), strict=True):
        if weight.requires_grad and not is_lazy(weight) and weight.equal(twin):
            values = weight.detach().flatten()
            if _looks_random(values):
                weight.data.copy_(values[torch.randperm(len(values))].view_as(weight))


def _reset(module: nn.Module) -> None:
    """Children first, so that a parent's `reset_parameters` wins."""
    for child in module.children():
        _reset(child)
    if inspect.ismethod(reset := getattr(module, "reset_parameters", None)):
        reset()


def _looks_random(values: Tensor) -> bool:
    """Unlike a constant, an identity or a decaying series, random values both rise and fall."""
    steps = values.diff()
    turns = min(int((steps > 0).sum()), int((steps < 0).sum()))
    return 2 * len(values.unique()) > len(values) and 4 * turns >= len(steps) > 0


def has_lazy_weights(network: nn.Module) -> bool:
    return any(map(is_lazy, (*network.parameters(), *network.buffers())))


def copy_lazy_weights(source: nn.Module, target: nn.Module) -> None:
    """Give `target`'s lazy layers the sizes and values of a copy that has been run."""
    for own, sized in zip(target.modules(), source.modules(), strict=True):
        tensors = dict([*own.named_parameters(recurse=False), *own.named_buffers(recurse=False)])
        if not any(map(is_lazy, tensors.values())):
            continue
        vars(own).update({name: size for name, size in vars(sized).items() if type(size) is int})
        is_called = not any(is_lazy(getattr(sized, name)) for name in tensors)
        # Not only the lazy ones: PyG leaves such a layer's bias unset too, until the first call.
        for name, tensor in tensors.items():
            value = getattr(sized, name).detach() if is_called else torch.zeros(())
            if is_lazy(tensor):
                tensor.materialize(value.shape if is_called else (0,))
            tensor.data.copy_(value)
