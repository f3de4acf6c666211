"""The normalised adjacency Â, as a model sees it."""

from collections.abc import Callable

import torch
from torch import Tensor

from dropedge_lab.errors import check_choice
from dropedge_lab.graph import Graph
from dropedge_lab.ops import functional
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import NORMALIZATIONS
from dropedge_lab.ops.sparse import SparseMatrix


class Adjacency:
    """Â for one forward pass: `adjacency @ h` is Â·H, with its gradient.

    Under layer-wise sampling every product draws a new matrix, so no model needs to know of it.
    """

    def __init__(self, draw: Callable[[], SparseMatrix]) -> None:
        self.draw = draw

    @classmethod
    def fixed(cls, matrix: SparseMatrix) -> "Adjacency":
        return cls(lambda: matrix)

    @classmethod
    def of(
        cls, graph: Graph, normalization: str = "aug_norm", device: str | torch.device = "cpu"
    ) -> "Adjacency":
        """Â of the whole graph."""
        chosen = NORMALIZATIONS[check_choice("normalization", normalization, NORMALIZATIONS)]
        return cls.fixed(Edges(graph.adjacency, torch.device(device)).normalized(chosen))

    def __matmul__(self, h: Tensor) -> Tensor:
        return functional.propagate(self.draw(), h)

    def mix(self, h: Tensor, scale: float, plus: Tensor) -> Tensor:
        """scale·Â·H + plus, in one pass."""
        return functional.propagate(self.draw(), h, scale, plus)
