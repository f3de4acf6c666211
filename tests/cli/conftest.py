import subprocess

import psutil
import pytest

from dropedge_lab.cli.main import main
from tests.lab.conftest import _no_tracking_server, empty_store, store  # noqa: F401
from tests.lab.harness import SCRIPT, USER, kill_tree


@pytest.fixture
def cli(capfd, monkeypatch, tmp_path):
    """Runs a command in an empty folder; returns its status, output and error output."""
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")

    def run(*words):
        status = main([*map(str, words), "--config-dir", USER])
        return status, *capfd.readouterr()

    return run


@pytest.fixture
def spawn(tmp_path):
    """Starts any process, and ends it and its children with the test."""
    started = []

    def popen(*command, **options):
        started.append(psutil.Popen([*map(str, command)], text=True, cwd=tmp_path, **options))
        return started[-1]

    yield popen
    for process in started:
        if process.poll() is None:
            kill_tree(process)


@pytest.fixture
def start(spawn):
    """Starts a command as a real process, in a process group of its own."""

    def popen(*words, script=SCRIPT, user=USER):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return spawn(*script, *words, "--config-dir", user, process_group=0, **pipes)

    return popen


@pytest.fixture
def diary(tmp_path, monkeypatch):
    """Lists the (process, parent, source file) of each epoch that `model=moody` has begun."""
    path = tmp_path / "diary"
    path.touch()
    monkeypatch.setenv("MOODY_DIARY", str(path))
    return lambda: [line.split(maxsplit=2) for line in path.read_text().split("\n")[:-1]]
