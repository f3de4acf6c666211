"""The jobs, and the files that a user would bring for each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

REMOVE_ONE_IN = 4
EDGES, NODES, WORDS = "edges.csv", "nodes.csv", "words.npz"


class Source(NamedTuple):
    """A graph with all its labels. `removed` is set where the source says which to hold back."""

    nodes: pd.DataFrame
    edges: pd.DataFrame
    words: sp.csr_array | None = None
    removed: np.ndarray | None = None


@dataclass(frozen=True)
class Job:
    """What an analyst knows of a job. `sweep auto` is told the label, and the id if it must be."""

    read: Callable[[Path], Source]
    label: str
    metric: str
    positive: str | None = None
    id: str = "id"
    must_name_id: bool = False
    ends: tuple[str, str] = ("source", "target")
    is_directed: bool = False
    dates: tuple[str, ...] = ()
    # Fewer where each of the peer's trials grows trees for many classes.
    trials: int = 30


def read_text(path: Path, separator: str = ",") -> pd.DataFrame:
    return pd.read_csv(path, sep=separator, dtype=str, keep_default_na=False)


def _payments(folder: Path) -> Source:
    nodes = read_text(folder / "accounts.csv")
    truth = read_text(folder / "truth.csv").set_index("account_id")["is_fraud"]
    removed = nodes["account_id"].isin(truth.index).to_numpy()
    nodes.loc[removed, "is_fraud"] = nodes["account_id"].map(truth)
    return Source(nodes, read_text(folder / "transactions.csv"), removed=removed)


def _tolokers(data: Path) -> Source:
    folder = data / "graphs/tolokers_table"
    return Source(read_text(folder / "nodes.tsv", "\t"), read_text(folder / "edges.csv.gz"))


def _tables(name: str, data: Path) -> Source:
    folder = data / "graphs" / name
    return Source(read_text(folder / "nodes.csv"), read_text(folder / "edges.csv"))


def _twitch(data: Path) -> Source:
    folder = data / "graphs/twitch_ptbr"
    # `id` is Twitch's own number for the account: neither a feature nor an end of the edges.
    nodes = read_text(folder / "PTBR_target.csv").drop(columns="id")
    return Source(nodes, read_text(folder / "PTBR_edges.csv"))


def _with_words(labels: np.ndarray, edges: np.ndarray, words: sp.csr_array) -> Source:
    topics = [f"topic_{label}" if label >= 0 else "" for label in labels]
    nodes = pd.DataFrame({"id": np.arange(len(labels)).astype(str), "topic": topics})
    links = pd.DataFrame(edges, columns=["source", "target"])
    return Source(nodes, links, (words > 0).astype(np.float32))


def _citeseer(data: Path) -> Source:
    import dropedge_lab as lab

    graph = lab.load_planetoid("citeseer", data_dir=data)
    edges = np.column_stack(sp.triu(graph.adjacency).nonzero())
    return _with_words(np.asarray(graph.labels), edges, sp.csr_array(graph.features))


def _actor(data: Path) -> Source:
    with np.load(data / "heterophilous/actor.npz") as file:
        return _with_words(file["node_labels"], file["edges"], sp.csr_array(file["node_features"]))


_COUNTIES = partial(_tables, "us_counties")
JOBS = {
    "payments": Job(
        _payments,
        "is_fraud",
        "average precision",
        positive="yes",
        id="account_id",
        ends=("sender", "receiver"),
        is_directed=True,
        dates=("signup_date", "timestamp"),
    ),
    "tolokers_table": Job(_tolokers, "banned", "average precision", positive="1"),
    "election": Job(_COUNTIES, "election", "R²", id="fips"),
    "unemployment": Job(_COUNTIES, "unemployment", "R²", id="fips"),
    "twitch_ptbr": Job(
        _twitch,
        "mature",
        "ROC AUC",
        positive="True",
        id="new_id",
        must_name_id=True,
        ends=("from", "to"),
    ),
    "humloc": Job(partial(_tables, "humloc"), "locations", "macro average precision", trials=20),
    # These two were chosen before anything ran on them, and had no part in the design of `auto`.
    "citeseer": Job(_citeseer, "topic", "accuracy", trials=20),
    "actor": Job(_actor, "topic", "accuracy", trials=10),
}


def deal(job: Job, labels: pd.Series, parts: int, seed: int) -> np.ndarray:
    """Each node's part. Nodes are dealt in the order of their labels, so the parts are alike."""
    random = np.random.default_rng(seed)
    _, rank = np.unique(labels.astype(float) if job.metric == "R²" else labels, return_inverse=True)
    order = np.lexsort((random.random(len(labels)), rank))
    rounds = np.tile(np.arange(parts), (len(labels) // parts + 1, 1))
    part = np.empty(len(labels), int)
    part[order] = random.permuted(rounds, axis=1).ravel()[: len(labels)]
    return part


def write_files(job: Job, source: Source, folder: Path) -> pd.Series:
    """Write the user's files. The removed labels are returned by id, and written nowhere."""
    nodes, removed = source.nodes.copy(), source.removed
    if removed is None:
        removed = (nodes[job.label] != "").to_numpy(copy=True)
        removed[removed.copy()] = deal(job, nodes[job.label][removed], REMOVE_ONE_IN, seed=0) == 0
    truth = nodes[removed].set_index(job.id)[job.label]
    nodes.loc[removed, job.label] = ""
    folder.mkdir(parents=True, exist_ok=True)
    nodes.to_csv(folder / NODES, index=False)
    source.edges.to_csv(folder / EDGES, index=False)
    if source.words is not None:
        sp.save_npz(folder / WORDS, source.words)
    return truth
