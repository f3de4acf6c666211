from dataclasses import replace

from dropedge_lab.records import Experiment
from dropedge_lab.report import Record, summarize
from dropedge_lab.report.aggregate.merging import merge
from tests.report.builders import cell, plan, runs, searched, split

LOW, HIGH = [0.80, 0.81, 0.82], [0.85, 0.86, 0.87]


def merged(*sources):
    return merge([Experiment(*split(items)) for items in sources])


def state(*sources):
    rows = summarize(*merged(*sources))
    return sorted((r.depth, r.arm, r.status, r.trials, [*r.test_scores.values()]) for r in rows)


def on_another_machine(items):
    later = [replace(item, time=item.time + 10**6) for item in items]
    return [replace(i, run_id=f"x{i.run_id}") if isinstance(i, Record) else i for i in later]


def test_a_training_counts_once_whatever_its_run_id():
    items = cell(LOW, HIGH) + runs(LOW, depth=2)
    for copy in (items, on_another_machine(items)):
        assert len(merged(items, copy).records) == len(split(items)[0])
        assert state(items, copy) == state(items)


def test_different_cells_arms_and_seeds_add_up():
    original, dropedge = searched(LOW, method="none"), searched(HIGH)
    assert state(original, dropedge, cell(LOW, HIGH, depth=8)) == state(
        original + dropedge + cell(LOW, HIGH, depth=8)
    )
    for items in (dropedge, runs(LOW)):
        assert state(items[:-1], on_another_machine(items[:-3] + items[-1:])) == state(items)


def test_a_later_unfinished_search_hides_no_finished_one():
    finished = searched(HIGH)
    begun = [plan(protocol="fair", study="other", trials=9, seeds=3)]
    extended = [plan(protocol="fair", study="study-dropedge", trials=9, seeds=3)]
    for later in (begun, extended, searched(LOW, study="other")[:-1]):
        assert state(finished, later) == state(later, finished) == state(finished)


def test_of_two_finished_searches_the_later_is_shown_and_that_is_said(capsys):
    earlier, later = searched(HIGH), searched(LOW[:2], study="other")
    assert state(later, earlier) == state(later)
    assert "several sources" in capsys.readouterr().err


def test_of_one_search_the_version_with_more_seeds_is_shown():
    more, fewer = searched(HIGH), searched(HIGH[:2])
    assert state(more, fewer) == state(more)


def test_reruns_of_another_winner_with_the_same_number_are_not_mixed_in():
    other = [
        replace(item, settings={"train.lr": 1}) if isinstance(item, Record) else item
        for item in searched(LOW)
    ]
    assert state(other[:-3] + other[-1:], own := searched(HIGH[:2])) == state(own)


def test_a_finished_copy_of_a_training_wins_over_a_failed_one():
    good = runs(LOW)
    bad = [replace(each, status="failed") for each in on_another_machine(good)]
    assert state(good, bad) == state(good)
