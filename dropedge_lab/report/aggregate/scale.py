"""How a metric's scores are ordered, sized and printed. All of it follows from `METRICS`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from dropedge_lab.report.aggregate.statistics import TOLERANCE
from dropedge_lab.tasks.metrics import METRICS, Metric

# The powers of ten at which numbers are written out, with no exponent.
_PLAIN = range(-4, 9)


@dataclass(frozen=True)
class Scale:
    """A metric on one target.

    whole: what margins and tolerances are shares of. For a percentage it is 1. For an error in the
           target's own units, it is the trivial predictor's error on the validation nodes.
    size:  a number that should have four significant digits; others get as many decimals.
    """

    metric: Metric
    whole: float = 1.0
    size: float = 1.0

    @property
    def factor(self) -> int:
        """Scores are printed and plotted times this."""
        return 100 if self.metric.is_percentage else 1

    @property
    def decimals(self) -> int:
        """Those of a score that are printed, counted before `factor`."""
        return max(3 - self._power, 0) if self._power in _PLAIN else 3 - self._power

    @property
    def _power(self) -> int:
        return math.floor(math.log10(self.size))

    def text(self, value: float, sign: str = "") -> str:
        """`sign` is as in a format: `+`, or `+z` so that no zero is negative."""
        if self.metric.is_percentage:
            return f"{100 * value:{sign}.1f}"
        if self._power in _PLAIN:
            return f"{value:{sign}.{self.decimals}f}"
        return f"{value / 10**self._power:{sign}.3f}e{self._power}"

    @property
    def name(self) -> str:
        """As in `accuracy (%)`, or `RMSE`."""
        return self.metric.title + " (%)" * self.metric.is_percentage

    @property
    def unit(self) -> str:
        """For a heading that does not name the metric, as in `Test (%)`."""
        return "%" if self.metric.is_percentage else self.metric.title

    def clipped(self, score: float) -> float:
        """The nearest score that is possible."""
        lowest = -math.inf if self.metric.can_be_negative else 0
        return min(max(score, lowest), 1 if self.metric.is_percentage else math.inf)


POINTS = Scale(Metric("score"))


def metric_named(name: str) -> Metric:
    """A file of records may name a metric that we lack. It is taken to be like accuracy."""
    return METRICS.get(name) or Metric(name)


def scale_of(name: str, trivial: float | None = None, score: float | None = None) -> Scale:
    """An error that is far below the `trivial` one still gets three significant digits."""
    metric = metric_named(name)
    if metric.is_percentage:
        return Scale(metric)
    errors = [each for each in (trivial, score) if each and 0 < each < math.inf] or [1.0]
    return Scale(metric, errors[0], min(errors[0], 10 * errors[-1]))


def shared_scale(scales: Sequence[Scale]) -> Scale:
    """One for several rows that have the same metric and target."""
    sizes = (each.size for each in scales)
    return Scale(scales[0].metric, fmean(each.whole for each in scales), min(sizes))


def standing(metric: Metric, score: float) -> float:
    """Sorts scores from the worst to the best. Those that differ only by rounding are equal."""
    return metric.sign * float(f"{score:.7g}")


def has_collapsed(metric: str, score: float | None, trivial: float | None) -> bool:
    """Whether a run's validation score is no better than the trivial predictor's."""
    if score is None or trivial is None:
        return False
    scale = scale_of(metric, trivial)
    return scale.metric.sign * (score - trivial) <= TOLERANCE * scale.whole
