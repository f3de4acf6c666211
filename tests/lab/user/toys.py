"""A user's own folder: a small graph, and backbones that work or fail on demand."""

import ctypes
import os
import signal
import sys
import time
from pathlib import Path

import numpy as np
import torch

from dropedge_lab import GCNb, Graph, Split, undirected


def blocks(*, size=90, noise=1.5, path=None):
    rng = np.random.default_rng(0)
    labels = np.arange(size) % 3
    source = rng.integers(size, size=4 * size)
    target = (source + 3 * rng.integers(1, 9, size=source.size)) % size
    features = np.eye(3, 8)[labels] + noise * rng.normal(size=(size, 8))
    split = Split(*np.array_split(np.arange(size), 3))
    return Graph(undirected(size, source, target)[0], features, labels, split, name="toy")


class Moody(GCNb):
    steps = 0

    def __init__(self, *, mood="fine", **settings):
        super().__init__(**settings)
        self.mood = mood
        if mood == "exits_at_once":
            sys.exit(0)

    def build(self, features, classes):
        print("A model's own chatter.")
        if self.mood == "raises":
            raise RuntimeError("not today")
        if self.mood == "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.mood == "exits":
            sys.exit(0)
        super().build(features, classes + (self.mood == "wide"))

    def losses(self, *arguments):
        if diary := os.environ.get("MOODY_DIARY"):
            with Path(diary).open("a") as file:
                print(os.getpid(), os.getppid(), __file__, file=file)
        time.sleep({"slow": 0.1, "stuck": 600}.get(self.mood, 0))
        if self.mood == "frozen":  # In C code, holding the GIL and deaf to SIGTERM.
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            ctypes.PyDLL(None).sleep(600)
        if self.mood == "driverless":
            raise RuntimeError("CUDA error: no kernel image is available for execution")
        if self.mood == "greedy":
            torch.empty(2**60, dtype=torch.uint8)
        for loss in super().losses(*arguments):
            self.steps += 1
            is_late = self.mood == "diverges_late" and self.steps > 2
            yield loss * float("nan") if self.mood == "diverges" or is_late else loss
