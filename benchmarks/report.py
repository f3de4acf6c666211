"""How long `dropedge-lab report` takes over a store of 2,500 runs.

    python -m benchmarks.report

A real sweep on Cora fills a store, and its runs are then copied inside MLflow's database, each
copy as a cell of its own, with all their params, tags and latest metrics.
"""

import json
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing
from tempfile import TemporaryDirectory

RUNS = 2_500
SCRIPT = [sys.executable, "-m", "dropedge_lab"]
SWEEP = "backbones dataset=cora model=gcn_b depth=2 protocol=fair trials=15 seeds=10 train.epochs=2"
TRAININGS = 50


def multiply(database, copies):
    """Add copies of every run, the nth under the model name `copy<n>`."""
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.row_factory = sqlite3.Row
        tables = {
            table: [dict(row) for row in connection.execute(f"SELECT * FROM {table}")]
            for table in ("runs", "params", "tags", "latest_metrics")
        }
        for copy in range(copies):
            ids = {run["run_uuid"]: uuid.uuid4().hex for run in tables["runs"]}
            for table, rows in tables.items():
                marks = ", ".join(f":{column}" for column in rows[0])
                copied = (_renamed(row, f"copy{copy}", ids) for row in rows)
                connection.executemany(f"INSERT INTO {table} VALUES ({marks})", copied)


def _renamed(row, model, ids):
    row = row | {"run_uuid": ids[row["run_uuid"]]}
    if row.get("key", "").startswith(("record", "plan.")):
        row["value"] = json.dumps(json.loads(row["value"]) | {"model": model})
    elif row.get("key") == "key":  # Runs with one key would count as one training.
        row["value"] += model
    return row


def main():
    with TemporaryDirectory() as store:

        def run(*words):
            return subprocess.check_output([*SCRIPT, *words, f"store={store}"], text=True)

        run("sweep", *SWEEP.split())
        multiply(f"{store}/mlflow.db", RUNS // TRAININGS - 1)
        for words in (["table=depth", "format=json"], ["table=best"], ["format=html"]):
            began = time.perf_counter()
            output = run("report", *words)
            print(f"report {' '.join(words)}: {time.perf_counter() - began:.1f} s")
            if "format=json" in words:
                print(f"  {sum(row['n'] + row['trials'] for row in json.loads(output)):,} runs")


if __name__ == "__main__":
    main()
