import shutil

import pytest

from dropedge_lab.lab.storage.ledger import Store
from tests.lab.harness import tracker


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    Store(str(folder)).create()
    tracker(folder)
    return folder


@pytest.fixture
def store(empty_store, tmp_path):
    """A new store; copied, since MLflow takes seconds to create its tables."""
    return shutil.copytree(empty_store, tmp_path / "runs")


@pytest.fixture(autouse=True)
def _no_tracking_server(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
