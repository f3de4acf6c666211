import copy
import os
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dropedge_lab.ops import functional, fused, launch
from dropedge_lab.ops.device import plain_path, tuned_cpu
from dropedge_lab.ops.plain import Activation
from dropedge_lab.ops.sparse import SparseMatrix
from tests.graphs import CPU, assert_close, assert_same_gradients

RELU, DROP = Activation(relu=True), Activation(True, 0.5)
# Sizes on both sides of every tile's and block's edge.
sizes = st.sampled_from([1, 2, 7, 15, 16, 17, 63, 64, 65, 100, 128, 131, 209])
quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def leaves(*shapes, density=1.0):
    """(float32 leaf, its float64 twin) for each shape."""
    values = [torch.randn(shape) * (torch.rand(shape) < density) for shape in shapes]
    return [(v.clone().requires_grad_(), v.double().requires_grad_()) for v in values]


def random_sparse(rows, columns):
    dense = torch.randn(rows, columns) * (torch.rand(rows, columns) < 0.1)
    return SparseMatrix.from_scipy(sp.csr_array(dense.numpy()), CPU), dense.double()


def batch_norms(width, training):
    """A norm with uneven weights and statistics, and its float64 twin."""
    norm = torch.nn.BatchNorm1d(width).train(training)
    for tensor in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
        tensor.data.uniform_(0.5, 2)
    return norm, copy.deepcopy(norm).double()


def through(before, out, activation):
    """The oracle's activation, with the draw that is visible in our output."""
    assert not activation.dropout or activation.relu
    if not activation.dropout:
        return before.relu() if activation.relu else before
    return before.relu() * (out != 0) / (1 - activation.dropout)


@quick
@given(
    rows=sizes,
    inputs=sizes,
    outputs=sizes,
    density=st.sampled_from([0.0, 0.2, 1.0]),
    activation=st.sampled_from([Activation(), RELU, DROP]),
    own=st.booleans(),
    threads=st.sampled_from([1, 3]),
)
# Square weights on mostly zeros, with short rows and with long ones; and two narrow weights.
@example(rows=65, inputs=65, outputs=65, density=0.2, activation=DROP, own=True, threads=3)
@example(rows=209, inputs=131, outputs=131, density=0.2, activation=DROP, own=True, threads=1)
@example(rows=65, inputs=17, outputs=2, density=1.0, activation=DROP, own=True, threads=1)
def test_convolve_and_linear_match_the_dense_formula(
    rows, inputs, outputs, density, activation, own, threads
):
    torch.manual_seed(0)
    torch.set_num_threads(threads)
    matrix, dense = random_sparse(rows, rows)
    (x,) = leaves((rows, inputs), density=density)
    w, w_self, b = leaves((inputs, outputs), (inputs, outputs), (outputs,))

    def check():
        out = functional.convolve(matrix, x[0], w[0], w_self[0] if own else None, b[0], activation)
        before = dense @ x[1] @ w[1] + own * x[1] @ w_self[1] + b[1]
        assert_same_gradients(out, through(before, out, activation), [x, w, b, *[w_self] * own])
        out = functional.linear(x[0], w[0], b[0], activation)
        assert_same_gradients(out, through(x[1] @ w[1] + b[1], out, activation), [x, w, b])

    check()
    with plain_path():
        check()


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize(("inputs", "outputs", "threads"), [(64, 64, 1), (131, 209, 3), (70, 7, 1)])
def test_skipping_what_a_relu_stops_changes_no_weight_s_gradient(own, inputs, outputs, threads):
    torch.set_num_threads(threads)
    (matrix, dense), sparsely = random_sparse(150, 150), Activation(True, 0.1)
    h, w, w_self = leaves((150, inputs), (inputs, outputs), (inputs, outputs))
    # The first block of rows is too full for any skipping.
    for each in h:
        each.data[:64].abs_()
        each.data[64:] -= 1
    x, arrived, pull = functional.activate(h[0], sparsely), [], torch.randn(150, outputs)
    x.register_hook(arrived.append)
    out = functional.convolve(matrix, x, w[0], w_self[0] if own else None, None, RELU)
    fused.backward_to_weights((out * pull).sum())
    twin = through(h[1], x, sparsely)
    ((dense @ twin @ w[1] + own * twin @ w_self[1]).relu() * pull).sum().backward()
    for ours, expected in [h, w, *[w_self] * own]:
        assert_close(ours.grad, expected.grad)
    assert arrived[0][64:][x[64:] == 0].any() == (outputs == 7)


def test_other_zeros_and_other_backward_passes_get_their_whole_gradient():
    h, w = leaves((70, 64), (64, 64), density=0.2)
    fused.backward_to_weights(functional.linear(1 * h[0], w[0]).sum())
    x = functional.activate(h[0], RELU)
    (of_x,) = torch.autograd.grad(functional.linear(x, w[0]).sum(), x)
    for found in (h[0].grad, of_x):
        assert_close(found, w[1].sum(1).expand(70, 64))


