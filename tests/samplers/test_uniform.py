import pytest
import torch
from scipy.stats import chi2

from dropedge_lab import DropEdge, InputError
from tests.samplers.draws import draws


@pytest.mark.parametrize("drop_rate", [0.1, 0.35, 0.95, 1])
def test_keeps_exactly_the_rounded_share_of_entries(path, drop_rate):
    edges, kept = draws(DropEdge(drop_rate=drop_rate), 5)
    assert kept.sum(1).tolist() == [round(len(edges) * (1 - drop_rate))] * 5


def test_the_two_directions_of_an_edge_are_dropped_independently(path):
    edges, kept = draws(DropEdge(drop_rate=0.3), 200)
    assert (kept & kept[:, edges.mirror]).double().mean() == pytest.approx(0.49, abs=0.01)


def test_symmetric_keeps_both_directions_together(path):
    edges, kept = draws(DropEdge(drop_rate=0.35, symmetric=True), 5)
    assert torch.equal(kept, kept[:, edges.mirror])
    assert kept.sum(1).tolist() == [2 * round(len(edges) // 2 * 0.65)] * 5


@pytest.mark.parametrize("symmetric", [False, True])
def test_every_edge_is_equally_likely_to_stay(path, symmetric):
    edges, kept = draws(DropEdge(drop_rate=0.3, symmetric=symmetric), 1000)
    counts = kept.sum(0)[edges.row < edges.column]
    statistic = ((counts - 700.0) ** 2 / (1000 * 0.7 * 0.3)).sum()
    assert 0.001 < chi2.cdf(statistic, len(counts)) < 0.999


@pytest.mark.parametrize("drop_rate", [-0.1, 1.5, float("nan"), "half"])
def test_a_rate_outside_the_unit_interval_is_refused(drop_rate):
    with pytest.raises(InputError, match="drop_rate"):
        DropEdge(drop_rate=drop_rate)
