"""How long whole commands take with a warm cache, in units of `python -c "import torch"`."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import torch

from benchmarks.timing import print_hardware, print_header, print_row

_GRAPH = "dataset=sbm dataset.nodes=90 dataset.edges=300 dataset.classes=3"
_TRAIN = f"train {_GRAPH} train.epochs=2 device=cpu"
_REFUSED = 2


class Command(NamedTuple):
    words: str
    target: float
    status: int = 0


_COMMANDS = {
    **{
        f"Rejecting {word}": Command(f"train {word}", 0.6, _REFUSED)
        for word in ("trian.lr=0.1", "model.hiden=8", "dataset=kora", "method=pairnrom")
    },
    "train, two epochs on 90 nodes": Command(_TRAIN, 2.5),
    "The same, in a new store": Command(_TRAIN + " store=new-{turn}", 2.5),
    "report on a small store": Command("report", 1.2),
    "predict on that graph": Command("predict output=predictions.csv", 2),
}


def python(arguments: list[str], folder: str, status: int = 0) -> tuple[float, float]:
    """The wall and CPU seconds of a process, from its start to its exit."""

    def clocks() -> tuple[float, float]:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), usage.ru_utime + usage.ru_stime

    # A warm cache has our bytecode too, as after any install.
    unset = ("PYTHONDONTWRITEBYTECODE", "MLFLOW_TRACKING_URI")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    before = clocks()
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    after = clocks()
    assert done.returncode == status, done.stderr
    return after[0] - before[0], after[1] - before[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=4, help="after one that warms the caches")
    turns = parser.parse_args().turns
    print_hardware(torch.device("cpu"))
    unit: list[tuple[float, float]] = []
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in _COMMANDS}
    with tempfile.TemporaryDirectory() as folder:
        for turn in range(1 + turns):
            unit.append(python(["-c", "import torch"], folder))
            for name, command in _COMMANDS.items():
                words = command.words.format(turn=turn).split()
                times[name].append(python(["-m", "dropedge_lab", *words], folder, command.status))

    def medians(pairs: list[tuple[float, float]]) -> list[float]:
        return [statistics.median(clock) for clock in zip(*pairs[1:], strict=True)]

    unit_wall, unit_cpu = medians(unit)
    print(f"The unit is {unit_wall:.2f} s, and {unit_cpu:.2f} CPU seconds.")
    print_header("Command", "Seconds", "Units", "Units, by CPU time", "Target")
    for name, command in _COMMANDS.items():
        wall, cpu = medians(times[name])
        figures = (wall, wall / unit_wall, cpu / unit_cpu)
        print_row([name, *(f"{each:.2f}" for each in figures), f"{command.target:g}"])


if __name__ == "__main__":
    main()
