"""Our side: the real commands, with their wall time and memory."""

import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

PREDICTIONS = "predictions.csv"
SAMPLE_SECONDS = 0.5


def tree_bytes(root: psutil.Process) -> int:
    """The memory of a process and its descendants. PSS counts a shared page once; RSS does not."""
    total = 0
    with suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                memory = process.memory_full_info() if psutil.LINUX else process.memory_info()
                total += getattr(memory, "pss", memory.rss)
    return total


def measure(command: Sequence[str], log: Path, with_memory: bool) -> dict[str, float]:
    """Run a command, and keep what it prints. Sampling the memory takes a little of its CPU."""
    peak, started = 0, time.perf_counter()
    with log.open("w", encoding="utf-8") as output:
        print("$", shlex.join(command), file=output, flush=True)
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        ) as process:
            while with_memory and process.poll() is None:
                peak = max(peak, tree_bytes(psutil.Process(process.pid)))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(SAMPLE_SECONDS)
    if process.returncode:
        raise ChildProcessError(f"a command ended with status {process.returncode}: see {log}")
    return {"seconds": time.perf_counter() - started, "GiB": peak / 2**30}


def run(
    dataset: dict[str, object],
    minutes: float,
    folder: Path,
    predict_settings: Sequence[str] = (),
    with_memory: bool = False,
) -> dict[str, dict[str, float]]:
    """`sweep auto` and then `predict`, which leave their store and their output in `folder`."""
    # A sweep that resumed would have had more than its minutes.
    shutil.rmtree(folder / "store", ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    named = [f"dataset.{key}={value}" for key, value in dataset.items()]
    commands = {
        "auto": ["sweep", "auto", "dataset=csv", *named, f"minutes={minutes:g}"],
        "predict": ["predict", "run=best", *predict_settings, f"output={folder / PREDICTIONS}"],
    }
    program, store = [sys.executable, "-m", "dropedge_lab"], f"store={folder / 'store'}"
    return {
        name: measure([*program, *arguments, store], folder / f"{name}.txt", with_memory)
        for name, arguments in commands.items()
    }
