"""The store's files of trained weights."""

import errno
import hashlib
import os
from contextlib import suppress
from pathlib import Path

from dropedge_lab.cache import write_atomically


def weights_path(weights: bytes) -> str:
    """The weights' path in the store. It is their hash, so no later run can overwrite them."""
    return f"weights/{hashlib.sha256(weights).hexdigest()[:24]}.safetensors"


def write_weights(store: Path, weights: bytes) -> None:
    """Write them whole, and wait until they are on the disk."""
    path = store / weights_path(weights)
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, weights)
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
