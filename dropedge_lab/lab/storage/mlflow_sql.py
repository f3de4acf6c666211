"""The store's own `mlflow.db` in SQL: reading it quickly, and following it when it is moved."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dropedge_lab.lab.storage.database import StoreError
from dropedge_lab.lab.storage.run_tags import ExperimentSummary, RunSummary

# Marks our experiments, with the time that each was last written.
WRITTEN_TAG = "dropedge_lab.written"
MALFORMED_ADVICE = "Delete mlflow.db, and the next command rebuilds it from the ledger."


def experiment_summaries(database: Path) -> list[ExperimentSummary]:
    """Those that have not been deleted, the newest first."""
    with _reading(database) as connection:
        tags: dict[int, dict[str, str]] = defaultdict(dict)
        query = "SELECT experiment_id, key, value FROM experiment_tags"
        for number, key, text in connection.execute(query):
            tags[number][key] = text
        query = "SELECT experiment_id, name FROM experiments WHERE lifecycle_stage = 'active'"
        rows = sorted(connection.execute(query), reverse=True)
        return [ExperimentSummary(str(number), name, tags[number]) for number, name in rows]


def history(database: Path, run_id: str, metric: str) -> list[tuple[int, float]]:
    with _reading(database) as connection:
        query = "SELECT step, value, is_nan FROM metrics WHERE run_uuid = ? AND key = ?"
        rows = connection.execute(query, (run_id, metric))
        return sorted({step: math.nan if nan else value for step, value, nan in rows}.items())


def run_summaries(database: Path, experiment_id: str) -> list[RunSummary]:
    """An experiment's runs. The client would make an object of every param, tag and metric."""
    with _reading(database) as connection:

        def rows(columns: str, table: str = "") -> sqlite3.Cursor:
            joined = f"JOIN {table} USING (run_uuid)" if table else ""
            query = f"SELECT run_uuid, {columns} FROM runs {joined} WHERE experiment_id = ?"
            return connection.execute(query, [experiment_id])

        tags: dict[str, dict[str, str]] = defaultdict(dict)
        metrics: dict[str, dict[str, float]] = defaultdict(dict)
        for run_id, key, text in rows("key, value", "tags"):
            tags[run_id][key] = text
        for run_id, key, value, is_nan in rows("key, value, is_nan", "latest_metrics"):
            metrics[run_id][key] = math.nan if is_nan else value
        return [
            RunSummary(run_id, status, tags[run_id], metrics[run_id], deleted=stage != "active")
            for run_id, status, stage in rows("status, lifecycle_stage")
        ]


def follow_move(database: Path, artifacts: str) -> None:
    """MLflow keeps absolute paths to artifacts; point them at where the store is now."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        moved = connection.execute(
            "SELECT experiment_id, artifact_location FROM experiments"
            " JOIN experiment_tags USING (experiment_id)"
            " WHERE key = ? AND artifact_location != ? AND artifact_location LIKE '%/artifacts'",
            (WRITTEN_TAG, artifacts),
        ).fetchall()
        for experiment_id, old in moved:
            connection.execute(
                "UPDATE runs SET artifact_uri = ? || substr(artifact_uri, ?)"
                " WHERE experiment_id = ?",
                (artifacts, len(old) + 1, experiment_id),
            )
            connection.execute(
                "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
                (artifacts, experiment_id),
            )


@contextmanager
def _reading(database: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(database, timeout=60)) as connection:
            connection.execute("BEGIN")  # One snapshot, though a sweep may be writing.
            yield connection
    except sqlite3.Error as error:
        advice = f" {MALFORMED_ADVICE}" * ("malformed" in str(error))
        raise StoreError(f"Cannot read {database}: {error}.{advice}") from error
