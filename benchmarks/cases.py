"""The graphs and models that the benchmarks time."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import dropedge_lab as lab
from dropedge_lab.datasets.fetch.folders import data_folders

REDDIT = {"nodes": 232_965, "edges": 11_606_919, "features": 602, "classes": 41, "inductive": True}


class Case(NamedTuple):
    """A function that loads a graph, and a model that is not built yet.

    twin: for a PyG model, the one of ours that computes the same, which the peers then follow.
    """

    load: Callable[[], lab.Graph]
    model: lab.Backbone
    threads: int = 1
    twin: lab.Backbone | None = None


cora = partial(lab.load_planetoid, "cora")
citeseer = partial(lab.load_planetoid, "citeseer")
pubmed = partial(lab.load_planetoid, "pubmed")
minesweeper = partial(lab.load_benchmark, "minesweeper")
tolokers = partial(lab.load_benchmark, "tolokers")
squirrel = partial(lab.load_benchmark, "squirrel_filtered")
reddit_size = partial(lab.make_sbm, **REDDIT)
CHAMELEON = data_folders(None, "heterophilous")[0] / "chameleon_directed.npz"
chameleon_directed = partial(lab.load_npz, CHAMELEON, directed=True)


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
# Luo et al. (2024) for squirrel: batch normalisation and residuals.
_recipe = partial(lab.ClassicGNN, hidden=256, dropout=0.7)
ON_A_CPU = CITATION | {
    "minesweeper GCN-b-12, width 64, self weight, batch norm": Case(
        minesweeper, lab.GCNb(depth=12, hidden=64, self_weight=True, batch_norm=True)
    ),
    "tolokers GCN-b-4": Case(tolokers, lab.GCNb(depth=4)),
    "tolokers GAT-2": Case(tolokers, lab.GAT(depth=2)),
    "squirrel classic GCN-4": Case(squirrel, _recipe(depth=4)),
    "squirrel classic GraphSAGE-3": Case(squirrel, _recipe(depth=3, conv="sage")),
}
# Their file is not downloaded; docs/models.md says where it is.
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
    "squirrel classic GCN-4",
    "squirrel classic GraphSAGE-3",
    "chameleon Dir-GNN-5",
)
# Published under the headline's mean.
BESIDE = {
    f"{name}, two threads": CASES[name]._replace(threads=2)
    for name in ("Pubmed GCN-b-4", "squirrel classic GCN-4")
} | {
    "Cora, PyG's own GCN-4 run through us": Case(
        cora, lab.PyGModel("GCN", depth=4, hidden=128), twin=lab.GCNb(depth=4)
    )
}
