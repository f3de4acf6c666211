"""Sparse products on a GPU, in Triton, which comes with PyTorch's CUDA builds for Linux.

Reach this package through `device.gpu_kernels`, since Triton may be missing. Every sum is taken
in an order that only the shapes decide, so a seed gives the same result on the same card.
"""

from dropedge_lab.ops.gpu.products import product

__all__ = ["product"]
