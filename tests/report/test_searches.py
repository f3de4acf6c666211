import json
import random
from dataclasses import asdict

import pytest

from dropedge_lab.report import Record
from tests.report.builders import cell, paper_sweep, plan, rows, run, searched, show

STUDY = {"protocol": "fair", "study": "study-dropedge", "method": "dropedge"}


def test_a_cell_is_the_mean_of_its_reruns_and_not_of_its_trials():
    items = searched([0.8, 0.82, 0.87], val=0.7, trials=4)
    (row,) = rows(items)
    assert (row["status"], row["n"], row["trials"], row["drop_rate"]) == ("ok", 3, 4, 0.5)
    assert row["val_mean"] == pytest.approx(0.7)
    assert row["test_mean"] == pytest.approx(0.83)
    assert row["test_std"] == pytest.approx(0.0013**0.5)
    assert row["run_ids"] == [item.run_id for item in items[-3:]]


@pytest.mark.parametrize("change", [{"winner": "7"}, {"study": "fresh"}])
def test_a_new_winner_or_study_replaces_the_old_even_if_it_is_worse(change):
    (row,) = rows(searched([0.9] * 5, val=0.9) + searched([0.6, 0.7], val=0.6, **change))
    assert (row["n"], row["test_mean"]) == (2, pytest.approx(0.65))


def test_going_back_to_an_older_study_shows_it_again():
    items = searched([0.9]) + searched([0.6], study="other") + [plan(**STUDY, winner="0")]
    assert rows(items)[0]["test_mean"] == 0.9


def test_the_last_winner_stands_while_its_search_is_extended():
    (row,) = rows([*searched([0.9]), plan(**STUDY, trials=50, seeds=1)])
    assert (row["status"], row["test_mean"]) == ("partial", 0.9)


def test_a_lowered_budget_states_the_trials_that_its_winner_was_chosen_from():
    items = [*searched([0.9], trials=8), plan(**STUDY, trials=3, seeds=1, winner="0")]
    assert rows(items)[0]["trials"] == 3
    assert "3 trials per search" in show(items)


def test_a_new_study_does_not_borrow_the_old_ones_reruns():
    (row,) = rows([*searched([0.9]), plan(protocol="fair", study="new")])
    assert (row["status"], row["n"], row["test_mean"]) == ("not run", 0, None)


def test_a_result_stands_until_the_search_with_new_settings_has_one():
    items = searched([0.9], setup="old") + searched([0.9], depth=8, setup="old")
    items += [plan(protocol="fair", study="new", setup="new", depth=depth) for depth in (4, 8)]
    assert [(row["test_mean"], row["setup"]) for row in rows(items)] == [(0.9, None)] * 2
    found = rows(items + searched([0.6], study="new", setup="new"))
    assert [(row["test_mean"], row["setup"]) for row in found] == [
        (0.6, None),
        (0.9, "earlier-1"),
    ]


def test_depths_searched_with_older_settings_do_not_compete():
    old = searched([0.9], val=0.9, depth=8, setup="five epochs")
    found = rows(old + searched([0.6], val=0.6, setup="full length"), "best")
    assert [(row["depth"], row["setup"]) for row in found] == [(4, None), (8, "earlier-1")]


def test_arms_from_different_setups_or_data_are_not_paired():
    for old in ({"setup": "old"}, {"data_hash": "bbbb"}):
        found = rows(searched([0.8], method="none", **old) + searched([0.9]))
        assert [row["diff_mean"] for row in found] == [None, None]


def test_reruns_that_vary_the_split_are_one_row():
    reruns = [run(s, stage="confirm", winner="0", data_hash=f"h{s}", **STUDY) for s in range(3)]
    assert [row["n"] for row in rows(searched([]) + reruns)] == [3]


def test_a_cell_whose_trials_all_failed_says_why_in_every_table():
    failure = run(stage="search", status="failed", reason="Out of memory.", depth=64, **STUDY)
    items = [*searched([0.8]), plan(depth=64, trials=1, **STUDY), failure]
    assert [row["status"] for row in rows(items)] == ["ok", "failed"]
    for table in ("depth", "best", "params", "time"):
        assert "Every trial failed: Out of memory (gcn_b depth 64" in show(items, table=table)


def test_one_failed_trial_does_not_fail_the_cell():
    items = [*searched([0.8]), run(stage="search", status="failed", **STUDY)]
    assert rows(items)[0]["status"] == "ok"


def test_a_failed_seed_is_reported_beside_the_mean_of_the_others():
    failure = run(
        2, None, None, stage="confirm", winner="0", status="failed", reason="NaN", **STUDY
    )
    (row,) = rows([*searched([0.8, 0.9]), failure])
    assert (row["status"], row["n"], row["reason"]) == ("partial", 2, "1 of 3 seeds failed: NaN")


def test_more_seeds_asked_for_than_run_is_partial():
    items = [*searched([0.8, 0.9]), plan(**STUDY, winner="0", seeds=5)]
    assert rows(items)[0]["status"] == "partial"
    assert "Unfinished (gcn_b depth 4 DropEdge)" in show(items)


@pytest.mark.parametrize(
    "change",
    [
        {"method": "feature"},
        {"axes": {"model.hidden": 16}},
        {"split": "public"},
        {"metric": "macro_f1"},
        {"protocol": "paper"},
    ],
)
@pytest.mark.parametrize("table", ["depth", "best"])
def test_cells_that_differ_are_never_merged(change, table):
    found = rows(searched([0.8, 0.8]) + searched([0.6, 0.6], **change), table)
    assert sorted((row["n"], row["test_mean"]) for row in found) == [(2, 0.6), (2, 0.8)]


def test_reruns_alone_rebuild_the_table():
    items = searched([0.5]) + searched([0.8, 0.9], winner="3")
    (row,) = rows([item for item in items if isinstance(item, Record)])
    assert row["test_mean"] == pytest.approx(0.85)


def test_order_repetition_and_a_trip_through_json_change_nothing():
    items = paper_sweep(depths=(2, 4), seeds=3) + cell([0.7], [0.8], axes={"widths": [1, 2]})
    stored = [type(item)(**json.loads(json.dumps(asdict(item)))) for item in items * 2]
    random.Random(0).shuffle(stored)
    assert rows(stored) == rows(items)


def test_ten_thousand_runs_are_all_counted():
    found = rows(paper_sweep(("cora", "citeseer", "pubmed"), seeds=30, trials=32))
    assert sum(row["n"] + row["trials"] for row in found) == 3 * 28 * 2 * 62
