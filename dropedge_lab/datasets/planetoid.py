"""Cora, Citeseer and Pubmed, in the node order of Planetoid (Yang et al. 2016)."""

import io
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from dropedge_lab.datasets.fetch.planetoid_sources import LINQS_CORA, obtain_files
from dropedge_lab.datasets.splits import DEFAULT_FRACTIONS, random_split, unread_seed
from dropedge_lab.errors import InputError, check_choice, check_count, check_flag
from dropedge_lab.graph import Graph, Split, undirected
from dropedge_lab.tasks.task import UNLABELLED

NAMES = ("cora", "citeseer", "pubmed")
SPLITS = ("full", "public", "random", "time")
VALIDATION_NODES = 500
TEST_NODES = 1000
PUBLIC_NODES_PER_CLASS = 20
CORA_CLASSES = (
    "Theory",
    "Reinforcement_Learning",
    "Genetic_Algorithms",
    "Neural_Networks",
    "Probabilistic_Methods",
    "Case_Based",
    "Rule_Learning",
)


@dataclass(frozen=True)
class _Citations:
    """A citation graph from either file format: N×F words, N labels, M×2 links, the test nodes.

    Each citation is one link, smaller node first. The test nodes follow all other labelled ones.
    """

    words: sp.csr_array
    labels: np.ndarray
    links: np.ndarray
    test: np.ndarray


def load_planetoid(
    name: str,
    *,
    split: str = "full",
    split_seed: int = 0,
    fractions: Sequence[float] = DEFAULT_FRACTIONS,
    time_file: str | Path | None = None,
    time: str | None = None,
    data_dir: str | Path | None = None,
    download: bool = True,
) -> Graph:
    """Load Cora, Citeseer or Pubmed: a citation graph with sparse, row-normalised features.

    name:       cora, citeseer or pubmed.
    split:      `full` trains on all labelled nodes but 500 for validation and 1,000 for testing
                (Huang et al.); `public` on 20 of each class (Chen et al.); `random` and `time`
                take `fractions`.
    split_seed: the seed of the random split.
    fractions:  the training, validation and test shares.
    time_file:  for the split by time, a table of each node's number and then its time.
    time:       its column of times, if it has more than those two.
    data_dir:   the folder with `planetoid/`. Default: $DROPEDGE_LAB_DATA, else the user's cache.
    download:   whether missing files may be downloaded.

    >>> import dropedge_lab as lab
    >>> lab.load_planetoid("cora", split="public")  # doctest: +SKIP
    Graph('cora', nodes=2708, edges=5278, features=1433, classes=7, split='public')
    """
    name = check_choice("dataset", name.lower() if isinstance(name, str) else name, NAMES)
    check_choice("dataset.split", split, SPLITS)
    check_count("dataset.split_seed", split_seed, low=0)
    files = obtain_files(name, data_dir, check_flag("download", download))
    is_linqs = files.keys() >= set(LINQS_CORA)
    citations = _read_linqs(files) if is_linqs else _read_planetoid(name, files)
    adjacency, cleaning = undirected(citations.labels.size, *citations.links.T)
    labels, notes = citations.labels, list[str]()
    if split == "time":
        # Only here, since they import pandas.
        from dropedge_lab.datasets.assembly.times import split_by_time
        from dropedge_lab.datasets.tabular.time_file import read_time_file

        times = read_time_file(time_file, time, labels.size)
        parts = split_by_time(times, labels != UNLABELLED, fractions, notes)
    elif split == "random":
        parts = random_split(labels, fractions=fractions, seed=split_seed)
    elif time_file or time or not np.array_equal(fractions, DEFAULT_FRACTIONS):
        raise InputError(
            f"The {split} split is fixed; times and fractions need dataset.split=time or random."
        )
    else:
        parts = _fixed_split(citations, split)
    return Graph(
        adjacency=adjacency,
        features=_row_normalised(citations.words),
        labels=labels,
        split=parts,
        name=name,
        class_names=CORA_CLASSES if name == "cora" else (),
        cleaning=cleaning,
        notes=(*notes, *unread_seed(parts, split_seed)),
    )


def _fixed_split(citations: _Citations, name: str) -> Split:
    if name == "full":
        size = citations.test.min() - VALIDATION_NODES
    else:
        size = PUBLIC_NODES_PER_CLASS * (citations.labels.max() + 1)
    return Split(np.arange(size), size + np.arange(VALIDATION_NODES), citations.test, name)


def _row_normalised(words: sp.csr_array) -> sp.csr_array:
    """Rows that sum to 1. An empty row has no entry to divide, so it stays zero."""
    result = words.astype(np.float64)
    result.data /= np.repeat(result.sum(axis=1), np.diff(result.indptr))
    return result


class _Python2Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # SciPy has deprecated the module that the files name.
        return super().find_class("scipy.sparse" if module == "scipy.sparse.csr" else module, name)


def _read_planetoid(name: str, files: dict[str, bytes]) -> _Citations:
    def part(suffix: str) -> Any:
        content = io.BytesIO(files[f"ind.{name}.{suffix}"])
        return _Python2Unpickler(content, encoding="latin1").load()

    test = np.array(files[f"ind.{name}.test.index"].split(), dtype=np.int64)
    # The node of each stored row. Citeseer's test index has gaps, which get no words or label.
    nodes = np.concatenate([np.arange(test.min()), test])
    labels = np.full(test.max() + 1, UNLABELLED)
    labels[nodes] = np.vstack([part("ally"), part("ty")]).argmax(axis=1)
    rows = sp.vstack([part("allx"), part("tx")], format="coo")
    words = sp.csr_array((rows.data, (nodes[rows.row], rows.col)), (labels.size, rows.shape[1]))

    neighbours = part("graph")
    tails = np.repeat(list(neighbours), [len(heads) for heads in neighbours.values()])
    ends = np.column_stack([tails, list(chain.from_iterable(neighbours.values()))])
    # Each citation is listed from both of its ends.
    loops = np.unique(ends[ends[:, 0] == ends[:, 1]], axis=0)
    return _Citations(words, labels, np.vstack([ends[ends[:, 0] < ends[:, 1]], loops]), test)


def _read_linqs(files: dict[str, bytes]) -> _Citations:
    """Cora from lines of `paper, 0/1 for each word, class` and of `cited, citing`."""
    papers = Path(__file__).with_name("cora_order.txt").read_bytes().split()
    lines = dict(line.split(b"\t", 1) for line in files["cora.content"].splitlines())
    flags, classes = zip(*(lines[paper].rsplit(b"\t", 1) for paper in papers), strict=True)
    # Each flag is one character followed by a tab, so take every second byte.
    words = np.array([np.frombuffer(row, np.uint8)[::2] for row in flags]) == ord("1")
    labels = np.array([CORA_CLASSES.index(label.decode()) for label in classes])
    node_of = {paper: node for node, paper in enumerate(papers)}
    links = np.array([node_of[paper] for paper in files["cora.cites"].split()]).reshape(-1, 2)
    test = np.arange(len(papers) - TEST_NODES, len(papers))
    return _Citations(sp.csr_array(words), labels, np.sort(links, axis=1), test)
