"""How much longer one arm takes than another."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dropedge_lab.records import Record
from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.aggregate.statistics import ALPHA, MIN_PAIRS
from dropedge_lab.report.compare.uncertainty import Sample, over_draws

Time = Callable[[Record], float | None]


class Ratio(NamedTuple):
    """Of two geometric means, with its 95% interval."""

    value: float
    low: float
    high: float


def per_training(run: Record) -> float | None:
    return run.seconds


def per_epoch(run: Record) -> float | None:
    return run.seconds / run.epochs if run.seconds and run.epochs else None


def time_ratio(row: Row, reference: Row | None, time: Time) -> Ratio | None:
    """None if either has too few runs for an interval, or if they ran on different hardware.

    Each search has its own winner, so the interval is over the searches, if there are several.
    """
    if reference is None or len({run.hardware for run in (*row.runs, *reference.runs)}) > 1:
        return None
    samples = []
    for weight, each in ((1, row), (-1, reference)):
        times = np.array([time(run) for run in each.runs], float)
        if each.n < MIN_PAIRS or not (times > 0).all():
            return None
        draws = [run.repeat if each.searches > 1 else run.seed for run in each.runs]
        samples.append(Sample(weight, np.log(times), np.array(draws)))
    found = over_draws(samples)
    return Ratio(*map(math.exp, (found.value, *(found.interval(ALPHA) or [found.value] * 2))))
