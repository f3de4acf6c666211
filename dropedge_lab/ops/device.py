"""Where a computation runs, and which path it takes there."""

import ctypes
import mmap
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numba
import torch

from dropedge_lab.errors import InputError
from dropedge_lab.ops.kernels import layers
from dropedge_lab.remarks import say

_kernels_allowed = ContextVar("kernels_allowed", default=True)
_HUGE_PAGE_BYTES = 2**29


def resolve_device(name: str | torch.device) -> torch.device:
    """The device for `auto`, `cpu`, `cuda` or `cuda:<index>`; `auto` prefers a GPU."""
    name = str(name)
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise InputError(f"device must be auto, cpu, cuda or cuda:<index>; got {name!r}.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        seen = torch.cuda.device_count() or "no"
        raise InputError(f"device={name}, but PyTorch sees {seen} GPUs here; use device=cpu.")
    return device


def hardware_name(device: str | torch.device) -> str:
    """The model of the GPU or of the processor."""
    if torch.device(device).type == "cuda":
        return torch.cuda.get_device_name(device)
    details = Path("/proc/cpuinfo")
    found = details.exists() and re.search(r"model name\s*: (.+)", details.read_text())
    return found[1] if found else platform.machine()


def uses_kernels(tensor: torch.Tensor) -> bool:
    """Whether work on this tensor runs on the CPU's kernels, as float32 on the CPU does."""
    return tensor.is_cpu and tensor.dtype == torch.float32 and _kernels_allowed.get()


def gpu_kernels(tensor: torch.Tensor) -> ModuleType | None:
    """The package `ops.gpu`, if this tensor is float32 on a GPU where Triton runs."""
    return _load_gpu_kernels() if tensor.is_cuda and tensor.dtype == torch.float32 else None


@cache
def _load_gpu_kernels() -> ModuleType | None:
    """Import the kernels and try one: Triton needs a C compiler and a recent card."""
    try:
        gpu, one = import_module("dropedge_lab.ops.gpu"), torch.ones(1, 1, device="cuda")
        indptr = torch.arange(2, device="cuda").int()
        gpu.product(indptr, indptr[:1], one[0], one)
    except Exception as error:
        say(
            f"Warning: Triton does not run here ({error}). PyTorch's operations take its place; "
            "they are slower, and may round differently from run to run."
        )
        return None
    return gpu


def kernel_threads() -> int:
    """PyTorch's thread count, which the kernels follow."""
    return _use_threads(torch.get_num_threads())


@lru_cache(maxsize=1)
def _use_threads(threads: int) -> int:
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    # Starting Numba's pool resets the OpenMP thread count that the two share.
    torch.set_num_threads(threads)
    return threads


@contextmanager
def plain_path() -> Iterator[None]:
    """Run on the CPU the portable PyTorch code that other devices use."""
    token = _kernels_allowed.set(False)
    try:
        yield
    finally:
        _kernels_allowed.reset(token)


@contextmanager
def tuned_cpu() -> Iterator[None]:
    """Keep denormal numbers and page faults out of the epochs.

    The activations and gradients of a collapsed deep model are denormal, which x86 handles
    a hundred times more slowly.
    """
    threads = kernel_threads()
    layers.flush_denormals(threads, True)
    try:
        with _freed_memory_kept():
            yield
    finally:
        layers.flush_denormals(threads, False)


@contextmanager
def _freed_memory_kept() -> Iterator[None]:
    """Stop glibc from returning each activation to the system, only to page it in again."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc, trim_threshold, mmap_threshold = ctypes.CDLL(None), -1, -3
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_threshold, 2**31 - 1)
    _ask_for_huge_pages(libc)
    try:
        yield
    finally:
        # The most that glibc's own adaptive limits reach.
        libc.mallopt(trim_threshold, 2**26)
        libc.mallopt(mmap_threshold, 2**25)
        return_freed_memory()


def return_freed_memory() -> None:
    """Give the system back what glibc holds for later use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _ask_for_huge_pages(libc: ctypes.CDLL) -> None:
    """Mark the heap's next stretch, untouched, for huge pages: rows read at random miss the TLB.

    NumPy marks only arrays of 4 MiB or more, and too late if their pages have been used before.
    """
    # Python's `mmap` lacks MADV_HUGEPAGE if it was built on an old system.
    size, huge_pages = ctypes.c_size_t(_HUGE_PAGE_BYTES), 14
    libc.malloc.restype = ctypes.c_void_p
    if start := libc.malloc(size):
        libc.madvise(ctypes.c_void_p(start - start % mmap.PAGESIZE), size, huge_pages)
        libc.free(ctypes.c_void_p(start))


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed PyTorch's default generators, which users' own layers draw from, then restore them."""
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus), torch.cuda.device(device) if gpus else nullcontext():
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield
