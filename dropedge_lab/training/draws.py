"""The edges of each training pass: those that every method keeps."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from dropedge_lab.errors import InputError
from dropedge_lab.methods.method import Method
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import Normalization
from dropedge_lab.ops.sparse import SparseMatrix


@dataclass(eq=False)
class Draws:
    """Call it for one pass's adjacency.

    undropped: Â of all the edges.
    products:  how often a pass reads the adjacency.
    """

    edges: Callable[[], Edges]
    normalization: Normalization
    undropped: Callable[[], SparseMatrix]
    methods: list[Method]
    generator: torch.Generator
    products: int

    def __call__(self) -> Adjacency:
        kept, by_layer = None, []
        for method in self.methods:
            given = self.edges(), self.generator
            if method.draws_by_layer():
                by_layer.append((method, method.keep_by_layer(*given, self.products)))
            else:
                kept = self._both(kept, method.keep(*given), method)

        def draw() -> SparseMatrix:
            keep = kept
            for method, masks in by_layer:
                keep = self._both(keep, next(masks), method)
            return self._matrix(keep)

        return Adjacency(draw) if by_layer else Adjacency.fixed(draw())

    def _matrix(self, keep: Tensor | None) -> SparseMatrix:
        if keep is None:
            return self.undropped()
        return self.edges().normalized(self.normalization, keep)

    def _both(self, kept: Tensor | None, keep: Tensor | None, author: object) -> Tensor | None:
        """The entries in both masks, where None keeps all. `author` is what drew `keep`."""
        if keep is None:
            return kept
        if keep.dtype != torch.bool or keep.shape != (len(self.edges()),):
            raise InputError(
                f"{type(author).__name__}.keep must return {len(self.edges())} booleans, "
                f"one for each entry; got {keep.dtype} of shape {tuple(keep.shape)}."
            )
        return keep if kept is None else kept & keep
