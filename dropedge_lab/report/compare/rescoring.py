"""`metric=`: test scores in another metric, from stored predictions. No choice is made again."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.predictions import Predicted
from dropedge_lab.records import Record
from dropedge_lab.report.aggregate.rows import UNSCORED, Row, mean
from dropedge_lab.report.compare.scores import score
from dropedge_lab.tasks import TASKS
from dropedge_lab.tasks.metrics import METRICS
from dropedge_lab.tasks.task import Task


def rescored(rows: Sequence[Row], metric: str, shown: Collection[str]) -> list[Row]:
    """Validation scores stay in the metric that made the choices.

    shown: the data sets whose task the metric must fit. Another that it does not fit keeps its own.
    """
    check_choice("metric", metric, METRICS)
    found = []
    for row in rows:
        task = _task(row)
        if metric not in task.metrics and row.dataset in shown:
            narrow = ", or other data sets with dataset=" * (len(shown) > 1)
            raise InputError(
                f"metric={metric} does not fit the task of {row.dataset}, which is {task.name};"
                f" choose one of {', '.join(task.metrics)}{narrow}."
            )
        found.append(scored_by(row, metric) if metric in {*task.metrics} - {row.metric} else row)
    if {row.status for row in found if row.n} == {UNSCORED}:
        raise InputError(
            f"metric={metric} needs the runs' predictions, and these runs have none that it can"
            " score: earlier releases and CSV files keep none. Leave it out, or train them again"
            " with fresh=true."
        )
    return found


def _task(row: Row) -> Task:
    """That of its predictions; without any, the first that has its metric."""
    for run in row.runs:
        if stored := run.predictions and run.predictions():
            return stored.test.task
    fitting = (task for task in TASKS.values() if row.metric in task.metrics)
    return next(fitting, TASKS["classes"])()


def scored_by(row: Row, metric: str) -> Row:
    runs = {run.run_id: _run(run, metric) for run in row.runs}
    trivial = None if METRICS[metric].is_percentage else mean(_trivial(r, metric) for r in row.runs)
    # A mean over only some of the runs would not be this row's.
    is_whole = all(run.test_score is not None for run in runs.values())
    if not is_whole:
        runs = {key: replace(run, test_score=None) for key, run in runs.items()}

    def changed(each: Row) -> Row:
        return replace(
            each,
            metric=metric,
            chosen_by=row.val_metric,
            trivial=trivial,
            status=each.status if is_whole or not each.n else UNSCORED,
            runs=tuple(runs.get(run.run_id, run) for run in each.runs),
            parts=tuple(map(changed, each.parts)),
        )

    return changed(row)


def _run(run: Record, metric: str) -> Record:
    stored = run.predictions() if run.predictions else None
    value = float(score(metric, stored.test).value) if stored else math.nan
    return replace(run, metric=metric, test_score=value if math.isfinite(value) else None)


def _trivial(run: Record, metric: str) -> float | None:
    if not (stored := run.predictions and run.predictions()):
        return None
    val = stored.val
    guesses = np.broadcast_to(val.task.guess(val.labels), val.scores.shape)
    return score(metric, Predicted(val.nodes, val.labels, guesses)).value
