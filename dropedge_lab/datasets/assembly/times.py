"""Read each node's time: a number or a date; and split by it."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from dropedge_lab.datasets.assembly.column import Column
from dropedge_lab.datasets.assembly.names import quoted
from dropedge_lab.datasets.splits import time_split
from dropedge_lab.errors import InputError
from dropedge_lab.graph import SPLIT_PARTS, Split


def time_name(time: object, split: object) -> str | None:
    """The column, array or attribute that has the times, if any are wanted."""
    return str(time) if time is not None else "time" if split == "time" else None


def read_times(column: Column) -> Column:
    """The column with its values in the order of time, and one spelling for each time."""
    for node in np.flatnonzero(column.codes < 0)[:1]:
        raise InputError(f"{column.origin(node)}: the time is missing; give every node one.")
    times, counts = column.numbers(), column.counts()
    if not np.isfinite(times).all():
        dates = _dates(column)
        if counts[np.isfinite(dates)].sum() >= counts[np.isfinite(times)].sum():
            times = dates
    for node in np.flatnonzero(~np.isfinite(times)[column.codes])[:1]:
        raise InputError(
            f"{column.origin(node)}: cannot read {quoted(column.values[column.codes[node]])} as a "
            "time; write all as numbers, or all as dates such as 2024-01-31 or 2024-01-31T09:30."
        )
    _, first, ranks = np.unique(times, return_index=True, return_inverse=True)
    return replace(column, codes=ranks[column.codes], values=[column.values[at] for at in first])


def split_by_time(
    times: Column, labelled: np.ndarray, fractions: Sequence[float], notes: list[str]
) -> Split:
    """The `time_split`, with a note of where it cuts."""
    split = time_split(times.codes, labelled, fractions=fractions)
    ranks = (times.codes[getattr(split, part)] for part in SPLIT_PARTS)
    spans = (f"{times.values[each.min()]} to {times.values[each.max()]}" for each in ranks)
    notes.append("The split by time trains on {}, validates on {} and tests on {}.".format(*spans))
    return split


def _dates(column: Column) -> np.ndarray:
    """The values in the one format that fits most of them, in UTC; NaT where it does not."""
    texts = pd.Index(column.values, dtype=object)
    with warnings.catch_warnings(action="ignore"):  # pandas warns when it overrules `dayfirst`.
        guesses = {
            guess_datetime_format(text, dayfirst=dayfirst)
            for text in texts[:: len(texts) // 20 + 1]
            for dayfirst in (False, True)
        }
    # No one writes the year, then the day.
    forms = sorted(form for form in guesses if form and not re.match("%Y.?%d", form))
    readings = [
        pd.to_datetime(texts, format=form, errors="coerce", utc=True).tz_localize(None).to_numpy()
        for form in ("ISO8601", *forms)
    ]
    best = max(readings, key=lambda dates: np.isfinite(dates).sum())
    for other in (each for each in readings if np.isfinite(each).all()):
        if (_ranks(other) != _ranks(best)).any():
            code = int(np.argmax(other != best))
            raise InputError(
                f"{column.origin_of(code)}: {quoted(texts[code])} could have the day or the month "
                "first; write dates as 2024-01-31."
            )
    return np.asarray(best)


def _ranks(times: np.ndarray) -> np.ndarray:
    return np.unique(times, return_inverse=True)[1]
