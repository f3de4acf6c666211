"""Intervals over repeated searches, and gains pooled over cells."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from dropedge_lab.records import Experiment, Plan, repeat_suffix
from dropedge_lab.report import summarize
from dropedge_lab.report.aggregate.merging import merge
from dropedge_lab.report.aggregate.statistics import paired_difference
from dropedge_lab.report.recommendation import recommend
from dropedge_lab.report.records_file import read_records, records_csv
from tests.report.builders import method, rows, show, split

RNG = np.random.default_rng(0)
# By arm, depth, seed and search: seed s of search r is seed 4s + r.
SCORES = 0.8 + RNG.normal(0, 0.01, (2, 3, 1, 4)) + RNG.normal(0, 0.002, (2, 3, 2, 4))
GAINS = SCORES[1] - SCORES[0]


def repeated(name, scores, **place):
    items, repeats = [], scores.shape[1]
    for repeat in range(repeats):
        study = name + repeat_suffix(repeat)
        for item in method(name, scores[:, repeat].tolist(), study=study, repeat=repeat, **place):
            is_plan = isinstance(item, Plan)
            seeds = list(range(repeat, scores.size, repeats))
            change = (
                {"repeats": repeats, "own_seeds": seeds} if is_plan else {"seed": seeds[item.seed]}
            )
            items.append(replace(item, **change))
    return items


def sweep(depths=(2, 4, 8)):
    return [
        item
        for name, arm in zip(("none", "mine"), SCORES, strict=True)
        for depth, scores in zip(depths, arm, strict=False)
        for item in repeated(name, scores, depth=depth)
    ]


def assert_t_test(row, prefix, observations):
    test = stats.ttest_1samp(observations, 0)
    found = [row[f"{prefix}_{key}"] for key in ("mean", "low", "high", "p")]
    assert found == pytest.approx([np.mean(observations), *test.confidence_interval(), test.pvalue])


@pytest.mark.parametrize("table", ["methods", "best", "depth"])
def test_each_search_is_one_observation(table):
    _, mine = rows(sweep([2]), table)
    assert (mine["n"], mine["searches"], mine["trials"], mine["status"]) == (8, 4, 2, "ok")
    assert_t_test(mine, "diff", GAINS[0].mean(0))
    text = " ".join(show(sweep([2]), table=table).split())
    assert "4 searches in each arm" in text
    assert "allows for the luck of the search" in text


@pytest.mark.parametrize("table", ["methods", "best", "depth"])
def test_one_search_is_said_to_hold_for_its_settings_only(table):
    items = method("none", [0.8, 0.81, 0.83]) + method("mine", [0.85, 0.84, 0.88])
    advice = recommend(summarize(*split(items))).text()
    for text in (show(items, table=table), advice):
        assert "holds for the chosen settings only" in " ".join(text.split())


def test_searches_with_unequal_seeds_have_the_cluster_robust_variance():
    gaps, groups = RNG.normal(size=7), np.arange(7) % 3
    found = paired_difference(
        dict(enumerate(gaps)), dict.fromkeys(range(7), 0), 0.4, groups.tolist()
    )
    sums = np.bincount(groups, gaps - gaps.mean())
    variance = 3 / 2 * (sums**2).sum() / 7**2 + 0.4 * gaps.var(ddof=1)
    assert found.interval == pytest.approx(stats.t.interval(0.95, 2, gaps.mean(), variance**0.5))


def test_the_pooled_gain_covers_every_finished_depth():
    none, mine = rows(sweep(), "methods")
    assert (none["pooled_mean"], mine["pooled_cells"]) == (None, 3)
    assert_t_test(mine, "pooled", GAINS.mean((0, 1)))
    assert_t_test(rows(sweep()[:-1], "methods")[1], "pooled", GAINS[:2].mean((0, 1)))
    ahead = (GAINS.mean((1, 2)) > 0).sum()
    gain = f"{100 * GAINS.mean():+.1f} ["
    for table, words in (("methods", f"mine 3 {ahead} 8 {gain}"), ("best", f"of mine is {gain}")):
        assert words in " ".join(show(sweep(), table=table).split())
        assert "pooled" not in show(sweep([2]), table=table).lower()


def test_cells_from_earlier_settings_are_not_pooled():
    def at(depths, setup):
        arms = list(zip(("none", "mine"), SCORES[:, 0], strict=True))
        return [i for d in depths for arm in arms for i in repeated(*arm, depth=d, setup=setup)]

    found = rows(at([2, 4, 8], "old") + at([16, 32], "new"), "methods")
    assert {row["pooled_cells"] for row in found} == {None, 2}


def test_winners_that_differ_give_the_row_no_rate_and_the_advice_that_of_its_run():
    items = [
        replace(i, drop_rate=0.1 * (1 + i.repeat), val_score=0.7 + 0.1 * (i.repeat == 2))
        if not isinstance(i, Plan)
        else i
        for i in repeated("dropedge", SCORES[1, 0])
    ]
    assert rows(items)[0]["drop_rate"] is None
    advice = recommend(summarize(*split(items))).findings["Use"]
    assert "drop rate 0.3: validation accuracy 72.5%, the mean over 4 searches" in advice


def test_a_failed_search_is_named_as_one_of_several():
    items = [i for i in repeated("mine", SCORES[1, 0]) if not (i.repeat == 1 and i.winner)]
    failed = {"status": "failed", "reason": "boom"}
    items = [
        replace(i, **failed) if i.repeat == 1 and not isinstance(i, Plan) else i for i in items
    ]
    assert rows(items)[0]["reason"] == "in search 2 of 4, every trial failed: boom"


def test_a_merge_keeps_more_searches_before_more_seeds():
    several, one = repeated("mine", SCORES[1, 0]), method("mine", [0.8] * 9, study="mine")
    merged = merge([Experiment(*split(several)), Experiment(*split(one))])
    assert rows([*merged.records, *merged.plans])[0]["searches"] == 4


def test_a_comparison_of_models_says_what_it_holds_for():
    items = method("none", [0.8, 0.81, 0.83]) + method("none", [0.7, 0.74, 0.7], model="gat")
    assert "chosen settings only" in " ".join(show(items, baseline="gat").split())


def test_a_search_with_no_winner_yet_leaves_the_row_unfinished():
    items = [i for i in sweep([2]) if not (i.repeat == 3 and i.winner)]
    assert {(row["status"], row["n"], row["searches"]) for row in rows(items)} == {
        ("partial", 6, 3)
    }


def test_repeats_survive_a_file_a_merge_and_the_loss_of_their_plans(tmp_path):
    records, plans = split(items := sweep())
    path = tmp_path / "records.csv"
    path.write_text(records_csv({"x": Experiment(records, plans)}), "utf-8")
    read = read_records(path)["x"]
    first = Experiment(*split([item for item in items if not item.repeat]))
    for each in (read, merge([read, first]), Experiment(records, [])):
        assert rows([*each.records, *each.plans]) == rows(items)
