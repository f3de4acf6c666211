"""Split any graph's labelled nodes: at random, stratified by class, or by time."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from dropedge_lab.arrays import as_array, whole_numbers
from dropedge_lab.errors import InputError, check_count, check_number
from dropedge_lab.graph import SPLIT_PARTS, Split
from dropedge_lab.tasks.task import UNLABELLED

DEFAULT_FRACTIONS = (0.6, 0.2, 0.2)


def random_split(
    labels: ArrayLike, *, fractions: Sequence[float] = DEFAULT_FRACTIONS, seed: int = 0
) -> Split:
    """Split the labelled nodes at random, with each class divided in the same proportions.

    Every class has a training node, so a class of one is only trained on.

    labels:    N class indices. Nodes labelled −1 are in no set.
    fractions: the training, validation and test shares. Any remainder below 1 is in no set.
    seed:      the same seed gives the same split.

    >>> import dropedge_lab as lab
    >>> split = lab.random_split([0] * 10 + [1] * 10, fractions=(0.5, 0.2, 0.3))
    >>> split.train.size, split.val.size, split.test.size
    (10, 4, 6)
    """
    train, val, test = _deal(whole_numbers("Labels", labels), _check_fractions(fractions), seed)
    return Split(train, val, test, name="random")


def time_split(
    times: ArrayLike,
    labelled: ArrayLike | None = None,
    *,
    fractions: Sequence[float] = DEFAULT_FRACTIONS,
) -> Split:
    """Train on the earliest labelled nodes, validate on the next, and test on the latest.

    Equal times stay in one set, so each cut falls at the change of time nearest to its share.
    `fit` hides each period's nodes and edges from the periods before it.

    times:     N numbers or NumPy dates.
    labelled:  N booleans. Other nodes are in no set, but in the period of their time. Default: all.
    fractions: the three shares. Any remainder below 1 is a gap before the test set.

    >>> import dropedge_lab as lab
    >>> split = lab.time_split([2024, 2019, 2021, 2019, 2020])
    >>> split.train, split.val, split.test
    (array([1, 3, 4]), array([2]), array([0]))
    """
    train, val, test = _check_fractions(fractions)
    times = as_array("The times", times)
    if times.ndim != 1 or times.dtype.kind not in "iufM" or not np.isfinite(times).all():
        raise InputError("The times must be one finite number or NumPy date for each node.")
    known = np.ones(times.size, bool) if labelled is None else np.asarray(labelled)
    if known.dtype != bool or known.shape != times.shape:
        raise InputError(f"`labelled` must be {times.size:,} booleans, one for each time.")
    steps, sizes = np.unique(times[known], return_counts=True)
    before = np.append(0, sizes.cumsum())
    shares = np.array([train, train + val, 1 - test])
    cuts = [int(np.abs(before - goal).argmin()) for goal in (shares * before[-1]).round(6)]
    counts = cuts[0], cuts[1] - cuts[0], steps.size - cuts[2]
    for part in (part for part, count in zip(SPLIT_PARTS, counts, strict=True) if count < 1):
        raise InputError(
            f"The split by time leaves the {part} set empty, since equal times stay together: "
            f"{before[-1]:,} labelled nodes have {steps.size:,} different times, and "
            f"{sizes.max(initial=0):,} share one. Change dataset.fractions, or give finer times."
        )
    periods = np.searchsorted(steps[[cuts[0] - 1, cuts[1] - 1]], times).astype(np.int8)
    sets = periods == 0, periods == 1, times >= steps[cuts[2]]
    return Split(known & sets[0], known & sets[1], known & sets[2], "time", periods=periods)


def cut_validation(
    split: Split, labels: np.ndarray, fractions: Sequence[float], seed: int
) -> Split:
    """Divide the training nodes into training and validation, in the ratio of their `fractions`."""
    shares = _check_fractions(fractions)[:2]
    first = shares[0] / sum(shares)
    train, val = _deal(labels[split.train], [first, 1 - first], seed)
    return replace(split, train=split.train[train], val=split.train[val])


def _deal(classes: np.ndarray, shares: Sequence[float], seed: int) -> list[np.ndarray]:
    """The nodes of as many sets as there are shares."""
    seed = check_count("dataset.split_seed", seed, low=0)
    nodes = np.flatnonzero(classes != UNLABELLED)
    # NumPy keeps a bit generator's raw stream the same in every release, unlike its shuffles.
    nodes = nodes[np.lexsort((np.random.PCG64(seed).random_raw(nodes.size), classes[nodes]))]
    _, starts, sizes = np.unique(classes[nodes], return_index=True, return_counts=True)
    ranks = np.arange(nodes.size) - np.repeat(starts, sizes)

    parts = []
    taken, unshared = np.zeros_like(sizes), 1.0
    for part, share in zip(SPLIT_PARTS, shares, strict=False):
        counts = _apportion(sizes - taken, share / max(share, unshared))
        if part == "train":
            counts = np.maximum(counts, 1)
        if not counts.any():
            raise InputError(
                f"{nodes.size:,} labelled nodes in {sizes.size:,} classes leave the {part} set "
                "empty; check dataset.label, label more nodes or change dataset.fractions."
            )
        places = ranks - np.repeat(taken, sizes)
        parts.append(nodes[(places >= 0) & (places < np.repeat(counts, sizes))])
        taken, unshared = taken + counts, unshared - share
    return parts


def unread_seed(split: Split, seed: int) -> list[str]:
    """A note for the user if a seed was given for a fixed split, on which it has no effect."""
    if not seed or split.name == "random":
        return []
    return [f"The {split.name} split is fixed; dataset.split_seed needs dataset.split=random."]


def _apportion(sizes: np.ndarray, share: float) -> np.ndarray:
    """`share` of each size, rounded by the running total so that small classes do not all get 0."""
    return np.diff(np.floor(np.cumsum(sizes) * share + 0.5).astype(np.int64), prepend=0)


def _check_fractions(fractions: Sequence[float]) -> list[float]:
    given = list(fractions) if isinstance(fractions, Iterable) else []
    if len(given) == len(SPLIT_PARTS):
        shares = [check_number("Each of dataset.fractions", share, 0, 1) for share in given]
        if min(shares) > 0 and math.fsum(shares) <= 1 + 1e-6:
            return shares
    raise InputError(
        "dataset.fractions must be three shares above 0 (train, val, test) that add up to at "
        f"most 1, such as [0.6,0.2,0.2]; got {fractions!r}."
    )
