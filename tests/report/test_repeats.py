"""Intervals over repeated searches, and gains pooled over cells."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from dropedge_lab.records import Experiment, Plan
from dropedge_lab.report.aggregate.merging import merge
from dropedge_lab.report.records_file import read_records, records_csv
from tests.report.builders import method, repeated, rows, show, split

RNG = np.random.default_rng(0)
# By arm, depth, seed and search: seed s of search r is seed 4s + r.
SCORES = 0.8 + RNG.normal(0, 0.01, (2, 3, 1, 4)) + RNG.normal(0, 0.002, (2, 3, 2, 4))
GAINS = SCORES[1] - SCORES[0]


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
    assert "covers the luck of the seeds and repeated searches" in text


def test_the_pooled_gain_covers_every_finished_depth():
    none, mine = rows(sweep(), "methods")
    assert (none["pooled_mean"], mine["pooled_cells"]) == (None, 3)
    assert_t_test(mine, "pooled", GAINS.mean((0, 1)))
    assert_t_test(rows(sweep()[:-1], "methods")[1], "pooled", GAINS[:2].mean((0, 1)))
    ahead = (GAINS.mean((1, 2)) > 0).sum()
    gain = f"{100 * GAINS.mean():+.1f} ["
    for table in ("methods", "best"):
        assert f"mine 3 {ahead} 8 {gain}" in " ".join(show(sweep(), table=table).split())
        assert "pooled" not in show(sweep([2]), table=table).lower()


def test_cells_from_earlier_settings_are_not_pooled():
    def at(depths, setup):
        arms = list(zip(("none", "mine"), SCORES[:, 0], strict=True))
        return [i for d in depths for arm in arms for i in repeated(*arm, depth=d, setup=setup)]

    found = rows(at([2, 4, 8], "old") + at([16, 32], "new"), "methods")
    assert {row["pooled_cells"] for row in found} == {None, 2}


def test_winners_that_differ_give_the_row_no_rate():
    items = [
        replace(i, drop_rate=0.1 * (1 + i.repeat), val_score=0.7 + 0.1 * (i.repeat == 2))
        if not isinstance(i, Plan)
        else i
        for i in repeated("dropedge", SCORES[1, 0])
    ]
    assert rows(items)[0]["drop_rate"] is None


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
