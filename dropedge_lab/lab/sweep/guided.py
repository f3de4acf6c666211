"""`search=guided`: try settings known to be good, then vary the best and explore, in turn.

Trial n depends only on n and on a fixed set of earlier trials, which it waits for. So the search
is the same on any number of workers, and wherever it was stopped.
"""

from collections.abc import Collection, Mapping
from itertools import count
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, IntDistribution

from dropedge_lab.lab.config.overrides import Choice, Dimension, identity_of
from dropedge_lab.lab.sweep.search import (
    NO_TRIAL,
    Search,
    Summaries,
    distribution_of,
    seed_of,
)
from dropedge_lab.report.aggregate.statistics import standard_error

# What each starting point changes in the defaults, as far as the space allows. They name no
# method's settings, and come from no recipe, since the papers' recipes were tuned with DropEdge.
STARTS: tuple[Mapping[str, Any], ...] = (
    {},
    {"model.dropout": 0.3, "train.weight_decay": 5e-5},
    # For neighbours that differ in class.
    {"model.self_weight": True},
    # Two ways to make a deep model train.
    {"model.batch_norm": True, "model.dropout": 0.1, "train.weight_decay": 1e-3},
    {"normalization": "first_order", "model.dropout": 0.1, "train.lr": 0.003},
)
_SETTINGS_VARIED = 2
# After this many proposals that were tried before, one more setting is varied.
_PROPOSALS = 4
# Fewer than TPE's usual 24, so that it is less sure of what a handful of trials suggest.
_CANDIDATES = 4
# Scores closer than this many standard errors are a tie, which the loss decides.
TIE = 0.25


