"""A forest plot's axis, which turns numbers into places. The plot itself is HTML, so it reflows."""

from matplotlib.ticker import MaxNLocator

from dropedge_lab.report.answer.forest import Forest

# The share of the axis that stays free at each end.
_PADDING, _MAX_TICKS = 0.04, 6
# An interval runs off the axis if it is this many times as wide as the upper quartile's, and would
# stretch the axis by more than this factor.
_OUTLYING, _STRETCH = 2, 1.5


class Ruler:
    """It spans every mean and, if they are gains, the margin on both sides of zero."""

    def __init__(self, forest: Forest) -> None:
        intervals = [mark.interval for mark in forest if mark.interval]
        widths = sorted(high - low for low, high in intervals)
        widest = _OUTLYING * widths[len(widths) * 3 // 4] if widths else 0
        values = [mark.value for mark in forest if mark.value is not None]
        values += [end for low, high in intervals if high - low <= widest for end in (low, high)]
        for margin in {mark.margin for mark in forest if mark.margin is not None}:
            values += [-1.5 * margin, 1.5 * margin]
        every = [*values, *(end for interval in intervals for end in interval)]
        if max(every) - min(every) <= _STRETCH * (max(values) - min(values)):
            values = every
        low, high = min(values), max(values)
        room = _PADDING * (high - low or abs(high) or 1)
        self._low, self._high = low - room, high + room
        ticks = MaxNLocator(_MAX_TICKS, steps=[1, 2, 5, 10]).tick_values(self._low, self._high)
        sign = "" if forest[0].margin is None else "+"
        self.ticks = {
            tick: f"{tick:{sign},g}" if abs(tick) > room * 1e-6 else "0"
            for tick in ticks
            if self._low <= tick <= self._high
        }

    def at(self, value: float) -> str:
        return f"left:{self._share(value):.2%}"

    def between(self, low: float, high: float) -> str:
        return f"{self.at(low)};right:{1 - self._share(high):.2%}"

    def overruns(self, low: float, high: float) -> list[str]:
        """The sides on which an interval runs off the axis."""
        return ["low"] * (low < self._low) + ["high"] * (high > self._high)

    def _share(self, value: float) -> float:
        return min(max((value - self._low) / (self._high - self._low), 0), 1)
