"""The user's code may change its inputs in place, so it gets copies. Ours shares the graph's."""

import copy
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from torch import Tensor

from dropedge_lab.graph import Graph

T = TypeVar("T")


def is_user_code(code: object) -> bool:
    """Whether this class or function was defined outside the package."""
    return not str(getattr(code, "__module__", "")).startswith("dropedge_lab.")


def lent(graph: Graph, hook: object) -> Graph:
    """The graph to call `hook` with."""
    return copy.deepcopy(graph) if is_user_code(hook) else graph


class Pristine(Generic[T]):
    """Call it for what `make` returned. If `is_lent`, that is made anew once it has been changed.

    So no pass sees what an earlier one did, and a model that changes nothing costs no copies.
    """

    def __init__(self, make: Callable[[], T], is_lent: bool) -> None:
        self._make, self._is_lent = make, is_lent
        self.was_changed = False
        self._renew()

    def __call__(self) -> T:
        if self._state() != self._first_state:
            del self._value, self._tensors  # Frees their memory first.
            self._renew()
            self.was_changed = True
        return self._value

    def _renew(self) -> None:
        self._value = self._make()
        self._tensors = list(tensors_in(self._value)) if self._is_lent else []
        self._first_state = self._state()

    def _state(self) -> list[tuple[int, int, bool]]:
        # PyTorch counts every change in place, for autograd, except through `.data` or NumPy.
        return [(each._version, each.data_ptr(), each.requires_grad) for each in self._tensors]


def tensors_in(value: object) -> Iterator[Tensor]:
    """The tensors in a tensor, in a container, or in an object of one of our classes."""
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, tuple | list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(part)
    elif not is_user_code(type(value)):
        yield from tensors_in(vars(value))
