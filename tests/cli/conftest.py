import pytest

from dropedge_lab.cli.main import main
from tests.lab.conftest import _no_tracking_server, empty_store, store  # noqa: F401
from tests.lab.harness import USER


@pytest.fixture
def cli(capfd, monkeypatch, tmp_path):
    """Runs a command in an empty folder; returns its status, output and error output."""
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")

    def run(*words):
        status = main([*map(str, words), "--config-dir", USER])
        return status, *capfd.readouterr()

    return run
