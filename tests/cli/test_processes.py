"""The script as a real process: signals, rivals and the dashboard."""

import json
import signal
import subprocess
import time
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest

from dropedge_lab.lab.store import Store
from tests.lab.harness import SCRIPT, TOY, USER, mlflow_runs, planned, scores, tracker

pytestmark = pytest.mark.slow

SWEEP = ["model=moody", "model.mood=slow", "train.lr=interval(0.01,0.1)", "trials=30", "seeds=2"]


@pytest.fixture
def start():
    started = []

    def popen(*words):
        command = [*SCRIPT, *words, "--config-dir", USER]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(psutil.Popen(command, text=True, **pipes))
        return started[-1]

    yield popen
    for process in started:
        if process.poll() is None:
            for each in (*process.children(recursive=True), process):
                each.kill()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_sweep_leaves_no_worker_and_resumes_to_the_same_results(
    start, store, tmp_path, stop
):
    stopped = tmp_path / "stopped"
    (study,) = planned(stopped, *SWEEP).studies
    driver = start("train", "-m", *TOY, *SWEEP, "workers=2", f"store={stopped}")
    wait_until(lambda: len(Store(str(stopped)).summaries(study.key)) >= 3)
    workers = driver.children()
    driver.send_signal(stop)
    _, error = driver.communicate(timeout=60)
    wait_until(lambda: all(map(has_ended, workers)))
    assert "Traceback" not in error
    assert stop == signal.SIGKILL or "same command" in error

    resumed = planned(stopped, *SWEEP)
    assert 3 <= resumed.studies[0].reused < 32
    assert scores(resumed.run()[0]) == scores(planned(store, *SWEEP).run()[0])
    assert [run.info.status for run in mlflow_runs(stopped, "multirun")] == ["FINISHED"] * 33


def test_commands_can_start_at_once_on_a_new_store(start, tmp_path):
    rivals = [start("train", *TOY, f"seed={seed}", f"store={tmp_path}") for seed in range(3)]
    assert [rival.wait(240) for rival in rivals] == [0] * 3
    assert sorted(record.seed for record in tracker(tmp_path).read(None)[0]) == [0, 1, 2]


def test_the_dashboard_serves_the_store_on_loopback_and_stops_whole(cli, start, store):
    cli("train", *TOY, f"store={store}")
    dashboard = start("ui", f"store={store}")
    address = dashboard.stdout.readline().partition("/#")[0]
    assert address.startswith("http://127.0.0.1:")
    query = f"{address}/api/2.0/mlflow/experiments/get-by-name?experiment_name=train"
    with build_opener(ProxyHandler({})).open(query, timeout=120) as answer:
        assert json.load(answer)["experiment"]["name"] == "train"
    servers = dashboard.children(recursive=True)
    dashboard.terminate()
    assert dashboard.wait(60) == 0
    wait_until(lambda: all(map(has_ended, servers)))
