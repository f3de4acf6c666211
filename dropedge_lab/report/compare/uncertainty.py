"""The uncertainty of a weighted sum of mean scores, such as a gain. Arrays in, intervals out.

Luck enters by draws (a search, a seed, a training set) and by nodes (which ones were tested), so
the variance is that clustered by draw plus that clustered by node: the closed form of Owen's
pigeonhole bootstrap (2007).
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from dropedge_lab.report.aggregate.statistics import TOLERANCE

# Splits share training nodes, whose luck neither part sees. The noise of single answers, which is
# in both, stands in for it. That luck does not shrink with more draws, so past this many nor does
# its stand-in: otherwise 100 splits of 200 nodes give equal methods a verdict 11% of the time.
_STAND_IN_DRAWS = 10


class Tested(NamedTuple):
    """A run's test nodes, and the influence of each on its score."""

    nodes: np.ndarray
    influence: np.ndarray


@dataclass(frozen=True)
class Sample:
    """The runs of one arm, whose mean score enters the sum `weight` times.

    draws:  a number for each run. Runs with the same number, in any sample, may share their luck.
    graph:  samples of the same graph number their nodes alike.
    """

    weight: float
    scores: np.ndarray
    draws: np.ndarray
    tested: Sequence[Tested] = ()
    graph: str = ""


@dataclass(frozen=True)
class Estimate:
    """A value and its variance.

    by_draw, by_node: the two parts of the variance.
    lasting:          what no number of draws would remove of `by_node`.
    nodes:            how many nodes were tested, or 0 if that is not known.
    """

    value: float
    draws: int
    by_draw: float
    by_node: float = 0.0
    lasting: float = 0.0
    nodes: int = 0

    @property
    def error(self) -> float:
        """The standard error. If nothing varied, it is one node's worth, or 0 with no nodes."""
        error = math.sqrt(self.by_draw + self.by_node)
        return error if error >= TOLERANCE else self._one_node

    @property
    def is_limited_by_nodes(self) -> bool:
        return max(self.by_node, self._one_node**2) > self.by_draw

    @property
    def _one_node(self) -> float:
        return 1 / self.nodes if self.nodes else 0.0

    @property
    def freedom(self) -> float:
        """Satterthwaite's degrees of freedom."""
        if self.nodes < 2 or self.by_node < TOLERANCE**2:
            return self.draws - 1
        noise = self.by_draw**2 / (self.draws - 1) + self.by_node**2 / (self.nodes - 1)
        return self.error**4 / noise

    @property
    def p_value(self) -> float:
        """Two-sided, against a true value of 0."""
        if not self.error:
            # Counts of nodes tie by chance, and t would call that certainty: use the sign test.
            return 1.0 if abs(self.value) < TOLERANCE else 2.0 ** (1 - self.draws)
        return 2 * float(stdtr(self.freedom, -abs(self.value) / self.error))

    def interval(self, alpha: float) -> tuple[float, float] | None:
        if not self.error:
            return None
        reach = float(stdtrit(self.freedom, 1 - alpha / 2)) * self.error
        return self.value - reach, self.value + reach

    def is_within(self, margin: float, alpha: float) -> bool:
        """Whether two one-sided tests, each at `alpha`, place the true value within ±`margin`."""
        # Arms may agree on a few nodes by chance, so the error is at least one node's worth.
        error = max(self.error, self._one_node)
        reach = float(stdtrit(self.freedom, 1 - alpha)) * error
        return error > 0 and abs(self.value) + reach < margin

    def with_draws(self, draws: int) -> "Estimate":
        """What to expect of that many draws, if the value stays."""
        share = min(self.draws, _STAND_IN_DRAWS) / min(draws, _STAND_IN_DRAWS)
        by_node = self.lasting + (self.by_node - self.lasting) * share
        return replace(
            self, draws=draws, by_draw=self.by_draw * self.draws / draws, by_node=by_node
        )


def over_draws(samples: Sequence[Sample]) -> Estimate:
    """Student's t over the draws, of which each sample needs two. It takes the nodes as given."""
    value = sum(each.weight * float(each.scores.mean()) for each in samples)
    draws = min(len(set(each.draws.tolist())) for each in samples)
    return Estimate(value, draws, _scatter(samples, [each.scores[:, None] for each in samples]))


def over_draws_and_nodes(samples: Sequence[Sample], one_split: bool) -> Estimate:
    """Add the luck of which nodes were tested.

    Both parts hold the noise of single answers. On `one_split` it is counted once, so that arms
    which err on the same nodes lose nothing to the second part.
    """
    graphs: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        graphs[sample.graph].append(sample)
    by_node, noise, nodes = 0.0, 0.0, 0
    for group in graphs.values():
        tables = _influences(group)
        count = tables[0].shape[1]
        totals = sum(each.weight * table.mean(0) for each, table in zip(group, tables, strict=True))
        unbiased = count / max(count - 1, 1)
        by_node += unbiased * float(np.square(totals).sum())
        noise += unbiased * _scatter(group, tables)
        nodes += count
    found, lasting = over_draws(samples), max(by_node - noise, 0.0)
    if not one_split:
        by_node = lasting + (by_node - lasting) * max(found.draws / _STAND_IN_DRAWS, 1)
    elif found.error:  # Draws that tie by chance show none of the noise, so then the nodes keep it.
        by_node = lasting
    return replace(found, by_node=by_node, lasting=lasting, nodes=nodes)


def _influences(samples: Sequence[Sample]) -> list[np.ndarray]:
    """For each sample, a table of runs × the nodes that any tested; 0 where a run did not."""
    runs = [run for sample in samples for run in sample.tested]
    is_tested = np.zeros(max(run.nodes.max() for run in runs) + 1, bool)
    for run in runs:
        is_tested[run.nodes] = True
    column = is_tested.cumsum() - 1
    tables = [np.zeros((len(sample.tested), column[-1] + 1)) for sample in samples]
    for sample, table in zip(samples, tables, strict=True):
        for line, run in zip(table, sample.tested, strict=True):
            line[column[run.nodes]] = run.influence
    return tables


def _scatter(samples: Sequence[Sample], tables: Sequence[np.ndarray]) -> float:
    """The variance, clustered by draw, of the weighted means of each column; summed over them."""
    draws = np.unique(np.concatenate([each.draws for each in samples]))
    totals = np.zeros((len(draws), tables[0].shape[1]))
    for sample, table in zip(samples, tables, strict=True):
        member = sample.draws == draws[:, None]
        own = member.any(1).sum()
        centred = member - member.mean(1, keepdims=True)
        totals += (centred * sample.weight / len(table) * math.sqrt(own / (own - 1))) @ table
    return float(np.square(totals).sum())
