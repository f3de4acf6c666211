"""A graph learnt from the features in place of the real one, as in §5.3.3 of Huang et al."""

import hashlib
from dataclasses import asdict

import numpy as np
import scipy.sparse as sp

from dropedge_lab.cache import Arrays, Shelf, cached
from dropedge_lab.errors import InputError
from dropedge_lab.graph import Graph, undirected
from dropedge_lab.samplers.glasso_graph import LearntGraph, learn_graph
from dropedge_lab.samplers.sampler import Sampler

MAX_NODES = 5_000
# Part of every cache key: raise it with any change to the graph that given features lead to.
_METHOD_VERSION = 1


class Glasso(Sampler):
    """Replaces the graph with one learnt from the features by the graphical lasso (GLASSO).

    One graph of round(E·(1−p)) edges, each of weight 1, serves the whole run, evaluation included.
    It depends on neither the seed nor the labels, and is saved in the user's cache. The graph may
    have at most 5,000 nodes.

    drop_rate: p. At 0 the real graph stays.

    >>> import dropedge_lab as lab
    >>> graph = lab.make_sbm(nodes=200, edges=500)
    >>> lab.Glasso(drop_rate=0.8).rewire(graph, seed=0).nnz // 2
    100
    """

    cuda_graph_safe = True
    compares_features = True

    def __init__(self, *, drop_rate: float) -> None:
        super().__init__(drop_rate=drop_rate)

    def check(self, graph: Graph) -> None:  # type: ignore[override]
        if self.drop_rate and graph.directed:
            raise InputError(
                "sampler=glasso learns an undirected graph, so the model would have no direction "
                "to read. Use another sampler, or read the graph as undirected."
            )
        if 0 < self.drop_rate < 1 and graph.num_nodes > MAX_NODES:
            raise InputError(
                f"sampler=glasso takes at most {MAX_NODES:,} nodes, since its memory grows with "
                f"their square and its time with their cube; {graph.name} has "
                f"{graph.num_nodes:,}. Use another sampler."
            )

    def rewire(self, graph: Graph, seed: int) -> sp.csr_array:
        self.check(graph)
        self.rewire_seconds = None
        if not self.drop_rate:
            return graph.adjacency
        count = self.kept_count(graph.num_edges)
        if not count:
            return undirected(graph.num_nodes, [], [])[0]
        learnt = _cached_graph(graph.features, count)
        if learnt.source.size < count:
            raise InputError(
                f"sampler=glasso needs {count:,} edges, but {graph.name}'s features give only "
                f"{learnt.source.size:,} at the smallest penalty tried. Raise drop_rate."
            )
        self.rewire_seconds = learnt.seconds
        return undirected(graph.num_nodes, learnt.source[:count], learnt.target[:count])[0]


def _cached_graph(features: np.ndarray | sp.csr_array, count: int) -> LearntGraph:
    key = f"{_cache_key(features)}-{count}"

    def learn(shelf: Shelf) -> Arrays:
        arrays = {k: np.asarray(v) for k, v in asdict(learn_graph(features, count)).items()}
        shelf.save(key, arrays)
        return arrays

    found = cached("glasso", [key], learn, "learning the GLASSO graph")
    figures = {name: float(found[name]) for name in ("alpha", "violation", "seconds")}
    return LearntGraph(found["source"], found["target"], **figures)


def _cache_key(features: np.ndarray | sp.csr_array) -> str:
    matrix = sp.csr_array(features)
    digest = hashlib.sha256(repr((_METHOD_VERSION, *map(int, matrix.shape))).encode())
    for part in (matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data):
        digest.update(part.tobytes())
    return digest.hexdigest()[:32]
