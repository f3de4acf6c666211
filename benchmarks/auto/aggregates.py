"""The columns that an analyst would make by hand for boosted trees, with none of our code."""

from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.auto.jobs import EDGES, NODES, WORDS, Job, read_text

COMPONENTS = 64
COMMONEST_WORDS = 500


def numbers(table: pd.DataFrame, dates: tuple[str, ...]) -> pd.DataFrame:
    """The columns of numbers, and those of dates as days."""
    columns = {}
    for name, texts in table.items():
        if name in dates:
            columns[name] = (pd.to_datetime(texts) - pd.Timestamp(0)) / pd.Timedelta(days=1)
        elif (values := pd.to_numeric(texts, errors="coerce")).notna().equals(texts != ""):
            columns[name] = values
    return pd.DataFrame(columns, table.index, dtype=float)


def own_columns(table: pd.DataFrame, dates: tuple[str, ...]) -> np.ndarray:
    numeric = numbers(table, dates)
    categories = [pd.get_dummies(table[name]) for name in table if name not in numeric]
    return np.hstack([numeric, *categories]).astype(float)


def adjacency(count: int, source: np.ndarray, target: np.ndarray) -> sp.csr_array:
    """1 for each distinct edge. Without self-loops, which would hand a node its own label."""
    kept = source != target
    repeats = sp.csr_array((np.ones(kept.sum()), (source[kept], target[kept])), (count, count))
    return (repeats > 0).astype(float)


def _ratio(total: np.ndarray, count: np.ndarray) -> np.ndarray:
    return total / np.where(count > 0, count, np.nan)


def means(links: sp.csr_array, values: np.ndarray) -> np.ndarray:
    """The neighbours' mean, which skips gaps, and is a gap where there is nothing to average."""
    return _ratio(links @ np.nan_to_num(values), links @ ~np.isnan(values))


def extremes(links: sp.csr_array, values: np.ndarray) -> np.ndarray:
    """The neighbours' minima, then their maxima."""
    node, neighbour = links.nonzero()
    groups = pd.DataFrame(values[neighbour]).groupby(node)
    return pd.concat([groups.min(), groups.max()], axis=1).reindex(range(len(values))).to_numpy()


def label_means(views: list[sp.csr_array], targets: np.ndarray) -> np.ndarray:
    """The mean and count of the known labels one hop away in each view, and two in the first.

    `targets` is NaN where a label is not to be seen. The first view is the undirected one.
    """
    known = np.column_stack([np.nan_to_num(targets), ~np.isnan(targets[:, 0])])
    sums = [links @ known for links in views]
    # One walk through each neighbour returns to the node, with the node's own label.
    sums.append(views[0] @ sums[0] - views[0].sum(axis=1)[:, None] * known)
    return np.hstack([np.c_[_ratio(each[:, :-1], each[:, -1:]), each[:, -1]] for each in sums])


def edge_summaries(count: int, ends: np.ndarray, columns: pd.DataFrame) -> np.ndarray:
    """Each node's edges, out and in apart: their count, and each column's sum, mean and span."""
    sides, totals = [], []
    for end in ends:
        groups = columns.groupby(end)
        total = pd.concat([groups.size(), groups.sum()], axis=1).reindex(range(count), fill_value=0)
        low, high = groups.min(), groups.max()
        spread = pd.concat([groups.mean(), groups.median(), low, high, high - low], axis=1)
        sides += [total, spread.reindex(range(count))]
        totals.append(total.to_numpy())
    # Trees cannot subtract or divide, so they are given the balance of in and out.
    sent, received = totals
    return np.hstack([*sides, received - sent, _ratio(received, sent + received)])


def word_columns(words: sp.csr_array, links: sp.csr_array) -> np.ndarray:
    """The commonest words, and the main components of all words with their neighbours' means."""
    commonest = np.argsort(-words.sum(axis=0), kind="stable")[:COMMONEST_WORDS]
    reduction = TruncatedSVD(min(COMPONENTS, words.shape[1] - 1), random_state=0)
    components = reduction.fit_transform(TfidfTransformer().fit_transform(words))
    near = means(links, components)
    # With the node's own words too, since on a sparse graph they are much of what is known.
    closed = links + sp.eye_array(links.shape[0])
    far = means(closed, means(closed, components))
    return np.hstack([words[:, commonest].toarray(), components, near, far])


def read_columns(job: Job, files: Path) -> tuple[pd.Series, np.ndarray, list[sp.csr_array]]:
    """The labels by id, the columns that use no label, and the graph's views for `label_means`."""
    nodes, edges = read_text(files / NODES).set_index(job.id), read_text(files / EDGES)
    labels = nodes.pop(job.label)
    ends = np.array([nodes.index.get_indexer(edges.pop(end)) for end in job.ends])
    arcs = adjacency(len(nodes), *ends)
    links = arcs.maximum(arcs.T)
    views = [links, arcs, arcs.T.tocsr()] if job.is_directed else [links]

    degrees = np.column_stack([view.sum(axis=1) for view in views])
    own = np.hstack([own_columns(nodes, job.dates), degrees])
    near = means(links, own)
    columns = [own, near, means(links, near), extremes(links, own)]
    for view in views[1:]:
        columns += [means(view, own), extremes(view, own)]
    if job.is_directed:
        columns.append(_ratio(degrees[:, 2:], degrees[:, :1]))
        columns.append(edge_summaries(len(nodes), ends, numbers(edges, job.dates)))
    if (files / WORDS).exists():
        columns.append(word_columns(sp.csr_array(sp.load_npz(files / WORDS)), links))
    return labels, np.hstack(columns), views
