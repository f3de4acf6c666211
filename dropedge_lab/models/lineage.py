"""Tell hidden layers from those that give the class scores, by where their outputs go."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from dropedge_lab.models.user_code import tensors_in

# The operations that multiply by a matrix, or that pass messages along edges.
_PRODUCTS = {"linear", "matmul", "mm", "addmm", "bmm", "einsum", "sparse_mm", "index_add"}
_PRODUCTS |= {"scatter_add", "scatter_reduce"}


class Lineage(TorchFunctionMode):
    """While it is active, it follows each layer's output through every operation.

    A layer is hidden if its output goes on into another layer, a product or a weight matrix. One
    that is only added to a skip connection, normalised or averaged gives the class scores.
    """

    def __init__(self, classes: int) -> None:
        super().__init__()
        self._classes = classes
        self._shapes: list[tuple[int, ...]] = []
        # Sets of layers, with a bit for each: those that a tensor comes from, and the hidden ones.
        self._sources = WeakIdKeyDictionary()
        self._hidden = 0

    def add_layer(self, h: Tensor) -> None:
        self._hidden |= self._sources.get(h, 0)
        self._sources[h] = 1 << len(self._shapes)
        self._shapes.append(h.shape)

    def gives_scores(self, layer: int, scores: Tensor) -> bool:
        # TorchScript and other foreign kernels break the trail. The shape then decides.
        arrives = self._sources.get(scores, 0) >> layer & 1 or self._shapes[layer] == scores.shape
        return bool(arrives and not self._hidden >> layer & 1)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **kwargs or {})
        given, sources = list(tensors_in((args, kwargs))), 0
        for tensor in given:
            sources |= self._sources.get(tensor, 0)
        if sources:
            name = getattr(func, "__name__", "").strip("_")
            if name in _PRODUCTS or any(map(self._is_wider_than_a_bias, given)):
                self._hidden |= sources
            for tensor in tensors_in(args[0] if name == "setitem" else result):
                self._sources[tensor] = sources
        return result

    def _is_wider_than_a_bias(self, tensor: Tensor) -> bool:
        return isinstance(tensor, nn.Parameter) and tensor.numel() > self._classes
