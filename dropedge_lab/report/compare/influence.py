"""Finds which hyper-parameters mattered in a model's searches, from validation scores."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from scipy.special import chdtrc

from dropedge_lab.records import FINISHED, Record
from dropedge_lab.report.aggregate.rows import own_settings, varying
from dropedge_lab.report.aggregate.statistics import holm
from dropedge_lab.report.compare.sections import setting_text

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


def influences(searches: Iterable[Sequence[Record]]) -> list[Influence]:
    """Measure each searched setting's own effect, largest first. Empty with too few trials.

    Trials are ranked within their own search, so that searches at several depths can be pooled,
    and one collapsed trial does not outweigh the rest.
    """
    ranks: list[float] = []
    points: list[dict[str, Any]] = []
    names: set[str] = set()
    for trials in searches:
        if len(trials) > 1:
            settings = [own_settings(trial) | {"drop_rate": trial.drop_rate} for trial in trials]
            names |= varying(settings)
            points += settings
            ranks += _ranks(trials)
    if len(ranks) < MIN_TRIALS:
        return []
    found = [
        _influence(name, [point.get(name) for point in points], ranks) for name in sorted(names)
    ]
    corrected = holm([each.p_value for each in found])
    found = [replace(each, p_value=p) for each, p in zip(found, corrected, strict=True)]
    return sorted(found, key=lambda each: -each.share)


def _ranks(trials: Sequence[Record]) -> list[float]:
    """Rank each trial by the share of the others that it beats. One with no score is last."""
    scores = [_score(trial) for trial in trials]
    order = sorted(scores)
    doubled = (bisect_left(order, s) + bisect_right(order, s) - 1 for s in scores)
    return [rank / 2 / (len(scores) - 1) for rank in doubled]


def _score(trial: Record) -> float:
    score = trial.val_score if trial.status == FINISHED else None
    return score if score is not None and math.isfinite(score) else -math.inf


def _influence(setting: str, values: list[Any], ranks: list[float]) -> Influence:
    levels = [
        Level(name, fmean(ranks[i] for i in members), len(members))
        for name, members in _levels(values).items()
    ]
    total = sum((rank - 0.5) ** 2 for rank in ranks)
    between = sum(level.trials * (level.mean_rank - 0.5) ** 2 for level in levels)
    df_between, df_within = len(levels) - 1, len(ranks) - len(levels)
    if not (total and df_between and df_within):
        return Influence(setting, 0.0, 1.0, levels)
    statistic = (len(ranks) - 1) * between / total
    share = max(0.0, (statistic - df_between) / df_within)
    return Influence(setting, share, float(chdtrc(df_between, statistic)), levels)


def _levels(values: list[Any]) -> dict[str, list[int]]:
    """Group the indices of `values` by value, or into three ranges if there are many numbers."""
    groups: dict[Any, list[int]] = defaultdict(list)
    if any(type(value) not in (int, float) for value in values):
        for index, value in enumerate(values):
            groups[setting_text(value)].append(index)
        return dict(sorted(groups.items()))
    order = sorted(values)
    few = len(set(values)) <= _MAX_LEVELS
    for index in sorted(range(len(values)), key=values.__getitem__):
        value = values[index]
        middle = (bisect_left(order, value) + bisect_right(order, value)) / 2
        groups[value if few else int(3 * middle / len(order))].append(index)
    return {_span(values[each[0]], values[each[-1]]): each for each in groups.values()}


def _span(low: float, high: float) -> str:
    return str(low) if low == high else f"{low:.4g} to {high:.4g}"
