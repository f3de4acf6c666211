"""A method with no effect, for `benchmarks.verdicts`."""

import torch

from dropedge_lab import Method
from dropedge_lab.methods.method import Pass


class Placebo(Method):
    """Uses up a random number, so that dropout draws other masks than it does alone."""

    def loss(self, run: Pass) -> torch.Tensor:
        torch.rand(())
        return run.loss
