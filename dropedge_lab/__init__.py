"""Deep graph convolutional networks with DropEdge.

Names load on first use: every Hydra program in the environment imports this package, and so does
`dropedge-lab --help`.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_EXPORTS = {
    "errors": ["DivergedError", "DropEdgeLabError", "InputError"],
    "graph": ["Graph", "Split", "undirected"],
    "datasets.csv": ["load_csv"],
    "datasets.npz": ["load_npz"],
    "datasets.objects": ["from_networkx", "from_scipy"],
    "datasets.pyg": ["from_pyg", "to_pyg"],
    "datasets.planetoid": ["load_planetoid"],
    "datasets.reddit": ["load_reddit", "load_reddit_dgl"],
    "datasets.sbm": ["make_sbm"],
    "datasets.small_cora": ["load_small_cora"],
    "datasets.splits": ["random_split"],
    "ops.adjacency": ["Adjacency"],
    "models.backbone": ["Backbone"],
    "models.layers": ["Dropout", "GraphConv", "Linear"],
    "models.appnp": ["APPNP"],
    "models.dagnn": ["DAGNN"],
    "models.gat": ["GAT"],
    "models.gcn": ["GCN", "GCNb"],
    "models.gcnii": ["GCNII", "GCNIIStar"],
    "models.graphsage": ["GraphSAGE"],
    "models.incepgcn": ["IncepGCN"],
    "models.jknet": ["JKNet"],
    "models.mlp": ["MLP"],
    "models.resgcn": ["ResGCN"],
    "models.baselines.asgcn": ["ASGCN"],
    "models.baselines.dcnn": ["DCNN"],
    "models.baselines.fastgcn": ["FastGCN"],
    "models.baselines.graphsage_sampled": ["SampledGraphSAGE"],
    "models.baselines.kled": ["KLED"],
    "samplers.edge_index": ["EdgeDropout"],
    "samplers.erdos_renyi": ["ErdosRenyi"],
    "samplers.feature": ["FeatureDropEdge"],
    "samplers.glasso": ["Glasso"],
    "samplers.node": ["DropNode"],
    "samplers.sampler": ["Sampler"],
    "samplers.uniform": ["DropEdge"],
    "smoothing.diagnosis": ["diagnose"],
    "smoothing.theory": ["Smoothing"],
    "training.fit": ["Epoch", "Result", "fit"],
    "training.settings": ["TrainSettings"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
