"""Compiling with Numba: on first use, once for all processes, and off a run's clock."""

import gc
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any

from filelock import FileLock
from numba import njit
from numba.core import event

from dropedge_lab.remarks import say


class Clock:
    """Seconds that stand still while this process compiles or loads a kernel, or waits for one.

    around_pause: makes a context for each such pause, which can stop another process's clock too.
    """

    def __init__(self) -> None:
        self.around_pause: Callable[[], AbstractContextManager[object]] = nullcontext
        self._paused = 0.0

    def __call__(self) -> float:
        return perf_counter() - self._paused

    @contextmanager
    def paused(self) -> Iterator[None]:
        started = self()
        try:
            with self.around_pause():
                yield
        finally:
            self._paused = perf_counter() - started


clock = Clock()


class _Notice(event.Listener):
    def on_start(self, started: Any) -> None:
        if name := getattr(started.data["dispatcher"], "announced_as", None):
            say(f"Compiling the kernel {name}; later runs will reuse it.")

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Notice())


@cache
def _kernels_checksum() -> int:
    sources = sorted(Path(__file__).with_name("kernels").glob("*.py"))
    return zlib.crc32(b"".join(source.read_bytes() for source in sources))


def compiled(function: Any) -> Any:
    """`njit` for a function that Python calls. Its machine code is kept on disk."""
    # Numba notices a change only in the function's own file, but files it under this name.
    function.__qualname__ += f"_{_kernels_checksum():08x}"
    kernel = njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    kernel.announced_as = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
    load_or_compile = kernel.compile

    def in_turn(signature: Any) -> Any:
        with clock.paused(), ExitStack() as stack:
            with suppress(OSError):  # Without the lock, the worst case is work done twice.
                lock = Path(kernel.stats.cache_path, f"{kernel.announced_as}.lock")
                stack.enter_context(FileLock(lock))
            # Numba makes so many objects that collecting them takes a tenth of its time.
            if gc.isenabled():
                gc.disable()
                stack.callback(gc.enable)
            return load_or_compile(signature)

    kernel.compile = in_turn
    return kernel
