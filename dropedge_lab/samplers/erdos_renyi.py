"""A random graph in place of the real one, as in §5.3.3 of Huang et al."""

import numpy as np
import scipy.sparse as sp

from dropedge_lab.graph import Graph, undirected
from dropedge_lab.samplers.sampler import Sampler

# Keeps the draws apart from those of a graph or split that was made with the same seed.
_STREAM = 1959


class ErdosRenyi(Sampler):
    """One graph for the whole run, uniform among those with N nodes and round(E·(1−p)) edges.

    At p = 0 the real graph stays.
    """

    cuda_graph_safe = True

    def __init__(self, *, drop_rate: float) -> None:
        super().__init__(drop_rate=drop_rate)

    def rewire(self, graph: Graph, seed: int) -> sp.csr_array:
        if not self.drop_rate:
            return graph.adjacency
        nodes, count = graph.num_nodes, self.kept_count(graph.num_edges)
        rng = np.random.default_rng([seed, _STREAM])
        pairs = rng.choice(nodes * (nodes - 1) // 2, count, replace=False, shuffle=False)
        # With the nodes on a ring, the pairs one step apart are numbered first, then two, and on.
        steps, source = np.divmod(pairs, nodes)
        return undirected(nodes, source, (source + steps + 1) % nodes)[0]
