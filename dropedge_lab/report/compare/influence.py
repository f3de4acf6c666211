"""Finds which hyper-parameters mattered in a model's searches, from validation scores."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import scipy

from dropedge_lab.records import FINISHED, Record
from dropedge_lab.report.aggregate.rows import own_settings, varying
from dropedge_lab.report.aggregate.scale import metric_named
from dropedge_lab.report.aggregate.statistics import holm
from dropedge_lab.report.aggregate.style import setting_text

MIN_TRIALS = 10
# Numbers that take more values than this are compared in three ranges.
_MAX_LEVELS = 4


@dataclass(frozen=True)
class Level:
    """One value or range of a setting. Its trials' `mean_rank` runs from 0 (worst) to 1 (best)."""

    name: str
    mean_rank: float
    trials: int


@dataclass(frozen=True)
class Influence:
    """How much one setting affected the ranking of the trials.

    share:   the fraction of the ranks' variance that it explains, beyond chance.
    p_value: from the Kruskal-Wallis test, with Holm's correction over the settings.
    """

    setting: str
    share: float
    p_value: float
    levels: Sequence[Level]


def is_random(trials: Sequence[Record]) -> bool:
    """Other searches steer towards what scored well, which ties each setting to the others."""
    return all(trial.searched_by == "random" for trial in trials)


def influences(searches: Iterable[Sequence[Record]]) -> list[Influence]:
    """Measure each searched setting's own effect, largest first. Empty with too few trials.

    Only random searches count. Trials are ranked within their own search, so that searches at
    several depths can be pooled, and one collapsed trial does not outweigh the rest.
    """
    searches = [trials for trials in searches if len(trials) > 1 and is_random(trials)]
    if sum(map(len, searches)) < MIN_TRIALS:
        return []
    ranks: list[float] = []
    points: list[dict[str, Any]] = []
    names: set[str] = set()
    for trials in searches:
        settings = [own_settings(trial) | {"drop_rate": trial.drop_rate} for trial in trials]
        names |= varying(settings)
        points += settings
        ranks += _ranks(trials)
    found = [
        _influence(name, [point.get(name) for point in points], ranks) for name in sorted(names)
    ]
    corrected = holm([each.p_value for each in found])
    found = [replace(each, p_value=p) for each, p in zip(found, corrected, strict=True)]
    return sorted(found, key=lambda each: -each.share)


def _ranks(trials: Sequence[Record]) -> list[float]:
    """Rank each trial by the share of the others that it beats. One with no score is last."""
    return ((scipy.stats.rankdata(list(map(_score, trials))) - 1) / (len(trials) - 1)).tolist()


def _score(trial: Record) -> float:
    score = trial.val_score if trial.status == FINISHED else None
    sign = metric_named(trial.metric).sign
    return sign * score if score is not None and math.isfinite(score) else -math.inf


def _influence(setting: str, values: list[Any], ranks: list[float]) -> Influence:
    levels = [
        Level(name, fmean(ranks[i] for i in members), len(members))
        for name, members in _levels(values).items()
    ]
    # SciPy's `kruskal` would rank these again, and part the pruned trials of different searches.
    total = sum((rank - 0.5) ** 2 for rank in ranks)
    between = sum(level.trials * (level.mean_rank - 0.5) ** 2 for level in levels)
    df_between, df_within = len(levels) - 1, len(ranks) - len(levels)
    if not (total and df_between and df_within):
        return Influence(setting, 0.0, 1.0, levels)
    statistic = (len(ranks) - 1) * between / total
    share = max(0.0, (statistic - df_between) / df_within)
    return Influence(setting, share, float(scipy.stats.chi2.sf(statistic, df_between)), levels)


def _levels(values: list[Any]) -> dict[str, list[int]]:
    """Group the indices of `values` by value, or into three ranges if there are many numbers."""
    groups: dict[Any, list[int]] = defaultdict(list)
    if any(type(value) not in (int, float) for value in values):
        for index, value in enumerate(values):
            groups[setting_text(value)].append(index)
        return dict(sorted(groups.items()))
    few = len(set(values)) <= _MAX_LEVELS
    thirds = 3 * (scipy.stats.rankdata(values) - 0.5) // len(values)
    for index in sorted(range(len(values)), key=values.__getitem__):
        groups[values[index] if few else thirds[index]].append(index)
    return {_span(values[each[0]], values[each[-1]]): each for each in groups.values()}


def _span(low: float, high: float) -> str:
    return str(low) if low == high else f"{low:.4g} to {high:.4g}"
