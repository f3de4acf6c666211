from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from benchmarks.verdicts import FIXED, ONE_TEST_SET, TWINS, VARIED, simulated_rates
from dropedge_lab.predictions import Predicted, Predictions
from dropedge_lab.report.compare.gain import Runs, compare, judge, mean_interval
from tests.report.builders import run, runs

NOISE = np.array([0.002, -0.001, 0.0, 0.003, -0.004, 0.001, -0.002, 0.0, 0.002, -0.001])


def predicting(right, tested=None, **fields):
    """A run for each line of `right`, which says which nodes it got right."""
    made = []
    for seed, line in enumerate(right):
        nodes = np.arange(len(line)) if tested is None else np.flatnonzero(tested[seed])
        answers = Predicted(nodes, np.ones(len(nodes), int), np.eye(2)[line[nodes].astype(int)])
        stored = Predictions(answers, answers)
        made.append(run(seed, line[nodes].mean(), predictions=lambda s=stored: s, **fields))
    return made


def answers(seed, chance, seeds=6, nodes=300):
    """Each node has its own ease, so that the arm errs on nodes of its own."""
    rng = np.random.default_rng(seed)
    return rng.random((seeds, nodes)) < rng.beta(chance, 1 - chance, nodes)


def splits(count, nodes=300):
    return np.random.default_rng(9).permuted([np.arange(nodes) < nodes // 3] * count, axis=1)


def searched(records, searches):
    return [replace(each, stage="confirm", repeat=each.seed % searches) for each in records]


def on_splits(records, count=10, **fields):
    return [replace(each, split_index=each.seed % count, **fields) for each in records]


def versus(ours, theirs, **settings):
    return compare([(Runs(ours), Runs(theirs))], **settings)


def gaining(gain, noise=1.0, **fields):
    return Runs(runs(0.7 + gain + noise * NOISE, **fields)), Runs(runs([0.7] * 10, **fields))


def welch(mean, *parts):
    """The 95% interval, from (variance, degrees of freedom) of independent parts."""
    variance = sum(each for each, _ in parts)
    freedom = variance**2 / sum(each**2 / own for each, own in parts)
    return pytest.approx(stats.t.interval(0.95, freedom, mean, variance**0.5))


@pytest.mark.parametrize("searches", [0, 3])
def test_on_a_fixed_split_the_variance_is_that_of_a_two_way_analysis_of_variance(searches):
    ours, theirs = answers(0, 0.8), answers(1, 0.7)
    table, arms = 1.0 * ours - theirs, [predicting(ours), predicting(theirs)]
    if searches:
        table, arms = table.reshape(2, 3, -1).mean(0), [searched(arm, 3) for arm in arms]
    rows, nodes = table.shape
    residuals = table - table.mean(0) - table.mean(1)[:, None] + table.mean()
    mean_square = (residuals**2).sum() / (rows - 1) / (nodes - 1)
    by_row = table.mean(1).var(ddof=1) / rows
    by_node = (table.mean(0).var(ddof=1) - mean_square / rows) / nodes
    assert versus(*arms).interval == welch(table.mean(), (by_row, rows - 1), (by_node, nodes - 1))


@pytest.mark.parametrize("rows", [6, 20])
def test_on_several_splits_the_variance_is_by_row_plus_by_node(rows):
    ours, theirs, tested = answers(0, 0.8, rows), answers(1, 0.7, rows), splits(rows)
    table = np.where(tested, 1.0 * ours - theirs, np.nan)[:, tested.any(0)]
    gains, nodes = np.nanmean(table, 1), table.shape[1]
    cells = np.nan_to_num(table - gains[:, None]) / tested.sum()
    by_node = (cells.sum(0) ** 2).sum()
    if rows > 10:
        lasting = 2 * sum(a @ b for a, b in combinations(cells, 2)) * rows / (rows - 1)
        by_node = lasting + (by_node - lasting) * rows / 10
    found = versus(*(on_splits(predicting(arm, tested), rows) for arm in (ours, theirs)))
    by_row, by_node = gains.var(ddof=1) / rows, by_node * nodes / (nodes - 1)
    assert found.interval == welch(gains.mean(), (by_row, rows - 1), (by_node, nodes - 1))


def test_an_arms_own_interval_covers_the_luck_of_its_nodes():
    right = np.tile(np.arange(400) < 300, (5, 1))
    assert mean_interval(predicting(right)) == welch(0.75, (0.75 * 0.25 / 399, 399))
    assert mean_interval(runs(0.7 + NOISE)) == welch(0.7, (NOISE.var(ddof=1) / 10, 9))
    assert mean_interval(runs([0.7, 0.8])) is None


@pytest.mark.parametrize("lacking", [None, lambda: None])
def test_if_any_run_lacks_predictions_it_is_the_paired_t_test(lacking):
    ours, theirs = predicting(answers(0, 0.8)), predicting(answers(1, 0.7))
    assert versus(ours, theirs).covers_nodes
    ours[2] = replace(ours[2], predictions=lacking)
    found = versus(ours, theirs)
    expected = stats.ttest_rel(*([each.test_score for each in arm] for arm in (ours, theirs)))
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))
    assert found.p_value == pytest.approx(expected.pvalue)
    assert not found.covers_nodes


