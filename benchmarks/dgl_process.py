"""DGL as a subprocess: it needs an older PyTorch, and so an environment of its own."""

import json
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

import dropedge_lab as lab
from benchmarks.timing import Step

# The allocator settings are those of `tuned_cpu`.
_ENVIRONMENT = {
    "DGLBACKEND": "pytorch",
    "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1),
    "MALLOC_MMAP_THRESHOLD_": str(2**31 - 1),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "PYTHONWARNINGS": "ignore",
}


class DglProcess:
    """Runs `dgl_peer.py` under `python`. It sleeps between requests."""

    def __init__(self, python: str) -> None:
        self._process = subprocess.Popen(
            [python, "-P", Path(__file__).with_name("dgl_peer.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | _ENVIRONMENT,
        )
        self.version: str = self._ask("version")

    def close(self) -> None:
        self._process.communicate()

    def load(self, graph: lab.Graph, ours: lab.Backbone, drop_rate: float) -> None:
        """Send a graph and a built model. The epochs of the last case are forgotten."""
        loops = sp.eye_array(graph.num_nodes) * (not isinstance(ours, lab.GraphSAGE | lab.DirGNN))
        entries = sp.csr_array(graph.adjacency.T + loops)
        turned = sp.csr_array(
            (np.arange(entries.nnz), entries.indices, entries.indptr), entries.shape
        ).tocsc()
        arrays = {
            "indptr": entries.indptr.astype(np.int32),
            "indices": entries.indices.astype(np.int32),
            "turned_indptr": turned.indptr.astype(np.int32),
            "turned_indices": turned.indices.astype(np.int32),
            "turned_order": turned.data,
            "is_loop": entries.tocoo().row == entries.indices,
            "x": graph.features.toarray() if sp.issparse(graph.features) else graph.features,
            "labels": graph.labels,
            "train": graph.split.train,
            "val": graph.split.val,
        }
        case = {name: torch.tensor(array) for name, array in arrays.items()} | {
            "kind": type(ours).__name__,
            "settings": {k: v for k, v in vars(ours).items() if isinstance(v, int | float | str)},
            "state": dict(ours.state_dict()),
            "parameters": [name for name, _ in ours.named_parameters()],
            "drop_rate": drop_rate,
        }
        with tempfile.NamedTemporaryFile() as file:
            torch.save(case, file.name)
            self._ask("load", file.name, torch.get_num_threads())

    def prepare(self, layout: str, sparse: bool) -> tuple[Step, Tensor]:
        """A function that runs one epoch in this form, and the scores before any."""
        number, scores = self._ask("prepare", layout, sparse)
        return partial(self._ask, "epoch", number), torch.tensor(scores)

    def _ask(self, *request: object) -> Any:
        print(json.dumps(request), file=self._process.stdin, flush=True)
        if answer := self._process.stdout.readline():
            return json.loads(answer)
        raise SystemExit("DGL stopped with the error above. See docs/scale.md to install it.")
