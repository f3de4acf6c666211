"""`metric=`: test scores in another metric, from stored predictions. No choice is made again."""

import math
from collections.abc import Sequence
from dataclasses import replace

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.records import Record
from dropedge_lab.report.aggregate.rows import UNSCORED, Row
from dropedge_lab.report.compare.scores import METRICS, score


def rescored(rows: Sequence[Row], metric: str) -> list[Row]:
    """Validation scores stay in the metric that made the choices."""
    check_choice("metric", metric, METRICS)
    found = [row if row.metric == metric else _row(row, metric) for row in rows]
    if {row.status for row in found if row.n} == {UNSCORED}:
        raise InputError(
            f"metric={metric} needs the runs' predictions, and these runs have none that it can"
            " score: earlier releases and CSV files keep none. Leave it out, or train them again"
            " with fresh=true."
        )
    return found


def _row(row: Row, metric: str) -> Row:
    runs = {run.run_id: _run(run, metric) for run in row.runs}
    # A mean over only some of the runs would not be this row's.
    is_whole = all(run.test_score is not None for run in runs.values())
    if not is_whole:
        runs = {key: replace(run, test_score=None) for key, run in runs.items()}

    def changed(each: Row) -> Row:
        return replace(
            each,
            metric=metric,
            chosen_by=row.metric,
            status=each.status if is_whole or not each.n else UNSCORED,
            runs=tuple(runs.get(run.run_id, run) for run in each.runs),
            parts=tuple(map(changed, each.parts)),
        )

    return changed(row)


def _run(run: Record, metric: str) -> Record:
    stored = run.predictions() if run.predictions else None
    value = float(score(metric, stored.test).value) if stored else math.nan
    return replace(run, metric=metric, test_score=value if math.isfinite(value) else None)