@pytest.mark.parametrize("threads", [1, 3])
def test_tall_constant_features_get_their_gradient_band_by_band(threads):
    torch.set_num_threads(threads)
    (features, x), (w,) = random_sparse(2100, 100), leaves((100, 131))
    with torch.no_grad():
        fused.project(features, w[0])
    assert_same_gradients(fused.project(features, w[0]), x @ w[1], [w])
    assert len(vars(features)["bands"]) == 3


@pytest.mark.parametrize("activation", [Activation(), Activation(True, 0.3)])
@pytest.mark.parametrize(("rows", "columns", "width"), [(70, 45, 19), (9, 80, 7), (150, 30, 211)])
def test_propagate_with_any_shape_scale_and_addend(path, activation, rows, columns, width):
    matrix, dense = random_sparse(rows, columns)
    h, plus = leaves((columns, width), (rows, width))
    out = functional.propagate(matrix, h[0], 0.8, plus[0], activation=activation)
    assert_same_gradients(out, through(0.8 * dense @ h[1] + plus[1], out, activation), [h, plus])


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize("inputs", [5, 40])
def test_constant_features_convolve_as_the_dense_formula(own, inputs):
    (matrix, dense), x = random_sparse(70, 70), torch.randn(70, inputs)
    w, w_self, b = leaves((inputs, 33), (inputs, 33), (33,))
    out = functional.convolve(matrix, x, w[0], w_self[0] if own else None, b[0], RELU)
    expected = (dense @ x.double() @ w[1] + own * x.double() @ w_self[1] + b[1]).relu()
    assert_same_gradients(out, expected, [w, b, *[w_self] * own])


@pytest.mark.parametrize("changed", [False, True])
def test_training_reuses_validation_s_product_only_of_the_same_weights(monkeypatch, changed):
    (matrix, dense), (features, x) = random_sparse(70, 70), random_sparse(70, 40)
    w, w_self = leaves((40, 9), (40, 9))
    with torch.no_grad():
        functional.convolve(matrix, features, w[0], w_self[0], None, RELU)
    for twin in w_self:
        twin.data[-1] += changed  # Autograd's version counter does not see this.
    products = Mock(wraps=launch.sparse_product)
    monkeypatch.setattr(launch, "sparse_product", products)
    out = functional.convolve(matrix, features, w[0], w_self[0], None, RELU)
    assert products.call_count == 1 + changed
    assert_same_gradients(out, (dense @ x @ w[1] + x @ w_self[1]).relu(), [w, w_self])


@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize("training", [False, True])
def test_a_normalised_convolution_matches_pytorch_in_float64(path, training, biased):
    (matrix, dense), (norm, oracle) = random_sparse(70, 70), batch_norms(19, training)
    x, w, w_self, b = leaves((70, 33), (33, 19), (33, 19), (19,))
    operands = matrix, x[0], w[0], w_self[0], b[0] if biased else None
    out = functional.convolve_normalized(*operands, norm, RELU)
    expected = oracle(dense @ x[1] @ w[1] + x[1] @ w_self[1] + biased * b[1]).relu()
    assert_same_gradients(out, expected, [x, w, w_self, (norm.weight, oracle.weight)], 1e-4)


@pytest.mark.parametrize("own", [False, True])
def test_a_few_wanted_rows_are_those_of_the_whole_convolution(own):
    (whole, _), wanted = random_sparse(209, 209), torch.tensor([0, 3, 64, 65, 130, 207])
    rows = whole.rows.only(torch.isin(torch.arange(209), wanted))
    x, w, w_self, b = (torch.randn(shape) for shape in ((209, 19), (19, 33), (19, 33), (33,)))
    few, every = (
        functional.convolve(matrix, x, w, w_self if own else None, b, RELU)
        for matrix in (SparseMatrix(rows, whole.columns, wanted=wanted), whole)
    )
    assert_close(few[wanted], every[wanted])
    assert few.any(1).sum() == len(wanted)


@pytest.mark.parametrize(("width", "threads"), [(1, 1), (8, 1), (67, 3)])
def test_elu_matches_pytorch_in_float64(path, width, threads):
    torch.set_num_threads(threads)
    (h,), spread = leaves((70, width)), torch.logspace(-3, 3, 70)[:, None]
    out, expected = functional.elu(h[0] * spread), torch.nn.functional.elu(h[1] * spread)
    assert_close(out.clamp(max=0), expected.clamp(max=0))
    assert_same_gradients(out, expected, [h])


