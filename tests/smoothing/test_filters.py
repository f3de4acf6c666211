"""Chen et al.'s claim that K layers of GCNII express any polynomial filter of order K."""

import numpy as np
import pytest
import torch

import dropedge_lab as lab
from tests.smoothing.shapes import dense, random_graph
from tests.smoothing.test_theorems import exact_adjacency

ORDER = 4
# Two channels hold a signal's positive and negative parts, so ReLU loses nothing of it.
PARTS = torch.tensor([[1.0, -1.0]], dtype=torch.float64)
BETA = torch.log1p(0.5 / torch.arange(1, ORDER + 1).double())[:, None, None]


def built(kind, alpha):
    model = kind(depth=ORDER, hidden=2, alpha=alpha, lamda=0.5)
    model.build(1, 1)
    model.double().eval().requires_grad_(False)
    for linear, weight in ((model.input, PARTS), (model.output, PARTS.T)):
        linear.weight.copy_(weight)
        linear.bias.zero_()
    return model


def scaling(gains, identity):
    """The weights with which each layer, its share of the identity included, scales by its gain."""
    wanted = torch.as_tensor(gains)[:, None, None] * (PARTS.T @ PARTS)
    return (wanted - (1 - BETA) * identity * torch.eye(2).double()) / BETA


def response(model, graph):
    """The model's output for a signal x, and the columns Âᵏx."""
    x = graph.features[:, :1].astype(float)
    powers = np.hstack([np.linalg.matrix_power(dense(graph), k) @ x for k in range(ORDER + 1)])
    return model(torch.as_tensor(x), exact_adjacency(graph)).numpy()[:, 0], powers


@pytest.mark.parametrize("seed", range(8))
def test_gcnii_star_gives_any_polynomial(seed):
    theta = np.random.default_rng(seed).normal(size=ORDER + 1)
    model = built(lab.GCNIIStar, 0.1)
    # Horner's rule.
    model.weights.copy_(scaling([theta[-1], *[1.0] * (ORDER - 1)], 0.9))
    model.start_weights.copy_(scaling(theta[-2::-1].copy(), 0.1))
    output, powers = response(model, random_graph(seed))
    np.testing.assert_allclose(output, powers @ theta, atol=1e-10)


@pytest.mark.parametrize("seed", range(8))
def test_gcnii_with_one_alpha_fixes_the_ratio_of_the_top_two_coefficients(seed):
    rng = np.random.default_rng(seed)
    alpha = rng.uniform(0.1, 0.9)
    model = built(lab.GCNII, alpha)
    model.weights.copy_(scaling(rng.normal(size=ORDER), 1.0))
    output, powers = response(model, random_graph(seed))
    theta = np.linalg.lstsq(powers, output)[0]
    np.testing.assert_allclose(output, powers @ theta, atol=1e-10)
    assert theta[-1] / theta[-2] == pytest.approx((1 - alpha) / alpha)
