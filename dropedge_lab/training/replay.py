"""An epoch as one CUDA graph: launching its kernels one by one takes longer than they run."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from dropedge_lab.models.backbone import Backbone
from dropedge_lab.training.settings import TrainSettings

# Kernels must be loaded before recording, and the second validation is the first on fewer rows.
_EPOCHS_BEFORE = 2


def is_replayable(model: Backbone, settings: TrainSettings) -> bool:
    """Whether it and its methods declare that an epoch can be replayed, which runs no Python."""
    # A recording would keep one epoch's learning rate.
    is_steady = settings.schedule == "constant" and not settings.warmup
    # These two have not been tried in a recording.
    is_plain = not (settings.clip or settings.label_smoothing)
    return model.cuda_graph_safe and is_steady and is_plain


class Replay:
    """Runs the first epochs as they are, records the next, and from then on replays that."""

    def __init__(self, generator: torch.Generator) -> None:
        self._stream = _stream(torch.cuda.current_device())
        self._generator, self._epochs = generator, 0
        self._graph = torch.cuda.CUDAGraph()

    def run(self, epoch: Callable[[], Tensor]) -> Tensor:
        """The epoch's result, which the next call may overwrite."""
        if self._epochs <= _EPOCHS_BEFORE:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._result = epoch() if self._epochs < _EPOCHS_BEFORE else self._record(epoch)
            torch.cuda.current_stream().wait_stream(self._stream)
        if self._epochs >= _EPOCHS_BEFORE:
            self._graph.replay()
        self._epochs += 1
        return self._result

    def _record(self, epoch: Callable[[], Tensor]) -> Tensor:
        self._graph.register_generator_state(self._generator)
        with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
            return epoch()


@cache
def _stream(device: int) -> torch.cuda.Stream:
    """Recording needs a stream of its own; cuBLAS keeps a workspace for each, so runs share one."""
    return torch.cuda.Stream(device)
