"""Scores on the removed labels, by scikit-learn, and the interval of a lead."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics

from benchmarks.auto.jobs import read_text

RESAMPLES = 500
# The score in points, on these positions among the removed labels.
Scorer = Callable[[np.ndarray], float]


def _macro_average_precision(truth: np.ndarray, guess: np.ndarray) -> float:
    # A resample can miss a rare label.
    present = truth.any(axis=0)
    return metrics.average_precision_score(truth[:, present], guess[:, present])


METRICS = {
    "accuracy": metrics.accuracy_score,
    "average precision": metrics.average_precision_score,
    "macro average precision": _macro_average_precision,
    "R²": metrics.r2_score,
    "ROC AUC": metrics.roc_auc_score,
}


def scorer(metric: str, positive: str | None, truth: pd.Series, predictions: Path) -> Scorer:
    table = read_text(predictions).set_index("id").loc[truth.index]
    if metric == "accuracy":
        truth, guess = truth.astype(object), table["prediction"].astype(object)
    elif metric == "R²":
        truth, guess = truth.astype(float), table["prediction"].astype(float)
    elif positive:
        truth, guess = truth == positive, table[f"prob_{positive}"].astype(float)
    else:
        truth = truth.str.get_dummies(";").add_prefix("prob_")
        guess = table[truth.columns].astype(float)
    right, given = truth.to_numpy(), guess.to_numpy()
    return lambda rows: 100 * float(METRICS[metric](right[rows], given[rows]))


def lead_interval(ours: Scorer, peer: Scorer, count: int) -> np.ndarray:
    """The 95% interval of the lead, from resamples of the nodes that both sides share."""
    resamples = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    return np.percentile([ours(rows) - peer(rows) for rows in resamples], [2.5, 97.5])
