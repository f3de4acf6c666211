"""Files that processes share: the user's cache folder, atomic writes and locks."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from dropedge_lab.remarks import say


def cache_folder() -> Path:
    """The package's folder in the user's cache. It may be missing or read-only."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dropedge-lab")


def write_atomically(path: Path, content: bytes) -> None:
    """Write `content` to `path` so that readers see all of it or none of it."""
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 atomically. A file name's undecodable bytes are spelt out, as in `\\udce9`."""
    write_atomically(path, text.encode(errors="backslashreplace"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, and move it to `path` if the block raises no error.

    A symbolic link stays a link. A pipe or a device cannot be replaced, so it is sent a copy.
    """
    streams, target = is_stream(path), Path(os.path.realpath(path))
    try:
        # A temporary folder, since a temporary file would be unreadable to others who share `path`.
        beside = None if streams else target.parent
        with tempfile.TemporaryDirectory(dir=beside, prefix=".partial-") as folder:
            partial = Path(folder, path.name)
            yield partial
            if streams:
                with partial.open("rb") as source, _open_stream(path) as stream:
                    shutil.copyfileobj(source, stream)
                return
            with suppress(OSError):  # There may be no old file, or no modes on this file system.
                shutil.copymode(target, partial)
            partial.replace(target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error


def is_stream(path: Path) -> bool:
    """Whether this is a pipe, a device, or a file that is open as standard output or error."""
    if not path.exists() or path.is_dir():
        return False
    return not path.is_file() or _descriptor(path) is not None


def _descriptor(path: Path) -> int | None:
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def _open_stream(path: Path) -> BinaryIO:
    # Opening standard output again would write over what is already in its file.
    descriptor = _descriptor(path)
    return path.open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb")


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
