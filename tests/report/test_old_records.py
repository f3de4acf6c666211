"""Files of records from earlier releases give the scores and gains that they gave then."""

import csv

import pytest

from dropedge_lab.report.records_file import read_records, records_csv
from tests.report.builders import CELL, rows


def old_run(arm, test, protocol="fair", **fields):
    """A line of an old file. Its place had an `arm`, and both arms had the cell's `sampler`."""
    stage = "single" if protocol == "none" else "confirm"
    usual = {"experiment": "old", "stage": stage, **CELL, "sampler": "uniform", "seed": 0}
    usual |= {"study": f"{arm}{test}", "winner": "1", "sampler.layerwise": "false"}
    usual |= {"drop_rate": 0 if arm == "original" else 0.5, "val_score": 0.7}
    return usual | {"protocol": protocol, "arm": arm, "test_score": test} | fields


@pytest.fixture
def reported(tmp_path):
    def report(*lines):
        names = dict.fromkeys(name for line in lines for name in line)
        with (path := tmp_path / "old.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, [*names, "run_id"])
            writer.writeheader()
            writer.writerows(line | {"run_id": f"run{n}"} for n, line in enumerate(lines))
        old = read_records(path)
        path.write_text(records_csv(old))
        found = rows(old["old"].records)
        assert rows(read_records(path)["old"].records) == found
        return found

    return report


def gains(found):
    return [(row["method"], round(row["diff_mean"], 2)) for row in found if row["diff_n"]]


@pytest.mark.parametrize("protocol", ["fair", "paper"])
def test_each_sampler_keeps_the_original_arm_that_ran_beside_it(reported, protocol):
    lines = [
        old_run(arm, test, protocol, sampler=sampler, study=sampler)
        for sampler, scores in {"uniform": (0.8, 0.81), "node": (0.7, 0.75)}.items()
        for arm, test in zip(("original", "dropedge"), scores, strict=True)
    ]
    assert gains(reported(*lines)) == [("dropedge", 0.01), ("dropnode", 0.05)]


def test_each_drop_rate_keeps_the_original_arm_that_ran_beside_it(reported):
    lines = [
        old_run(arm, test, axes=f'{{"drop_rate":{rate}}}')
        for rate, scores in {0.3: (0.8, 0.81), 0.5: (0.7, 0.75)}.items()
        for arm, test in zip(("original", "dropedge"), scores, strict=True)
    ]
    assert gains(reported(*lines)) == [("dropedge", 0.01), ("dropedge", 0.05)]


def test_a_named_method_is_named_after_the_sampler_that_it_was_given(reported):
    both = "dropedge+pairnorm"
    found = reported(
        old_run("original", 0.8, method="none"), old_run(both, 0.9, method=both, sampler="feature")
    )
    assert gains(found) == [("feature+pairnorm", 0.1)]
    assert [row["sampler"] for row in found] == [None, "feature"]


def test_plain_runs_at_rate_zero_are_one_arm_whatever_sampler_they_listed(reported):
    alone = [old_run("original", 0.8, "none", sampler=name) for name in ("uniform", "node")]
    found = reported(*alone, old_run("dropedge", 0.9, "none", sampler="node"))
    assert [row["method"] for row in found] == ["none", "dropnode"]
    assert gains(found) == [("dropnode", 0.1)]


def test_a_cell_that_dropped_nothing_under_paper_is_beside_no_method(reported):
    (row,) = reported(old_run("original", 0.8, "paper"))
    assert row["beside"] is None


@pytest.mark.parametrize(
    ("metric", "score", "accuracy", "collapsed"),
    [
        ("accuracy", 0.3, 0.3, 1),
        ("accuracy", 0.302, 0.302, 0),
        ("macro_f1", 0.1, 0.5, 0),
        ("macro_f1", 0.1, 0.3, 1),
        ("roc_auc", 0.85, 0.3, 0),
        ("roc_auc", 0.5, 0.5, 1),
    ],
)
def test_a_collapse_shows_without_the_majoritys_score(reported, metric, score, accuracy, collapsed):
    scores = {"val_score": score, "val_acc": accuracy, "majority_acc": 0.3}
    assert reported(old_run("original", 0.8, metric=metric, **scores))[0]["collapsed"] == collapsed
