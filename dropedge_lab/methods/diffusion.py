"""Graph diffusion convolution with personalised PageRank (Gasteiger et al. 2019)."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from dropedge_lab.errors import check_count, check_number
from dropedge_lab.graph import DIRECTIONS, Graph
from dropedge_lab.methods.method import Method
from dropedge_lab.models.backbone import Backbone
from dropedge_lab.models.direction import BOTH_WAYS
from dropedge_lab.ops.compiling import compiled

_MOST_NEIGHBOURS = 1024


class Diffusion(Method):
    """Joins each node to those with the highest personalised PageRank, in place of its neighbours.

    S = α·(I − (1−α)·Â)⁻¹, with Â as in `aug_norm`. Each node keeps its largest entries. An edge
    weighs Sᵢⱼ/√(Sᵢᵢ·Sⱼⱼ), so that the self-loop of 1 that a model adds stands for S's diagonal.
    On a directed graph, it spreads in the direction that the model reads.

    teleport:   α. A smaller one reaches further.
    neighbours: the most entries that a node keeps, its own apart.
    threshold:  the least entry of S that is kept.
    tolerance:  a walk is not followed from a node that it reaches with less than this chance for
                each neighbour. A node then takes 1/(α·tolerance) steps at most, on any graph.

    >>> import dropedge_lab as lab
    >>> graph, settings = lab.make_sbm(nodes=200, edges=500), lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.GCNb(depth=2), method=lab.Diffusion(), settings=settings)
    """

    row_by_row = True
    cuda_graph_safe = True
    changes_only = "edges"
    # The model's, by its place in DIRECTIONS. It is saved with the weights, for `predict`.
    direction: torch.Tensor

    def __init__(
        self,
        *,
        teleport: float = 0.15,
        neighbours: int = 32,
        threshold: float = 0.0,
        tolerance: float = 1e-4,
    ) -> None:
        super().__init__()
        self.teleport = check_number("method.teleport", teleport, 0.01, 1, below=True)
        self.neighbours = check_count("method.neighbours", neighbours, 1, _MOST_NEIGHBOURS)
        self.threshold = check_number("method.threshold", threshold, 0, 1)
        self.tolerance = check_number("method.tolerance", tolerance, 1e-9, 1)
        self.register_buffer("direction", torch.tensor(DIRECTIONS.index("forward")))

    def on_model(self, model: Backbone) -> None:
        super().on_model(model)
        if model.reads_direction != BOTH_WAYS:
            self.direction.fill_(DIRECTIONS.index(model.reads_direction))

    def transform(self, graph: Graph) -> Graph:
        direction = DIRECTIONS[int(self.direction)] if graph.directed else "undirected"
        nodes = graph.num_nodes
        # Row i holds the nodes that i receives from.
        senders = sp.csr_array(graph.oriented(direction).adjacency.T + sp.eye_array(nodes))
        columns, values, own = _largest_entries(
            senders.indptr.astype(np.int64),
            senders.indices.astype(np.int32, copy=False),
            senders.data,
            senders.sum(1),
            self.teleport,
            self.tolerance,
            min(self.neighbours, nodes),
        )
        rows, places = np.nonzero((values > 0) & (values >= self.threshold))
        columns, values = columns[rows, places], values[rows, places]
        weights = values / np.sqrt(own[rows] * own[columns])
        received = sp.csr_array((weights, (rows, columns)), (nodes, nodes))
        if direction == "undirected":
            return graph.with_adjacency(received.maximum(received.T))
        return graph.with_adjacency(received.T if direction == "forward" else received)


@compiled
def _largest_entries(
    indptr: Any, indices: Any, weights: Any, degree: Any, alpha: float, tolerance: float, most: int
) -> Any:
    """The columns and values of each row's largest entries of S, and S's diagonal.

    This is the push of Andersen, Chung and Lang (2006): a node keeps α of the chance that is
    `waiting` at it, and passes on the rest.
    """
    nodes = len(degree)
    columns, values = np.zeros((nodes, most), np.int32), np.zeros((nodes, most), np.float32)
    own, kept, waiting = np.zeros(nodes), np.zeros(nodes), np.zeros(nodes)
    enough, root = tolerance * (indptr[1:] - indptr[:-1]), np.sqrt(degree)
    queue, reached = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    last_reached_from = np.full(nodes, -1, np.int32)
    for start in range(nodes):
        queue[0] = reached[0] = last_reached_from[start] = start
        waiting[start], head, tail, count = 1.0, 0, 1, 1
        while head < tail:
            node = queue[head % nodes]
            head += 1
            passed = (1 - alpha) * waiting[node] / degree[node]
            kept[node] += alpha * waiting[node]
            waiting[node] = 0
            for entry in range(indptr[node], indptr[node + 1]):
                other = indices[entry]
                if last_reached_from[other] != start:
                    last_reached_from[other], reached[count] = start, other
                    count += 1
                before = waiting[other]
                waiting[other] += passed * weights[entry]
                if before < enough[other] <= waiting[other]:
                    queue[tail % nodes] = other
                    tail += 1
        found = reached[:count]
        entries = (kept[found] + alpha * waiting[found]) * root[start] / root[found]
        kept[found], waiting[found] = 0, 0
        own[start], others = entries[0], entries[1:]
        least = np.partition(others, -most)[-most] if len(others) > most else 0.0
        best = np.concatenate((np.flatnonzero(others > least), np.flatnonzero(others == least)))
        for place, each in enumerate(best[:most]):
            columns[start, place], values[start, place] = found[each + 1], others[each]
    return columns, values, own
