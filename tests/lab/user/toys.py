"""A user's own folder: a small graph, and backbones that work or fail on demand."""

import os
import signal
import time

import numpy as np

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
    def __init__(self, *, mood="fine", **settings):
        super().__init__(**settings)
        self.mood = mood

    def build(self, features, classes):
        print("A model's own chatter.")
        if self.mood == "raises":
            raise RuntimeError("not today")
        if self.mood == "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.mood == "slow":
            time.sleep(0.3)
        super().build(features, classes)
