"""The two graphs that go by the name Reddit. Both are inductive."""

from pathlib import Path

import numpy as np

from dropedge_lab.arrays import whole_numbers
from dropedge_lab.datasets.assembly.archive import read_arrays, read_sparse
from dropedge_lab.datasets.fetch.folders import data_folders
from dropedge_lab.errors import InputError
from dropedge_lab.graph import SPLIT_PARTS, Graph, Split, undirected
from dropedge_lab.tasks.task import UNLABELLED


def load_reddit(*, data_dir: str | Path | None = None) -> Graph:
    """Load the Reddit graph that Huang et al. use, from FastGCN's files. It is inductive.

    The features are standardised by the training nodes. The files are not downloaded for you: they
    are linked from github.com/matenure/FastGCN.

    data_dir: the folder with `reddit/reddit_adj.npz` and `reddit/reddit.npz`. Default:
              $DROPEDGE_LAB_DATA, else the user's cache.

    >>> import dropedge_lab as lab
    >>> graph = lab.load_reddit(data_dir="~/data")  # doctest: +SKIP
    """
    source = "the Reddit data linked from github.com/matenure/FastGCN"
    edges, nodes = _find(data_dir, "reddit_adj.npz", "reddit.npz", source=source)
    (features,) = read_arrays(nodes, ["feats"])
    labels, parts = np.full(len(features), UNLABELLED), []
    for part in SPLIT_PARTS:
        members, classes = read_arrays(nodes, [f"{part}_index", f"y_{part}"])
        members = whole_numbers(f"{part}_index", members)
        if members.shape != classes.shape or ((members < 0) | (members >= len(labels))).any():
            raise InputError(f"{nodes}: {part}_index must name one row of feats for each y_{part}.")
        labels[members] = whole_numbers(f"y_{part}", classes)
        parts.append(members)
    return _graph("reddit", edges, features, labels, parts)


def load_reddit_dgl(*, data_dir: str | Path | None = None) -> Graph:
    """Load the Reddit graph of DGL and PyG, with five times the edges of `load_reddit`'s.

    It is inductive, with features standardised by the training nodes. The files are not downloaded
    for you: they are in https://data.dgl.ai/dataset/reddit.zip.

    data_dir: the folder with `reddit/reddit_graph.npz` and `reddit/reddit_data.npz`. Default:
              $DROPEDGE_LAB_DATA, else the user's cache.

    >>> import dropedge_lab as lab
    >>> graph = lab.load_reddit_dgl(data_dir="~/data")  # doctest: +SKIP
    """
    source = "https://data.dgl.ai/dataset/reddit.zip"
    edges, nodes = _find(data_dir, "reddit_graph.npz", "reddit_data.npz", source=source)
    features, labels, kinds = read_arrays(nodes, ["feature", "label", "node_types"])
    if kinds.shape != features.shape[:1]:
        raise InputError(f"{nodes}: node_types must have one value for each row of feature.")
    return _graph("reddit_dgl", edges, features, labels, [kinds == kind for kind in (1, 2, 3)])


def _find(data_dir: str | Path | None, *names: str, source: str) -> list[Path]:
    folders = data_folders(data_dir, "reddit")
    for folder in folders:
        if all((folder / name).is_file() for name in names):
            return [folder / name for name in names]
    raise InputError(
        f"Reddit is not downloaded for you. Put {' and '.join(names)} in {folders[0]}; "
        f"they come from {source}"
    )


def _graph(
    name: str, edges: Path, features: np.ndarray, labels: np.ndarray, parts: list[np.ndarray]
) -> Graph:
    entries, (train, val, test) = read_sparse(edges), parts
    if entries.shape != (len(features),) * 2:
        raise InputError(f"{edges} has shape {entries.shape}, for {len(features):,} nodes.")
    adjacency, cleaning = undirected(len(features), entries.row, entries.col)
    # Standardise by the training rows alone: an inductive model may know nothing of the others.
    features = features.astype(np.float32, copy=False)
    seen = features[train]
    spread = seen.std(0, dtype=np.float64)
    features -= seen.mean(0, dtype=np.float64)
    features /= np.where(spread > 0, spread, 1)
    split = Split(train, val, test, name="full")
    return Graph(adjacency, features, labels, split, name=name, inductive=True, cleaning=cleaning)
