"""A random graph in place of the real one, as in §5.3.3 of Huang et al."""

import numpy as np
import scipy.sparse as sp

from dropedge_lab.graph import Graph, directed, undirected
from dropedge_lab.samplers.sampler import Sampler

# Joined to the seed, so that the draws differ from those of a graph or split with the same seed.
_SEED_SALT = 1959


class ErdosRenyi(Sampler):
    """Replaces the graph with a random one: a baseline that shows whether the real edges matter.

    One graph serves the whole run, evaluation included. It is drawn uniformly among those with N
    nodes and round(E·(1−p)) edges, or arcs if the model reads direction.

    drop_rate: p. At 0 the real graph stays.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> lab.ErdosRenyi(drop_rate=0.8).rewire(graph, seed=0).nnz // 2
    100
    """

    cuda_graph_safe = True

    def __init__(self, *, drop_rate: float) -> None:
        super().__init__(drop_rate=drop_rate)

    def rewire(self, graph: Graph, seed: int) -> sp.csr_array:
        if not self.drop_rate:
            return graph.adjacency
        nodes, count = graph.num_nodes, self.kept_count(graph.num_edges)
        rng = np.random.default_rng([seed, _SEED_SALT])
        build, entries_each = (directed, 1) if graph.directed else (undirected, 2)
        pairs = rng.choice(nodes * (nodes - 1) // entries_each, count, replace=False, shuffle=False)
        # Number the pairs with the nodes on a ring: first those one step apart, then two, etc.
        steps, source = np.divmod(pairs, nodes)
        return build(nodes, source, (source + steps + 1) % nodes)[0]