class GuidedSearch(Search):
    """Tries each of `STARTS`, and then varies the best point so far.

    defaults: each searched setting's value when it is not searched.
    shared:   the settings that every arm searches. The others are this arm's own.
    nodes:    the size of the validation set.
    """

    def __init__(
        self,
        space: Mapping[str, Dimension],
        seed: object,
        shared: Collection[str],
        defaults: Mapping[str, Any],
        nodes: int,
    ) -> None:
        super().__init__({key: _in_order(each) for key, each in space.items()}, seed)
        self._distributions = {key: _ordinal(each) for key, each in self._space.items()}
        self._nodes = nodes
        self._own = [key for key in self._space if key not in shared]
        self._points: dict[int, Mapping[str, Any]] = {}
        first = self._near({key: each.values[0] for key, each in space.items()}, defaults)
        starts = (self._near(first, {k: each[k] for k in each if k in shared}) for each in STARTS)
        self._starts = list({identity_of(start): start for start in starts}.values())

    def is_ready(self, number: int, ended: Summaries) -> bool:
        return all(earlier in ended for earlier in _learns_from(number))

    def visible(self, number: int, ended: Summaries) -> Summaries:
        return {earlier: ended[earlier] for earlier in _learns_from(number) if earlier in ended}

    def ask(self, number: int, ended: Summaries | None = None) -> dict[str, Any]:
        is_start = number < len(self._starts)
        point = self._starts[number] if is_start else self._vary(number, ended or {})
        self._points[number] = point
        return dict(point)

    def tell(self, number: int, score: float | None) -> None:
        """Nothing to note: `ask` is shown the results."""

    def replay(self, point: Mapping[str, Any], score: float | None, number: int = 0) -> None:
        self._points[number] = point

    def ranking(self, ended: Summaries) -> list[int]:
        """As by score, except that the whole trials that tie with the best go first, by loss."""
        order = super().ranking(ended)
        whole = [number for number in order if not ended[number]["pruned"]]
        best = ended[whole[0]]["score"] if whole else 0
        least = best - TIE * standard_error(best, self._nodes)
        tied = [number for number in whole if ended[number]["score"] >= least]
        return list(dict.fromkeys(sorted(tied, key=lambda n: ended[n]["loss"]) + order))

    def _near(self, point: Mapping[str, Any], wanted: Mapping[str, Any]) -> dict[str, Any]:
        """The point, moved as near to the wanted values as the space allows."""
        return {
            key: _nearest(each, wanted[key], point[key]) if key in wanted else point[key]
            for key, each in self._space.items()
        }

    def _vary(self, number: int, ended: Summaries) -> Mapping[str, Any]:
        """The best point so far, with new values from Optuna's TPE for some of its settings."""
        known = self.visible(number, ended)
        ranking = self.ranking(known)
        best = known[ranking[0]]["point"] if ranking else self._starts[0]
        study = self._history(known, ranking)
        tried = {identity_of(point) for earlier, point in self._points.items() if earlier < number}
        for attempt in count():
            seed = seed_of(self._seed, number, attempt)
            keys = self._keys_to_vary(number, attempt, has_leader=bool(ranking))
            # TPE keeps proposing what did well, though it has been tried.
            is_stuck = attempt % _PROPOSALS >= _PROPOSALS / 2
            point = dict(best)
            for key in keys:
                sampler = (
                    optuna.samplers.RandomSampler(seed_of(seed, key))
                    if is_stuck
                    else optuna.samplers.TPESampler(
                        seed=seed_of(seed, key), n_startup_trials=1, n_ei_candidates=_CANDIDATES
                    )
                )
                drawn = sampler.sample_independent(study, NO_TRIAL, key, self._distributions[key])
                point[key] = self._value(key, drawn)
            if identity_of(point) not in tried:
                break
        return point

    def _keys_to_vary(self, number: int, attempt: int, *, has_leader: bool) -> list[str]:
        """Trials take turns: the arm's own settings, all settings, and a few of any kind."""
        turn = (number - len(self._starts)) % 3
        if turn == 1 or not has_leader:
            return list(self._space)
        is_own_turn = turn == 0 and self._own and attempt < _PROPOSALS
        keys = self._own if is_own_turn else self._space
        shuffled = sorted(keys, key=lambda key: seed_of(self._seed, number, attempt, key))
        return shuffled[: _SETTINGS_VARIED + max(attempt // _PROPOSALS - 1, 0)]

    def _history(self, known: Summaries, ranking: list[int]) -> optuna.Study:
        """A study that scores each trial by its rank. Failures come last."""
        study, ranks = optuna.create_study(), {number: i for i, number in enumerate(ranking)}
        study.add_trials(
            optuna.create_trial(
                params={key: self._drawn(key, value) for key, value in summary["point"].items()},
                distributions=self._distributions,
                value=ranks.get(number, len(ranks)),
            )
            for number, summary in known.items()
        )
        return study


def _learns_from(number: int) -> range:
    """The last quarter of the trials before it may still be running beside it."""
    return range(number - number // 4)


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _in_order(dimension: Dimension) -> Dimension:
    if isinstance(dimension, Choice) and all(map(_is_number, dimension.values)):
        return Choice(tuple(sorted(dimension.values)))
    return dimension


def _ordinal(dimension: Dimension) -> BaseDistribution:
    """A choice among numbers is searched as a scale, so that TPE knows which are neighbours."""
    if isinstance(dimension, Choice) and all(map(_is_number, dimension.values)):
        return IntDistribution(0, len(dimension.values) - 1)
    return distribution_of(dimension)


def _nearest(dimension: Dimension, wanted: Any, otherwise: Any) -> Any:
    if not isinstance(dimension, Choice):
        if not _is_number(wanted):
            return otherwise
        value = min(max(wanted, dimension.low), dimension.high)
        return round(value) if isinstance(dimension.low, int) else float(value)
    if _is_number(wanted) and (numbers := [*filter(_is_number, dimension.values)]):
        return min(numbers, key=lambda value: abs(value - wanted))
    same = (value for value in dimension.values if identity_of(value) == identity_of(wanted))
    return next(same, otherwise)
