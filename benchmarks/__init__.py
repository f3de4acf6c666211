"""Timings and memory, beside PyTorch Geometric in the same run. See docs/performance.md."""
