"""Attention against its dense formula."""

import pytest
import scipy.sparse as sp
import torch

from dropedge_lab.ops import functional
from dropedge_lab.ops.attention import attend
from dropedge_lab.ops.sparse import SparseMatrix
from tests.graphs import CPU, assert_same_gradients
from tests.ops.test_functional import leaves

NODES = 70


def pattern(empty_rows):
    """An unsymmetric matrix with one full row, and with stored zeros."""
    dense = (torch.rand(NODES, NODES) < 0.1) | torch.eye(NODES, dtype=torch.bool)
    dense[3], dense[NODES - empty_rows :] = True, False
    matrix = sp.csr_array(dense.float().numpy())
    matrix.data[::7] = (matrix.tocoo().row == matrix.indices)[::7]
    return SparseMatrix.from_scipy(matrix, CPU)


def oracle(matrix, z, receiver, sender, kept=None):
    """`kept` is entries×heads: dropout's factors."""
    scores = (z * receiver).sum(2)[:, None] + (z * sender).sum(2)[None]
    present = matrix.to_dense()[..., None] != 0
    scores = torch.nn.functional.leaky_relu(scores, 0.2).masked_fill(~present, -1e30)
    shares = scores.softmax(1) * present
    if kept is not None:
        place = matrix.rows.entry_rows(), matrix.rows.indices.long()
        shares = shares * torch.zeros_like(shares).index_put(place, kept.double())
    return torch.einsum("ijh,jhc->ihc", shares, z)


@pytest.mark.parametrize(("dropout", "threads"), [(0, 1), (0.6, 1), (0.6, 3)])
@pytest.mark.parametrize(
    ("heads", "width"), [(1, 1), (1, 7), (1, 107), (2, 5), (3, 9), (8, 8), (8, 21), (19, 3)]
)
def test_the_kernels_match_the_dense_formula_on_dropout_s_own_draw(heads, width, dropout, threads):
    torch.set_num_threads(threads)
    matrix, pairs = pattern(2), leaves((NODES, heads, width), (heads, width), (heads, width))
    ours, twins = zip(*pairs, strict=True)
    torch.manual_seed(1)
    out = attend(matrix, *ours, dropout)
    torch.manual_seed(1)
    kept = functional.dropout(torch.ones(len(matrix.values), heads), dropout)
    assert_same_gradients(out, oracle(matrix, *twins, kept), pairs, 1e-4)


def test_empty_rows_and_rows_with_no_gradient_add_nothing(path):
    matrix, pairs = pattern(2), leaves((NODES, 2, 9), (2, 9), (2, 9))
    ours, twins = zip(*pairs, strict=True)
    read = torch.rand(NODES, 2, 9) < 0.05
    assert_same_gradients(
        attend(matrix, *ours, 0) * read, oracle(matrix, *twins) * read, pairs, 1e-4
    )


def test_scores_far_apart_neither_overflow_nor_vanish(path):
    matrix, pairs = pattern(0), leaves((NODES, 2, 3), (2, 3), (2, 3))
    ours, twins = zip(*pairs, strict=True)
    out = attend(matrix, ours[0], 100 * ours[1], 100 * ours[2], 0)
    expected = oracle(matrix, twins[0], 100 * twins[1], 100 * twins[2])
    assert_same_gradients(out, expected, pairs, 1e-3)


def test_nan_reaches_the_neighbours_so_that_divergence_shows(path):
    matrix, z = pattern(0), torch.ones(NODES, 2, 3)
    z[5, 0, 0] = torch.nan
    reached = attend(matrix, z, *torch.ones(2, 2, 3), 0).flatten(1).isnan().any(1)
    assert reached[matrix.to_dense()[:, 5] != 0].all() and not reached.all()


def test_too_few_rows_are_refused_before_a_kernel_reads_them():
    with pytest.raises(ValueError, match="70 rows"):
        attend(pattern(0), torch.ones(69, 1, 4), *torch.ones(2, 1, 4), 0)
