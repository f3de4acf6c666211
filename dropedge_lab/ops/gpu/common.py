"""How the kernels are launched, and the size of their tiles."""

from typing import Any

import torch
import triton
from torch import Tensor


def launch(kernel: Any, grid: tuple[int, ...], out: Tensor, *arguments: Any, **tile: Any) -> None:
    """Run `kernel` on the device of `out`, its first argument."""
    with torch.cuda.device_of(out):
        kernel[grid](out, *arguments, **tile)


def block(size: int, most: int, least: int = 1) -> int:
    """The power of two that covers `size`, kept between `least` and `most`."""
    return max(min(triton.next_power_of_2(size), most), least)
