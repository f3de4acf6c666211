"""Optuna's samplers, made resumable.

In a random search, trial n's point depends on n and not on who ran first. TPE's also depends on
the scores that were in when it was asked.
"""

import math
from collections.abc import Collection, Mapping
from itertools import count
from random import Random
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from dropedge_lab.lab.config.overrides import Choice, Dimension, identity_of
from dropedge_lab.lab.storage.definition import digest

optuna.logging.set_verbosity(optuna.logging.WARNING)

_RANDOM_BEFORE_TPE = 10
# TPE favours good points, tried or not; after this many repeats, a random one takes its turn.
_TPE_PROPOSALS = 8
NO_TRIAL = optuna.create_trial(value=0)

# What `Study.summary` keeps of each trial that has ended, under its number.
Summaries = Mapping[int, Mapping[str, Any]]


class Search:
    """Proposes points, never the same one twice.

    The Optuna study lives in memory. The store's ledger is the one durable account of trials, and
    a resumed sweep replays it here, so a kill can leave no trial half-recorded.

    shared: the settings that every arm searches. Trial n draws the same values of them in every
            arm, whatever else each one searches, so that luck in the search favours none.
    """

    def __init__(
        self,
        space: Mapping[str, Dimension],
        seed: object,
        method: str = "random",
        shared: Collection[str] = (),
    ) -> None:
        self._space = {key: space[key] for key in sorted(space)}
        self._distributions = {key: distribution_of(value) for key, value in self._space.items()}
        self._seed, self._method = seed, method
        self._study = optuna.create_study(direction="maximize")
        self._asked: dict[int, optuna.Trial] = {}
        self._seen: set[str] = set()
        self.size = math.prod(map(_size, self._space.values()))
        self._shared = [key for key in self._space if key in shared]
        self._seen_shared: set[str] = set()

    def is_ready(self, number: int, ended: Summaries) -> bool:
        """Whether this trial may begin."""
        return True

    def visible(self, number: int, ended: Summaries) -> Summaries:
        """The trials that this one is pruned against."""
        return ended

    def ranking(self, ended: Summaries) -> list[int]:
        """The numbers of the trials that have a score, best first. Ties go by loss."""
        scored = (number for number, summary in ended.items() if summary["score"] is not None)
        return sorted(scored, key=lambda n: (-ended[n]["score"], ended[n]["loss"], n))

    def ask(self, number: int, ended: Summaries | None = None) -> dict[str, Any]:
        seed = seed_of(self._seed, number)
        learns = self._method == "tpe" and number >= _RANDOM_BEFORE_TPE
        random = optuna.samplers.RandomSampler(seed)
        first = optuna.samplers.TPESampler(seed=seed, n_startup_trials=1) if learns else random
        for repeats in count():
            self._study.sampler = first if repeats < _TPE_PROPOSALS else random
            is_paired = self._study.sampler is random
            if is_paired:
                self._study.enqueue_trial(self._draw_each(number, repeats))
            trial = self._study.ask(self._distributions)
            point = {key: self._value(key, drawn) for key, drawn in trial.params.items()}
            if identity_of(point) not in self._seen and not (is_paired and self._is_early(point)):
                break
            self._study.tell(trial, state=TrialState.FAIL)
        self._note(point)
        self._asked[number] = trial
        return point

    def tell(self, number: int, score: float | None) -> None:
        """Note a trial's score. A failure counts as 0, or TPE would keep proposing its point."""
        self._study.tell(self._asked.pop(number), score or 0.0)

    def replay(self, point: Mapping[str, Any], score: float | None, number: int = 0) -> None:
        """Note a trial of an earlier command."""
        self._note(point)
        if self._method == "tpe":
            drawn = {key: self._drawn(key, value) for key, value in point.items()}
            self._study.add_trial(
                optuna.create_trial(
                    params=drawn, distributions=self._distributions, value=score or 0.0
                )
            )

    def _draw_each(self, number: int, repeats: int) -> dict[str, Any]:
        """Draw each setting from a seed of its own, so that the others cannot shift it."""
        drawn = {}
        for key, distribution in self._distributions.items():
            sampler = optuna.samplers.RandomSampler(seed_of(self._seed, number, repeats, key))
            drawn[key] = sampler.sample_independent(self._study, NO_TRIAL, key, distribution)
        return drawn

    def _is_early(self, point: Mapping[str, Any]) -> bool:
        """Whether the point repeats its shared values, although some are still untried."""
        size = math.prod(_size(self._space[key]) for key in self._shared)
        return len(self._seen_shared) < size and self._shared_part(point) in self._seen_shared

    def _note(self, point: Mapping[str, Any]) -> None:
        self._seen.add(identity_of(point))
        self._seen_shared.add(self._shared_part(point))

    def _shared_part(self, point: Mapping[str, Any]) -> str:
        return identity_of([point[key] for key in self._shared])

    def _drawn(self, key: str, value: Any) -> Any:
        dimension = self._space[key]
        if isinstance(dimension, Choice):
            return [*map(identity_of, dimension.values)].index(identity_of(value))
        return value

    def _value(self, key: str, drawn: Any) -> Any:
        dimension = self._space[key]
        return dimension.values[drawn] if isinstance(dimension, Choice) else drawn


def spread_points(space: Mapping[str, Dimension], count: int) -> list[dict[str, Any]]:
    """A Latin hypercube: each setting takes values from all over its range, as a search's do."""
    points: list[dict[str, Any]] = [{} for _ in range(count)]
    for key, dimension in space.items():
        for turn, point in enumerate(Random(key).sample(points, count)):
            point[key] = _at_quantile(dimension, (turn + 0.5) / count)
    return points


def seed_of(*parts: object) -> int:
    return int(digest(*parts)[:8], 16)


def distribution_of(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choice):
        # By position, since Optuna's choices cannot be lists.
        return CategoricalDistribution(range(len(dimension.values)))
    if isinstance(dimension.low, int):
        return IntDistribution(dimension.low, int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)


def _at_quantile(dimension: Dimension, quantile: float) -> Any:
    if isinstance(dimension, Choice):
        return dimension.values[int(quantile * len(dimension.values))]
    low, high = dimension.values
    value = low * (high / low) ** quantile if dimension.log else low + (high - low) * quantile
    return round(value) if isinstance(low, int) else value


def _size(dimension: Dimension) -> float:
    if isinstance(dimension, Choice):
        return len(dimension.values)
    return dimension.high - dimension.low + 1 if isinstance(dimension.low, int) else math.inf
