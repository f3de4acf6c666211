"""`tracking_uri`, against a real MLflow server on loopback."""

import json
from contextlib import ExitStack

import pytest

from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.storage.tracking import Tracker
from tests.lab.harness import TOY, free_port, kill_tree, wait_until
from tests.lab.servers import mlflow_server

pytestmark = pytest.mark.slow

SWEEP = ["model=moody", "model.mood=slow", "train.lr=interval(0.01,0.1)", "trials=30", "seeds=2"]
PASSWORD = "hunter%402"


@pytest.fixture
def server(store):
    """Its port, and a function that starts it. An empty store lends it a database."""
    port = free_port()
    with ExitStack() as servers:
        yield port, lambda: servers.enter_context(mlflow_server(store, port))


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
    wait_until(lambda: remote.experiments() and remote.read(None)[0])
    kill_tree(running)
    said += driver.communicate(timeout=240)
    assert driver.returncode == 0
    assert [(row["status"], row["n"]) for row in json.loads(said[-2])] == [("ok", 2)]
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
