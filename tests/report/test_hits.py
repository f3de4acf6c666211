"""A CSV of records gives the same intervals of accuracy as the predictions behind it."""

from dataclasses import replace

import numpy as np
import pytest

from dropedge_lab.errors import InputError
from dropedge_lab.predictions import Predicted, Predictions
from dropedge_lab.records import Experiment
from dropedge_lab.report.compare.hits import hits_of
from dropedge_lab.report.records_file import read_records, records_csv
from tests.report.builders import rows, run, show

LABELS = np.random.default_rng(0).integers(3, size=500)


def answering(nodes, is_right, labels=LABELS, **fields):
    answers = (labels[nodes] + ~is_right) % 3
    test = Predicted(nodes, labels[nodes], np.log(0.1 + 0.7 * np.eye(3)[answers]))
    stored = Predictions(test, test)
    return run(test=float(is_right.mean()), predictions=lambda: stored, **fields)


def two_arms(seed, varied):
    """Each arm has its own hard nodes, so the luck of the test nodes matters."""
    rng, found = np.random.default_rng(seed), []
    count = rng.integers(20, 200)
    splits = [np.sort(rng.choice(500, count, replace=False)) for _ in range(5)]
    for rate in (0.0, 0.5):
        ease = rng.random(500)
        for index in range(5):
            nodes = splits[index * varied]
            is_right = ease[nodes] + rng.normal(0, 0.05, count) > 0.2
            place = (
                {"varied_split": True, "split_index": index, "test_ratio": 0.5} if varied else {}
            )
            found.append(answering(nodes, is_right, seed=index, drop_rate=rate, **place))
    return found


def through_a_file(records, path):
    path.write_text(records_csv({"one": Experiment(records, [])}))
    return read_records(path)["one"].records


@pytest.mark.parametrize("varied", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_file_keeps_the_luck_of_the_test_nodes(tmp_path, seed, varied):
    records = two_arms(seed, varied)
    read = through_a_file(records, tmp_path / "first.csv")
    assert rows(read) == rows(records) != rows([replace(r, predictions=None) for r in records])
    assert show(read) == show(records)
    assert rows(through_a_file(read, tmp_path / "second.csv")) == rows(records)


def test_a_file_holds_nothing_of_the_labels():
    nodes, is_right = np.arange(100, 300), np.arange(200) % 3 > 0
    ours, others = (answering(nodes, is_right, labels) for labels in (LABELS, LABELS[::-1]))
    assert hits_of(ours) == hits_of(others) != ""


def test_hits_stand_for_no_other_metric(tmp_path):
    records = two_arms(0, varied=False)
    assert hits_of(replace(records[0], metric="macro_f1")) == ""
    with pytest.raises(InputError, match="needs the runs' predictions"):
        show(through_a_file(records, tmp_path / "records.csv"), metric="macro_f1")


def test_hits_fit_a_spreadsheets_cell_or_are_left_out():
    labels, is_right = np.zeros(200_000, int), np.array([True, False])
    near, far = (answering(np.array([5, last]), is_right, labels) for last in (98_004, 98_005))
    assert 32_000 < len(hits_of(near)) < 32_768
    assert hits_of(far) == ""


@pytest.mark.parametrize("text", ["gAA=", "7:gA==", "7:g!A=", "7:AAA=", "7:gEA=", "123456789:gAA="])
def test_damaged_hits_are_refused(tmp_path, text):
    assert through_a_file([run(test_hits="7:gAA=")], tmp_path / "whole.csv")
    with pytest.raises(InputError, match=r"line 2 has .* in the column test_hits"):
        through_a_file([run(test_hits=text)], tmp_path / "damaged.csv")