def test_splits_without_predictions_are_widened_for_their_overlap():
    ours, theirs = (arm.records for arm in gaining(0.02))
    given = [on_splits(arm, test_ratio=0.4) for arm in (ours, theirs)]
    spread = NOISE.var(ddof=1)
    assert versus(*given).interval == welch(0.02, (spread * (0.1 + 0.4), 9))
    by_search = NOISE.reshape(2, 5).mean(0).var(ddof=1) / 5
    found = versus(*(searched(arm, 5) for arm in given))
    assert found.interval == welch(0.02, (by_search + 0.4 * spread, 4))
    assert compare([gaining(0.02, varied_split=True)]).interval == welch(0.02, (spread * 1.1, 9))


def test_seeds_that_share_a_split_count_once():
    arms = [on_splits(arm.records, 5, test_ratio=0.4) for arm in gaining(0.02)]
    assert versus(*arms).estimate.draws == 5


def test_an_arm_that_was_not_searched_stays_paired_with_one_that_was():
    luck = np.arange(10) / 100
    ours, theirs = runs(0.72 + luck + NOISE), runs(0.7 + luck)
    expected = welch(0.02, (NOISE.reshape(2, 5).mean(0).var(ddof=1) / 5, 4))
    assert versus(searched(ours, 5), theirs).interval == expected
    assert versus(ours, searched(theirs, 5)).interval == expected


def test_unequal_repeats_go_by_the_fewer():
    ours, theirs = (arm.records for arm in gaining(0.02))
    found = versus(searched(ours, 5), searched(theirs, 2))
    assert (found.searches, found.estimate.freedom) == (2, 1)
    assert versus(searched(ours, 5), searched(theirs, 1)).verdict == "one search"


def test_arms_are_compared_on_the_splits_that_both_had():
    ease = np.arange(10) / 50
    ours = on_splits(searched(runs(0.72 + ease[np.arange(10) % 5] + NOISE), 5), 5, test_ratio=0.4)
    found = versus(ours, on_splits(runs(0.7 + ease), test_ratio=0.4))
    assert (found.gain, found.n) == (pytest.approx(0.02), 5)


def test_arms_that_were_tested_on_different_nodes_share_no_luck_of_nodes():
    right, first = np.tile(np.arange(800) % 4 > 0, (5, 1)), np.tile(np.arange(800) < 400, (5, 1))
    found = versus(predicting(right, first), predicting(right, ~first))
    assert found.estimate.error == pytest.approx((2 * 0.75 * 0.25 / 400) ** 0.5, rel=0.01)


def test_pooling_removes_the_luck_of_nodes_only_across_graphs():
    def cell(dataset):
        arms = (np.tile(answers(seed, 0.7, 1), (5, 1)) for seed in (0, 1))
        return tuple(Runs(predicting(arm, dataset=dataset)) for arm in arms)

    alone = compare([cell("cora")]).estimate.error
    assert compare([cell("cora"), cell("cora")]).estimate.error == pytest.approx(alone)
    assert compare([cell("cora"), cell("other")]).estimate.error == pytest.approx(alone / 2**0.5)


def test_each_runs_predictions_are_read_once():
    ours, theirs, reads = predicting(answers(0, 0.8)), predicting(answers(1, 0.7)), []
    stored = ours[0].predictions()
    ours[0] = replace(ours[0], predictions=lambda: reads.append(1) or stored)
    versus(ours, theirs), versus(theirs, ours), mean_interval(ours)
    assert reads == [1]


@pytest.mark.parametrize(
    ("gain", "noise", "margin", "verdict"),
    [
        (0.02, 1, 1, "helps"),
        (-0.02, 1, 1, "hurts"),
        (0, 1, 1, "equivalent"),
        (0.005, 1, 1, "equivalent"),
        (0.005, 1, 0.5, "helps"),
        (0.005, 10, 1, "no evidence"),
    ],
)
def test_verdicts(gain, noise, margin, verdict):
    assert compare([gaining(gain, noise)], margin).verdict == verdict


def test_equivalence_is_the_ninety_percent_interval_within_the_margin():
    _, high = stats.ttest_1samp(0.005 + 10 * NOISE, 0).confidence_interval(0.9)
    assert compare([gaining(0.005, 10)], 100 * high + 1e-6).verdict == "equivalent"
    assert compare([gaining(0.005, 10)], 100 * high - 1e-6).verdict == "no evidence"


def test_equal_answers_are_equivalent_only_on_enough_nodes():
    few, many = (predicting(answers(0, 0.7, nodes=nodes)) for nodes in (40, 1000))
    assert versus(many, many).verdict == "equivalent"
    assert versus(few, few).verdict == "no evidence"
    assert versus(few, few).test_set_too_small


