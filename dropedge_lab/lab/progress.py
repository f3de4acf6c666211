"""Progress, on standard error."""

import sys
import time

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from dropedge_lab.remarks import say

_SECONDS_BETWEEN_LINES = 10


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


class Bar:
    """A live bar in a terminal; in a log, a line now and then."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._live = sys.stderr.isatty()
        self._bar = Progress(
            BarColumn(20),
            TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=2,
        )
        self._task = self._bar.add_task("starting", total=None)
        self._last_line = time.monotonic()

    def __enter__(self) -> "Bar":
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()

    def update(self, done: int, total: int, seconds_left: float | None, note: str = "") -> None:
        left = (
            "estimating the time"
            if seconds_left is None
            else f"about {duration(max(seconds_left, 1))} left"
        )
        text = " · ".join(filter(None, [f"{done}/{total} {self._unit}", left, note]))
        self._bar.update(self._task, completed=done, total=total, description=text)
        if not self._live and time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            say(text)
