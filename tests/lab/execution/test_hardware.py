import os
from contextlib import closing
from unittest.mock import Mock

import pytest
import torch

from dropedge_lab.lab.execution import hardware
from dropedge_lab.lab.execution.hardware import Slot, slots
from dropedge_lab.lab.execution.pool import LocalWorkers
from dropedge_lab.lab.execution.trial import Outcome
from dropedge_lab.lab.runs.train import _train_within
from dropedge_lab.lab.sweep.estimate import training_seconds
from tests.graphs import small_graph
from tests.lab.harness import planned


@pytest.fixture
def machine(monkeypatch):
    """Eight cores, and the GPUs that CUDA would make of this CUDA_VISIBLE_DEVICES."""

    def pretend(gpus, visible):
        monkeypatch.setattr(hardware, "usable_cores", lambda: 8)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
        if visible is not None:
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)

    return pretend


@pytest.mark.parametrize(
    ("gpus", "visible", "device", "workers", "cards"),
    [
        (3, None, "auto", None, ["0", "1", "2"]),
        (2, "5, 3", "cuda", None, ["5", "3"]),
        (2, "5,3", "cuda", 5, ["5", "3", "5", "3", "5"]),
        (2, "5,3", "cuda:1", 2, ["3", "3"]),
        (2, "GPU-8f,MIG-2c", "auto", 1, ["GPU-8f"]),
        (1, "4,-1,2", "auto", 2, ["4", "4"]),
    ],
)
def test_workers_take_the_visible_gpus_in_turn(machine, gpus, visible, device, workers, cards):
    machine(gpus, visible)
    given = [slot.for_worker() for slot in slots(device, workers, None)]
    assert [environment["CUDA_VISIBLE_DEVICES"] for _, environment in given] == cards
    assert {device for device, _ in given} == {"cuda"}


@pytest.mark.parametrize(
    ("workers", "threads", "expected"),
    [(None, None, [1] * 8), (2, None, [4] * 2), (None, 3, [3] * 2), (9, None, [1] * 9)],
)
def test_without_a_gpu_the_cores_are_shared_out(machine, workers, threads, expected):
    machine(0, "")
    assert slots("auto", workers, threads) == [Slot("cpu", n, not threads) for n in expected]


@pytest.mark.parametrize(
    ("omp", "workers", "threads", "expected"),
    [
        (None, 1, None, [1, 3, 8]),
        (None, 4, None, [1, 2, 2]),
        (None, 1, 5, [5, 5, 5]),
        ("2", 1, None, [2, 2, 2]),
        (" 4,1", 1, None, [4, 4, 4]),
        ("8", 4, None, [2, 2, 2]),
        ("1", 1, 5, [5, 5, 5]),
        ("0", 1, None, [1, 3, 8]),
        ("many", 1, None, [1, 3, 8]),
    ],
)
def test_threads_follow_the_setting_then_omp_then_the_size(
    machine, monkeypatch, omp, workers, threads, expected
):
    machine(0, "")
    if omp:
        monkeypatch.setenv("OMP_NUM_THREADS", omp)
    slot, graph = slots("cpu", workers, threads)[0], small_graph(nodes=2000, features=8)
    trials = (Mock(model=Mock(arguments={"hidden": width})) for width in (16, 256, 2048))
    assert [slot.threads_for(trial, graph) for trial in trials] == expected


def test_train_takes_one_thread_for_a_small_graph(machine, tmp_path):
    machine(0, "")
    (study,) = planned(tmp_path).studies
    torch.set_num_threads(2)
    outcome = _train_within(None, study.cell.trial(), study.cell.graph, *slots("cpu", 1, None))
    assert outcome.environment["threads"] == "1"


def test_a_dry_run_is_timed_on_the_threads_that_its_trainings_will_take(tmp_path):
    (study,) = planned(tmp_path).studies
    assert training_seconds([study], Slot("cpu", 2, by_size=True))[study] > 0
    assert torch.get_num_threads() == 1


@pytest.mark.parametrize(
    ("rocm", "hip", "cuda", "card"),
    [("6.4", "6,7", "0", "7"), ("6.4", "", "5,3", "3"), (None, "6,7", "5,3", "3")],
)
def test_rocm_s_own_list_of_gpus_comes_first(monkeypatch, rocm, hip, cuda, card):
    monkeypatch.setattr(torch.version, "hip", rocm)
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", hip)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", cuda)
    _, environment = Slot("cuda:1", 1).for_worker()
    assert environment["CUDA_VISIBLE_DEVICES"] == card
    assert environment.get("HIP_VISIBLE_DEVICES") == (card if rocm else None)


def surroundings(trial, graph, device):
    seen = (device, os.environ["CUDA_VISIBLE_DEVICES"], torch.get_num_threads())
    return Outcome(reason=repr(seen))


@pytest.mark.slow
@pytest.mark.parametrize(("by_size", "threads"), [(False, 2), (True, 1)])
def test_a_worker_sees_only_its_own_card_and_threads(monkeypatch, tmp_path, by_size, threads):
    (study,) = planned(tmp_path).studies
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,3")
    # An index chooses the card as in cuda:1, and this device starts on any machine.
    with closing(LocalWorkers(surroundings, [Slot("cpu:1", 2, by_size)])) as workers:
        outcome = workers.submit(study.cell.trial(), study.cell.graph).result()
    assert outcome.reason == repr(("cpu", "3", threads))
