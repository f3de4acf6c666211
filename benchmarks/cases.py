"""The graphs and models that the benchmarks time."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import dropedge_lab as lab
from dropedge_lab.datasets.fetch.folders import data_folders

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


def chameleon_directed() -> lab.Graph:
    path = data_folders(None, "heterophilous")[0] / "chameleon_directed.npz"
    return lab.load_npz(path, directed=True)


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
# Timed only on request: their file is not downloaded, and DGL has no such layer.
_published = partial(lab.DirGNN, depth=5, dropout=0.0, unit_rows=True)
DIRECTED = {
    "chameleon Dir-GNN-5": Case(chameleon_directed, _published(alpha=0.5)),
    "chameleon Dir-GNN-5, one way": Case(chameleon_directed, _published(alpha=1.0)),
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
