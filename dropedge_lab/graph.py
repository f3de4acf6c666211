"""The graph, its features, labels and split: immutable, and checked when built."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from dropedge_lab.arrays import as_array, whole_numbers
from dropedge_lab.edge_table import EdgeTable
from dropedge_lab.errors import InputError, check_choice, check_count
from dropedge_lab.tasks import task_named
from dropedge_lab.tasks.classes import Classes
from dropedge_lab.tasks.task import Task

SPLIT_PARTS = ("train", "val", "test")
DIRECTIONS = ("undirected", "forward", "reverse")
REPEATED = ("max", "sum", "count")
_CSR_PARTS = ("indptr", "indices", "data")
# A run makes many copies of a graph, and checking ten million edges takes seconds.
_CHECKED: WeakValueDictionary[tuple[int, bool], sp.csr_array] = WeakValueDictionary()


@dataclass(frozen=True)
class Cleaning:
    """How many self-loops, repeated edges and reversed edges were removed from the input."""

    self_loops: int = 0
    duplicates: int = 0
    reversed: int = 0


@dataclass(frozen=True, eq=False)
class Split:
    """The training, validation and test nodes of a graph. No node may be in two sets.

    train, val, test: node indices or a boolean mask, each kept as sorted indices.
    name: the split's name in tables. Results on splits of different names are never pooled.
    count: if it is one of several splits that come with the data, how many there are.
    periods: in a `time_split`, each node's period, labelled or not: 0 for training, 1 for
        validation, 2 for testing. Training and validation see no node of a later period.

    >>> import dropedge_lab as lab
    >>> split = lab.Split(train=[3, 0], val=[1], test=[False, False, True, False])
    >>> split.train, split.test
    (array([0, 3]), array([2]))
    """

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray
    name: str = "given"
    count: int = 1
    periods: np.ndarray | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for part in SPLIT_PARTS:
            given = as_array(f"The {part} set", getattr(self, part))
            indices = whole_numbers(f"The {part} set", given)
            nodes = np.flatnonzero(indices) if given.dtype == bool else np.sort(indices)
            if not np.diff(nodes).all():
                raise InputError(
                    f"The {part} set names a node twice; give distinct indices or, for a mask, "
                    "booleans."
                )
            object.__setattr__(self, part, nodes)
        for first, second in combinations(SPLIT_PARTS, 2):
            shared = np.intersect1d(getattr(self, first), getattr(self, second), assume_unique=True)
            if shared.size:
                raise InputError(
                    f"Node {shared[0]} is in both the {first} and the {second} set; "
                    "put each node in one set at most."
                )


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A simple graph with node features, labels and a split: what `fit` trains on.

    The loaders and `from_scipy`, `from_networkx` and `from_pyg` make one for you. It may share
    the arrays that you pass, and is checked and hashed only once, so do not change them in place.

    adjacency:     N×N positive weights with an empty diagonal, from `undirected` or `directed`.
    features:      N×F, dense or sparse.
    labels:        for `classes`, N class indices, −1 where unknown. For `multilabel`, N×L of 0 and
                   1, a row of −1 where unknown. For `regression`, N numbers, NaN where unknown.
    split:         the `Split` into training, validation and test nodes.
    name:          the graph's name in tables and messages.
    class_names:   a name for each class or label. Default: their numbers.
    inductive:     whether training sees only the subgraph of the training nodes.
    cleaning:      how many self-loops and repeated edges `undirected` removed.
    node_ids:      the source's own name for each node, if it has any; see `ids`.
    preprocessing: how a loader encoded the features and classes, as JSON values. Given back to the
                   loader, it encodes another graph in the same way.
    notes:         what the loader assumed or left out, in sentences. Those that begin with
                   “Warning” are signs that the source was misread.
    roles:         which column is the `id`, `label`, `split`, `time`, `source`, `target`, `weight`.
    task:          `classes`, `multilabel` or `regression`. It is kept as a `Task`.
    directed:      whether `adjacency[s, t]` is an arc from s to t. If not, it must be symmetric.
    edge_table:    the edge list's own rows and columns, if a loader kept them.
    repeated:      how an arc and its reverse merge when direction is dropped; see `undirected`.
    unlisted:      whether each node is only in the edge list, if any is.
    added:         how many nodes, at the end, a transform has added. They are in no split.
    views:         if the split hides nodes and a transform has run, what it made of the nodes that
                   training sees and, under a split by time, of those that validation sees.

    >>> import numpy as np
    >>> import dropedge_lab as lab
    >>> adjacency, _ = lab.undirected(4, [0, 1, 2], [1, 2, 3])
    >>> lab.Graph(adjacency, np.eye(4), [0, 0, 1, 1], lab.Split([0, 3], [1], [2]), name="path")
    Graph('path', nodes=4, edges=3, features=4, classes=2, split='given')
    """

    adjacency: sp.csr_array
    features: np.ndarray | sp.csr_array
    labels: np.ndarray
    split: Split
    name: str = "graph"
    class_names: tuple[str, ...] = ()
    inductive: bool = False
    cleaning: Cleaning = field(default_factory=Cleaning)
    node_ids: np.ndarray | None = None
    preprocessing: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    roles: Mapping[str, str | None] = field(default_factory=dict)
    task: Task = field(default_factory=Classes)
    directed: bool = False
    edge_table: EdgeTable | None = None
    repeated: str = "max"
    unlisted: np.ndarray | None = None
    added: int = 0
    views: tuple["Graph", ...] = ()

    def __post_init__(self) -> None:
        features = self.features
        task = self.task if isinstance(self.task, Task) else task_named(self.task)
        is_checked = _CHECKED.get((id(self.adjacency), self.directed)) is self.adjacency
        fields = {
            "adjacency": self.adjacency if is_checked else _canonical_csr(self.adjacency),
            "features": _canonical_csr(features)
            if sp.issparse(features)
            else np.ascontiguousarray(features, dtype=np.float32),
            "labels": task.as_labels(self.labels),
            "task": task,
            "node_ids": None if self.node_ids is None else as_text(self.node_ids),
        }
        for name, value in fields.items():
            object.__setattr__(self, name, value)
        if not is_checked:
            self._check_edges()
            _CHECKED[id(self.adjacency), self.directed] = self.adjacency
        self._check_nodes()
        task = task.fitted(tuple(map(str, self.class_names)), self.labels, self.split.train)
        object.__setattr__(self, "task", task)
        object.__setattr__(self, "class_names", task.names)

    @property
    def num_nodes(self) -> int:
        return int(self.adjacency.shape[0])

    @property
    def num_edges(self) -> int:
        """The number of undirected edges or, if directed, of arcs."""
        return int(self.adjacency.nnz if self.directed else self.adjacency.nnz // 2)

    @property
    def num_features(self) -> int:
        return int(self.features.shape[1])

    @property
    def num_classes(self) -> int:
        return len(self.class_names)

    @property
    def is_labelled(self) -> np.ndarray:
        """Whether each node's label is known."""
        return self.task.is_labelled(self.labels)

    @property
    def ids(self) -> np.ndarray:
        """Each node's id as text: the source's own, or else its number."""
        ids = as_text(np.arange(self.num_nodes)) if self.node_ids is None else self.node_ids
        if ids.shape != (self.num_nodes,):
            raise InputError(f"{self.num_nodes} nodes need one id each; got shape {ids.shape}.")
        return ids

    @property
    def feature_names(self) -> list[str]:
        """For each feature, in words, the column or file that it came from."""
        encodings = self.preprocessing.get("features", ())
        names = [repr(each["name"]) for each in encodings for _ in range(each["width"])]
        return [*names, *["the features"] * self.num_features][: self.num_features]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that a result depends on. Names and ids are left out."""
        sizes = (self.num_nodes, self.num_features, self.num_classes, bool(self.inductive))
        digest = hashlib.sha256(repr(sizes).encode())
        if self.directed:
            digest.update(b"directed" if self.repeated == "max" else b"directed, adding up")
        if self.edge_table and self.edge_table.adds_to(self.adjacency, self.roles.get("weight")):
            digest.update(self.edge_table.digest())
        parts = [self.labels, *(getattr(self.split, part) for part in SPLIT_PARTS)]
        parts += [] if self.split.periods is None else [self.split.periods]
        for matrix in (self.adjacency, self.features):
            if isinstance(matrix, np.ndarray):
                parts.append(matrix)
            else:
                parts += [matrix.indptr, matrix.indices, matrix.data]
        for part in parts:
            digest.update(repr(part.shape).encode())
            digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()[:16]

    def check_trainable(self, *, validates: bool = True) -> None:
        """Raise InputError unless there are labels, a training node and a validation node."""
        if not self.task.width:
            raise InputError(
                f"{self.name} has edges but no labels, so it can be described but not trained on; "
                "give labels (for dataset=csv, a node table as dataset.nodes)."
            )
        if not (self.split.train.size and (self.split.val.size or not validates)):
            raise InputError("Training needs at least one training node and one validation node.")

    def as_undirected(self) -> "Graph":
        """The graph that the same edges give when their direction is dropped."""
        if not self.directed:
            return self
        adjacency, cleaning = without_direction(self.adjacency, self.cleaning, self.repeated)
        views = tuple(view.as_undirected() for view in self.views)
        return replace(self, adjacency=adjacency, cleaning=cleaning, directed=False, views=views)

    @property
    def seen_in_training(self) -> np.ndarray | None:
        """The nodes that training sees, or None if it sees the whole graph."""
        if self.split.periods is not None:
            return np.flatnonzero(self.split.periods == 0)
        return self.split.train if self.inductive else None

    def oriented(self, direction: str) -> "Graph":
        """The graph `undirected`, as it is (`forward`), or with each arc turned (`reverse`)."""
        if check_choice("direction", direction, DIRECTIONS) == "undirected":
            return self.as_undirected()
        if not self.directed:
            raise InputError(
                f"{self.name} is undirected, so a direction would have no effect. Read it with "
                "dataset.directed=true (in Python, directed=True), or leave out direction."
            )
        if direction == "forward":
            return self
        return self.in_every_view(lambda each: replace(each, adjacency=each.adjacency.T))

    def in_every_view(self, change: Callable[["Graph"], "Graph"]) -> "Graph":
        """The graph after `change`, which is also made to each of its `views`."""
        changed = change(self)
        return replace(changed, views=tuple(map(change, self.views))) if self.views else changed

    def training_view(self) -> "Graph":
        """A copy with only the training labels, and only the nodes that training sees."""
        if (seen := self.seen_in_training) is None:
            return self.with_training_labels()
        return (self.views[0] if self.views else self.subgraph(seen)).with_training_labels()

    def with_training_labels(self) -> "Graph":
        """A copy with every node, and no label but the training nodes'."""
        train, nothing = self.split.train, np.empty(0, np.int64)
        labels = self.task.blank(self.labels)
        labels[train] = self.labels[train]
        split = replace(self.split, val=nothing, test=nothing)
        views = tuple(view.with_training_labels() for view in self.views)
        return replace(self, labels=labels, split=split, views=views)

    def known_labels(self) -> np.ndarray:
        """The training labels as numbers: one-hot, 0 or 1, or standardised. Other rows are 0."""
        known = np.zeros((self.num_nodes, self.task.width), np.float32)
        known[self.split.train] = self.task.as_columns(self.labels[self.split.train])
        return known

    def with_features(self, more: np.ndarray) -> "Graph":
        """A copy with these N×k columns after its own features."""
        if isinstance(self.features, np.ndarray):
            return replace(self, features=np.hstack([self.features, more]))
        return replace(self, features=sp.hstack([self.features, sp.csr_array(more)], "csr"))

    def with_nodes(self, count: int = 1, features: ArrayLike | None = None) -> "Graph":
        """A copy with `count` more nodes, with no edges or labels, and these features or zeros."""
        nodes, shape = self.num_nodes + check_count("count", count, 0), (count, self.num_features)
        rows = sp.csr_array(shape if features is None else _as_rows(features, shape))
        adjacency, own = self.adjacency.copy(), self.features
        adjacency.resize((nodes, nodes))

        def extended(values: np.ndarray | None, filler: object) -> Any:
            return values if values is None else np.r_[values, np.full(count, filler, values.dtype)]

        return replace(
            self,
            adjacency=adjacency,
            features=sp.vstack([own, rows]) if sp.issparse(own) else np.r_[own, rows.toarray()],
            labels=np.r_[self.labels, self.task.blank(self.labels[:1]).repeat(count, 0)],
            split=replace(self.split, periods=extended(self.split.periods, 0)),
            node_ids=extended(self.node_ids, ""),
            unlisted=extended(self.unlisted, False),
            added=self.added + count,
        )

    def with_edges(self, source: ArrayLike, target: ArrayLike, weight: ArrayLike = 1) -> "Graph":
        """A copy that also has these edges or, if directed, arcs. A number stands for many."""
        source, target, weight = map(np.ravel, np.broadcast_arrays(source, target, weight))
        more, _ = directed(self.num_nodes, source, target, weight)
        return self.with_adjacency(self.adjacency.maximum(more))

    def with_adjacency(self, matrix: sp.sparray | np.ndarray) -> "Graph":
        """A copy with this N×N matrix's edges in place of its own, less any self-loops.

        Unless the graph is directed, an edge weighs the larger of its two entries.
        """
        entries, nodes = sp.coo_array(matrix), self.num_nodes
        if entries.shape != (nodes, nodes):
            raise InputError(f"{nodes} nodes need a {nodes}×{nodes} matrix; got {entries.shape}.")
        entries.sum_duplicates()
        build = directed if self.directed else undirected
        return replace(self, adjacency=build(nodes, entries.row, entries.col, entries.data)[0])

    def with_pyg(self, transform: Callable[[Any], Any]) -> "Graph":
        """A copy after this PyTorch Geometric transform, which sees no labels and a dense `x`.

        Any attribute that it gives the nodes, such as an encoding, is added to the features.
        """
        from dropedge_lab.pyg_transform import applied

        adjacency, features = applied(transform, self.adjacency, self.features)
        larger = self.with_nodes(features.shape[0] - self.num_nodes)
        return replace(larger.with_adjacency(adjacency), features=features)

    def without_added(self) -> "Graph":
        """The graph among the nodes that no transform added."""
        return self.subgraph(np.arange(self.num_nodes - self.added)) if self.added else self

    def validation_view(self) -> "Graph":
        """The graph on which the epoch is chosen: itself, less the test period of a time split."""
        if (periods := self.split.periods) is None:
            return self
        return self.views[1] if self.views else self.subgraph(np.flatnonzero(periods <= 1))

    def subgraph(self, nodes: np.ndarray) -> "Graph":
        """The graph among these sorted nodes, which keep their order."""
        train, val, test = (np.isin(nodes, getattr(self.split, part)) for part in SPLIT_PARTS)
        periods = None if self.split.periods is None else self.split.periods[nodes]
        numbers = np.full(self.num_nodes, -1, np.int32)
        numbers[nodes] = np.arange(len(nodes))
        return replace(
            self,
            edge_table=None if self.edge_table is None else self.edge_table.renumbered(numbers),
            adjacency=self.adjacency[nodes][:, nodes],
            features=self.features[nodes],
            labels=self.labels[nodes],
            node_ids=None if self.node_ids is None else self.node_ids[nodes],
            unlisted=None if self.unlisted is None else self.unlisted[nodes],
            split=Split(train, val, test, self.split.name, periods=periods),
            added=int(np.sum(np.greater_equal(nodes, self.num_nodes - self.added))),
            views=(),
        )

    def __repr__(self) -> str:
        return (
            f"Graph({self.name!r}, nodes={self.num_nodes}, edges={self.num_edges}, "
            f"features={self.num_features}, {self.task.name}={self.task.width}, "
            f"split={self.split.name!r})"
        )

    def _check_edges(self) -> None:
        adjacency = self.adjacency
        if adjacency.shape[0] != adjacency.shape[1]:
            raise InputError(f"The adjacency must be square; got shape {adjacency.shape}.")
        if not self.num_nodes:
            raise InputError("The graph has no nodes.")
        _check_weights(adjacency.data)
        if adjacency.diagonal().any() or not (self.directed or _is_symmetric(adjacency)):
            raise InputError(
                "The adjacency must be symmetric with no self-loops; build it with undirected(). "
                "To keep direction, build it with directed() and pass directed=True."
            )

    def _check_nodes(self) -> None:
        nodes, features = self.num_nodes, self.features
        if features.ndim != 2 or features.shape[0] != nodes or len(self.labels) != nodes:
            raise InputError(
                f"{nodes} nodes need one row of features and one label each; "
                f"got shapes {features.shape} and {self.labels.shape}."
            )
        if not np.isfinite(features if isinstance(features, np.ndarray) else features.data).all():
            raise InputError("Features must be finite; fill or remove the missing values.")
        for part in SPLIT_PARTS:
            members = getattr(self.split, part)
            if members.size and (members[0] < 0 or members[-1] >= nodes):
                raise InputError(f"The {part} set names nodes outside 0…{nodes - 1}.")
            if not self.task.is_labelled(self.labels[members]).all():
                raise InputError(f"The {part} set has unlabelled nodes; leave them out of it.")
        if self.split.periods is not None and self.split.periods.shape != (nodes,):
            raise InputError(f"{nodes} nodes need one time each; got {self.split.periods.size}.")


def undirected(
    num_nodes: int,
    source: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    repeated: str = "max",
) -> tuple[sp.csr_array, Cleaning]:
    """Turn an edge list into the symmetric N×N adjacency that `Graph` takes.

    Self-loops are removed. Repeated and reversed edges merge into one. Returns the adjacency, and
    the counts of what was removed.

    num_nodes:      N.
    source, target: the ends of each of E edges, as numbers from 0 to N−1.
    weight:         E weights, none negative; 0 makes no edge. Default: all 1.
    repeated:       a merged edge weighs the `max` or the `sum` of its rows' weights, or their
                    `count`. Two directions that weigh the same are one edge, listed each way, and
                    do not add up.

    >>> import dropedge_lab as lab
    >>> adjacency, cleaning = lab.undirected(3, source=[0, 1, 1, 2], target=[1, 0, 2, 2])
    >>> adjacency.toarray()
    array([[0., 1., 0.],
           [1., 0., 1.],
           [0., 1., 0.]], dtype=float32)
    >>> cleaning
    Cleaning(self_loops=1, duplicates=0, reversed=1)
    """
    return without_direction(*directed(num_nodes, source, target, weight, repeated), repeated)


def directed(
    num_nodes: int,
    source: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    repeated: str = "max",
) -> tuple[sp.csr_array, Cleaning]:
    """Like `undirected`, for `Graph(..., directed=True)`: entry [s, t] is the arc from s to t.

    Repeated arcs merge, but an arc and its reverse stay apart.

    num_nodes, source, target, weight, repeated: see `undirected`.

    >>> import dropedge_lab as lab
    >>> adjacency, cleaning = lab.directed(3, source=[0, 1, 1, 1], target=[1, 0, 2, 2])
    >>> adjacency.toarray()
    array([[0., 1., 0.],
           [1., 0., 1.],
           [0., 0., 0.]], dtype=float32)
    >>> cleaning
    Cleaning(self_loops=0, duplicates=1, reversed=0)
    """
    tails = _node_numbers("Edge sources", source, num_nodes)
    heads = _node_numbers("Edge targets", target, num_nodes)
    weights = np.ones(tails.size, np.float32) if weight is None else np.asarray(weight, np.float32)
    if not tails.shape == heads.shape == weights.shape:
        raise InputError(
            "Each edge needs one source, one target and one weight; "
            f"got shapes {tails.shape}, {heads.shape} and {weights.shape}."
        )
    _check_weights(weights)
    if check_choice("dataset.repeated", repeated, REPEATED) == "count":
        weights = np.sign(weights)

    loops = tails == heads
    self_loops = np.unique(tails[loops]).size
    merge = np.maximum if repeated == "max" else np.add
    arcs = _merged(num_nodes, tails, heads, np.where(loops, 0, weights), merge)
    cleaning = Cleaning(self_loops=self_loops, duplicates=tails.size - arcs.nnz)
    arcs.eliminate_zeros()
    return _canonical_csr(arcs), cleaning


def without_direction(
    arcs: sp.csr_array, cleaning: Cleaning, repeated: str = "max"
) -> tuple[sp.csr_array, Cleaning]:
    back = arcs.T.tocsr()
    adjacency = arcs.maximum(back)
    if repeated != "max":
        adjacency += arcs.minimum(back).multiply(arcs != back)
    adjacency = _canonical_csr(adjacency)
    return adjacency, replace(cleaning, reversed=arcs.nnz - adjacency.nnz // 2)


def _as_rows(features: Any, shape: tuple[int, int]) -> Any:
    rows = features if sp.issparse(features) else np.atleast_2d(np.asarray(features))
    if rows.shape != shape:
        raise InputError(f"The new nodes need features of shape {shape}; got {rows.shape}.")
    return rows


def _is_symmetric(matrix: sp.csr_array) -> bool:
    mirrored = matrix.tocsc()
    return all(
        np.array_equal(getattr(matrix, part), getattr(mirrored, part)) for part in _CSR_PARTS
    )


def _node_numbers(name: str, ends: ArrayLike, nodes: int) -> np.ndarray:
    is_narrow = isinstance(ends, np.ndarray) and ends.dtype == np.int32 and ends.ndim == 1
    numbers = np.asarray(ends) if is_narrow else whole_numbers(name, ends)
    if numbers.size and (numbers.min() < 0 or numbers.max() >= nodes):
        raise InputError(f"Edges must join nodes in 0…{nodes - 1}.")
    return numbers.astype(np.int32, copy=False)


def _merged(
    nodes: int, tails: np.ndarray, heads: np.ndarray, weights: np.ndarray, merge: np.ufunc
) -> sp.csr_array:
    """The directed edges, each with its merged weight, even if that is 0."""
    # With a column for each edge, SciPy groups them by tail and adds none together.
    places = np.arange(tails.size, dtype=sp.get_index_dtype(maxval=tails.size))
    matrix = sp.csr_array((weights, (tails, places)), (nodes, tails.size))
    matrix = sp.csr_array((matrix.data, heads[matrix.indices], matrix.indptr), (nodes, nodes))
    matrix.sort_indices()
    is_first = np.ones(tails.size + 1, bool)
    is_first[1:-1] = matrix.indices[1:] != matrix.indices[:-1]
    is_first[matrix.indptr] = True
    starts = np.flatnonzero(is_first[:-1])
    # In float64, so that a sum does not depend on the order of the rows.
    exact = np.float64 if merge is np.add else None
    parts = merge.reduceat(matrix.data, starts, dtype=exact), matrix.indices[starts]
    offsets = np.searchsorted(starts, matrix.indptr).astype(places.dtype)
    return sp.csr_array((*parts, offsets), matrix.shape, np.float32)


def as_text(values: ArrayLike) -> np.ndarray:
    """`values` as NumPy's variable-width strings, which take a quarter of the room of Python's."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "T":
        return values
    return np.asarray(values, dtype=np.dtypes.StringDType())


def _check_weights(weights: np.ndarray) -> None:
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("Edge weights must be finite and not negative.")


def _canonical_csr(matrix: sp.sparray) -> sp.csr_array:
    """Sorted float32 CSR with no stored zeros and the narrowest indices, copied only if need be."""
    result = sp.csr_array(matrix, dtype=np.float32)
    if not result.has_canonical_format or not result.data.all():
        result = result.copy()
        result.sum_duplicates()
        result.eliminate_zeros()
    result.indices, result.indptr = sp.safely_cast_index_arrays(result, np.int32)
    return result
