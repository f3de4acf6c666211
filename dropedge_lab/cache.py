"""The user's cache folder, and how several processes share the files in it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dropedge_lab.remarks import say


def cache_folder() -> Path:
    """The package's folder in the user's cache. It may be missing or read-only."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dropedge-lab")


def write_atomically(path: Path, content: bytes) -> None:
    """Write `content` to `path` so that readers see all of it or none of it."""
    with replacing(path) as partial:
        partial.write_bytes(content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, and move it to `path` if the block raises no error."""
    # A temporary folder, since a temporary file would be unreadable to others who share `path`.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        partial = Path(folder, path.name)
        yield partial
        partial.replace(path)


@contextmanager
def locked(path: Path, activity: str) -> Iterator[None]:
    """Hold a file lock, and say so if it takes a wait. The lock is freed if its holder dies.

    activity: what the holder is doing, for the waiting process's message.
    """
    lock = FileLock(path)
    try:
        held = lock.acquire(timeout=1)
    except Timeout:
        say(f"Waiting for another process that is {activity}")
        held = lock.acquire()
    with held:
        yield
