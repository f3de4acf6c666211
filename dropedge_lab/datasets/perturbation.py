"""Fewer labels, wrong labels and random edges, for curves of robustness.

A seed fixes an order of the training nodes and a sequence of edges. Each setting takes the start
of its own, so a smaller share is part of a larger one.
"""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from dropedge_lab.edge_table import EdgeTable
from dropedge_lab.errors import InputError, check_count, check_number
from dropedge_lab.graph import Graph

MAX_EDGE_NOISE = 10
_KEPT, _CHANGED, _NEW_LABELS, _EDGES = range(4)


@dataclass(frozen=True)
class Perturbation:
    """What is done to a graph before training. Validation and test nodes keep their labels.

    label_share: the share of each class's training labels that is kept, and at least one.
    label_noise: the share of the kept labels that is changed to another training label.
    edge_noise:  the random edges that are added for each edge.
    noise_seed:  draws all three; by default the run's own seed does.
    """

    label_share: float = 1.0
    label_noise: float = 0.0
    edge_noise: float = 0.0
    noise_seed: int | None = None

    def __post_init__(self) -> None:
        for name, most in (("label_share", 1), ("label_noise", 1), ("edge_noise", MAX_EDGE_NOISE)):
            value = check_number(f"dataset.{name}", getattr(self, name), high=most)
            object.__setattr__(self, name, value)
        if not self.label_share:
            raise InputError("dataset.label_share must be above 0, to leave labels to train on.")
        if self.noise_seed is not None:
            check_count("dataset.noise_seed", self.noise_seed, low=0, high=2**32)

    def __bool__(self) -> bool:
        return replace(self, noise_seed=None) != Perturbation()

    def settings(self) -> dict[str, Any]:
        """Those that have an effect, so that a share of 1 is the same training as none."""
        usual, own = asdict(Perturbation()), asdict(self) if self else {}
        return {f"dataset.{key}": value for key, value in own.items() if value != usual[key]}

    def applied(self, graph: Graph, seed: int) -> Graph:
        seed = seed if self.noise_seed is None else self.noise_seed
        if self.label_share < 1 or self.label_noise:
            graph = _relabelled(graph, self.label_share, self.label_noise, seed)
        return _with_random_edges(graph, self.edge_noise, seed) if self.edge_noise else graph


def _draws(seed: int, purpose: int, count: int) -> np.ndarray:
    """Raw bits, which every version of NumPy draws alike. More of them start with the same."""
    return np.asarray(np.random.PCG64([seed, purpose, 2005]).random_raw(count))


def _relabelled(graph: Graph, share: float, noise: float, seed: int) -> Graph:
    split, labels = graph.split, graph.labels.copy()
    train, size = split.train, split.train.size
    strata = graph.task.strata(labels)[train]
    order = np.lexsort((_draws(seed, _KEPT, size), strata))
    _, starts, counts = np.unique(strata[order], return_index=True, return_counts=True)
    quota = np.maximum(np.round(share * counts), 1)
    kept = order[np.arange(size) < np.repeat(starts + quota, counts)]

    changed = kept[np.argsort(_draws(seed, _CHANGED, size)[kept])[: round(noise * kept.size)]]
    if changed.size:
        values, own = np.unique(labels[train], axis=0, return_inverse=True)
        if len(values) < 2:
            raise InputError("dataset.label_noise needs two different training labels.")
        steps = 1 + (_draws(seed, _NEW_LABELS, size) % (len(values) - 1)).astype(np.int64)
        labels[train[changed]] = values[(own + steps)[changed] % len(values)]

    hidden = np.delete(train, kept)
    labels[hidden] = graph.task.blank(labels[hidden])
    if graph.inductive and split.periods is None:  # Training still sees those that lose a label.
        split = replace(split, periods=(~np.isin(np.arange(graph.num_nodes), train)).astype(int))
    return replace(graph, labels=labels, split=replace(split, train=train[kept]))


def _with_random_edges(graph: Graph, noise: float, seed: int) -> Graph:
    adjacency, count = graph.adjacency, round(noise * graph.num_edges)
    if not count:
        return graph
    source, target = np.divmod(_new_pairs(graph, count, seed), graph.num_nodes)
    weights = np.full(count, np.median(adjacency.data))
    added = sp.csr_array((weights, (source, target)), adjacency.shape)
    table = graph.edge_table
    if table is not None:
        blank = dict.fromkeys(table.columns, np.full(count, np.nan))
        more = blank | {name: weights for name in blank if name == graph.roles.get("weight")}
        columns = {name: np.append(table.columns[name], more[name]) for name in more}
        ends = np.append(table.source, source), np.append(table.target, target)
        table = EdgeTable(*ends, columns, table.dates, table.left_out)
    added = added if graph.directed else added + added.T
    return replace(graph, adjacency=adjacency + added, edge_table=table)


def _new_pairs(graph: Graph, count: int, seed: int) -> np.ndarray:
    """The first `count` distinct pairs with no edge in the seed's sequence, as source·N+target."""
    nodes = graph.num_nodes
    free = nodes * (nodes - 1) // (1 if graph.directed else 2) - graph.num_edges
    if count > free // 2:
        raise InputError(
            f"dataset.edge_noise would add {count:,} edges to {graph.name}, over half of the "
            f"{free:,} pairs that have none. Lower it."
        )
    drawn = count
    while True:
        drawn += drawn // 4 + 16
        ends = (_draws(seed, _EDGES, 2 * drawn) % nodes).astype(np.int64).reshape(-1, 2)
        source, target = (ends if graph.directed else np.sort(ends)).T
        pairs = (source * nodes + target)[
            (source != target) & (graph.adjacency[source, target] == 0)
        ]
        _, firsts = np.unique(pairs, return_index=True)
        if firsts.size >= count:
            return np.asarray(pairs[np.sort(firsts)[:count]])
