"""What the command line adds: the wait for a first epoch, and a sweep's own time."""

import argparse
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing

import torch

from benchmarks.timing import print_hardware, print_header, print_row, seconds

# The real command, ended by its first epoch.
_UNTIL_FIRST_EPOCH = """
import os, sys
from dropedge_lab.cli.main import main
from dropedge_lab.training.trainer import Trainer
epoch = Trainer.epoch
Trainer.epoch = lambda self: (epoch(self), os._exit(0))
sys.argv[1:] = ["train", "store=" + sys.argv[1]]
main()
"""
_IMPORT_TORCH = "import os, torch; os._exit(0)"
_COMMAND = "import sys; from dropedge_lab.cli.main import main; sys.exit(main())"
_SWEEP = ["train", "-m", "model=gcn,gcn_b", "depth=4", "drop_rate=0.5", "threads=1", "device=cpu"]
_SEARCH = ["train.lr=interval(0.005,0.01)", "protocol=paper", "trials=10", "seeds=3"]
_TRAININGS = 32


def python(*arguments: str) -> float:
    command = [sys.executable, *arguments]
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True))


def startup(store: str) -> None:
    pairs = [
        (python("-c", _UNTIL_FIRST_EPOCH, store), python("-c", _IMPORT_TORCH)) for _ in range(4)
    ]
    # The first pair warms the caches.
    train, bare = map(statistics.median, zip(*pairs[1:], strict=True))
    print_header("Seconds", "train, to its first epoch", "import torch", "Difference")
    print_row(["Cora GCN-b-2", train, bare, train - bare])


def sweep(workers: int, epochs: int) -> tuple[float, float]:
    """The seconds of a whole sweep on a new store, and of its trainings added up."""
    with tempfile.TemporaryDirectory() as store:
        settings = f"store={store}", f"workers={workers}", f"train.epochs={epochs}"
        whole = python("-c", _COMMAND, *_SWEEP, *_SEARCH, *settings)
        with closing(sqlite3.connect(f"{store}/mlflow.db")) as database:
            query = "SELECT count(*), sum(value) FROM latest_metrics WHERE key = 'seconds'"
            count, training = database.execute(query).fetchone()
    assert count == _TRAININGS
    return whole, training


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=850, help="choose it for 10 s a training")
    epochs = parser.parse_args().epochs
    print_hardware(torch.device("cpu"))
    with tempfile.TemporaryDirectory() as store:
        startup(store)
    titles = "Whole sweep", "A training", "Outside trainings"
    print_header(f"Seconds, {_TRAININGS} trainings", *titles)
    for workers in (1, 2):
        whole, training = sweep(workers, epochs)
        outside = whole - training / workers
        print_row([f"{workers} worker(s)", whole, training / _TRAININGS, outside])


if __name__ == "__main__":
    main()
