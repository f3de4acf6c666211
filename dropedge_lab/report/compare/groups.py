"""`groups=`: each row once for every group of test nodes, scored on that group alone."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from statistics import fmean

import numpy as np

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.predictions import Predicted, Predictions
from dropedge_lab.records import Record
from dropedge_lab.report.aggregate.rows import UNSCORED, NodeGroup, Row
from dropedge_lab.report.compare.rescoring import scored_by

GROUPS = {
    "degree": "A node's degree is its number of neighbours; the groups are near its quartiles.",
    "homophily": "A node's homophily is the share of its labelled neighbours that are like it.",
    "class": "The accuracy on a class is its recall.",
}
MAX_CLASSES = 200
_QUARTERS = (0.25, 0.5, 0.75)
# Whether each test node is in the group.
_Members = Callable[[Predicted], np.ndarray]


def grouped(rows: Sequence[Row], by: str) -> tuple[list[Row], list[str]]:
    """The rows, and the groups that are left out since some run cannot be scored on them."""
    check_choice("groups", by, GROUPS)
    if not any(row.n for row in rows):
        raise InputError(f"No run has finished yet, so there is nothing to divide by {by}.")
    same_nodes: dict[Hashable, list[Row]] = defaultdict(list)
    for row in rows:
        same_nodes[row.dataset, row.split, row.data_hash].append(row)
    found, left_out = [], []
    for own in same_nodes.values():
        splits = _test_sets(own)
        scorable = [row.n > 0 and all(map(_test_set, row.runs)) for row in own]
        name = own[0].style.of(own[0].dataset)
        if not splits:
            left_out.append(name)
        for index, (text, members) in enumerate(_DIVIDERS[by](splits) if splits else ()):
            if not (size := fmean(members(each).sum() for each in splits)):
                continue
            group = NodeGroup(index, by, text, round(size))
            scored = [_on(row, group, members) for row in own]
            if any(
                can and row.status == UNSCORED for can, row in zip(scorable, scored, strict=True)
            ):
                left_out.append(f"{group.name} of {name}")
            else:
                found += scored
    if not found:
        raise InputError(
            f"groups={by} needs the runs' predictions, and these runs have none that it can score:"
            " earlier releases and CSV files keep none. Train them again with fresh=true."
        )
    return found, left_out


def _test_set(run: Record) -> Predicted | None:
    stored = run.predictions() if run.predictions else None
    return stored.test if stored and stored.test.traits else None


def _test_sets(rows: Sequence[Row]) -> list[Predicted]:
    """One for each split."""
    found: dict[int | None, Predicted] = {}
    for run in (run for row in rows for run in row.runs):
        if run.split_index not in found and (test := _test_set(run)):
            found[run.split_index] = test
    return list(found.values())


def _on(row: Row, group: NodeGroup, members: _Members) -> Row:
    def narrowed(read: Callable[[], Predictions | None]) -> Predictions | None:
        if (stored := read()) and stored.test.traits and (kept := members(stored.test)).any():
            return stored._replace(test=stored.test.among(kept))
        return None

    runs = (
        replace(r, predictions=r.predictions and partial(narrowed, r.predictions)) for r in row.runs
    )
    # The other metrics need several classes.
    metric = "accuracy" if group.by == "class" else row.metric
    return scored_by(replace(row, runs=tuple(runs), group=group), metric)


def _within(trait: str, low: float, high: float, test: Predicted) -> np.ndarray:
    return np.asarray((low <= test.traits[trait]) & (test.traits[trait] < high))


def _by_degree(splits: Sequence[Predicted]) -> Iterator[tuple[str, _Members]]:
    degrees = np.concatenate([each.traits["degree"].astype(int) for each in splits])
    least, most = degrees.min(), degrees.max()
    starts = {least, *np.quantile(degrees, _QUARTERS, method="lower") + 1} - {most + 1}
    for low, high in pairwise([*sorted(starts), np.inf]):
        last = most if high == np.inf else high - 1
        text = f"{low}" if low == last else f"{low}+" if high == np.inf else f"{low}–{last}"
        yield text, partial(_within, "degree", low, high)


def _by_homophily(splits: Sequence[Predicted]) -> Iterator[tuple[str, _Members]]:
    for low, high in pairwise((0, *_QUARTERS, np.inf)):
        yield f"{low:g}–{min(high, 1):g}", partial(_within, "homophily", low, high)
    yield "unknown", lambda test: np.isnan(test.traits["homophily"])


def _by_class(splits: Sequence[Predicted]) -> Iterator[tuple[str, _Members]]:
    task, names = splits[0].task, splits[0].names
    if not task.takes_softmax:
        raise InputError(
            f"groups=class needs one class for each node, and a task here is {task.name}; choose"
            " degree or homophily, or other data sets with dataset=."
        )
    if len(names) > MAX_CLASSES:
        raise InputError(f"groups=class takes {MAX_CLASSES} classes at most; got {len(names):,}.")
    for label, name in enumerate(names):
        yield name, partial(_has_label, label)


def _has_label(label: int, test: Predicted) -> np.ndarray:
    return np.asarray(test.labels == label)


_DIVIDERS = {"degree": _by_degree, "homophily": _by_homophily, "class": _by_class}
