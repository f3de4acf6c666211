"""`dataset=npz`: a user's graph in a NumPy archive."""

from collections.abc import Sequence
from pathlib import Path

from dropedge_lab.datasets.assembly.names import Names
from dropedge_lab.datasets.assembly.npz_layouts import npz_source
from dropedge_lab.datasets.assembly.source import Preprocessing, assemble
from dropedge_lab.datasets.assembly.times import time_name
from dropedge_lab.datasets.splits import DEFAULT_FRACTIONS
from dropedge_lab.datasets.tabular.formats import existing_file
from dropedge_lab.graph import Graph


def load_npz(
    path: str | Path,
    *,
    unlabelled: Names = None,
    task: str | None = None,
    directed: bool = False,
    time: str | None = None,
    split: str | None = None,
    split_index: int = 0,
    split_seed: int = 0,
    fractions: Sequence[float] = DEFAULT_FRACTIONS,
    name: str | None = None,
    preprocessing: Preprocessing | None = None,
) -> Graph:
    """Read a `Graph` from a NumPy archive, with its features as they are. Nothing is unpickled.

    path:        a .npz with `edges` (E×2), `node_features` (N×F) and `node_labels` (N or N×L),
                 perhaps `train_masks`, `val_masks` and `test_masks` (K×N); or one in the layout of
                 gnn-benchmark, which docs/data.md describes.
    time:        the name of an array with each node's time.
    split:       `given`, `random` or `time`. Default: by `time`, or else the data's masks if any.
    split_index: which of the data's K splits to use.
    unlabelled, task, directed, split_seed, fractions, name, preprocessing: see `from_scipy`.

    >>> import tempfile
    >>> import numpy as np
    >>> import dropedge_lab as lab
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path, edges = f"{folder}/chain.npz", [(node, node + 1) for node in range(9)]
    ...     np.savez(path, edges=edges, node_features=np.eye(10), node_labels=[0, 1] * 5)
    ...     lab.load_npz(path)
    Graph('chain', nodes=10, edges=9, features=10, classes=2, split='random')
    """
    file = existing_file("dataset.path", path)
    return assemble(
        npz_source(file, time=None if preprocessing else time_name(time, split)),
        str(name or file.stem),
        task=task,
        directed=directed,
        split=split,
        split_index=split_index,
        split_seed=split_seed,
        fractions=fractions,
        unlabelled=unlabelled,
        preprocessing=preprocessing,
    )
