"""Checks on a CPU what a GPU needs: no waiting for values, and shapes that never change."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode


class NoWaiting(TorchDispatchMode):
    """Fails on the operations that make a host wait for its GPU, and notes the others' shapes."""

    def __init__(self):
        super().__init__()
        self.trace = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        gathers = operation is torch.ops.aten.index.Tensor and args[1][0].dtype != torch.bool
        waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
        assert gathers or kwargs.get("output_size") or not waits & set(operation.tags), operation
        result = operation(*args, **kwargs)
        self.trace.append((operation, getattr(result, "shape", None)))
        return result
