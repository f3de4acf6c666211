"""The cores and memory that this process may use, within the limits of its container or batch job.

Linux sets such limits on a control group (cgroup), and each group above it may set a lower one.
Slurm, for one, limits the job's group, and runs the process in a group two or three levels below.
"""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

_PROCESS = Path("/proc/self")


def usable_cores(process: Path = _PROCESS) -> int:
    """How many cores this process may keep busy. `process` is its folder in /proc."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for group in _groups("cpu", process):
        match _words(group, "cpu.max") or _words(group, "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period] if quota.isdigit():
                limits.append(math.ceil(int(quota) / int(period)))
    return min(limits)


def free_memory(process: Path = _PROCESS) -> int:
    """How many more bytes this process may take. `process` is its folder in /proc."""
    rooms = [psutil.virtual_memory().available]
    for group in _groups("memory", process):
        match _words(group, "memory.max", "memory.limit_in_bytes"):
            case [limit] if limit.isdigit():
                words = _words(group, "memory.stat")
                usage = dict(zip(words[::2], words[1::2], strict=False))
                # What the group's processes hold. Cached files count as free.
                held = usage.get("anon") or usage.get("total_rss")
                rooms.append(int(limit) - int(held or psutil.Process().memory_info().rss))
    return max(min(rooms), 0)


def _groups(controller: str, process: Path) -> Iterator[Path]:
    """The folders of the process's cgroup and of those above it, in versions 1 and 2."""
    own = {}
    for line in _text(process / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = Path(path)
    for line in _text(process / "mountinfo").splitlines():
        fields = line.split(" ")
        root, mount, kind, options = fields[3], fields[4], fields[-3], fields[-1].split(",")
        if kind in own and (kind == "cgroup2" or controller in options):
            # A container mounts only its own branch of the tree.
            below = own[kind].relative_to(root) if own[kind].is_relative_to(root) else Path()
            yield from (Path(mount, part) for part in (below, *below.parents))


def _words(group: Path, *names: str) -> list[str]:
    return [word for name in names for word in _text(group / name).split()]


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
