"""The store's files of each run: its weights and its predictions."""

import errno
import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from dropedge_lab.cache import write_atomically

KINDS = ("weights", "predictions")


def path_of(kind: str, content: bytes) -> str:
    """A file's path in the store. It is its hash, so no later run can overwrite it."""
    return f"{kind}/{hashlib.sha256(content).hexdigest()[:24]}.safetensors"


def tagged_paths(tags: Mapping[str, str]) -> dict[str, str]:
    """The files that a run's tags name. No tag can lead out of the store."""
    return {kind: f"{kind}/{Path(tags[kind]).name}" for kind in KINDS if kind in tags}


def write_file(store: Path, kind: str, content: bytes) -> None:
    """Write it whole, and wait until it is on the disk."""
    path = store / path_of(kind, content)
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, content)
    _fsync(path, os.O_RDWR)
    with suppress(OSError):  # Windows and some network mounts cannot sync a folder.
        _fsync(path.parent, os.O_RDONLY)


def _fsync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # The file system has no such call.
            raise
    finally:
        os.close(descriptor)
