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
    """The normalised N×N adjacency Â that a model's `forward` is given.

    `adjacency @ h` is Â·H for an N×C tensor, with its gradient. Under layer-wise sampling every
    product draws a new matrix, so a model needs no code for that. `Adjacency.of` makes one from a
    graph.

    draw: a function that returns the matrix for the next product.

    >>> import torch
    >>> import dropedge_lab as lab
    >>> adjacency = lab.Adjacency.of(lab.make_sbm(nodes=200, edges=500))
    >>> (adjacency @ torch.ones(200, 16)).shape
    torch.Size([200, 16])
    """

    def __init__(self, draw: Callable[[], SparseMatrix]) -> None:
        self.draw = draw

    @classmethod
    def fixed(cls, matrix: SparseMatrix) -> "Adjacency":
        """An adjacency that uses the same matrix in every product."""
        return cls(lambda: matrix)

    @classmethod
    def of(
        cls, graph: Graph, normalization: str = "aug_norm", device: str | torch.device = "cpu"
    ) -> "Adjacency":
        """Â of the whole graph, on `device`. With D the degrees, `normalization` is one of:

        aug_norm:    (D+I)^-½ (A+I) (D+I)^-½
        first_order: I + D^-½ A D^-½
        bingge:      I + (D+I)^-½ (A+I) (D+I)^-½
        aug_rwalk:   (D+I)⁻¹ (A+I)
        sym:         D^-½ A D^-½
        """
        chosen = NORMALIZATIONS[check_choice("normalization", normalization, NORMALIZATIONS)]
        return cls.fixed(Edges(graph.adjacency, torch.device(device)).normalized(chosen))

    def __matmul__(self, h: Tensor) -> Tensor:
        return functional.propagate(self.draw(), h)

    def mix(self, h: Tensor, scale: float, plus: Tensor) -> Tensor:
        """scale·Â·H + plus, in one pass."""
        return functional.propagate(self.draw(), h, scale, plus)
