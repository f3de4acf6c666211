"""How our experiments look in MLflow's dashboard, and the command that serves it."""

import json
import os
import re
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any

from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.entry import Entry
from dropedge_lab.lab.storage.run_tags import REPLACED_TAG, as_unicode
from dropedge_lab.tasks.metrics import METRICS

HOST = "127.0.0.1"
METRICS_TAG = "metrics"
_DESCRIPTION_TAG = "mlflow.note.content"
_VIEW = "results"
_VIEW_TAG = f"mlflow.sharedViewState.{_VIEW}"
_WORKFLOW = "workflowType=machine_learning"
_PLACE = ("dataset", "model", "method", "depth", "drop_rate", "seed")


def experiment_tags() -> dict[str, str]:
    """The tags of a new experiment."""
    return {"mlflow.experimentKind": "custom_model_development", _VIEW_TAG: _view([], [])}


def featuring(experiment: Any, run_id: str, entry: Entry) -> dict[str, str]:
    """The experiment's tags that show a sweep's axes as columns, its state and its table."""
    page = f"#/experiments/{experiment.experiment_id}/runs/{run_id}?{_WORKFLOW}"
    sections = {name: text for name, text in entry.description.items() if name != "command"}
    if state := sections.get("state"):
        sections["state"] = f"[The latest sweep]({page}) · {state.splitlines()[0]}"
    if table := sections.get("table"):  # This page draws a table with no space between its cells.
        sections["table"] = re.sub(r"(?<!--) \| ", "&emsp; | ", table)
    metrics = entry.tags.get(METRICS_TAG, "").split()
    view = {} if entry.axes is None else {_VIEW_TAG: _view(entry.axes, metrics)}
    return view | described(experiment.tags, sections)


def described(tags: Mapping[str, str], sections: Mapping[str, str]) -> dict[str, str]:
    """The description's tag, with these sections replaced. What the user wrote there stays."""
    text = tags.get(_DESCRIPTION_TAG, "")
    for name, markdown in sections.items():
        start, end = f"<!-- {name}, by dropedge-lab -->", f"<!-- end of {name} -->"
        section = f"{start}\n\n{as_unicode(markdown)}\n\n{end}"
        if old := re.search(f"{start}.*?{end}", text, re.DOTALL):
            text = text[: old.start()] + section + text[old.end() :]
        else:
            text = f"{text}\n\n{section}".lstrip()
    return {_DESCRIPTION_TAG: text} if sections else {}


def dashboard_page(experiment: Any) -> str:
    """The path of an experiment's runs, in the view that we saved with it."""
    query = f"viewStateShareKey={_VIEW}&{_WORKFLOW}"
    return f"/#/experiments/{experiment.experiment_id}/runs?{query}"


def dashboard_command(destination: Destination, port: int) -> tuple[list[str], dict[str, str]]:
    """The command and environment of a server on loopback, with no job runner."""
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1"]
    command += ["--host", HOST, "--port", str(port), "--no-serve-artifacts"]
    command += ["--default-artifact-root", (destination.store.folder / "artifacts").as_uri()]
    command += ["--uvicorn-opts", "--log-level warning"]
    environment = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": destination.uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "PYTHONWARNINGS": "ignore",
    }
    return command, environment


def _view(axes: Sequence[str], metrics: Sequence[str]) -> str:
    """A saved view: by itself, MLflow's table of runs shows no score and no setting."""
    columns = {
        "metrics": ("val_score", "test_score"),
        "params": dict.fromkeys([*_PLACE, *axes]),
        "tags": ("stage", REPLACED_TAG, "progress"),
    }
    state = {
        "selectedColumns": [
            f"{kind}.`{name}`" for kind, names in columns.items() for name in names
        ],
        "orderByKey": "metrics.`val_score`",
        "orderByAsc": {METRICS[name].higher_is_better for name in metrics} == {False},
    }
    created = int(time.time() * 1000)
    return json.dumps({"name": "Results", "createdAt": created, "state": json.dumps(state)})
