"""Blending, calibration and the threshold, against brute force and scikit-learn."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax

from dropedge_lab.tasks.classes import Classes
from dropedge_lab.tasks.multilabel import Multilabel
from dropedge_lab.tasks.regression import Regression
from dropedge_lab.training.ensemble import Calibration, blended, calibrate, choose_weights

BINARY = Classes(("no", "yes"))


def overconfident(columns):
    """Log-odds, and rare labels whose true log-odds are half as large, less 2."""
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 3, (2000, columns)).astype(np.float32)
    return odds, (rng.random(odds.shape) < expit(odds / 2 - 2)).astype(np.int64)


def of_two_classes(odds):
    return log_softmax(np.hstack([0 * odds, odds]), 1)


def test_the_weights_are_nearly_the_best_of_all():
    rng = np.random.default_rng(0)
    labels = rng.normal(size=500)
    a, b = (labels[:, None] + rng.normal(0, noise, (500, 1)) for noise in (0.5, 1))
    weights = choose_weights(Regression(), {"bad": a + 9, "a": a, "b": b}, labels)
    best = min(
        np.linspace(0, 1, 101), key=lambda w: (((w * a + (1 - w) * b).T - labels) ** 2).sum()
    )
    assert weights == pytest.approx({"a": best, "b": 1 - best}, abs=0.03)


def test_a_blend_averages_probabilities():
    found = blended(BINARY, [np.log([[0.9, 0.1]]), np.log([[0.5, 0.5]]) + 3], [0.25, 0.75])
    np.testing.assert_allclose(np.exp(found), [[0.6, 0.4]])


@pytest.mark.parametrize("task", [BINARY, Multilabel(("a", "b", "c"))], ids=lambda task: task.name)
def test_calibration_is_a_logistic_regression(task):
    linear = pytest.importorskip("sklearn.linear_model")
    odds, labels = overconfident(1 if task is BINARY else 3)
    given = (of_two_classes(odds), labels[:, 0]) if task is BINARY else (odds, labels)
    found = calibrate(task, "roc_auc", *given)
    wanted = linear.LogisticRegression(C=1e9, tol=1e-8).fit(odds.reshape(-1, 1), labels.ravel())
    assert found.slope == pytest.approx(wanted.coef_.item(), abs=2e-3)
    assert found.shift == pytest.approx(wanted.intercept_.item(), abs=2e-3)


def test_more_classes_get_a_temperature_and_numbers_nothing():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 3, (3000, 3))
    labels = (scores / 2 + rng.gumbel(size=scores.shape)).argmax(1)
    found = calibrate(Classes(("a", "b", "c")), "accuracy", scores, labels)
    assert (found.slope, found.shift, found.threshold) == pytest.approx((0.5, 0, 0), abs=0.03)
    assert calibrate(Regression(), "r2", scores[:, :1], scores[:, 1]) == Calibration()


def test_the_threshold_is_nearly_the_best_of_all():
    metrics = pytest.importorskip("sklearn.metrics")
    odds, labels = overconfident(1)
    scores, odds, labels = of_two_classes(odds), odds[:, 0], labels[:, 0]
    answers = calibrate(BINARY, "average_precision", scores, labels).deciding(BINARY, scores)
    cuts = np.quantile(odds, np.linspace(0.5, 0.99, 60))
    best = max(metrics.f1_score(labels, odds > cut, average="macro") for cut in cuts)
    assert metrics.f1_score(labels, answers.argmax(1), average="macro") > best - 0.01