def test_an_addend_shared_by_a_chain_gets_the_sum_of_its_gradients(path):
    matrix, dense = random_sparse(30, 30)
    (start,) = leaves((30, 5))
    ours, oracle = start
    anchor, oracle_anchor = 0.1 * ours, 0.1 * oracle
    for _ in range(4):
        ours = functional.propagate(matrix, ours, 0.9, anchor) + ours
        oracle = 0.9 * dense @ oracle + oracle_anchor + oracle
    assert_same_gradients(ours, oracle, [start])


@pytest.mark.parametrize("own", [False, True])
def test_sparse_features_and_lists_of_inputs_convolve_as_dense_ones(path, own):
    matrix, dense = random_sparse(70, 70)
    features, dense_features = random_sparse(70, 40)
    first, second, w, w_self = leaves((70, 15), (70, 25), (40, 9), (40, 9))
    weights = [w, w_self] if own else [w]
    for ours, oracle, inputs in (
        (features, dense_features, []),
        ([first[0], second[0]], torch.cat([first[1], second[1]], 1), [first, second]),
    ):
        out = functional.convolve(matrix, ours, w[0], w_self[0] if own else None, None, RELU)
        expected = (dense @ oracle @ w[1] + own * oracle @ w_self[1]).relu()
        assert_same_gradients(out, expected, weights + inputs)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("width", [7, 64, 150])
def test_batch_norm_matches_pytorch_in_float64(path, training, width):
    norm, oracle = batch_norms(width, training)
    (h,) = leaves((150, width))
    activation = Activation(True, 0.4)
    # Far from zero, where E[h²] − E[h]² would lose the variance.
    out = functional.batch_norm(h[0] + 50, norm, activation)
    expected = through(oracle(h[1] + 50), out, activation)
    pairs = [h, (norm.weight, oracle.weight), (norm.bias, oracle.bias)]
    assert_same_gradients(out, expected, pairs, 1e-4)
    for name, value in oracle.named_buffers():
        assert_close(norm.get_buffer(name), value)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.8])
def test_dropout_is_independent_across_places_and_draws(path, rate):
    ones = torch.ones(2000, 100)
    first, second = functional.dropout(ones, rate), functional.dropout(ones, rate)
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    dropped = (first == 0).double()
    error = (rate * (1 - rate) / ones.numel()) ** 0.5
    assert abs(dropped.mean() - rate) < 4 * error
    assert (dropped.mean(0) - rate).abs().max() < 4.5 * error * 10
    for other in (second == 0, dropped.roll(1, 0), dropped.roll(1, 1), dropped.roll(16, 1)):
        assert abs(np.corrcoef(dropped.flatten(), other.flatten())[0, 1]) < 4 / ones.numel() ** 0.5


def test_dropout_without_relu_passes_the_gradient_of_kept_zeros(path):
    h = torch.zeros(50, 20, requires_grad=True)
    torch.manual_seed(3)
    functional.dropout(h, 0.5).sum().backward()
    torch.manual_seed(3)
    assert torch.equal(h.grad, functional.dropout(torch.ones(50, 20), 0.5))


def test_dropout_of_sparse_features_drops_the_same_entries_in_the_transpose(path):
    features, dense = random_sparse(60, 40)
    dropped = functional.dropout(features, 0.5)
    (w,) = leaves((40, 8))
    seen = dropped.to_dense().double()
    assert 0.3 < (seen != 0).sum() / (dense != 0).sum() < 0.7
    assert_close(seen, 2 * dense * (seen != 0))
    assert_same_gradients(functional.linear(dropped, w[0]), seen @ w[1], [w])


def test_dropout_draws_do_not_depend_on_the_thread_count():
    draws = []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        torch.manual_seed(0)
        with tuned_cpu():
            draws.append(functional.dropout(torch.ones(500, 40), 0.5))
    assert torch.equal(*draws)


def test_nan_survives_relu_so_that_divergence_shows(path):
    x = torch.zeros(3, 20)
    x[1, 4] = torch.nan
    out = functional.linear(x, torch.ones(20, 5), activation=RELU)
    assert out.isnan().all(1).tolist() == [False, True, False]


def test_mismatched_shapes_are_refused_before_a_kernel_reads_them():
    matrix, _ = random_sparse(10, 10)
    with pytest.raises(ValueError, match="10 rows"):
        functional.propagate(matrix, torch.ones(9, 4))
    with pytest.raises(ValueError, match="4 rows"):
        functional.linear(torch.ones(9, 4), torch.ones(3, 2))


def test_denormals_are_flushed_only_inside_tuned_cpu():
    tiny = torch.full((8,), 1e-30)
    with tuned_cpu():
        inside = tiny * 1e-10
    assert (tiny * 1e-10).all()
    assert not inside.any() or os.uname().machine != "x86_64"


@pytest.mark.slow
def test_kernels_are_right_on_a_processor_without_wide_vectors(tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "dense_formula or batch_norm"]
    subprocess.run(command, env=os.environ | generic, check=True, timeout=900)
