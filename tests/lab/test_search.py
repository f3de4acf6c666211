from dropedge_lab.lab.overrides import Choice, Interval
from dropedge_lab.lab.search import Search

SPACE = {"a": Choice((1, 2, 3)), "b": Choice(("x", None)), "c": Interval(1, 4, log=False)}


def points(search, count):
    return [search.ask(number) for number in range(count)]


def test_a_discrete_space_is_exhausted_without_a_repeat():
    search = Search(SPACE, seed=0)
    assert search.size == 24
    assert len(set(map(repr, points(search, 24)))) == 24


def test_a_resumed_search_fills_its_gaps_with_the_same_points():
    whole = points(Search(SPACE, seed=0), 20)
    resumed, missing = Search(SPACE, seed=0), [3, 4, 11, 18, 19]
    for number, point in enumerate(whole):
        if number not in missing:
            resumed.replay(point)
    assert [resumed.ask(number) for number in missing] == [whole[number] for number in missing]
    assert whole != points(Search(SPACE, seed=1), 20)


def test_both_arms_try_the_same_other_settings():
    space = {"train.lr": Interval(1e-4, 1.0, log=True), "a": Choice((1, 2))}
    dropping = points(Search({"drop_rate": Choice((0.1, 0.5)), **space}, seed=0), 9)
    for with_rate, without in zip(dropping, points(Search(space, seed=0), 9), strict=True):
        assert without.items() < with_rate.items()
