"""A module whose fitted arrays are saved with a model's weights."""

import io

import numpy as np
import torch


class Fitted(torch.nn.Module):
    """`arrays` is empty until it is fitted or loaded. Unlike buffers, they need no known shape."""

    def __init__(self) -> None:
        super().__init__()
        self.arrays: dict[str, np.ndarray] = {}

    def get_extra_state(self) -> torch.Tensor:
        file = io.BytesIO()
        np.savez_compressed(file, allow_pickle=False, **self.arrays)
        return torch.frombuffer(bytearray(file.getvalue()), dtype=torch.uint8)

    def set_extra_state(self, state: torch.Tensor) -> None:
        self.arrays = dict(np.load(io.BytesIO(state.cpu().numpy().tobytes()), allow_pickle=False))
