"""The parts of a dry run's estimate, with made-up timings in place of the clock's."""

import pytest

from dropedge_lab.lab.execution.hardware import Slot
from dropedge_lab.lab.sweep import estimate
from dropedge_lab.lab.sweep.estimate import sweep_seconds, training_seconds
from tests.lab.harness import planned

SLOT = Slot("cpu", 1)


@pytest.fixture
def seconds(tmp_path, monkeypatch):
    """Of a training, if its setting up takes 2 s, and an epoch 1 ms for each hidden unit."""

    def timed(cell, point, slot):
        return estimate._Timing(2, cell.trial(point).model.arguments["hidden"] / 1000)

    def of(*words):
        (study,) = planned(tmp_path, *words).studies
        return training_seconds([study], SLOT)[study]

    monkeypatch.setattr(estimate, "_time_training", timed)
    return of


def test_a_training_costs_its_setting_up_and_its_epochs(seconds):
    assert seconds("model.hidden=1", "train.epochs=3000") == pytest.approx(5, rel=0.05)


@pytest.mark.parametrize(
    ("space", "mean"),
    [("choice(8,512,16,32)", 142), ("int(interval(100,300))", 200)],
)
def test_a_search_costs_the_mean_of_its_space_and_not_of_its_ends(seconds, space, mean):
    assert seconds(f"model.hidden={space}", "train.epochs=9000") == pytest.approx(
        9 * mean, rel=0.01
    )


def test_patience_shortens_a_training_but_not_below_itself(seconds):
    assert 50 < seconds("model.hidden=1000", "train.epochs=1500", "train.patience=50") < 750


def test_more_workers_than_cores_save_no_time_unless_they_are_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setattr(estimate, "usable_cores", lambda: 2)
    each = dict.fromkeys(planned(tmp_path, "seeds=8").studies, 100)
    one, two, eight = (sweep_seconds(each, [SLOT] * count, local=True) for count in (1, 2, 8))
    assert 800 < one < 830 and 400 < two <= eight < one
    assert 100 < sweep_seconds(each, [SLOT] * 8, local=False) < 130
