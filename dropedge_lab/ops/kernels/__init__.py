"""Numba kernels for float32 on the CPU, compiled on first use and cached on disk."""
