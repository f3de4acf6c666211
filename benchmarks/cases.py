"""The graphs and models that the benchmarks time."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import dropedge_lab as lab

REDDIT = {"nodes": 232_965, "edges": 11_606_919, "features": 602, "classes": 41, "inductive": True}


class Case(NamedTuple):
    """A function that loads a graph, and a model that is not built yet."""

    load: Callable[[], lab.Graph]
    model: lab.Backbone


cora = partial(lab.load_planetoid, "cora")
citeseer = partial(lab.load_planetoid, "citeseer")
pubmed = partial(lab.load_planetoid, "pubmed")
minesweeper = partial(lab.load_benchmark, "minesweeper")
tolokers = partial(lab.load_benchmark, "tolokers")
reddit_size = partial(lab.make_sbm, **REDDIT)

CITATION = {
    "Cora GCN-b-2": Case(cora, lab.GCNb(depth=2)),
    "Cora GCN-b-4": Case(cora, lab.GCNb(depth=4)),
    "Cora GCN-b-16": Case(cora, lab.GCNb(depth=16)),
    "Cora GCNII-64": Case(cora, lab.GCNII(depth=64, dropout=0.5)),
    "Citeseer GCN-b-4": Case(citeseer, lab.GCNb(depth=4)),
    "Pubmed GCN-b-4": Case(pubmed, lab.GCNb(depth=4)),
    "Pubmed GCN-b-16": Case(pubmed, lab.GCNb(depth=16)),
    "Cora JKNet-16": Case(cora, lab.JKNet(depth=16)),
    "Cora APPNP-64": Case(cora, lab.APPNP(depth=64)),
    "Cora GCN-b-4, self weight, batch norm": Case(
        cora, lab.GCNb(depth=4, self_weight=True, batch_norm=True)
    ),
    "Pubmed GraphSAGE-3": Case(pubmed, lab.GraphSAGE(depth=3)),
    "Cora GAT-2": Case(cora, lab.GAT(depth=2)),
}
ON_A_CPU = CITATION | {
    "minesweeper GCN-b-12, width 64, self weight, batch norm": Case(
        minesweeper, lab.GCNb(depth=12, hidden=64, self_weight=True, batch_norm=True)
    ),
    "tolokers GCN-b-4": Case(tolokers, lab.GCNb(depth=4)),
    "tolokers GAT-2": Case(tolokers, lab.GAT(depth=2)),
}
CASES = ON_A_CPU | {"Reddit's size GCN-b-4": Case(reddit_size, lab.GCNb(depth=4))}
# The cases of the README's figure: each kind of layer, on sparse and on dense graphs.
HEADLINE = (
    "Cora GCN-b-4",
    "Pubmed GCN-b-4",
    "Pubmed GraphSAGE-3",
    "Cora GAT-2",
    "minesweeper GCN-b-12, width 64, self weight, batch norm",
    "tolokers GCN-b-4",
    "tolokers GAT-2",
)
