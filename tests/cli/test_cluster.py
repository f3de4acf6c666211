"""`cluster`, against a real Dask scheduler and workers on loopback."""

import logging
import os
import shutil
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest

from tests.lab.harness import (
    TOY,
    USER,
    answers,
    free_port,
    has_ended,
    planned,
    scores,
    tracker,
    wait_until,
)

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

SWEEP = ["model=moody", "model.mood=slow", "train.lr=interval(0.01,0.1)", "trials=30", "seeds=2"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, spawn, folder):
        self._spawn, self._folder, port = spawn, folder, free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.scheduler = self._dask("scheduler", "--port", port)
        wait_until(lambda: answers(port))

    def add_worker(self, *options):
        return self._dask("worker", self.address, "--local-directory", self._folder, *options)

    def _dask(self, *words):
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self._folder)}
        return self._spawn(sys.executable, "-m", "dask", *words, *LOOPBACK, env=environment)


@pytest.fixture
def cluster(spawn, diary, tmp_path):
    return Cluster(spawn, tmp_path / "dask")


def test_a_sweep_survives_a_killed_worker_and_sends_each_its_data_once(
    cluster, start, diary, store, empty_store, tmp_path
):
    doomed = cluster.add_worker("--nthreads", 1, "--no-nanny")
    cluster.add_worker("--nthreads", 1)
    with distributed.Client(cluster.address) as client:
        client.wait_for_workers(2)
        driver = start("train", "-m", *TOY, *SWEEP, f"cluster={cluster.address}", f"store={store}")

        def is_in_its_second_trial():
            epochs = Counter(int(parent) for _, parent, _ in diary())
            return len(epochs) == 2 and epochs[doomed.pid] > 4 and epochs[doomed.pid] % 4 == 1

        wait_until(is_in_its_second_trial)
        (trainer,) = doomed.children()
        doomed.kill()
        _, error = driver.communicate(timeout=300)
        assert (driver.returncode, error.count("Lost the worker")) == (0, 1), error
        assert has_ended(trainer)
        # The sweep's token and the graph, to each of two workers; and nothing between workers.
        assert sum(event["action"] == "scatter" for _, event in client.get_events("all")) == 4
        assert not any(
            client.run(lambda dask_worker: len(dask_worker.transfer_incoming_log)).values()
        )
    assert 32 * 4 < len(diary()) <= 33 * 4
    local = shutil.copytree(empty_store, tmp_path / "local")
    assert scores(tracker(store).read(None)[0]) == scores(planned(local, *SWEEP).run()[0])


def test_trials_run_apart_end_with_their_driver_and_use_the_latest_code(
    cluster, start, diary, store, tmp_path
):
    user = shutil.copytree(USER, tmp_path / "user", ignore=shutil.ignore_patterns("__pycache__"))
    command = ["train", "-m", *TOY, "model=moody", f"cluster={cluster.address}", f"store={store}"]
    driver = start(*command, "model.mood=stuck", "seeds=2", user=user)
    assert any("waiting" in line for line in driver.stderr)
    worker = cluster.add_worker("--nthreads", 2, "--no-nanny")
    wait_until(lambda: len(diary()) == 2)
    trainers = {psutil.Process(int(process)) for process, *_ in diary()}
    assert len(trainers - {worker}) == 2
    driver.kill()
    wait_until(lambda: all(map(has_ended, trainers)), seconds=30)

    (user / "toys.py").write_text((user / "toys.py").read_text().replace("not today", "edited"))
    driver = start(*command, "model.mood=raises,dies", "workers=1", user=user)
    _, error = driver.communicate(timeout=240)
    assert (driver.returncode, "edited" in error, "SIGKILL" in error) == (1, True, True)
    assert worker.poll() is None

    driver = start(*command, "model.mood=frozen", "trial_minutes=0.01", user=user)
    _, error = driver.communicate(timeout=240)
    assert (driver.returncode, "ran past trial_minutes=0.01" in error) == (1, True)

    driver = start(*command, "device=cuda:99", user=user)
    _, error = driver.communicate(timeout=240)
    assert (driver.returncode, "No worker of the cluster can train" in error) == (2, True)

    begun = len(diary())
    driver = start(*command, "model.mood=stuck", user=user)
    wait_until(lambda: len(diary()) == begun + 1)
    cluster.scheduler.kill()
    _, error = driver.communicate(timeout=240)
    assert (driver.returncode, "same command" in error, "Traceback" in error) == (1, True, False)


def test_a_worker_whose_gpu_cannot_start_is_left_out(cluster, start, store, tmp_path):
    preload = tmp_path / "phantom_gpu.py"
    preload.write_text(
        "import os, torch\n"
        "os.environ['CUDA_VISIBLE_DEVICES'] = '99'\n"
        "torch.cuda.device_count = lambda: 1\n"
    )
    cluster.add_worker("--nthreads", 1, "--no-nanny", "--preload", preload)
    words = ["seed=range(3)", "device=cuda", f"cluster={cluster.address}", f"store={store}"]
    driver = start("train", "-m", *TOY, *words)
    _, error = driver.communicate(timeout=240)
    assert "No worker of the cluster can train. The GPU cannot start" in error
    assert (driver.returncode, error.count("Leaving out"), "failed" in error) == (2, 1, False)


def test_an_absent_scheduler_is_named_and_nothing_is_written(cli, closed_url):
    address = closed_url.replace("http", "tcp")
    status, _, error = cli("train", "-m", *TOY, f"cluster={address}")
    assert (status, f"No Dask scheduler answers at {address}" in error) == (1, True)
    assert not list(Path().iterdir())
    # Its traceback on losing a scheduler comes from a race, which the kills above seldom meet.
    assert not logging.getLogger("distributed.client").isEnabledFor(logging.ERROR)
