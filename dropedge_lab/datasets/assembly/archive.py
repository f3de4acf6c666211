"""Reading NumPy's and SciPy's .npz archives, which are never unpickled."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from numpy.lib import format as npy
from numpy.lib.npyio import NpzFile

from dropedge_lab.errors import InputError


def read_arrays(path: Path, names: Sequence[str]) -> list[np.ndarray]:
    with _readable(path), path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
        if missing := [name for name in names if name not in archive]:
            raise InputError(f"{path} lacks {', '.join(missing)}; it has {', '.join(archive)}.")
        return [archive[name] for name in names]


def read_headers(path: Path) -> dict[str, tuple[tuple[int, ...], np.dtype]]:
    """Each array's shape and type, without reading its values."""
    headers = {}
    with _readable(path), zipfile.ZipFile(path) as archive:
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
    with _readable(path):
        matrix = sp.load_npz(path)
        if matrix.format != "coo":
            # Converting trusts the stored offsets.
            matrix.check_format(full_check=True)
        return sp.coo_array(matrix)


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a whole .npz archive of plain arrays: {error}") from error
