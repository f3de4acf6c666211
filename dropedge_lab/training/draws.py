"""The edges of each training pass: those that the sampler and every method keep."""

import torch
from torch import Tensor

from dropedge_lab.errors import InputError
from dropedge_lab.methods.method import Method
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.normalization import Normalization
from dropedge_lab.ops.sparse import SparseMatrix
from dropedge_lab.samplers.sampler import Sampler


class Draws:
    """Call it for one pass's adjacency.

    undropped: Â of all the edges.
    products:  how often a pass reads the adjacency.
    """

    def __init__(
        self,
        edges: Edges,
        normalization: Normalization,
        undropped: SparseMatrix,
        sampler: Sampler,
        methods: list[Method],
        generator: torch.Generator,
        products: int,
    ) -> None:
        self._edges, self._normalization, self._undropped = edges, normalization, undropped
        self._sampler, self._methods = sampler, methods
        self._generator, self._products = generator, products

    def __call__(self) -> Adjacency:
        given, sampler = (self._edges, self._generator), self._sampler
        kept = None
        for method in self._methods:
            kept = self._both(kept, method.keep(*given), method)
        if not sampler.layerwise:
            return Adjacency.fixed(self._matrix(self._both(kept, sampler.keep(*given), sampler)))
        masks = sampler.keep_by_layer(*given, self._products)
        return Adjacency(lambda: self._matrix(self._both(kept, next(masks), sampler)))

    def _matrix(self, keep: Tensor | None) -> SparseMatrix:
        return (
            self._undropped if keep is None else self._edges.normalized(self._normalization, keep)
        )

    def _both(self, kept: Tensor | None, keep: Tensor | None, author: object) -> Tensor | None:
        if keep is None:
            return kept
        if keep.dtype != torch.bool or keep.shape != (len(self._edges),):
            raise InputError(
                f"{type(author).__name__}.keep must return {len(self._edges)} booleans, "
                f"one for each entry; got {keep.dtype} of shape {tuple(keep.shape)}."
            )
        return keep if kept is None else kept & keep
