"""Kernels are compiled on first use, by one process, and off the clock."""

import os
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import dropedge_lab as lab
from dropedge_lab.ops import compiling
from dropedge_lab.ops.kernels import layers
from dropedge_lab.ops.launch import OPEN
from tests.graphs import small_graph


def start(script, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, "-c", script]
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)


@pytest.mark.slow
def test_processes_that_start_together_compile_once_and_only_what_they_call(tmp_path):
    script = f"""
import os, time, numpy as np, dropedge_lab.methods.diffusion
from dropedge_lab.ops.kernels.edges import choose
os.mkdir(f"{tmp_path}/ready/{{os.getpid()}}")
while len(os.listdir("{tmp_path}/ready")) < 2:
    time.sleep(0.001)
choose(np.empty(5, bool), 2, np.uint64(0))
"""
    (tmp_path / "ready").mkdir()
    both = [start(script, tmp_path) for _ in range(2)]
    said = "".join(process.communicate(timeout=200)[1] for process in both)
    assert said == "Compiling the kernel edges.choose; later runs will reuse it.\n"


@pytest.mark.slow
def test_a_change_to_a_file_that_a_kernel_calls_compiles_it_again(tmp_path):
    left_out = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(Path(lab.__file__).parent, tmp_path / "dropedge_lab", ignore=left_out)
    script = f"""
import sys; sys.path.insert(0, "{tmp_path}")
import numpy as np; from dropedge_lab.ops.kernels.edges import choose
choose(np.empty(5, bool), 2, np.uint64(0))
"""
    said = [start(script, tmp_path).communicate(timeout=200)[1] for _ in range(2)]
    with (copy / "ops/kernels/simd.py").open("a") as source:
        source.write("\n")
    said.append(start(script, tmp_path).communicate(timeout=200)[1])
    assert ["Compiling" in each for each in said] == [True, False, True]


def test_a_runs_seconds_leave_out_a_pause(monkeypatch):
    now = [0.0]
    ticks = count()
    monkeypatch.setattr(compiling, "perf_counter", lambda: now[0] + next(ticks) / 1000)
    monkeypatch.setattr(compiling.clock, "_paused", 0.0)

    def compile_for_long(_):
        with compiling.clock.paused():
            now[0] += 100
        now[0] += 1

    settings = lab.TrainSettings(epochs=2)
    result = lab.fit(small_graph(), lab.GCNb(depth=2), settings=settings, on_epoch=compile_for_long)
    assert result.seconds == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("parts", [1, 2, 5])
def test_each_part_does_its_own_rows(parts):
    sums = np.zeros((parts, 1, 3), np.float32)
    ones, out = np.ones((2, 64 * parts, 3), np.float32) * np.float32([[[1]], [[0]]])
    layers.pass_gradient(parts, sums, out, ones, OPEN.mask, np.float32(1))
    assert (sums == 64).all() and (out == 1).all()
