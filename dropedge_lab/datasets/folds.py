"""Cross-validation: other ways to divide a split's training and validation nodes."""

from dataclasses import replace

import numpy as np

from dropedge_lab.errors import InputError
from dropedge_lab.graph import Graph, Split

ALL = "all"
MOST_FOLDS = 5


def fold_count(split: Split) -> int:
    """The validation set, and the parts of about its size into which the training set divides.

    A split by time has one fold, since any other would train on the future.
    """
    if split.periods is not None or split.train.size < max(split.val.size, MOST_FOLDS):
        return 1
    return min(1 + round(split.train.size / max(split.val.size, 1)), MOST_FOLDS)


def fold_of(graph: Graph, fold: int | str) -> Split:
    """Fold 0 is the graph's own split. All folds share its test set, but `all` trains on it."""
    split, nobody = graph.split, np.empty(0, np.int64)
    if fold == ALL:
        return Split(graph.is_labelled, nobody, nobody, split.name)
    if not (isinstance(fold, int) and 0 <= fold < (count := fold_count(split))):
        last = fold_count(split) - 1
        raise InputError(f"With this split, fold must be {ALL}, or from 0 to {last}; got {fold!r}.")
    if not fold:
        return split
    # Shuffled within each class, so that dealing them out in turn shares every class evenly.
    strata = graph.task.strata(graph.labels)[split.train]
    nodes = split.train[np.lexsort((np.random.PCG64(0).random_raw(strata.size), strata))]
    val = nodes[fold - 1 :: count - 1]
    return replace(split, train=np.union1d(np.setdiff1d(nodes, val), split.val), val=val)
