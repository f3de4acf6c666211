"""A seeded, stratified split of any graph's labelled nodes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from dropedge_lab.errors import InputError, check_count, check_number
from dropedge_lab.graph import SPLIT_PARTS, UNLABELLED, Split, whole_numbers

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
