"""Numba kernels for float32 on the CPU, compiled on first use and cached on disk.

Numba checks only a kernel's own file for changes: after editing `simd.py` or `blocks.py`,
delete this folder's `__pycache__`.
"""
