"""Degrees, the edges' columns and the neighbours' aggregates, as more features."""

import numpy as np

from dropedge_lab.aggregates.aggregator import Aggregator
from dropedge_lab.aggregates.block import joined
from dropedge_lab.aggregates.fitted import Fitted
from dropedge_lab.errors import check_count, check_flag
from dropedge_lab.graph import Graph
from dropedge_lab.methods.method import Method

_MOST_HOPS = 16
# In standard deviations.
_FURTHEST = 5


class GraphFeatures(Method):
    """Gives a model what `Trees` read of the graph, but for the labels, each standardised.

    A layer averages over neighbours, so it cannot count them, and never sees an edge's columns.

    hops:         how far to aggregate the neighbours' features. 0 adds only the degrees and the
                  edges' columns.
    in_and_out:   whether a directed graph's two directions are kept apart.
    edge_columns: whether to use the edge list's repeats, numbers and dates.

    >>> import dropedge_lab as lab
    >>> graph, settings = lab.make_sbm(nodes=200, edges=500), lab.TrainSettings(epochs=5)
    >>> result = lab.fit(graph, lab.GCNb(depth=2), method=lab.GraphFeatures(), settings=settings)
    """

    row_by_row = True
    cuda_graph_safe = True
    changes_only = "features"

    def __init__(
        self,
        *,
        hops: int = 1,
        in_and_out: bool = True,
        edge_columns: bool = True,
    ) -> None:
        super().__init__()
        self.aggregator = Aggregator(
            check_count("method.hops", hops, 0, _MOST_HOPS),
            in_and_out=check_flag("method.in_and_out", in_and_out),
            edge_columns=check_flag("method.edge_columns", edge_columns),
            labels=False,
        )
        self.scaling = Fitted()

    def transform(self, graph: Graph) -> Graph:
        values, scaling = joined(self.aggregator.blocks(graph)).values, self.scaling.arrays
        if not scaling:
            known = np.ma.masked_invalid(values)
            # In float32, rounding would give a constant column a deviation.
            scaling["mean"] = known.mean(0, np.float64).filled(0)
            scaling["deviation"] = known.std(0, np.float64).filled(0)
        values -= scaling["mean"]
        values /= np.where(scaling["deviation"] > 1e-6, scaling["deviation"], np.inf)
        return graph.with_features(np.nan_to_num(values, copy=False).clip(-_FURTHEST, _FURTHEST))
