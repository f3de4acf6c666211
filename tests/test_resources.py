"""Limits are read from copies of what Linux shows in /proc and /sys/fs/cgroup."""

import os

import psutil
import pytest

from dropedge_lab.resources import free_memory, usable_cores

MIB = 2**20
NO_LIMIT_V1 = 2**63 - 4096


@pytest.fixture
def process(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)

    def make(groups, mounts, files):
        lines = [
            f"30 20 0:26 {root} {tmp_path}/{folder} rw shared:4 - {kind} cgroup {options}"
            for root, folder, kind, options in mounts
        ]
        for name, text in {"cgroup": groups, "mountinfo": "\n".join(lines), **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return tmp_path

    return make


def test_version_2_takes_the_least_along_the_path(process):
    files = {
        "fs/slurm/cpu.max": "250000 100000",
        "fs/slurm/memory.max": 900 * MIB,
        "fs/slurm/memory.stat": f"anon {100 * MIB}",
        "fs/slurm/job/cpu.max": "800000 100000",
        "fs/slurm/job/memory.max": 50 * MIB,
        "fs/slurm/job/memory.stat": f"anon {20 * MIB}\nfile {25 * MIB}",
        "fs/slurm/job/task/cpu.max": "max 100000",
        "fs/slurm/job/task/memory.max": "max",
        "fs/slurm/other/cpu.max": "100000 100000",
    }
    job = process("0::/slurm/job/task", [("/", "fs", "cgroup2", "rw")], files)
    assert (usable_cores(job), free_memory(job)) == (3, 30 * MIB)


@pytest.mark.parametrize(("root", "job"), [("/", "slurm/job"), ("/slurm/job", ".")])
def test_version_1_on_a_host_and_in_a_container(process, root, job):
    groups = "5:cpuset:/\n4:memory:/slurm/job/step\n2:cpu,cpuacct:/slurm/job/step\n0::/"
    mounts = [(root, "cpu", "cgroup", "rw,cpu,cpuacct"), (root, "memory", "cgroup", "rw,memory")]
    files = {
        f"cpu/{job}/cpu.cfs_quota_us": 200_000,
        f"cpu/{job}/cpu.cfs_period_us": 100_000,
        f"cpu/{job}/step/cpu.cfs_quota_us": -1,
        f"cpu/{job}/step/cpu.cfs_period_us": 100_000,
        f"memory/{job}/memory.limit_in_bytes": 50 * MIB,
        f"memory/{job}/memory.stat": f"rss 0\ntotal_rss {10 * MIB}",
        f"memory/{job}/step/memory.limit_in_bytes": NO_LIMIT_V1,
    }
    step = process(groups, mounts, files)
    assert (usable_cores(step), free_memory(step)) == (2, 40 * MIB)


def test_without_cgroups_the_machine_is_the_limit(process, tmp_path):
    assert usable_cores(tmp_path) == 64
    assert 0 < free_memory(tmp_path) <= psutil.virtual_memory().total
    assert 0 < free_memory() <= psutil.virtual_memory().total
