"""A graph in a .npz archive: the layouts of heterophilous-graphs and of gnn-benchmark."""

import math

import numpy as np
import scipy.sparse as sp

from dropedge_lab.arrays import whole_numbers
from dropedge_lab.datasets.assembly.archive import File, read_arrays, read_headers
from dropedge_lab.datasets.assembly.arrays import array_source
from dropedge_lab.datasets.assembly.limits import check_limit
from dropedge_lab.datasets.assembly.names import quoted_list
from dropedge_lab.datasets.assembly.source import Source
from dropedge_lab.errors import InputError
from dropedge_lab.graph import SPLIT_PARTS

_CSR_PARTS = ("data", "indices", "indptr")


def npz_source(file: File, *, bare: bool = False, time: str | None = None) -> Source:
    """Read either layout. `bare` leaves out the edges' weights and the nodes' names.

    time: the array with the nodes' times.
    """
    archive = _Archive(file)
    if "edges" in archive.headers:
        return _from_edges(archive, time)
    if "adj_indptr" in archive.headers:
        return _from_csr_parts(archive, bare, time)
    raise InputError(
        f"{file} has {quoted_list(list(archive.headers)) or 'no arrays'}; it needs edges, "
        "node_features and node_labels, or adj_data, adj_indices, adj_indptr, adj_shape and "
        "labels."
    )


class _Archive:
    def __init__(self, path: File) -> None:
        self.path, self.headers, self.notes = path, read_headers(path), list[str]()

    def shape(self, name: str) -> tuple[int, ...]:
        return self.headers[name][0] if name in self.headers else ()

    def array(self, name: str) -> np.ndarray:
        if name in self.headers and self.headers[name][1].hasobject:
            raise InputError(
                f"{self.path}: {name} is pickled, and pickles are never loaded; save it as an "
                "array of numbers or strings."
            )
        return read_arrays(self.path, [name])[0]

    def optional(self, name: str) -> np.ndarray | None:
        return self.array(name) if name in self.headers else None

    def names(self, name: str) -> np.ndarray | None:
        """An optional array of names. A pickled one is skipped with a note, and is not an error."""
        if name in self.headers and self.headers[name][1].hasobject:
            self.notes.append(f"{name} is pickled, so it was not read; numbers stand in.")
            return None
        return self.optional(name)

    def sparse(self, prefix: str) -> sp.csr_array:
        shape = tuple(whole_numbers(f"{self.path}: {prefix}_shape", self.array(f"{prefix}_shape")))
        check_limit(self.path, "nodes", max(shape[:1], default=0))
        parts = tuple(self.array(f"{prefix}_{part}") for part in _CSR_PARTS)
        try:
            matrix = sp.csr_array(parts, shape=shape)
            matrix.check_format(full_check=True)
        except (ValueError, TypeError) as error:
            raise InputError(f"{self.path}: {prefix}_* is not a CSR matrix: {error}.") from error
        return matrix


def _from_edges(archive: _Archive, time: str | None) -> Source:
    path, shape = archive.path, archive.shape("edges")
    if len(shape) != 2 or 2 not in shape:
        raise InputError(f"{path}: edges must have shape (E, 2); got {shape}.")
    check_limit(path, "edges", math.prod(shape) // 2)
    rows = archive.shape("node_labels") or archive.shape("node_features")
    check_limit(path, "nodes", max(rows[:1], default=0))
    edges = archive.array("edges")
    ends = [whole_numbers(f"{path}: edges", end) for end in (edges.T if shape[1] == 2 else edges)]
    masks = [f"{part}_masks" for part in SPLIT_PARTS]
    return array_source(
        str(path),
        rows[0] if rows else 1 + max(int(end.max(initial=0)) for end in ends),
        ends,
        features=archive.optional("node_features"),
        labels=archive.optional("node_labels"),
        masks=list(map(archive.array, masks)) if archive.headers.keys() & masks else None,
        times=archive.array(time) if time else None,
        roles={"time": time},
    )


def _from_csr_parts(archive: _Archive, bare: bool, time: str | None) -> Source:
    check_limit(archive.path, "edges", math.prod(archive.shape("adj_indices")))
    entries = archive.sparse("adj").tocoo()
    if entries.ndim != 2 or entries.shape[0] != entries.shape[1]:
        raise InputError(f"{archive.path}: adj_shape must be square; got {entries.shape}.")
    sparse = "attr_indptr" in archive.headers
    return array_source(
        str(archive.path),
        entries.shape[0],
        entries.coords,
        weights=entries.data != 0 if bare else entries.data,
        features=archive.sparse("attr") if sparse else archive.optional("attr_matrix"),
        labels=archive.optional("labels"),
        class_names=archive.names("class_names"),
        ids=None if bare else archive.names("node_names"),
        times=archive.array(time) if time else None,
        notes=archive.notes,
        roles={"time": time},
    )
