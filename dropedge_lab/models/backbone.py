"""The base class of every model."""

from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor

from dropedge_lab.errors import DepthError, NotApplicableError, check_count, check_number
from dropedge_lab.graph import Graph
from dropedge_lab.models.user_code import is_user_code
from dropedge_lab.ops.adjacency import Adjacency
from dropedge_lab.ops.normalization import Normalization
from dropedge_lab.tasks import TASKS
from dropedge_lab.tasks.classes import Classes
from dropedge_lab.tasks.task import Task

MAX_DEPTH = 4096
MAX_HIDDEN = 65_536


class TrainingDefaults(NamedTuple):
    """What `fit` trains a model with, unless its `TrainSettings` say otherwise."""

    lr: float = 0.01
    weight_decay: float = 5e-4
    epochs: int = 400


class Backbone(torch.nn.Module):
    """The base class of every model: it scores the classes of each node of a graph.

    The constructor only stores settings. A subclass makes its layers in `build`, which `fit` calls
    on a copy and under the run's seed, and defines `forward(x, adjacency)`, which takes the N×F
    features and the normalised adjacency Â, and returns N×C class scores (logits). For several
    labels C is their number, and in regression it is 1.

    In the models' equations, Hₗ is layer l's output, Wₗ and bₗ are its weights and bias, σ is ReLU,
    and A and D are the adjacency and degree matrices.

    depth:   the number of layers.
    hidden:  the width of the hidden layers.
    dropout: the dropout rate, at least 0 and below 1.

    >>> import dropedge_lab as lab
    >>> class SGC(lab.Backbone):
    ...     def build(self, features, classes):
    ...         self.linear = lab.Linear(features, classes)
    ...
    ...     def forward(self, x, adjacency):
    ...         for _ in range(self.depth):
    ...             x = adjacency @ x
    ...         return self.linear(x)
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> result = lab.fit(graph, SGC(depth=2), settings=lab.TrainSettings(epochs=5))
    """

    min_depth: ClassVar[int] = 1
    # Whether `x` may be sparse. The project's layers accept that, and torch.nn's do not.
    sparse_input: ClassVar[bool] = False
    # Replaces the run's normalisation, in a model that is defined with its own.
    normalization: ClassVar[Normalization | None] = None
    # Whether it stores something about particular nodes, and so cannot predict on another graph.
    tied_to_graph: ClassVar[bool] = False
    # Whether the features matter to it, so that a method may add some.
    reads_features: ClassVar[bool] = True
    # The same of the edges. A subclass does not inherit a False.
    reads_edges = True
    # The names of the tasks that it can learn, and the one that it was built for.
    tasks: ClassVar[tuple[str, ...]] = tuple(TASKS)
    task: Task = Classes()

    # The `direction` that it is trained with; see models/direction.py.
    reads_direction = "undirected"

    # Two declarations that allow faster training. A subclass does not inherit them.
    # In evaluation, nodes exchange values only through products with Â, each of which is one hop.
    # Validation then computes only the rows that the validation nodes depend on.
    reads_neighbours_only: ClassVar[bool] = False
    # Every epoch runs the same operations on the same shapes, and reads no value back from the
    # device. A GPU then records one epoch as a CUDA graph, and replays it without Python.
    cuda_graph_safe: ClassVar[bool] = False

    # The same as under `train:` in its YAML file. Like that file, they do not pass to a subclass.
    training_defaults: ClassVar[TrainingDefaults] = TrainingDefaults()
    # Whether a pass runs code that is not ours, which may change its inputs, cache or checkpoint.
    runs_user_code: ClassVar[bool] = False
    # Set it before `build` to load weights that release 0.2 stored. That release gave a PyG model
    # no `edge_attr`, and took only the very last layer for the class scores.
    is_from_0_2 = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.reads_edges = vars(cls).get("reads_edges", True)
        cls.reads_neighbours_only = vars(cls).get("reads_neighbours_only", False)
        cls.cuda_graph_safe = vars(cls).get("cuda_graph_safe", False)
        cls.training_defaults = vars(cls).get("training_defaults", TrainingDefaults())
        cls.runs_user_code = vars(cls).get("runs_user_code", is_user_code(cls))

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
        """Make the layers, for this many input features and classes."""
        raise NotImplementedError

    def build_for(self, features: int, task: Task) -> None:
        """`build`, with the output that the task needs."""
        self.check_task(task)
        self.task = task
        self.build(features, task.width)

    def check_task(self, task: Task) -> None:
        if task.name not in self.tasks:
            raise NotApplicableError(
                f"{type(self).__name__} is defined only for {' and '.join(self.tasks)}, but the "
                f"task is {task.name}. Choose another model."
            )

    def prepare(self, graph: Graph) -> None:
        """Precompute from the training graph, once after `build`. Only training labels are set."""

    def losses(
        self, x: Any, adjacency: Adjacency, nodes: Tensor, labels: Tensor
    ) -> Iterator[Tensor]:
        """Yield one epoch's losses on the training nodes. The optimiser steps after each."""
        yield self.task.loss(self(x, adjacency).index_select(0, nodes), labels)

    def weight_decay(self, name: str, default: float) -> float:
        """The weight decay of the parameter with this name. `default` is the run's."""
        return default

    def relative_cost(self) -> float:
        """An epoch's cost in layers, from which a sweep estimates its time before any run ends."""
        return self.depth
