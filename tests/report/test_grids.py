import pytest

from tests.report.builders import plan, rows, run, runs, show


def test_seeds_pool_and_drop_rate_zero_is_the_original():
    original, dropedge = rows(runs([0.8, 0.82]) + runs([0.83, 0.87], drop_rate=0.5))
    assert (original["arm"], original["n"], original["diff_mean"]) == ("original", 2, None)
    assert (dropedge["arm"], dropedge["diff_mean"]) == ("dropedge", pytest.approx(0.04))


def test_a_repeated_seed_counts_once_by_its_latest_finished_run():
    items = [run(0, 0.9), run(0, 0.7), run(0, None, None, status="failed")]
    (row,) = rows(items)
    assert (row["status"], row["run_ids"], row["test_std"]) == ("ok", [items[1].run_id], None)


def test_runs_whose_settings_differ_are_named_and_not_pooled():
    items = [run(0, 0.8, settings={"train.lr": 0.01}), run(1, 0.6, settings={"train.lr": 0.1})]
    assert [(row["train.lr"], row["n"]) for row in rows(items)] == [(0.01, 1), (0.1, 1)]
    assert "gcn_b train.lr=0.1" in show(items)


def test_arms_whose_other_settings_differ_are_not_paired():
    items = [run(settings={"train.epochs": 5}), run(drop_rate=0.5, settings={"train.epochs": 400})]
    assert [row["diff_mean"] for row in rows(items)] == [None, None]


def test_changed_data_gets_its_own_table():
    items = [run(0), run(1, data_hash="bbbb")]
    assert [row["n"] for row in rows(items)] == [1, 1]
    assert "cora (data bbbb), full split" in show(items)


@pytest.mark.parametrize("table", ["depth", "best"])
def test_each_drop_rate_is_compared_with_the_one_original(table):
    items = [run(test=0.8), run(test=0.81, drop_rate=0.3), run(test=0.85, drop_rate=0.5)]
    assert [(row["drop_rate"], row["diff_mean"]) for row in rows(items, table)] == [
        (0, None),
        (0.3, pytest.approx(0.01)),
        (0.5, pytest.approx(0.05)),
    ]


def test_settings_that_change_with_depth_are_pointed_out():
    items = [run(settings={"train.epochs": 5}), run(depth=8, settings={"train.epochs": 400})]
    assert "The depths of gcn_b also differ in train.epochs." in show(items, table="depth")


def test_plans_show_what_is_skipped_unfinished_or_not_run():
    axes = {"train.lr": 0.01}
    plans = [plan(depth=d, drop_rate=0, seeds=2, axes=axes, skipped=d == 2) for d in (2, 4, 8, 16)]
    items = [*plans, run(0), run(1), run(0, depth=8)]
    assert [row["status"] for row in rows(items)] == ["skipped", "ok", "partial", "not run"]
    assert show(items, table="depth").count("\nOriginal") == 1


def test_a_skipped_depth_shows_on_each_line():
    items = [run(settings={"train.lr": lr}) for lr in (0.01, 0.1)]
    found = rows([*items, plan(depth=2, drop_rate=0, skipped=True)])
    assert [row["train.lr"] for row in found if row["status"] == "skipped"] == [0.01, 0.1]


def test_a_score_that_is_not_a_number_is_a_failure():
    (row,) = rows([run(test=float("nan"))])
    assert (row["status"], row["test_mean"]) == ("failed", None)


def test_a_searchs_runs_do_not_join_single_runs():
    assert [row["n"] for row in rows([run(0), run(1, None, stage="search")])] == [1]
