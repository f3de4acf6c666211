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

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"(?i)^\d{{4}}[-/.]\d\d?[-/.]\d|^(19|20)\d\d-\d\d$|^\d\d?[-/]\d\d?[-/]\d\d"
    rf"|^\d\d?\.\d\d?\.\d{{4}}|^\d\d\.\d\d\.\d\d$|\b{_MONTH}\b.{{0,9}}\d\d"
)
# pandas guesses no format whose year has two digits.
_SHORT_YEARS = ("%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y", "%m/%d/%y %H:%M", "%d/%m/%y %H:%M")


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


def is_like_a_date(text: str) -> bool:
    return bool(_DATE.search(text))


def date_readings(texts: Sequence[str]) -> list[np.ndarray]:
    """Seconds since 1970 (UTC), by each format that fits most texts; NaN where it does not."""
    index = pd.Index(texts, dtype=object)
    with warnings.catch_warnings(action="ignore"):  # pandas warns when it overrules `dayfirst`.
        guesses = {
            guess_datetime_format(text, dayfirst=dayfirst)
            for text in index[:: len(index) // 20 + 1]
            for dayfirst in (False, True)
        }
    # No one writes the year and then the day, or the month first with dots.
    forms = sorted(form for form in guesses if form and not re.match(r"%Y.?%d|%m\.%d", form))
    readings = []
    for form in ("ISO8601", *forms, *_SHORT_YEARS):
        dates = pd.to_datetime(index, format=form, errors="coerce", utc=True).tz_localize(None)
        ticks = dates.to_numpy().astype("datetime64[us]")
        readings.append(np.where(np.isnat(ticks), np.nan, ticks.astype(np.int64) / 1e6))
    most = max(np.isfinite(each).sum() for each in readings)
    return [each for each in readings if np.isfinite(each).sum() == most]


def _dates(column: Column) -> np.ndarray:
    best, *others = date_readings(column.values)
    for other in others:
        if np.isfinite(other).all() and (_ranks(other) != _ranks(best)).any():
            code = int(np.argmax(other != best))
            raise InputError(
                f"{column.origin_of(code)}: {quoted(column.values[code])} could have the day or "
                "the month first; write dates as 2024-01-31."
            )
    return best


def _ranks(times: np.ndarray) -> np.ndarray:
    return np.unique(times, return_inverse=True)[1]
