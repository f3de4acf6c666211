"""Load or compile the kernels that most models use, so that a run's time leaves that out."""

from functools import cache
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from numba.core import event

from dropedge_lab.ops import launch
from dropedge_lab.ops.edges import Edges, choose
from dropedge_lab.ops.launch import ABSENT, OPEN
from dropedge_lab.ops.normalization import NEIGHBOUR_MEAN
from dropedge_lab.ops.sparse import SparseMatrix
from dropedge_lab.remarks import say


class _Notice(event.Listener):
    given = False

    def on_start(self, _: Any) -> None:
        if not self.given:
            self.given = True
            say("Compiling the kernels, once: about a minute.")

    def on_end(self, _: Any) -> None:
        pass


@cache
def load_kernels() -> None:
    cpu, ones = torch.device("cpu"), np.ones((4, 4), np.float32)
    with event.install_listener("numba:compile", _Notice()):
        edges = Edges(sp.csr_array(ones), cpu)
        matrix = edges.normalized(NEIGHBOUR_MEAN, choose(len(edges), 1, torch.Generator()))
        launch.layer(matrix, ones, ones, ABSENT, ABSENT, OPEN)
        launch.layer_gradients(matrix, ones, ones, ABSENT, OPEN, ones, True)
        launch.sparse_product(matrix.row_arrays, ones)
        launch.transposed_product(SparseMatrix.from_scipy(sp.csr_array(ones[:, :1]), cpu), ones, 1)
        launch.pass_gradient(launch.activate(ones, OPEN), OPEN)
        launch.moments(launch.combine_columns(ones, OPEN, ones, *ones[:3]))