def test_equal_gaps_without_predictions_get_the_sign_test_and_no_pooled_verdict():
    found = compare([gaining(0.02, 0)])
    assert (found.interval, found.p_value, found.verdict) == (None, 2**-9, "helps")
    assert compare([gaining(0.02, 0)] * 2).verdict == "no evidence"
    assert compare([gaining(0, 0)]).verdict == "no evidence"


def test_two_shared_seeds_are_too_few():
    found = versus(runs([0.8, 0.9]), runs([0.7, 0.7, 0.1]))
    assert (found.gain, found.interval, found.verdict) == (
        pytest.approx(0.15),
        None,
        "too few seeds",
    )
    assert versus([], runs([0.7])).verdict == "too few seeds"


@pytest.mark.parametrize("broken", [{"status": "failed"}, {"test_score": float("nan")}])
def test_a_method_that_diverges_on_seven_of_ten_seeds_is_not_judged_by_the_survivors(broken):
    ours, theirs = gaining(0.206)
    ours = Runs([replace(each, **broken) if each.seed > 2 else each for each in ours.records])
    for pairs in ([(ours, theirs)], [(theirs, ours)], [(ours, theirs), gaining(0.02)]):
        found = compare(pairs)
        assert (found.verdict, found.gain, found.p_value) == ("incomplete", None, None)
    assert compare([(Runs(ours.records[:3], missing=7), theirs)]).verdict == "incomplete"


def test_one_search_gives_a_gain_and_no_verdict():
    found = versus(*(searched(arm.records, 1) for arm in gaining(0.02)))
    assert found.verdict == "one search"
    assert found.interval == compare([gaining(0.02)]).interval


def test_a_pooled_verdict_must_hold_without_the_collapsed_cells():
    collapsed = gaining(0.4)[0], Runs(runs([0.3] * 10, val=0.3))
    driven = compare([collapsed, gaining(0, 10), gaining(0, 10)])
    assert (driven.verdict, driven.doubt) == ("no evidence", "collapsed runs drive it")
    assert driven.interval[0] > 0
    sound = compare([collapsed, gaining(0.02), gaining(0.03)])
    assert (sound.verdict, sound.cells, sound.ahead) == ("helps", 3, 3)


@pytest.mark.parametrize(("sign", "verdict"), [(1, "helps"), (-1, "hurts")])
def test_a_pooled_verdict_is_withheld_if_most_cells_go_the_other_way(sign, verdict):
    large, opposite = gaining(0.2 * sign), gaining(-0.01 * sign)
    outvoted = compare([large, opposite, opposite])
    assert (outvoted.verdict, outvoted.doubt) == ("no evidence", "most cells go the other way")
    assert min(sign * end for end in outvoted.interval) > 0 and outvoted.needed is None
    assert compare([large, opposite]).verdict == verdict


def test_a_family_is_corrected_by_holms_steps():
    def having(p_value):
        return compare([gaining(stats.t.isf(p_value / 2, 9) * stats.sem(10 * NOISE), 10)])

    def helping(*p_values):
        withheld = versus(*(searched(arm.records, 1) for arm in gaining(0, 10)))
        return [each.verdict == "helps" for each in judge([*map(having, p_values), withheld])[:-1]]

    assert helping(0.04, 0.016, 0.024) == [True, True, True]
    assert helping(0.04, 0.016, 0.026) == [False, True, False]
    assert helping(0.04, 0.017, 0.024) == [False, False, False]


def test_the_seeds_that_are_said_to_settle_it_do():
    def of(seeds):
        noise = stats.zscore(np.arange(seeds), ddof=1) * 0.03
        return versus(runs(0.71 + noise), runs([0.7] * seeds))

    found = of(10)
    assert (found.verdict, found.test_set_too_small) == ("no evidence", False)
    assert of(found.needed).verdict == "helps"
    assert of(int(0.85 * found.needed)).verdict == "no evidence"
    assert judge([found] * 5)[0].needed > found.needed


def test_no_number_of_seeds_makes_up_for_a_small_test_set():
    found = versus(*(predicting(answers(seed, 0.7, nodes=60)) for seed in (0, 3)))
    assert (found.verdict, found.needed, found.test_set_too_small) == ("no evidence", None, True)


@pytest.mark.parametrize("design", [replace(VARIED, seeds=30), FIXED], ids=lambda each: each.name)
def test_equal_methods_seldom_get_a_verdict_where_seeds_alone_give_many(design):
    for rates in simulated_rates(replace(design, nodes=200), 100).values():
        assert rates.false <= 10 < 30 < rates.t_test_false


def test_a_plain_gain_on_one_test_set_is_found():
    rates = simulated_rates(replace(ONE_TEST_SET, nodes=11_701), 10)["accuracy"]
    assert rates.t_test_found < 50 < 80 < rates.found


def test_methods_that_err_on_the_same_nodes_lose_no_power():
    assert simulated_rates(TWINS, 20)["accuracy"].found == 100
