"""The columns that name the rows of `table=methods`: names or, in an ablation, ticks."""

from collections.abc import Sequence
from typing import Any

from dropedge_lab.records import NO_METHOD
from dropedge_lab.report.compare.contenders import Contender, Ranking
from dropedge_lab.report.layouts.marks import TICKS

_HEADINGS = {"method": "Method", "model": "Model", "depth": "Depth", "sampler": "Sampler"}


class RowNames:
    """A tick column for each switch that all the rankings have, and for each part of a method."""

    def __init__(self, rankings: Sequence[Ranking]) -> None:
        self._by, self._style = rankings[0].by, rankings[0].style
        self._switches = [
            name
            for name in rankings[0].shared
            if all(isinstance(each.shared.get(name), bool) for each in rankings)
        ]
        contenders = [each for ranking in rankings for each in ranking.contenders]
        values = [each.value for each in contenders]
        self._is_switch = all(isinstance(value, bool) for value in values)
        self._parts = _parts({*values}) if self._by == "method" else []
        self._parts.sort(key=self._style.method_order)

    @property
    def heading(self) -> str:
        return self._style.names.get(self._by, _HEADINGS.get(self._by, self._by))

    @property
    def header(self) -> list[str]:
        own = [*map(self._style.method, self._parts)] or [self.heading]
        first = "Method" if self._by == "model" else "Model"
        return [first, *map(self._style.of, self._switches), *own]

    def of(self, ranking: Ranking, each: Contender, more: dict[str, Any]) -> list[str]:
        """`more` tells a further row of the contender from its first."""
        style, rest = self._style, {**each.rest, **more}
        name = ranking.name(without=self._switches)
        switches = [TICKS[ranking.shared[key]] for key in self._switches]
        if self._parts:
            ticks = [TICKS[part in each.value.split("+")] for part in self._parts]
        elif self._is_switch:
            ticks = [TICKS[each.value]]
        else:
            return [name, *switches, style.labelled(style.value(self._by, each.value), rest)]
        return [style.labelled(name, rest), *switches, *ticks]


def _parts(methods: set[str]) -> list[str]:
    """What an ablation switches: if some of the methods are joined, and every part is in those."""
    sets = [frozenset(method.split("+")) - {NO_METHOD} for method in methods]
    joined = {part for each in sets if len(each) > 1 for part in each}
    # Ticks could not tell a+b from b+a.
    is_ablation = all(each <= joined for each in sets) and len({*sets}) == len(sets) > 2
    return list(joined) if is_ablation else []
