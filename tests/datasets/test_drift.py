"""New columns, checked against those that a model was trained on."""

import numpy as np
import pytest

from dropedge_lab import InputError
from tests.datasets.test_encoders import DAY, again, built, names, numbers

DRAWS = {
    "shares": lambda rng, size: rng.uniform(0, 100, size),
    "counts": lambda rng, size: rng.integers(1, 90, size),
    "amounts": lambda rng, size: rng.lognormal(7, 2, size),
    "signed": lambda rng, size: rng.normal(0, 5, size),
    "sparse": lambda rng, size: rng.uniform(1, 9, size) * (rng.random(size) < 0.15),
}
DATES = 1.7e9 + DAY * np.arange(50)


@pytest.mark.parametrize("kind", DRAWS)
def test_other_units_are_refused_and_other_samples_are_not(kind):
    rng = np.random.default_rng(0)
    graph = built(numbers(DRAWS[kind](rng, 300)))
    for factor in (0.01, 100):
        with pytest.raises(InputError, match=r"Column 'v' has values such as .*extrapolate=true"):
            again(graph, numbers(DRAWS[kind](rng, 60) * factor))
    for size in [1, 2, 3, 10, 100] * 10:
        again(graph, numbers(DRAWS[kind](rng, size)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (numbers(range(20, 70)), numbers([0.3, 0.4])),
        (numbers(40 + np.arange(50) / 100), numbers([-40.1, -40.2])),
        (numbers(DATES, "date"), numbers(DATES / 1000, "date")),
        (numbers(np.arange(5000).reshape(50, -1), "vector"), numbers(np.ones((9, 100)), "vector")),
        (names(["Oslo", "Rome"] * 25), names(["1", "2"])),
        (names(["Oslo", "Rome"] * 25), names(["NO", "IT"] * 25)),
        (names(["red fox", "red hen"] * 25, "text"), names(["1.5", "2"], "text")),
    ],
)
def test_a_column_that_means_something_else_is_refused(old, new):
    with pytest.raises(InputError, match="Column 'v'"):
        again(built(old), new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (numbers(range(20, 70)), numbers([1e9, 30])),
        (numbers(range(0, 5000, 100)), numbers([1, 2, 3, 4] * 10)),
        (numbers([-(2**63), *range(49)]), numbers([-(2**63), -(2**63), 5])),
        (numbers([2023, 2024] * 25), numbers([2040] * 30)),
        (numbers(DATES, "date"), numbers(DATES + 3000 * DAY, "date")),
        (numbers(range(50)), numbers([np.nan] * 30)),
        (names(["Oslo", "Rome"] * 25), names(["Lima", "Pune"])),
        (names(["January", "February"] * 25), names(["March"] * 50)),
    ],
)
def test_outliers_newcomers_and_later_dates_are_accepted(old, new):
    assert again(built(old), new).num_nodes == len(new.values)


def test_a_lone_value_far_away_gets_a_warning():
    notes = again(built(numbers(range(20, 70))), numbers([0.4])).notes
    assert "Warning: column 'v' has values such as 0.4" in notes[-1]
