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
    product draws a new matrix, so a model needs no code for that. `edge_index()` gives the edges to
    a layer of PyTorch Geometric. `Adjacency.of` makes one from a graph.

    draw: a function that returns the matrix for the next product.

    >>> import torch
    >>> import dropedge_lab as lab
    >>> adjacency = lab.Adjacency.of(lab.make_sbm(nodes=200, edges=500))
    >>> (adjacency @ torch.ones(200, 16)).shape
    torch.Size([200, 16])
    >>> adjacency.edge_index().shape
    torch.Size([2, 1000])
    """

    def __init__(self, draw: Callable[[], SparseMatrix]) -> None:
        self.draw = draw

    @classmethod
    def fixed(cls, matrix: SparseMatrix) -> "Adjacency":
        """An adjacency that uses the same matrix in every product."""
        return cls(lambda: matrix)

    @classmethod
    def of(
        cls,
        graph: Graph,
        normalization: str = "aug_norm",
        device: str | torch.device = "cpu",
        direction: str = "undirected",
    ) -> "Adjacency":
        """Â of the whole graph, on `device`. With D the degrees, `normalization` is one of:

        aug_norm:    (D+I)^-½ (A+I) (D+I)^-½
        first_order: I + D^-½ A D^-½
        bingge:      I + (D+I)^-½ (A+I) (D+I)^-½
        aug_rwalk:   (D+I)⁻¹ (A+I)
        sym:         D^-½ A D^-½

        `direction` is as in `fit`. With one, row i of A holds the arcs that reach node i, the left
        D the in-degrees, and the right D the out-degrees.
        """
        chosen = NORMALIZATIONS[check_choice("normalization", normalization, NORMALIZATIONS)]
        graph = graph.oriented(direction)
        edges = Edges(graph.adjacency, torch.device(device), graph.directed)
        return cls.fixed(edges.normalized(chosen))

    def edge_index(self) -> Tensor:
        """This pass's kept edges as a 2×E tensor of int64: sources in row 0, and targets in row 1.

        It has no self-loops. Each call is a use of the adjacency, as a product is.
        """
        return edge_list(self.draw())[0]

    def __matmul__(self, h: Tensor) -> Tensor:
        return functional.propagate(self.draw(), h)

    def mix(self, h: Tensor, scale: float, plus: Tensor) -> Tensor:
        """scale·Â·H + plus, in one pass."""
        return functional.propagate(self.draw(), h, scale, plus)


class CountedDraws:
    """A `draw` for `Adjacency` that always gives one matrix, and counts how often."""

    def __init__(self, matrix: SparseMatrix) -> None:
        self.matrix, self.count = matrix, 0

    def __call__(self) -> SparseMatrix:
        self.count += 1
        return self.matrix


def edge_list(matrix: SparseMatrix) -> tuple[Tensor, Tensor]:
    """PyG's `edge_index` and `edge_weight` of the non-zero entries off the diagonal."""
    # Row i of the matrix is what node i receives.
    source, target = matrix.rows.indices.long(), matrix.rows.entry_rows()
    kept = ((matrix.values != 0) & (source != target)).nonzero()[:, 0]
    return torch.stack([source[kept], target[kept]]), matrix.values[kept]
