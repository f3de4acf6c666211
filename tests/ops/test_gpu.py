import sys

import numpy as np
import pytest
import scipy.sparse as sp
import torch

from dropedge_lab.ops import device
from dropedge_lab.ops.sparse import SparseMatrix
from tests.graphs import assert_close

pytestmark = pytest.mark.gpu


def operands(rows, columns, density, width):
    """A matrix with an empty row, a full one and stored zeros, and a strided dense operand."""
    full = torch.randn(rows, columns) * (torch.rand(rows, columns) < density)
    full[0], full[-1] = 0, 1
    stored = sp.csr_array(full.numpy())
    stored.data[::3] = 0
    dense = torch.randn(width, columns).T
    expected = torch.as_tensor(stored.toarray().astype(np.float64)) @ dense.double()
    return SparseMatrix.from_scipy(stored, torch.device("cuda")).rows, dense.cuda(), expected


@pytest.mark.parametrize("width", [1, 7, 64, 131])
@pytest.mark.parametrize(("rows", "columns", "density"), [(500, 700, 0.01), (9, 3000, 0.3)])
def test_the_kernel_matches_the_dense_product_and_repeats_itself(rows, columns, density, width):
    product = pytest.importorskip("dropedge_lab.ops.gpu").product
    matrix, dense, expected = operands(rows, columns, density, width)
    assert_close(product(*matrix, dense).cpu(), expected)
    assert torch.equal(product(*matrix, dense), matrix.times(dense))


def test_without_triton_the_product_is_pytorchs_and_says_so(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "dropedge_lab.ops.gpu", None)
    monkeypatch.setattr(device, "_load_gpu_kernels", device._load_gpu_kernels.__wrapped__)
    matrix, dense, expected = operands(50, 70, 0.1, 9)
    assert_close(matrix.times(dense).cpu(), expected)
    assert "Triton does not run here" in capsys.readouterr().err
