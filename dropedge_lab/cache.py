"""The user's cache folder, and how several processes share the files in it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dropedge_lab.remarks import say


def cache_folder() -> Path:
    """It may not exist yet, and may not be writable."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dropedge-lab")


def write_atomically(path: Path, content: bytes) -> None:
    """Let readers see all of `content` or none of it."""
    with replacing(path) as partial:
        partial.write_bytes(content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` unless an error comes first."""
    # A temporary folder, since a temporary file would be unreadable to others who share `path`.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        partial = Path(folder, path.name)
        yield partial
        partial.replace(path)


@contextmanager
def locked(path: Path, activity: str) -> Iterator[None]:
    """One process works while the others wait. The system frees the lock if its holder dies."""
    lock = FileLock(path)
    try:
        held = lock.acquire(timeout=1)
    except Timeout:
        say(f"Waiting for another process that is {activity}")
        held = lock.acquire()
    with held:
        yield
