"""The script as a real process: signals, concurrent commands and a full disk."""

import os
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest

from dropedge_lab.lab.runs.reload import load_run
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.sweep.driver import Driver
from tests.lab.harness import (
    COMPOSER,
    SCRIPT,
    TOY,
    USER,
    has_ended,
    mlflow_runs,
    planned,
    scores,
    tracker,
    wait_until,
)

pytestmark = pytest.mark.slow

SWEEP = ["model=moody", "model.mood=slow", "train.lr=interval(0.01,0.1)", "trials=12", "seeds=2"]
TRAININGS, EPOCHS = 14, 4
KILLER = [sys.executable, Path(__file__).with_name("killer.py")]
# Each is the start of an SQL statement, and which of its uses to die at.
MOMENTS = [
    ("CREATE TABLE IF NOT EXISTS outbox", 1),  # Creating the ledger.
    ("INSERT OR IGNORE INTO outbox VALUES", 3),  # Halfway through writing a record.
    ("ALTER TABLE", 5),  # Creating MLflow's database.
    ("REPLACE INTO runs", 4),  # MLflow has a run whose id the ledger lacks.
    ("INSERT OR REPLACE INTO params", 1),  # Halfway through writing a run.
    ("UPDATE outbox SET sent = 1", 2),  # Delivered, and not yet noted.
]


@pytest.fixture(scope="module")
def uninterrupted(empty_store, tmp_path_factory):
    store = shutil.copytree(empty_store, tmp_path_factory.mktemp("whole") / "runs")
    return scores(planned(store, *SWEEP, "workers=1").run()[0])


@pytest.fixture
def sweep(start):
    return lambda store, *words, **how: start(
        "train", "-m", *TOY, *SWEEP, *words, f"store={store}", **how
    )


def recorded(store):
    return sum(study.reused for study in planned(store, *SWEEP).studies)


def assert_whole(store, uninterrupted):
    records, _ = tracker(store).read(None)
    assert scores(records) == uninterrupted
    assert [run.info.status for run in mlflow_runs(store, "multirun")] == ["FINISHED"] * 15
    assert load_run(COMPOSER, "best", {"store": str(store)}).model()


def test_kills_at_the_worst_moments_lose_nothing(
    uninterrupted, sweep, diary, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))  # It has no blank database to copy.
    store = tmp_path / "new"
    for statement, use in MOMENTS:
        driver = sweep(store, "workers=2", script=[*KILLER, statement, use])
        driver.communicate(timeout=240)  # Returns once the workers have let go of its pipes too.
        assert driver.returncode == -signal.SIGKILL, statement
    done, epochs = recorded(store), len(diary())
    assert done
    assert sweep(store, "workers=1").wait(240) == 0
    assert len(diary()) - epochs == (TRAININGS - done) * EPOCHS
    assert_whole(store, uninterrupted)


def test_ctrl_c_says_how_to_go_on_and_nothing_is_done_twice(uninterrupted, sweep, diary, store):
    driver = sweep(store, "workers=2")
    wait_until(lambda: len(diary()) > 5 * EPOCHS)
    os.killpg(driver.pid, signal.SIGINT)
    _, error = driver.communicate(timeout=60)
    assert (driver.returncode, "same command" in error, "Traceback" in error) == (130, True, False)
    done, epochs = recorded(store), len(diary())
    assert 0 < done < TRAININGS
    planned(store, *SWEEP).run()
    assert len(diary()) - epochs == (TRAININGS - done) * EPOCHS
    assert_whole(store, uninterrupted)


def test_a_training_that_ends_as_the_sweep_is_stopped_is_kept(store, monkeypatch):
    monkeypatch.setattr(Driver, "_record", lambda *_: signal.default_int_handler(2, None))
    with pytest.raises(KeyboardInterrupt):
        planned(store, *SWEEP, "workers=1").run()
    assert recorded(store) >= 1


def test_no_worker_outlives_its_driver_even_mid_trial(sweep, diary, store):
    driver = sweep(store, "model.mood=stuck", "workers=1")
    wait_until(diary)
    (worker,) = driver.children(recursive=True)
    driver.kill()
    wait_until(lambda: has_ended(driver) and has_ended(worker), seconds=30)


def test_a_sweep_outlasts_its_terminal_until_it_is_hung_up_on(uninterrupted, spawn, diary, store):
    window, terminal = os.openpty()
    words = ["train", "-m", *TOY, *SWEEP, "workers=1", f"store={store}", "--config-dir", USER]
    driver = spawn(*SCRIPT, *words, stdout=terminal, stderr=terminal, process_group=0)
    os.close(terminal)
    wait_until(diary)
    os.close(window)
    wait_until(lambda: len(diary()) > 3 * EPOCHS)
    for _ in range(2):  # The shell sends it, and so does the kernel.
        os.killpg(driver.pid, signal.SIGHUP)
    assert driver.wait(60) == 130
    assert recorded(store) >= 3
    planned(store, *SWEEP).run()
    assert_whole(store, uninterrupted)


def test_four_commands_can_start_at_once_on_a_new_store(
    uninterrupted, start, sweep, diary, tmp_path
):
    store = tmp_path / "new"
    others = [start("train", *TOY, f"seed={seed}", f"store={store}") for seed in range(2)]
    others += [sweep(store, "workers=1") for _ in range(2)]
    assert [other.wait(400) for other in others] == [0] * 4
    assert sorted(record.seed for record in tracker(store).read("train")[0]) == [0, 1]
    assert scores(tracker(store).read("multirun")[0]) == uninterrupted
    assert len(diary()) == TRAININGS * EPOCHS


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_a_full_disk_is_waited_out(uninterrupted, sweep, diary, store):
    driver = sweep(store, "workers=1")
    wait_until(lambda: len(diary()) > 2 * EPOCHS)
    limits = driver.rlimit(psutil.RLIMIT_FSIZE)
    driver.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
    assert any("held in memory" in line for line in driver.stderr)
    driver.rlimit(psutil.RLIMIT_FSIZE, limits)
    _, error = driver.communicate(timeout=240)
    assert driver.returncode == 0, error
    assert len(diary()) == TRAININGS * EPOCHS
    assert not Store(str(store)).outbox.unsent("local")
    assert_whole(store, uninterrupted)
