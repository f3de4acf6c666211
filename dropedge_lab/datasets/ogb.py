"""`dataset=ogb`: a folder of the Open Graph Benchmark that the user has downloaded."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dropedge_lab.arrays import whole_numbers
from dropedge_lab.datasets.assembly.arrays import array_source
from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import quoted_list
from dropedge_lab.datasets.assembly.source import Preprocessing, assemble
from dropedge_lab.datasets.assembly.times import time_name
from dropedge_lab.datasets.splits import DEFAULT_FRACTIONS
from dropedge_lab.datasets.tabular.formats import existing_file
from dropedge_lab.datasets.tabular.number_file import read_number_file
from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.graph import Graph

_CREDIT = "For an Open Graph Benchmark graph, cite Hu et al. 2020 and the source that they name."
_SPLIT_FILES = ("train.csv.gz", "valid.csv.gz", "test.csv.gz")
_SUPPORTED = "Use one graph with labelled nodes, as in ogbn-arxiv or ogbn-products."
# A file in raw/ that marks a kind of data set that cannot be read.
_UNSUPPORTED = {
    "graph-label.csv.gz": "is a set of many graphs, with a label for each",
    "graph-label.npz": "is a set of many graphs, with a label for each",
    "triplet-type-list.csv.gz": "has several types of node or edge",
    "edge_index_dict.npz": "has several types of node or edge",
    "data.npz": "is in OGB's binary layout, and only the CSV layout is read",
}


def load_ogb(
    root: str | Path,
    *,
    task: str | None = None,
    directed: bool = False,
    time: str | None = None,
    split: str = "given",
    split_index: int = 0,
    split_seed: int = 0,
    fractions: Sequence[float] = DEFAULT_FRACTIONS,
    name: str | None = None,
    preprocessing: Preprocessing | None = None,
) -> Graph:
    """Read a `Graph` from an Open Graph Benchmark folder, such as ogbn-arxiv's.

    Features are used as they are. Nothing is downloaded or written.

    root:        the folder that holds `raw/` and `split/`.
    time:        the file in `raw/` with each node's time, such as `node_year`.
    split:       `given`, the folder's own, `random` or `time`.
    split_index: which folder in `split/` to use, in alphabetical order. OGB's graphs have one.
    name:        the graph's name in tables. Default: the folder's.
    task, directed, split_seed, fractions, preprocessing: see `from_scipy`.

    >>> import dropedge_lab as lab
    >>> graph = lab.load_ogb("dataset/ogbn_arxiv")  # doctest: +SKIP
    """
    is_given = check_choice("dataset.split", split, ("given", "random", "time")) == "given"
    folder = _folder(root)
    raw, notes = folder / "raw", [_CREDIT]
    for file, kind in _UNSUPPORTED.items():
        if (raw / file).exists():
            raise InputError(f"{folder} {kind}. {_SUPPORTED}")
    # The small files come first, so that a data set is refused before its edges are read.
    labels = _labels(raw, _declared(raw, "nodes"))
    masks = _masks(folder, len(labels), notes) if is_given and not preprocessing else None
    ends = _edges(raw, _declared(raw, "edges")).T
    features = None
    if (path := raw / "node-feat.csv.gz").exists():
        features = read_number_file(path, "nodes", np.float32)
        _check_rows(path, features, len(labels), "nodes")
    if (raw / "edge-feat.csv.gz").exists():
        notes.append("The edges' features are not used.")
    time, times = None if preprocessing else time_name(time, split), None
    if time:
        path = existing_file("dataset.time", raw / f"{time}.csv.gz")
        times = read_number_file(path, "nodes", keep_empty=True)
    source = array_source(
        str(folder),
        len(labels),
        [*ends],
        features=features,
        labels=labels,
        masks=masks,
        times=times,
        notes=notes,
        roles={"time": time},
    )
    return assemble(
        source,
        str(name or folder.resolve().name),
        task=task,
        directed=directed,
        split=split,
        split_index=split_index,
        split_seed=split_seed,
        fractions=fractions,
        preprocessing=preprocessing,
    )


def _folder(root: object) -> Path:
    folder = Path(str(root)).expanduser()
    if os.path.isdir(folder / "raw"):  # noqa: PTH112 - Path's raises on a forbidden folder.
        return folder
    if not os.path.isdir(folder):  # noqa: PTH112
        problem = "is not a folder; download the data set and unzip it"
    elif inner := sorted(raw.parent for raw in folder.glob("*/raw")):
        problem = f"has no raw/; try dataset.root={inner[0]}"
    else:
        problem = "has no raw/"
    raise InputError(
        f"dataset.root must be a folder that holds raw/ and split/. {folder} {problem}."
    )


def _declared(raw: Path, what: str) -> int | None:
    """The number of `nodes` or `edges`, from OGB's list with a row for each graph."""
    path = raw / f"num-{what.removesuffix('s')}-list.csv.gz"
    if not path.exists():
        return None
    counts = _column(path)
    if len(counts) > 1:
        raise InputError(f"{raw.parent} is a set of {len(counts):,} graphs. {_SUPPORTED}")
    check_limit(raw.parent, what, counts[0])
    return int(counts[0])


def _labels(raw: Path, nodes: int | None) -> np.ndarray:
    path = raw / "node-label.csv.gz"
    if not path.exists():
        raise InputError(f"{raw.parent} has no raw/{path.name}, so no node labels. {_SUPPORTED}")
    labels = read_number_file(path, "nodes", keep_empty=True)
    _check_rows(path, labels, nodes, "nodes")
    return labels


def _edges(raw: Path, count: int | None) -> np.ndarray:
    path = raw / "edge.csv.gz"
    edges = read_number_file(path, "edges")
    if edges.shape[1] != 2:
        raise InputError(f"{path} must have two nodes in each row; got {edges.shape[1]:,}.")
    _check_rows(path, edges, count, "edges")
    return edges


def _masks(folder: Path, nodes: int, notes: list[str]) -> list[np.ndarray]:
    """K×N booleans for each of training, validation and test."""
    splits = sorted(path.parent for path in folder.glob(f"split/*/{_SPLIT_FILES[0]}"))
    if not splits:
        raise InputError(
            f"{folder} has no split/<name>/{_SPLIT_FILES[0]} (a split_dict.pt is a pickle, and is "
            "never loaded); unzip the whole data set, or set dataset.split=random."
        )
    if len(splits) > 1:
        notes.append(f"The splits are, from 0: {quoted_list([split.name for split in splits])}.")
    masks = np.zeros((len(_SPLIT_FILES), len(splits), nodes), bool)
    for part, file in enumerate(_SPLIT_FILES):
        for index, split in enumerate(splits):
            members = _column(split / file)
            for node in members[(members < 0) | (members >= nodes)][:1]:
                raise InputError(
                    f"{split / file} names node {node}, but the nodes are 0…{nodes - 1}; number "
                    "them from 0."
                )
            masks[part, index, members] = True
    return list(masks)


def _column(path: Path) -> np.ndarray:
    values = read_number_file(path, "nodes")
    if values.shape[1] != 1:
        raise InputError(f"{path} must have one number in each row; got {values.shape[1]:,}.")
    return whole_numbers(f"The rows of {path}", values[:, 0])


def _check_rows(path: Path, rows: np.ndarray, count: int | None, what: str) -> None:
    if count not in (None, len(rows)):
        raise InputError(
            f"{path} has {len(rows):,} rows, but the graph has {count:,} {what}; give one row for "
            "each (among labels, an empty row counts), or unzip the data set again."
        )
