"""How our experiments look in MLflow's dashboard, and the command that serves it."""

import json
import os
import sys
import time
from collections.abc import Iterable, Mapping
from typing import Any

from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.entry import Entry
from dropedge_lab.lab.storage.run_tags import AS_OF_TAG, REPLACED_TAG, STATE_TAG
from dropedge_lab.tasks.metrics import METRICS

HOST = "127.0.0.1"
METRICS_TAG = "metrics"
RESULTS_VIEW, SWEEPS_VIEW = "results", "sweeps"
_WORKFLOW = "workflowType=machine_learning"
_PLACE = ("dataset", "model", "method", "depth", "drop_rate", "seed")


def experiment_tags() -> dict[str, str]:
    """The tags of a new experiment."""
    return {"mlflow.experimentKind": "custom_model_development", **_results_view([], [])}


def views(opening: Entry) -> dict[str, str]:
    """The experiment's tags that show a starting sweep's axes as columns."""
    return _results_view(opening.axes or [], opening.tags.get(METRICS_TAG, "").split())


def sweeps_view() -> dict[str, str]:
    """The experiment's tag that lists its sweeps alone, the newest first."""
    columns = {"tags": (STATE_TAG, AS_OF_TAG, "command")}
    return _view(SWEEPS_VIEW, columns, searchFilter=f"tags.{STATE_TAG} LIKE '%'")


def experiment_page(experiment_id: str, view: str = RESULTS_VIEW) -> str:
    """The address of an experiment's runs within the dashboard, in a view that we saved with it."""
    return f"#/experiments/{experiment_id}/runs?viewStateShareKey={view}&{_WORKFLOW}"


def run_page(experiment_id: str, run_id: str, artifact: str = "") -> str:
    tab = artifact and f"/artifacts/{artifact}"
    return f"#/experiments/{experiment_id}/runs/{run_id}{tab}?{_WORKFLOW}"


def dashboard_command(destination: Destination, port: int) -> tuple[list[str], dict[str, str]]:
    """The command and environment of a server on loopback, with no job runner."""
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1"]
    command += ["--host", HOST, "--port", str(port), "--no-serve-artifacts"]
    command += ["--default-artifact-root", destination.store.artifacts]
    command += ["--uvicorn-opts", "--log-level warning"]
    environment = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": destination.uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "PYTHONWARNINGS": "ignore",
    }
    return command, environment


def _results_view(axes: Iterable[str], metrics: Iterable[str]) -> dict[str, str]:
    """By itself, MLflow's table of runs shows no score and no setting."""
    columns = {
        "metrics": ("val_score", "test_score"),
        "params": dict.fromkeys([*_PLACE, *axes]),
        "tags": ("stage", REPLACED_TAG, "progress"),
    }
    ascends = {METRICS[name].higher_is_better for name in metrics} == {False}
    return _view(RESULTS_VIEW, columns, orderByKey="metrics.`val_score`", orderByAsc=ascends)


def _view(name: str, columns: Mapping[str, Iterable[str]], **state: Any) -> dict[str, str]:
    state["selectedColumns"] = [f"{kind}.`{key}`" for kind, own in columns.items() for key in own]
    saved = {"name": name.title(), "createdAt": int(time.time() * 1000), "state": json.dumps(state)}
    return {f"mlflow.sharedViewState.{name}": json.dumps(saved)}
