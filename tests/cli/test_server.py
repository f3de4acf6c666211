"""`tracking_uri`, against a real MLflow server on loopback."""

import json
import os
import sys

import pytest

from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.storage.tracking import Tracker
from tests.lab.harness import TOY, answers, free_port, kill_tree, wait_until

pytestmark = pytest.mark.slow

SWEEP = ["model=moody", "model.mood=slow", "train.lr=interval(0.01,0.1)", "trials=30", "seeds=2"]
PASSWORD = "hunter%402"


@pytest.fixture
def server(spawn, store):
    """Its port, and a function that starts it. An empty store lends it a database."""
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port]
    command += ["--workers", "1", "--backend-store-uri", f"sqlite:///{store}/mlflow.db"]
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}

    def serve():
        process = spawn(*command, "--artifacts-destination", store, env=os.environ | quiet)
        wait_until(lambda: answers(port))
        return process

    return port, serve


def test_a_sweep_outlasts_its_server_and_never_shows_the_password(server, start, diary, tmp_path):
    port, serve = server
    public, local = f"http://127.0.0.1:{port}", tmp_path / "local"
    uri = f"tracking_uri={public.replace('//', f'//ada:{PASSWORD}@')}"
    command = ["train", "-m", *TOY, *SWEEP, "workers=1", uri, f"store={local}", "format=json"]
    said = []

    running = serve()
    driver = start(*command)
    remote = Tracker(Destination(Store(str(tmp_path / "none")), public))
    client = remote._client
    wait_until(lambda: client.get_experiment_by_name("multirun") and remote.read(None)[0])
    kill_tree(running)
    said += driver.communicate(timeout=240)
    assert driver.returncode == 1
    assert f"MLflow at {public} failed" in said[-1]
    assert "kept in the store" in said[-1]
    assert len(diary()) == 32 * 4

    serve()
    again = start(*command)
    said += again.communicate(timeout=240)
    assert (again.returncode, len(diary())) == (0, 32 * 4)
    rows = json.loads(said[-2])
    assert [(row["status"], row["n"]) for row in rows] == [("ok", 2)]
    runs = client.search_runs([remote.experiment(None).experiment_id])
    assert [run.info.status for run in runs] == ["FINISHED"] * 33
    (parent,) = [run.info.run_id for run in runs if "stage" not in run.data.tags]
    assert "report.html" in [file.path for file in client.list_artifacts(parent)]

    # A colleague needs only the server.
    colleague = start("report", uri, "table=depth", "format=json")
    said += colleague.communicate(timeout=240)
    assert json.loads(said[-2]) == rows
    assert "hunter" not in "".join(said)
    assert not [path for path in tmp_path.rglob("*.*") if _holds(path, b"hunter")]
    assert not (local / "mlflow.db").exists()


def _holds(path, secret):
    return path.is_file() and secret in path.read_bytes()
