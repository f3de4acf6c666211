"""The peer: LightGBM on hand-made columns, tuned by cross-validation on the known labels."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightgbm as lgb
import numpy as np
import optuna
import pandas as pd

from benchmarks.auto.aggregates import label_means, read_columns
from benchmarks.auto.jobs import Job, deal

FOLDS = 4
# The search takes long steps to be cheap. The last fit takes this many short ones for each.
SEARCH_RATE, SHORT_STEPS = 0.1, 4
FIXED = {"max_bin": 63, "bagging_freq": 1, "feature_pre_filter": False, "force_col_wise": True}
FIXED |= {"num_threads": 1, "seed": 0, "deterministic": True, "verbosity": -1}
USUAL = {"min_data_in_leaf": 20, "feature_fraction": 0.3, "bagging_fraction": 0.8, "lambda_l2": 1}
FIRST_TRIALS = [
    USUAL | {"num_leaves": leaves, "extra_trees": extra}
    for leaves in (6, 24)
    for extra in (False, True)
]


def _suggest(trial: optuna.Trial) -> dict[str, Any]:
    trial.suggest_int("num_leaves", 2, 64, log=True)
    trial.suggest_int("min_data_in_leaf", 3, 100, log=True)
    trial.suggest_float("feature_fraction", 0.05, 0.9, log=True)
    trial.suggest_float("bagging_fraction", 0.5, 1)
    trial.suggest_float("lambda_l2", 0.01, 50, log=True)
    trial.suggest_categorical("extra_trees", [False, True])
    return trial.params


def _targets(job: Job, labels: pd.Series) -> pd.DataFrame:
    """The labels as numbers, under the names of `predict`'s columns."""
    if job.metric == "R²":
        return labels.astype(float).to_frame("prediction")
    classes = labels.str.get_dummies(";")
    return (classes[[job.positive]] if job.positive else classes).add_prefix("prob_")


def _problems(job: Job, targets: np.ndarray) -> tuple[dict[str, Any], list[np.ndarray]]:
    """LightGBM's objective, and the target of each model that it takes."""
    if job.metric == "accuracy":
        return {"objective": "multiclass", "num_class": targets.shape[1]}, [targets.argmax(axis=1)]
    return {"objective": "regression" if job.metric == "R²" else "binary"}, list(targets.T)


def _tune(
    job: Job,
    fixed: dict[str, Any],
    problems: list[np.ndarray],
    fold: np.ndarray,
    columns_seeing: Callable[[np.ndarray], np.ndarray],
) -> optuna.trial.FrozenTrial:
    """The trial of least loss, which is steadier than a metric of ranks on a few positives."""
    # Each fold has its own copy of the rows, whose neighbours' labels leave that fold out.
    copies = np.vstack([columns_seeing(fold != each) for each in range(FOLDS)])
    folds = [
        [each * len(fold) + np.flatnonzero(rows) for rows in (fold != each, fold == each)]
        for each in range(FOLDS)
    ]
    sets = [lgb.Dataset(copies, np.tile(target, FOLDS), params=fixed) for target in problems]

    def loss(trial: optuna.Trial) -> float:
        settings = fixed | _suggest(trial) | {"learning_rate": SEARCH_RATE}
        curves = []
        for rows in sets:
            stop = lgb.early_stopping(20, verbose=False)
            means, _deviations = lgb.cv(settings, rows, 1000, folds, callbacks=[stop]).values()
            curves.append(means)
        trial.set_user_attr("rounds", [len(curve) for curve in curves])
        return float(np.mean([curve[-1] for curve in curves]))

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=len(FIRST_TRIALS) + 2, seed=0)
    study = optuna.create_study(sampler=sampler)
    for settings in FIRST_TRIALS:
        study.enqueue_trial(settings)
    study.optimize(loss, job.trials)
    return study.best_trial


def predict(job: Job, files: Path) -> pd.DataFrame:
    """Predictions for the unlabelled nodes, in the columns that `predict` writes."""
    labels, plain, views = read_columns(job, files)
    known = np.flatnonzero(labels != "")
    targets = _targets(job, labels.iloc[known])

    def columns_seeing(seen: np.ndarray) -> np.ndarray:
        shown = np.full((len(labels), targets.shape[1]), np.nan)
        shown[known[seen]] = targets[seen]
        return np.hstack([plain, label_means(views, shown)], dtype=np.float32)

    objective, problems = _problems(job, targets.to_numpy(float))
    fold = deal(job, labels.iloc[known], FOLDS, seed=1)
    best = _tune(job, FIXED | objective, problems, fold, lambda seen: columns_seeing(seen)[known])

    columns = columns_seeing(np.ones(len(known), bool))
    settings = FIXED | objective | best.params | {"learning_rate": SEARCH_RATE / SHORT_STEPS}
    models = []
    for target, rounds in zip(problems, best.user_attrs["rounds"], strict=True):
        # All the labels bear a few more trees than a fold's share of them did.
        trees = round(1.15 * SHORT_STEPS * rounds)
        models.append(lgb.train(settings, lgb.Dataset(columns[known], target), trees))
    scores = np.column_stack([model.predict(columns, num_threads=1) for model in models])
    table = pd.DataFrame(scores, labels.index.rename("id"), targets.columns)
    if job.metric == "accuracy":
        table["prediction"] = table.idxmax(axis=1).str.removeprefix("prob_")
    return table[labels == ""]
