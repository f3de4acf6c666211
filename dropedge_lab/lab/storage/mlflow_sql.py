"""The two things done to the store's own `mlflow.db` in SQL, which MLflow's client cannot do."""

import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

# Marks our experiments, with the time that each was last written.
WRITTEN_TAG = "dropedge_lab.written"

# A run's id, status, tags and latest metrics.
RunSummary = tuple[str, str, dict[str, str], dict[str, float]]


def run_summaries(database: Path, experiment_id: str) -> list[RunSummary]:
    """An experiment's runs. The client would make an object of every param, tag and metric."""
    where = "WHERE experiment_id = ? AND lifecycle_stage = 'active'"
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        connection.execute("BEGIN")  # One snapshot, though a sweep may be writing.

        def values(table: str) -> dict[str, dict[str, Any]]:
            found: dict[str, dict[str, Any]] = defaultdict(dict)
            query = f"SELECT run_uuid, key, value FROM runs JOIN {table} USING (run_uuid) {where}"
            for run_id, key, value in connection.execute(query, [experiment_id]):
                found[run_id][key] = value
            return found

        tags, metrics = values("tags"), values("latest_metrics")
        runs = connection.execute(f"SELECT run_uuid, status FROM runs {where}", [experiment_id])
        return [(run_id, status, tags[run_id], metrics[run_id]) for run_id, status in runs]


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
