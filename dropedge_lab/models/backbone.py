"""What a backbone is."""

from collections.abc import Iterator
from typing import Any, ClassVar

import torch
from torch import Tensor

from dropedge_lab.errors import DepthError, check_count, check_number
from dropedge_lab.graph import Graph
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.normalization import Normalization

MAX_DEPTH = 4096
MAX_HIDDEN = 65_536


class Backbone(torch.nn.Module):
    """A model that scores the classes of every node.

    The constructor only takes settings. A subclass makes its layers in `build`, which `fit` calls
    on a copy and under the run's seed, and defines `forward(x, adjacency)`: N×F features and Â in,
    N×C class scores out.
    """

    min_depth: ClassVar[int] = 1
    # Whether `x` may be sparse. The project's layers accept that, and torch.nn's do not.
    sparse_input: ClassVar[bool] = False
    # Replaces the run's normalisation, in a model that is defined with its own.
    normalization: ClassVar[Normalization | None] = None
    # It has learnt something about particular nodes, so it cannot predict on another graph.
    tied_to_graph: ClassVar[bool] = False

    # Two promises that make training faster. Each class makes its own: none is inherited.
    # In evaluation, nodes see each other only through products with Â, one hop a product.
    # Validation then computes only the rows that its nodes can reach.
    reads_neighbours_only: ClassVar[bool] = False
    # Every epoch runs the same operations on the same shapes, and reads no value back from the
    # device. A GPU then records one epoch as a CUDA graph, and replays it without Python.
    cuda_graph_safe: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.reads_neighbours_only = vars(cls).get("reads_neighbours_only", False)
        cls.cuda_graph_safe = vars(cls).get("cuda_graph_safe", False)

    def __init__(self, *, depth: int, hidden: int = 128, dropout: float = 0.5) -> None:
        super().__init__()
        self.depth = check_count("depth", depth, 1, MAX_DEPTH)
        self.hidden = check_count("model.hidden", hidden, 1, MAX_HIDDEN)
        self.dropout = check_number("model.dropout", dropout, 0, 1, below=True)
        if depth < self.min_depth:
            raise DepthError(
                f"{type(self).__name__} needs a depth of at least {self.min_depth}; got {depth}."
            )

    def build(self, features: int, classes: int) -> None:
        """Make the layers."""
        raise NotImplementedError

    def prepare(self, graph: Graph) -> None:
        """See the training graph, with only the training labels, once after `build`."""

    def losses(
        self, x: Any, adjacency: Adjacency, nodes: Tensor, labels: Tensor
    ) -> Iterator[Tensor]:
        """One epoch's losses on the training nodes; the optimiser steps after each."""
        yield torch.nn.functional.cross_entropy(self(x, adjacency).index_select(0, nodes), labels)

    def weight_decay(self, name: str, default: float) -> float:
        """The weight decay of the parameter with this name."""
        return default

    def relative_cost(self) -> float:
        """The cost of an epoch, in layers. A sweep guesses its time from this until it has run."""
        return self.depth
