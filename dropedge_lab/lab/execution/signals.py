"""What a batch system or a closed terminal does to a process: signals, and output that is lost."""

import io
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
# A closed terminal sends its signal twice, and the second must not cut the cleaning up short.
_SECONDS_TO_CLEAN_UP = 10


@contextmanager
def stopping_as_ctrl_c() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into KeyboardInterrupt, unless they are ignored or handled."""
    last = -math.inf

    def interrupt(*_: object) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_TO_CLEAN_UP:
            last = time.monotonic()
            raise KeyboardInterrupt

    may_handle = threading.current_thread() is threading.main_thread()
    taken = [each for each in STOPS if may_handle and signal.getsignal(each) == signal.SIG_DFL]
    for each in taken:
        signal.signal(each, interrupt)
    try:
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)


def outlive_standard_error() -> None:
    """From now on, a remark that cannot be written is dropped: it is not worth a training."""
    stream = sys.__stderr__
    if stream and stream is sys.stderr and sys.platform != "win32":
        file = _Unfailing(stream.fileno(), "w", closefd=False)
        sys.stderr = io.TextIOWrapper(file, stream.encoding, stream.errors, line_buffering=True)


class _Unfailing(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)
