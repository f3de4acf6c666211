"""The base class of every method, and what its hooks are given."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from dropedge_lab.errors import InputError, NotApplicableError
from dropedge_lab.graph import Graph
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.user_code import lent
from dropedge_lab.ops import functional
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.edges import Edges
from dropedge_lab.ops.plain import Activation, Features
from dropedge_lab.ops.sparse import SparseMatrix
from dropedge_lab.tasks.task import Task

NO_HIDDEN_LAYER = (
    "has no hidden layer that a method can see. Give it more layers; in a backbone of your own, "
    "use GraphConv, or pass each layer's output through between_layers."
)


@dataclass(frozen=True)
class Layer:
    """One of a model's hidden layers.

    index: its place among them, from 0, in the order in which they run.
    width: the number of columns of its output.
    """

    index: int
    width: int
    _input: Tensor | Callable[[], Tensor] | None

    @cached_property
    def input(self) -> Tensor | None:
        """Its input, if that is hidden features of the same width, and otherwise None.

        It is taken before the previous layer's dropout, which would add up along skipped layers.
        """
        return self._input() if callable(self._input) else self._input


@dataclass(frozen=True, kw_only=True)
class Pass:
    """One forward pass in training. In the inductive setting it has only the training graph.

    loss:          the model's loss, after the methods that come before this one.
    scores:        the N×C class scores (logits).
    x, adjacency:  what the model was given: the features, and Â with this pass's edges.
    nodes, labels: the training nodes, and their labels as `task.loss` takes them.
    task:          the graph's `Task`.
    again:         call it for another pass, which draws its own edges and dropout.
    """

    loss: Tensor
    scores: Tensor
    x: Features
    adjacency: Adjacency
    nodes: Tensor
    labels: Tensor
    task: Task
    again: Callable[[], "Pass"]
    _hidden: Callable[[], Sequence[Tensor]]

    @property
    def hidden(self) -> Sequence[Tensor]:
        """Each hidden layer's output, after every method and before the activation."""
        if not (hidden := self._hidden()):
            raise NotApplicableError(
                f"The loss reads hidden features, but the model {NO_HIDDEN_LAYER}"
            )
        return hidden


