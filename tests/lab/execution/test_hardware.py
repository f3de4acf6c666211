import os
from contextlib import closing

import pytest
import torch

from dropedge_lab.lab.execution import hardware
from dropedge_lab.lab.execution.hardware import Slot, slots
from dropedge_lab.lab.execution.pool import LocalWorkers
from dropedge_lab.lab.execution.trial import Outcome
from tests.lab.harness import planned


@pytest.fixture
def machine(monkeypatch):
    """Eight cores, and the GPUs that CUDA would make of this CUDA_VISIBLE_DEVICES."""

    def pretend(gpus, visible):
        monkeypatch.setattr(hardware, "usable_cores", lambda: 8)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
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
    assert slots("auto", workers, threads) == [Slot("cpu", count) for count in expected]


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
def test_a_worker_sees_only_its_own_card(monkeypatch, tmp_path):
    (study,) = planned(tmp_path).studies
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,3")
    # An index chooses the card as in cuda:1, and this device starts on any machine.
    with closing(LocalWorkers(surroundings, [Slot("cpu:1", 2)])) as workers:
        outcome = workers.submit(study.cell.trial(), study.cell.graph).result()
    assert outcome.reason == repr(("cpu", "3", 2))
