import numpy as np
import pytest
from scipy import stats

from dropedge_lab.report.aggregate.statistics import Difference, holm, paired_difference, verdicts


def paired(first, second):
    return paired_difference(dict(enumerate(first)), dict(enumerate(second)))


@pytest.mark.parametrize("n", [3, 5, 20])
def test_agrees_with_scipys_paired_t_test(n):
    first, second = np.random.default_rng(n).uniform(0.7, 0.9, (2, n))
    expected, found = stats.ttest_rel(first, second), paired(first, second)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval(0.95)))
    assert found.p_value == pytest.approx(expected.pvalue)


def test_pairs_by_seed_and_not_by_position():
    found = paired_difference({0: 0.9, 1: 0.5, 7: 0.8}, {7: 0.7, 0: 0.8, 3: 0.1})
    assert (found.n, found.mean) == (2, pytest.approx(0.1))
    assert paired_difference({0: 0.9}, {1: 0.8}) is None


def test_two_pairs_are_too_few():
    found = paired([0.9, 0.91], [0.1, 0.1])
    assert found.interval is None
    assert verdicts([found]) == ["too few seeds"]


@pytest.mark.parametrize(
    ("gap", "n", "verdict"),
    [(0.001, 3, "no evidence"), (0.001, 10, "helps"), (0, 10, "no evidence")],
)
def test_equal_gaps_are_not_taken_for_certainty(gap, n, verdict):
    scores = np.linspace(0.8, 0.89, n)
    found = paired(scores + gap, scores)
    assert found.interval is None
    assert verdicts([found]) == [verdict]


def test_holm_steps_down_and_never_reorders():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.9, 0.8]) == [1, 1]


def test_verdicts_are_corrected_over_the_rows_that_were_tested():
    up, down = Difference(0.01, 5, p_value=0.03), Difference(-0.01, 5, p_value=0.001)
    assert verdicts([up, Difference(0.01, 1)]) == ["helps", "too few seeds"]
    assert verdicts([up, up, down]) == ["no evidence", "no evidence", "hurts"]


def simulate(rng, n, gain):
    """Accuracies on 1,000 nodes: a seed's luck is shared by the arms, and each adds its own."""
    scores = 0.85 + rng.normal(0, 0.01, n) + rng.normal([[gain], [0]], 0.006, (2, n))
    return paired(*scores.round(3).tolist())


@pytest.mark.parametrize("n", [3, 5, 10])
def test_intervals_cover_the_true_gain_95_times_in_100(n):
    rng = np.random.default_rng(n)
    intervals = [found.interval for _ in range(4000) if (found := simulate(rng, n, 0.004)).interval]
    assert len(intervals) > 3950
    covered = np.mean([low <= 0.004 <= high for low, high in intervals])
    assert covered == pytest.approx(0.95, abs=0.012)


def test_a_table_of_no_effects_makes_a_claim_5_times_in_100():
    rng = np.random.default_rng(0)
    tables = [verdicts([simulate(rng, 5, 0) for _ in range(5)]) for _ in range(1500)]
    wrong = np.mean([set(words) != {"no evidence"} for words in tables])
    assert wrong == pytest.approx(0.05, abs=0.017)
