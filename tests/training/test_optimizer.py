import copy

import pytest
import torch

import dropedge_lab as lab
from dropedge_lab.training.optimizer import Adam


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_steps_are_pytorchs_even_when_a_weight_has_no_gradient(device):
    ours = lab.GCNb(depth=3, hidden=70)
    ours.build(301, 3)
    theirs = copy.deepcopy(ours.to(device))
    optimizer = Adam(ours, 0.01, 0.1)
    oracle = torch.optim.Adam(theirs.parameters(), 0.01, weight_decay=0.1, fused=True)
    pairs = list(zip(ours.parameters(), theirs.parameters(), strict=True))
    for step in range(4):
        for weight, twin in pairs[step % 2 :]:
            weight.grad = torch.randn_like(weight)
            twin.grad = weight.grad.clone()
        optimizer.step()
        oracle.step()
        oracle.zero_grad()
    for weight, twin in pairs:
        torch.testing.assert_close(weight, twin)
        assert weight.grad is None
