"""Optuna's random search, made repeatable: trial n's point depends on n, not on who ran first."""

import json
import math
from collections.abc import Mapping
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from dropedge_lab.lab.overrides import Choice, Dimension
from dropedge_lab.lab.store import digest

optuna.logging.set_verbosity(optuna.logging.WARNING)


class Search:
    """Proposes points, never the same one twice.

    The Optuna study lives in memory. The store's ledger is the one durable account of trials, and
    a resumed sweep replays it here, so a kill can leave no trial half-recorded.
    """

    def __init__(self, space: Mapping[str, Dimension], seed: object) -> None:
        # With the drop rate drawn last, the two arms of a fair comparison try the same values of
        # everything else, and luck in the search favours neither.
        self._space = {
            key: space[key] for key in sorted(space, key=lambda k: (k == "drop_rate", k))
        }
        self._distributions = {key: _distribution(value) for key, value in self._space.items()}
        self._seed = seed
        self._study = optuna.create_study(direction="maximize")
        self._asked: dict[int, optuna.Trial] = {}
        self._seen: set[str] = set()
        self.size = math.prod(map(_size, self._space.values()))

    def ask(self, number: int) -> dict[str, Any]:
        self._study.sampler = optuna.samplers.RandomSampler(int(digest(self._seed, number)[:8], 16))
        while True:
            trial = self._study.ask(self._distributions)
            point = {key: self._value(key, drawn) for key, drawn in trial.params.items()}
            if _identity(point) not in self._seen:
                self._seen.add(_identity(point))
                self._asked[number] = trial
                return point
            self._study.tell(trial, state=TrialState.FAIL)

    def tell(self, number: int, score: float | None) -> None:
        state = TrialState.FAIL if score is None else TrialState.COMPLETE
        self._study.tell(self._asked.pop(number), score, state=state)

    def replay(self, point: Mapping[str, Any]) -> None:
        """Note a point that an earlier command tried."""
        self._seen.add(_identity(point))

    def _value(self, key: str, drawn: Any) -> Any:
        dimension = self._space[key]
        return dimension.values[drawn] if isinstance(dimension, Choice) else drawn


def _identity(point: Mapping[str, Any]) -> str:
    return json.dumps(point, sort_keys=True)


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choice):
        # By position, since Optuna's choices cannot be lists.
        return CategoricalDistribution(range(len(dimension.values)))
    if isinstance(dimension.low, int):
        return IntDistribution(dimension.low, int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)


def _size(dimension: Dimension) -> float:
    if isinstance(dimension, Choice):
        return len(dimension.values)
    return dimension.high - dimension.low + 1 if isinstance(dimension.low, int) else math.inf
