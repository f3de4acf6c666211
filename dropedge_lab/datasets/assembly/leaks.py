"""Find the columns that give the label away: copies of it, and records of what came of it.

A column that merely predicts well, even by a perfect threshold, is not one of them.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import logsumexp

from dropedge_lab.datasets.assembly.checks import NO_LABEL
from dropedge_lab.datasets.assembly.column import Column
from dropedge_lab.datasets.assembly.features import (
    CATEGORY,
    COLUMN_KINDS,
    DATE,
    NUMBER,
    TEXT,
    Feature,
    Matrix,
    one_hot,
    some_of,
)
from dropedge_lab.datasets.assembly.names import as_number

_ROWS_READ, _FEW_ROWS = 50_000, 1000
# How often chance may flag any column of a table, and the share of slips that a copy may have.
_BY_CHANCE, _SLIPS = 0.01, 0.01
# Rank correlations with a numeric target: of a rounded copy, and of one with a little noise.
_ROUNDED, _NOISY = 0.99, 0.9995
_FEWEST_TARGETS = 8


def leaking(
    features: Sequence[Feature], written: Column, labels: np.ndarray, train: np.ndarray
) -> list[Feature]:
    """Those `features` that give away the labels of the `train` nodes. `written` is their text."""
    columns = [each for each in features if each.kind in COLUMN_KINDS]
    if not columns:
        return []
    rows = some_of(train, _ROWS_READ)
    judge = _Judge(labels[rows], math.log(_BY_CHANCE / len(columns)))
    return [
        each for each in columns if judge.is_given_away(each, rows) or _is_copy(each, written, rows)
    ]


def _is_copy(feature: Feature, written: Column, rows: np.ndarray) -> bool:
    """Whether it reads as the labels do. However few they are, only 0 and 1 do so by chance."""
    if len(rows) > _FEW_ROWS:  # Among more, chance is ruled out, and the judge finds it.
        return False
    own = [written.values[code].casefold() for code in written.codes[rows]]
    values = feature.values[rows]
    if feature.kind in (CATEGORY, TEXT):
        return own == [feature.categories[code].casefold() if code >= 0 else "" for code in values]
    numbers = [*map(as_number, own)]
    return feature.kind == NUMBER and not {*numbers} <= {0, 1} and numbers == values[:, 0].tolist()


class _Judge:
    """`unlikely` is the log-probability below which a match is no chance."""

    def __init__(self, labels: np.ndarray, unlikely: float) -> None:
        self.labels, self.unlikely = labels, unlikely
        self.classes = pd.factorize(_as_numbers(labels) if labels.ndim > 1 else labels)[0]
        self.count = int(self.classes.max()) + 1
        members = labels if labels.ndim > 1 else one_hot(self.classes, self.count)
        self.members = sp.csr_array(members.T, dtype=np.int64)
        self.sizes = self.members.sum(1)

    def is_given_away(self, feature: Feature, rows: np.ndarray) -> bool:
        filled = ~feature.gaps[rows]
        if feature.kind in (CATEGORY, TEXT):
            values = feature.values[rows]
            codes = np.unique(values[filled])
            marks = [code for code in codes if NO_LABEL.fullmatch(feature.categories[code])]
        else:
            values, marks = _as_numbers(feature.values[rows]), [-1]
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        usual = codes == np.bincount(codes).argmax()
        # A copy may hide some labels behind a mark, such as −1 or "unknown".
        shown = [filled, filled & ~np.isin(values, marks)]
        is_measure = feature.kind in (NUMBER, DATE) and self.labels.dtype.kind == "f"
        return (
            self._marks_a_class(filled, share=0.5)
            or any(self._marks_a_class(nodes, 1 - _SLIPS) for nodes in (~filled, usual, ~usual))
            or any(self._is_recoded(codes[nodes], self.classes[nodes]) for nodes in shown)
            or (is_measure and any(_is_rescaled(values[at], self.labels[at]) for at in shown))
        )

    def _marks_a_class(self, nodes: np.ndarray, share: float) -> bool:
        """Whether the `nodes` are all of one class, and at least this `share` of it."""
        hits, count, total = self.members @ nodes, int(nodes.sum()), len(nodes)
        slips = _SLIPS * np.minimum(count, total - self.sizes)
        for at in np.flatnonzero((count - hits <= slips) & (hits >= share * self.sizes)):
            # The chance of drawing only its members, for any of the classes.
            drawn = np.arange(hits[at])
            chance = np.log((self.sizes[at] - drawn) / (total - drawn)).sum()
            if chance + math.log(len(self.sizes)) < self.unlikely:
                return True
        return False

    def _is_recoded(self, codes: np.ndarray, classes: np.ndarray) -> bool:
        """Whether there are few values, and each stands for one class."""
        codes, values = pd.factorize(codes)
        total = len(codes)
        if not 1 < len(values) <= min(max(self.count + 1, total**0.5), total / 3):
            return False
        pairs = sp.csr_array((np.ones(total), (codes, classes)))
        sizes = pairs.sum(0)
        if total - pairs.max(axis=1).sum() > _SLIPS * (total - sizes.max()):
            return False
        # The chance that each value's nodes would all be of one class.
        groups, repeats = np.unique(pairs.sum(1), return_counts=True)
        chances = logsumexp(np.outer(groups, np.log(sizes[sizes > 0] / total)), axis=1)
        return bool(chances @ repeats < self.unlikely)


def _is_rescaled(values: np.ndarray, targets: np.ndarray) -> bool:
    """Whether the values put the targets in their order, as other units or a logarithm do."""
    if min(np.unique(values).size, np.unique(targets).size) < _FEWEST_TARGETS:
        return False
    correlation = np.corrcoef(pd.Series(values).rank(), pd.Series(targets).rank())[0, 1]
    if abs(correlation) < _ROUNDED:
        return False
    signed = np.sign(correlation) * targets
    is_in_order = (np.diff(signed[np.lexsort((signed, values))]) >= 0).all()
    return bool(is_in_order or abs(correlation) >= _NOISY)


def _as_numbers(rows: Matrix) -> np.ndarray:
    """One number for each row, equal where the rows are."""
    if isinstance(rows, np.ndarray) and rows.shape[1] == 1:
        return rows[:, 0]
    # Sparse, since a dense product may round equal rows differently.
    return np.asarray(sp.csr_array(rows) @ np.random.default_rng(0).random(rows.shape[1]))
