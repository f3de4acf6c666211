from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.stats import kruskal

from dropedge_lab.report.compare.influence import MIN_TRIALS, influences
from tests.report import builders

run = partial(builders.run, searched_by="random")


def search(rng, count, score):
    """Random trials over four settings; `score` sees each one's settings."""
    points = [
        {
            "lr": float(rng.uniform(0, 1)),
            "norm": str(rng.choice(["a", "b", "c", "d"])),
            "flag": bool(rng.integers(2)),
            "dropout": float(rng.choice([0.1, 0.3, 0.5, 0.8])),
            "fixed": 1,
        }
        for _ in range(count)
    ]
    return [run(val=score(point), test=None, settings=point) for point in points]


def test_one_setting_agrees_with_scipy_ties_included():
    rng = np.random.default_rng(0)
    groups = {name: rng.normal(mean, 1, 9).round() for name, mean in [("a", 0), ("b", 0), ("c", 1)]}
    trials = [run(val=v, settings={"norm": name}) for name, vs in groups.items() for v in vs]
    (found,) = influences([trials])
    assert found.p_value == pytest.approx(kruskal(*groups.values()).pvalue)


def test_the_setting_that_matters_is_found_across_depths_of_different_levels():
    rng = np.random.default_rng(1)
    searches = [
        search(rng, 16, lambda p, level=level: level + 0.02 * p["lr"] + rng.normal(0, 0.002))
        for level in (0.3, 0.8)
    ]
    first, *others = influences(searches)
    assert (first.setting, first.p_value < 0.001, first.share > 0.6) == ("lr", True, True)
    assert [level.mean_rank for level in first.levels] == sorted(v.mean_rank for v in first.levels)
    assert [level.trials for level in first.levels] == [11, 10, 11]
    assert {each.setting for each in others} == {"norm", "flag", "dropout"}


@pytest.mark.parametrize(("count", "depths"), [(MIN_TRIALS, 1), (3, 6), (32, 1)])
def test_noise_rarely_matters(count, depths):
    rng = np.random.default_rng(2)

    def claims():
        found = influences(search(rng, count, lambda _: rng.normal()) for _ in range(depths))
        return any(each.p_value < 0.05 for each in found)

    # 5% and two standard errors.
    assert np.mean([claims() for _ in range(300)]) < 0.075


def test_failed_and_pruned_trials_rank_last():
    trials = [run(val=0.5 + i / 100, settings={"lr": 0.01}) for i in range(6)]
    trials += [run(val=None, status="failed", settings={"lr": 1}) for _ in range(3)]
    trials += [run(val=0.99, status="pruned", settings={"lr": 1}) for _ in range(3)]
    (found,) = influences([trials])
    assert [(level.name, level.mean_rank > 0.5) for level in found.levels] == [
        ("0.01", True),
        ("1", False),
    ]


def test_pruned_trials_of_different_searches_are_not_set_against_each_other():
    def trials(name, finished):
        """Half of the finished trials have each flag; all the pruned ones have `name`."""
        done = [run(val=0.5, settings={"flag": "ab"[i % 2]}) for i in range(finished)]
        return done + [run(status="pruned", settings={"flag": name}) for _ in range(30 - finished)]

    (found,) = influences([trials("a", 2), trials("b", 4)])
    assert found.p_value > 0.05


def test_few_trials_or_equal_scores_claim_nothing():
    rng = np.random.default_rng(3)
    assert influences([search(rng, MIN_TRIALS - 1, lambda p: p["lr"])]) == []
    assert influences(search(rng, 1, lambda p: p["lr"]) for _ in range(20)) == []
    assert {(i.share, i.p_value) for i in influences([search(rng, 20, lambda _: 0.3)])} == {(0, 1)}


@pytest.mark.parametrize("how", ["guided", "tpe", ""])
def test_only_random_searches_count(how):
    trials = search(np.random.default_rng(4), 20, lambda p: p["lr"])
    steered = [replace(trial, searched_by=how) for trial in trials]
    assert influences([steered]) == []
    assert influences([trials, steered]) == influences([trials]) != []
