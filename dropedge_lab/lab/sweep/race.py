"""`race: true`: cells that are hopelessly behind on validation get no more of the time.

A cell is judged after 1, 2, 4, 8… trials and when its search ends, by the best trial of all its
arms. So its arms stay or go together, and can still be compared. The controls take no part: they
are cheap, and only they and the best model that reads edges can say whether the graph helps.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any

from dropedge_lab.lab.sweep.candidates import validation_size
from dropedge_lab.lab.sweep.study import Study
from dropedge_lab.report.aggregate.statistics import standard_error
from dropedge_lab.report.recommendation import is_deep
from dropedge_lab.tasks.metrics import METRICS

# What more trials may yet add to a score after the first. It shrinks as they are done.
_TUNING_GAIN = 0.10
# What another seed may add to a winner's score.
_SEED_GAIN = 0.02
_STANDARD_ERRORS = 2


class Race:
    """Cells compete with those on the same graph, split and metric.

    waits: no cell runs ahead of the others, so that who is dropped does not depend on timing.
    """

    def __init__(self, studies: Sequence[Study], *, waits: bool) -> None:
        self._waits = waits
        fields: dict[object, dict[int, list[Study]]] = defaultdict(lambda: defaultdict(list))
        for study in studies:
            races = (study.trials or study.cell.is_candidate) and not study.cell.skipped
            if races and not study.cell.is_control:
                field = study.cell.graph.fingerprint, study.cell.metric
                fields[field][id(study.cell.shared)].append(study)
        self._fields = [list(cells.values()) for cells in fields.values()]
        self._held: set[Study] = set()
        self._trailing: set[Study] = set()

    def holds(self, study: Study) -> bool:
        """Whether its next job must wait for the other cells."""
        return study in self._held

    def is_trailing(self, study: Study) -> bool:
        """Whether it would be dropped if the searches ended now."""
        return study in self._trailing

    def judge(self) -> list[Study]:
        """Drop the cells that are now hopeless, and return their studies."""
        self._held.clear()
        self._trailing.clear()
        return [study for cells in self._fields for study in self._judge(cells)]

    def _judge(self, cells: list[list[Study]]) -> Iterator[Study]:
        everyone = [study for arms in cells for study in arms]
        first = everyone[0].cell
        nodes, budget = validation_size(first.graph, first.metric), max(s.heats for s in everyone)
        bar = _less_noise(_best(everyone), nodes) - _SEED_GAIN
        self._trailing.update(study for arms in cells if _best(arms) < bar for study in arms)
        for stage in (*(2**power for power in range((budget - 1).bit_length())), budget):
            racing = [arms for arms in cells if not arms[0].dropped]
            arrived = [arms for arms in racing if all(_has_done(s, stage) for s in arms)]
            if self._waits and len(arrived) < len(racing):
                self._held.update(s for s in everyone if s.next_heat >= min(stage, s.heats))
                return
            ahead = [study for arms in racing for study in arms]
            leader = _best(ahead, stage)
            for arms in arrived:
                has_more = any(study.heats > stage for study in arms)
                hope = max(_TUNING_GAIN / stage * has_more, _SEED_GAIN)
                # One with no score stays: if all its trials fail, the table must say that.
                is_behind = 0 < _best(arms, stage) < _less_noise(leader, nodes) - hope
                has_work = any(study.reruns_left for study in arms)
                if is_behind and has_work and not _stands_for_its_depth(arms, arrived, stage):
                    for study in arms:
                        study.drop(f"{_shown(arms, stage)} against {_shown(ahead, stage)}")
                        yield study


def _stands_for_its_depth(arms: list[Study], cells: list[list[Study]], stage: int) -> bool:
    """A recommendation compares the best deep network with the best shallow one, so both stay."""

    def side(studies: list[Study]) -> bool | None:
        return is_deep(studies[0].cell.names["model"], studies[0].cell.config.depth)

    if not arms[0].cell.is_candidate or side(arms) is None:
        return False
    return max((c for c in cells if side(c) == side(arms)), key=lambda c: _best(c, stage)) is arms


def _has_done(study: Study, trials: int) -> bool:
    return all(number in study.ended_heats for number in range(min(trials, study.heats)))


def _best(studies: list[Study], trials: float = math.inf) -> float:
    """The best merit among the first trials of these studies, or 0."""
    return max((summary["score"] for summary in _scored(studies, trials)), default=0)


def _shown(studies: list[Study], trials: int) -> str:
    """That trial's score. A summary that lacks it is of a metric which is its own merit."""
    best = max(_scored(studies, trials), key=itemgetter("score"))
    return METRICS[studies[0].cell.metric].text(best.get("val_score", best["score"]))


def _scored(studies: list[Study], trials: float) -> Iterator[Mapping[str, Any]]:
    ended = (each for s in studies for number, each in s.ended_heats.items() if number < trials)
    return (summary for summary in ended if summary["score"] is not None)


def _less_noise(score: float, nodes: int) -> float:
    """The score, less what it may owe to the choice of validation nodes.

    It is first drawn towards a half (Agresti and Coull 1998): a few nodes can all be right by luck.
    """
    drawn = (score * nodes + 2) / (nodes + 4)
    return min(score, drawn) - _STANDARD_ERRORS * standard_error(drawn, nodes + 4)
