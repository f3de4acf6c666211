"""Rows taken from a sparse matrix, against dense indexing."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch

from dropedge_lab.ops.entries import Entries, squared_column_norms, take_rows
from dropedge_lab.ops.sparse import SparseMatrix
from tests.graphs import CPU, assert_close


def random_matrix(seed):
    """Rectangular, with empty rows and columns, and with stored zeros."""
    matrix = sp.random_array((30, 50), density=0.06, format="csr", dtype=np.float32, rng=seed)
    matrix.data[::5] = 0
    return SparseMatrix.from_scipy(matrix, CPU), torch.as_tensor(matrix.toarray())


@pytest.mark.parametrize("count", [0, 1, 12, 70])
def test_taken_rows_and_their_transpose(count):
    matrix, dense = random_matrix(count)
    rows = torch.randint(30, (count,))
    taken = take_rows(matrix, rows)
    assert torch.equal(taken.to_dense(), dense[rows])
    assert torch.equal(SparseMatrix(taken.columns, taken.rows).to_dense(), dense[rows].T)
    assert taken.values.all()
    assert_close(squared_column_norms(taken), dense[rows].square().sum(0))


def test_compact_keeps_the_columns_in_use_and_those_asked_for():
    matrix, dense = random_matrix(0)
    rows, also = torch.tensor([7, 2, 19, 11]), torch.arange(45, 50)
    entries, kept = Entries.of_rows(matrix, rows).compact(also)
    assert kept.tolist() == sorted({*dense[rows].nonzero()[:, 1].tolist(), *also.tolist()})
    assert torch.equal(entries.matrix().to_dense(), dense[rows][:, kept])
