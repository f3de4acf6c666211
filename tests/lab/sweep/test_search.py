from statistics import fmean

import pytest

from dropedge_lab.lab.config.overrides import Choice, Interval
from dropedge_lab.lab.sweep.search import Search

SPACE = {"a": Choice((1, 2, 3)), "b": Choice(("x", None)), "c": Interval(1, 4, log=False)}


def points(search, count):
    return [search.ask(number) for number in range(count)]


def scored(search, numbers, score):
    for number in numbers:
        point = search.ask(number)
        search.tell(number, score(point))
        yield point


@pytest.mark.parametrize("method", ["random", "tpe"])
def test_a_discrete_space_is_exhausted_without_a_repeat(method):
    search = Search(SPACE, 0, method)
    assert search.size == 24
    assert len(set(map(repr, scored(search, range(24), lambda point: point["a"] / 3)))) == 24


def test_tpe_closes_in_on_the_best_region_and_a_resume_forgets_nothing():
    space = {"x": Interval(0.0, 1.0, log=False), "kind": Choice((1, True, [2], None))}

    def score(point):
        return None if point["x"] > 0.8 else 1 - abs(point["x"] - 0.3)

    guided = list(scored(Search(space, 0, "tpe"), range(40), score))
    blind = list(scored(Search(space, 0), range(40), score))
    misses = [fmean(abs(point["x"] - 0.3) for point in each[20:]) for each in (guided, blind)]
    assert misses[0] < misses[1] * 2 / 3

    resumed = Search(space, 0, "tpe")
    for point in guided[:25]:
        resumed.replay(point, score(point))
    assert list(scored(resumed, range(25, 40), score)) == guided[25:]


def test_a_resumed_search_fills_its_gaps_with_the_same_points():
    whole = points(Search(SPACE, seed=0), 20)
    resumed, missing = Search(SPACE, seed=0), [3, 4, 11, 18, 19]
    for number, point in enumerate(whole):
        if number not in missing:
            resumed.replay(point, 0.5)
    assert [resumed.ask(number) for number in missing] == [whole[number] for number in missing]
    assert whole != points(Search(SPACE, seed=1), 20)


def test_both_arms_try_the_same_other_settings():
    space = {"train.lr": Interval(1e-4, 1.0, log=True), "a": Choice((1, 2))}
    dropping = points(Search({"drop_rate": Choice((0.1, 0.5)), **space}, seed=0), 9)
    for with_rate, without in zip(dropping, points(Search(space, seed=0), 9), strict=True):
        assert without.items() < with_rate.items()
