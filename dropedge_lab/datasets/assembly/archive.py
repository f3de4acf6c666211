"""Reading NumPy's and SciPy's .npz archives, which are never unpickled."""

import io
import math
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from numpy.lib import format as npy
from numpy.lib.npyio import NpzFile

from dropedge_lab.datasets.assembly.limits import too_large
from dropedge_lab.errors import InputError, TooLargeError
from dropedge_lab.resources import free_memory

_DAMAGE = (OSError, ValueError, KeyError, EOFError, OverflowError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class FileInMemory:
    """A file that has been read already. It opens and prints as its path would."""

    name: str
    content: bytes

    def open(self, mode: str) -> io.BytesIO:
        return io.BytesIO(self.content)

    def __str__(self) -> str:
        return self.name


File = Path | FileInMemory


def read_arrays(path: File, names: Sequence[str]) -> list[np.ndarray]:
    with _readable(path), path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
        if missing := [name for name in names if name not in archive]:
            raise InputError(f"{path} lacks {', '.join(missing)}; it has {', '.join(archive)}.")
        _check_sizes(path, names)
        return [archive[name] for name in names]


def read_headers(path: File) -> dict[str, tuple[tuple[int, ...], np.dtype]]:
    """Each array's shape and type, without reading its values."""
    headers = {}
    with _readable(path), path.open("rb") as file, zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            if name.endswith(".npy"):
                with archive.open(name) as member:
                    old = npy.read_magic(member) == (1, 0)
                    read = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
                    shape, _, dtype = read(member)
                headers[name.removesuffix(".npy")] = shape, dtype
    return headers


def read_sparse(path: Path) -> sp.coo_array:
    """A matrix saved by scipy.sparse.save_npz."""
    read_arrays(path, ["format", "shape"])
    _check_sizes(path, read_headers(path))
    with _readable(path):
        matrix = sp.load_npz(path)
        if matrix.format != "coo":
            # Converting trusts the stored offsets.
            matrix.check_format(full_check=True)
        return sp.coo_array(matrix)


def _check_sizes(path: File, names: Collection[str]) -> None:
    """NumPy allocates what an array's header claims, before it reads any value."""
    claims = {name: header for name, header in read_headers(path).items() if name in names}
    for name, (shape, dtype) in claims.items():
        needed, free = math.prod(shape) * dtype.itemsize, free_memory()
        if needed > free:
            raise TooLargeError(
                f"{path}: {name} has shape {shape}, which needs {needed // 2**20:,} MiB, and "
                f"{free // 2**20:,} MiB is free. If that shape is wrong, the file is damaged: save "
                "it again. Otherwise use a part of the graph, or a machine with more memory."
            )


@contextmanager
def _readable(path: File) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except MemoryError as error:
        raise too_large(path) from error
    except _DAMAGE as error:
        raise InputError(f"{path} is not a whole .npz archive of plain arrays: {error}") from error
