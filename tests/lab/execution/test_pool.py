"""A bad trial or a bad GPU costs only itself, on real worker processes."""

import time
from contextlib import closing
from dataclasses import replace

import pytest

from dropedge_lab.lab.execution.hardware import Slot
from dropedge_lab.lab.execution.pool import LocalWorkers
from dropedge_lab.lab.execution.startup import DeviceError
from dropedge_lab.lab.execution.trial import Outcome, attempt
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.ops.compiling import clock
from tests.lab.harness import COMPOSER, TOY, planned

CPU = Slot("cpu", 1)
# PyTorch cannot start it, whether or not the machine has GPUs.
BROKEN_GPU = Slot("cuda:0", 1)


@pytest.fixture(autouse=True)
def _no_such_card(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "99")


def job(mood):
    cell = Cell(COMPOSER, COMPOSER.parse([*TOY, "model=moody", f"model.mood={mood}"]))
    return cell.trial(), cell.graph


@pytest.mark.slow
def test_a_hang_in_c_code_is_ended_and_the_next_trial_has_a_new_worker():
    with closing(LocalWorkers(attempt, [CPU], minutes=0.05)) as workers:
        futures = [workers.submit(*job(mood)) for mood in ("frozen", "fine")]
        frozen, fine = (future.result(timeout=300) for future in futures)
    assert ("trial_minutes=0.05" in frozen.reason, frozen.transient) == (True, True)
    assert (fine.reason, fine.metrics["epochs"]) == ("", 4)


def compiles_and_trains(trial, graph, device):
    """Two pauses, each longer than the limit, and work after each if the seed is not 0."""
    for _ in range(2):
        with clock.paused():
            time.sleep(1.5)
        time.sleep(trial.seed / 1.5)
    return Outcome()


@pytest.mark.slow
def test_the_time_limit_leaves_out_compiling_and_sums_the_rest():
    trial, graph = job("fine")
    with closing(LocalWorkers(compiles_and_trains, [CPU], minutes=1 / 60)) as workers:
        quick, slow = (workers.submit(replace(trial, seed=seed), graph) for seed in (0, 1))
        assert not quick.result(300).reason and "trial_minutes" in slow.result(300).reason


def test_the_time_limit_is_no_part_of_a_study_s_identity(tmp_path):
    (limited,), (plain,) = planned(tmp_path, "trial_minutes=3").studies, planned(tmp_path).studies
    assert limited.key == plain.key


@pytest.mark.slow
def test_other_devices_take_the_trials_of_a_gpu_that_cannot_start(capfd):
    with closing(LocalWorkers(attempt, [BROKEN_GPU, CPU])) as workers:
        futures = [workers.submit(*job("fine")) for _ in range(3)]
        assert [future.result(timeout=300).reason for future in futures] == [""] * 3
        assert workers.size == 1
    assert capfd.readouterr().err.count("Leaving out cuda:0. The GPU cannot start") == 1


@pytest.mark.slow
def test_with_no_device_left_every_waiting_trial_gets_the_error():
    with closing(LocalWorkers(attempt, [BROKEN_GPU] * 2)) as workers:
        futures = [workers.submit(*job("fine")) for _ in range(5)]
        assert all(isinstance(future.exception(timeout=300), DeviceError) for future in futures)


@pytest.mark.parametrize(
    ("mood", "reason", "transient"),
    [
        ("exits", "of toys.py called sys.exit(0)", False),
        ("wide", "each of the 3 classes; got 4 columns", False),
        ("driverless", "no kernel image", True),
    ],
)
def test_a_failure_is_the_trial_s_own_or_the_machine_s(mood, reason, transient):
    outcome = attempt(*job(mood), "cpu")
    assert (reason in outcome.reason, outcome.transient) == (True, transient)
