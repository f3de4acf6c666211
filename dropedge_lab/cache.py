"""Files that processes share: the user's cache, atomic writes and locks."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO
from zipfile import BadZipFile

from filelock import FileLock, Timeout

from dropedge_lab.remarks import say

if TYPE_CHECKING:  # Every command reads this file, and must not wait for NumPy.
    import numpy as np

Arrays = dict[str, "np.ndarray"]
# For each kind of result. Past these, those that were used longest ago are dropped.
MOST_BYTES_ON_DISK, MOST_BYTES_IN_MEMORY = 4 * 2**30, 2**27
_MOST_HELD = 64
# A zip file's list of members has no checksum, so each file also lists its arrays in one.
_NAMES = "_names"
_DAMAGE = (OSError, BadZipFile, EOFError, KeyError, ValueError, RuntimeError)
_in_memory: dict[Path, Arrays] = {}


def cache_folder() -> Path:
    """The package's folder in the user's cache. It may be missing or read-only."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dropedge-lab")


def cached(
    kind: str, keys: Sequence[str], make: Callable[["Shelf"], Arrays], activity: str
) -> Arrays:
    """The arrays under any of these keys, or else `make`'s, for which other processes wait.

    make: puts its result on the shelf that it is given, under the key that it deserves.
    """
    shelf = Shelf(cache_folder() / kind)
    if found := shelf.find(keys):
        return found
    lock = shelf.folder / f"{keys[0]}.lock"
    with ExitStack() as stack:
        stack.callback(_remove, lock)
        with suppress(OSError):  # Without the lock, the worst case is work done twice.
            shelf.folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(lock, activity))
        return shelf.find(keys) or make(shelf)


class Shelf:
    """One kind of result in the cache: arrays by key, in a file or in this process's memory."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find(self, keys: Sequence[str]) -> Arrays | None:
        """A file that fails its checksums counts as missing."""
        from numpy.lib.npyio import NpzFile

        for key in keys:
            if found := _in_memory.pop(self.folder / key, None):
                return _in_memory.setdefault(self.folder / key, found)
            path = self.folder / f"{key}.npz"
            with suppress(*_DAMAGE), path.open("rb") as file, NpzFile(file) as stored:
                found = {name: stored[name] for name in stored[_NAMES].tolist()}
                with suppress(OSError):
                    os.utime(path)
                return found
        return None

    def hold(self, key: str, arrays: Arrays) -> None:
        """Keep them in memory."""
        if size_of(arrays) <= MOST_BYTES_IN_MEMORY:
            _in_memory[self.folder / key] = arrays
        while len(_in_memory) > _MOST_HELD or (
            sum(map(size_of, _in_memory.values())) > MOST_BYTES_IN_MEMORY
        ):
            del _in_memory[next(iter(_in_memory))]

    def save(self, key: str, arrays: Arrays) -> None:
        """Keep them in a file or, if that fails, in memory."""
        import numpy as np

        try:
            if (room := MOST_BYTES_ON_DISK - size_of(arrays)) < 0:
                return
            self._shrink(room)
            with replacing(self.folder / f"{key}.npz") as partial:
                np.savez(partial, allow_pickle=False, **arrays, **{_NAMES: [*arrays]})
        except OSError as error:
            self.hold(key, arrays)
            say(
                f"Warning: a result cannot be saved in {self.folder} ({error.strerror}), so it "
                "will be made again. Set XDG_CACHE_HOME to a folder that you can write to."
            )

    def _shrink(self, room: int) -> None:
        files = []
        # A writer that was killed leaves its partial file in a folder below.
        for path in self.folder.rglob("*.npz"):
            with suppress(OSError):  # Another process may have removed it.
                files.append((path.stat().st_mtime, path.stat().st_size, path))
        for _, size, path in sorted(files, reverse=True):
            if (room := room - size) < 0:
                _remove(path)


def size_of(arrays: Arrays) -> int:
    return sum(each.nbytes for each in arrays.values())


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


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