class Method(torch.nn.Module):
    """The base class of every method: a regulariser that plugs into any backbone.

    A subclass overrides any of the hooks: `transform` for the graph; `rewire`, `keep`,
    `keep_by_layer` and `weigh` for the edges; `examples` for an epoch's data; `hidden` for the
    features between layers; `loss`; and `correct` for the trained model's scores. Its constructor
    only stores keyword settings. Learnt parameters are made in `build`, and are trained and saved
    with the model's.

    >>> import torch
    >>> import dropedge_lab as lab
    >>> class Noise(lab.Method):
    ...     def __init__(self, *, deviation=0.1):
    ...         super().__init__()
    ...         self.deviation = deviation
    ...
    ...     def hidden(self, h, layer):
    ...         return h + self.deviation * torch.randn_like(h) if self.training else h
    >>> graph, settings = lab.make_sbm(nodes=200, edges=500), lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.GCNb(depth=4), method=Noise(), settings=settings)
    """

    # Two declarations that allow faster training. A subclass does not inherit them.
    # In evaluation, `hidden` and `weigh` treat each row on its own. Validation then computes only
    # the rows that the validation nodes depend on.
    row_by_row: ClassVar[bool] = False
    # Every epoch runs the same operations on the same shapes, and reads no value back from the
    # device. A GPU then records one epoch as a CUDA graph, and replays it without Python.
    cuda_graph_safe: ClassVar[bool] = False
    # Whether it chooses edges by the graph's features, which it reads before any `examples`.
    compares_features: ClassVar[bool] = False
    # If `transform` changes only the "edges" or only the "features", a sweep skips the models that
    # do not read those. Otherwise that shows only when a run starts.
    changes_only: ClassVar[str | None] = None
    # False runs `transform` in every training: for one that reads a file, which no cache watches.
    caches_transform: ClassVar[bool] = True
    # A `rewire` that reuses a stored graph sets this to the time that making the graph took.
    rewire_seconds: float | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.row_by_row = vars(cls).get("row_by_row", False)
        cls.cuda_graph_safe = vars(cls).get("cuda_graph_safe", False)
        # A subclass may redefine `hidden`.
        fused = vars(cls).get("hidden_activated", Method.hidden_activated)
        cls.hidden_activated = fused  # type: ignore[method-assign]

    def __init__(self) -> None:
        super().__init__()

    def check(self, model: Backbone) -> None:
        """Raise NotApplicableError if this method makes no sense on `model`, which is not built.

        A model that lacks what the hooks need is refused in any case.
        """

    def build(self, layers: Sequence[Layer]) -> None:
        """Make the learnt parameters, if any, for the model's hidden layers."""

    def prepare(self, graph: Graph) -> None:
        """Precompute from the training graph, once after `build`. Only training labels are set."""

    def transform(self, graph: Graph) -> Graph:
        """Return the graph to train and predict on. It runs before `build`, and is cached.

        Only training labels are set. It may change the edges and the features, and append nodes;
        see `Graph.with_nodes` and the other `with_` methods. If the split hides nodes, it is called
        first on the nodes that training sees, and then on each larger graph.
        """
        return graph

    def rewire(self, graph: Graph, seed: int) -> sp.csr_array:
        """Return the whole run's adjacency, evaluation included; symmetric unless `directed`."""
        return graph.adjacency

    def keep(self, edges: Edges, generator: torch.Generator) -> Tensor | None:
        """Draw the entries that a training pass keeps: `len(edges)` booleans, or None for all."""
        return None

    def keep_by_layer(
        self, edges: Edges, generator: torch.Generator, layers: int
    ) -> Iterator[Tensor | None]:
        """Yield what each of a pass's `layers` products with Â keeps. It must not end."""
        while True:
            yield self.keep(edges, generator)

    def examples(
        self, x: Features, nodes: Tensor, labels: Tensor
    ) -> tuple[Features, Tensor, Tensor]:
        """Return an epoch's features, the nodes to take its loss on, and their labels."""
        return x, nodes, labels

    def weigh(self, matrix: SparseMatrix) -> SparseMatrix:
        """Return the matrix for one product with Â, in training and in evaluation."""
        return matrix

    def hidden(self, h: Tensor, layer: Layer) -> Tensor:
        """Change a hidden layer's N×d output before its activation, in training and evaluation."""
        return h

    def hidden_activated(self, h: Tensor, layer: Layer, activation: Activation) -> Tensor:
        """activation(`hidden`). Override it to do both in one pass over the nodes."""
        return functional.activate(self.hidden(h, layer), activation)

    def loss(self, run: Pass) -> Tensor:
        """Return the loss to minimise, such as `run.loss` plus a penalty."""
        return run.loss

    def correct(self, scores: np.ndarray, graph: Graph) -> np.ndarray:
        """Return the trained model's N×C scores, improved. Only training labels are set."""
        return scores

    @classmethod
    def replaces_graph(cls) -> bool:
        """Whether it overrides `rewire`, so that a run never sees the real edges."""
        return cls.rewire is not Method.rewire

    def draws_by_layer(self) -> bool:
        """Whether a pass calls `keep_by_layer`, in place of `keep`."""
        return overrides(self, "keep_by_layer")

    def dropped_share(self) -> float | None:
        """The share of edges that it drops, if that is known. At 0 it is meant to do nothing."""
        return None

    # A run calls `check` and `prepare` through these, since a sampler's take other arguments.

    def on_model(self, model: Backbone) -> None:
        self.check(model)

    def on_graph(self, graph: Graph) -> None:
        """Called with the whole graph, before any training."""
        if self.replaces_graph() and graph.split.periods is not None:
            raise NotApplicableError(
                f"{type(self).__name__} makes new edges from all the nodes, but a split by time "
                "hides the later ones from training. Choose another method or split."
            )

    def on_attach(self, graph: Graph) -> None:
        self.prepare(lent(graph, self.prepare))

    def on_edges(self, graph: Graph, edges: Edges) -> None:
        """Called with the training graph and its edges, before the first `keep`."""


# The hooks that draw edges for a pass, all that choose edges, and those that act within a pass.
DRAW_HOOKS = ("keep", "keep_by_layer")
EDGE_HOOKS = ("rewire", *DRAW_HOOKS)
PASS_HOOKS = ("weigh", "hidden", "loss")
HOOKS = ("transform", *EDGE_HOOKS, "examples", *PASS_HOOKS, "correct")


def overrides(method: Method, *hooks: str) -> bool:
    """Whether the method defines any of these hooks."""
    return any(getattr(type(method), hook) is not getattr(Method, hook) for hook in hooks)


def check_rows(name: str, layers: Sequence[Layer]) -> None:
    """Refuse to rescale each row by its own size where that would leave nothing of it."""
    if any(layer.width == 1 for layer in layers):
        raise NotApplicableError(
            f"{name} rescales each node's features, but a layer of this model has only one, as "
            "where APPNP propagates a number. Choose another model or method."
        )


def checked(method: Method, hook: str, result: Any, like: Tensor | SparseMatrix) -> Any:
    """A hook's result, which must be of the kind and shape that the hook was given."""
    kind = Tensor if isinstance(like, Tensor) else SparseMatrix
    if isinstance(result, kind) and result.shape == like.shape:
        return result
    got = f"shape {tuple(result.shape)}" if isinstance(result, kind) else type(result).__name__
    raise InputError(
        f"{type(method).__name__}.{hook} must return a {kind.__name__} of shape "
        f"{tuple(like.shape)}; got {got}."
    )
