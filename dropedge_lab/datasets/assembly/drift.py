"""Refuse a column that cannot mean what it meant in training, as after a change of units."""

import math
from typing import Any

import numpy as np

from dropedge_lab.datasets.assembly.encoders.encoder import Encoding
from dropedge_lab.datasets.assembly.features import DATE, Feature, some_of
from dropedge_lab.datasets.assembly.names import as_number, matched, quoted
from dropedge_lab.datasets.assembly.notes import WARNING
from dropedge_lab.errors import InputError

_ROWS_READ = 20_000
# Sizes have changed if they differ by this factor, and by this many standard errors.
_FACTOR, _ERRORS = 8, 4
# Far from the range is this many times its width or, for dates, this many seconds: 25 years.
_WIDTHS, _LONG = 10, 25 * 365 * 86_400
# Fewer nodes than this may well have nothing but new categories.
_MANY = 20


def extent(feature: Feature, nodes: np.ndarray) -> dict[str, Any]:
    """What `check_drift` needs to know of the training nodes.

    range: the least and the greatest value.
    sizes: the median of their logarithms, its standard deviation, and how many there are.
    """
    if not feature.is_measured:
        return {}
    values = _numbers(feature, nodes)
    if not values.any():
        return {}
    sizes = np.log(np.abs(some_of(values[values != 0], _ROWS_READ)))
    low, middle, high = np.quantile(sizes, [0.25, 0.5, 0.75]).tolist()
    return {
        "range": [float(values.min()), float(values.max())],
        "sizes": [round(middle, 3), round((high - low) / 1.35, 3), sizes.size],
    }


def check_drift(feature: Feature, encoding: Encoding, notes: list[str]) -> None:
    """Raise InputError if most of the column is unlike what the model was trained on."""
    if "range" in encoding and feature.is_measured:
        values = _numbers(feature, some_of(np.flatnonzero(~feature.gaps), _ROWS_READ))
        far = values[_are_far(values, encoding)]
        if 2 * far.size <= np.count_nonzero(values):
            return
        example, least, greatest = (
            np.datetime64(int(value), "s").astype("M8[D]") if feature.kind == DATE else f"{value:g}"
            for value in (np.sort(far)[far.size // 2], *encoding["range"])
        )
        problem = f"has values such as {example}, where training had {least} to {greatest}"
        if feature.kind != DATE:
            problem += f", typically of size {math.exp(encoding['sizes'][0]):.3g}"
        if far.size == 1:  # One value may be an outlier.
            notes.append(f"{WARNING}column {quoted(feature.name)} {problem}; check its units.")
            return
    elif _has_other_names(feature, encoding):
        known = encoding.get("categories") or encoding["words"]
        problem = (
            f"has values such as {quoted(feature.categories[0])}, where training had "
            f"{encoding['kind']} values such as {quoted(known[0])}"
        )
    else:
        return
    raise InputError(
        f"Column {quoted(feature.name)} {problem}. Write it in the units and the form that the "
        "model was trained on or, if it is right, add extrapolate=true to predict."
    )


def _numbers(feature: Feature, nodes: np.ndarray) -> np.ndarray:
    """The nodes' values, without gaps. A vector's is its largest size."""
    if feature.values.shape[1] == 1:
        values = feature.values[nodes, 0]
    else:
        values = np.abs(feature.values[some_of(nodes, _ROWS_READ)]).max(1)
    return np.asarray(values[~np.isnan(values)], np.float64)


def _are_far(values: np.ndarray, encoding: Encoding) -> np.ndarray:
    """Whether each value is far from the range, or of another size. Zero is zero in any unit."""
    least, greatest = encoding["range"]
    beyond = np.maximum(least - values, values - greatest)
    if encoding["kind"] == DATE:
        return np.asarray(beyond > _LONG)
    middle, deviation, count = encoding["sizes"]
    others = values != 0
    error = 1.25 * deviation * math.sqrt(1 / count + 1 / max(others.sum(), 1))  # Of two medians.
    change = np.log(np.abs(values), where=others, out=np.full(values.size, middle)) - middle
    is_resized = np.abs(change) > max(math.log(_FACTOR), _ERRORS * error)
    # New nodes often have small counts, whereas a larger unit would leave fractions.
    is_small_count = (change < 0) & (beyond <= 0) & (values % 1 == 0).all()
    knots = encoding["knots"][0] if len(encoding.get("knots", ())) == 1 else []
    # A few different values, such as two years, say little of how wide the range may be.
    is_outside = (beyond > _WIDTHS * (greatest - least)) & (len(knots) > 4)
    return np.asarray(
        others & ~np.isin(values, knots) & (is_resized & ~is_small_count | is_outside)
    )


def _has_other_names(feature: Feature, encoding: Encoding) -> bool:
    """Whether numbers stand for names or the reverse, or many nodes have only unknown names."""
    known, names = encoding.get("categories") or encoding.get("words"), feature.categories
    if not (known and len(names)):
        return False
    were_numbers, are_numbers = (
        not any(math.isnan(as_number(name)) for name in each) for each in (known, names)
    )
    if "words" in encoding:
        return are_numbers and not were_numbers
    is_many = len(names) > 1 and np.count_nonzero(~feature.gaps) >= _MANY
    is_unknown = (matched(np.array(names, object), known) < 0).all()
    return bool(is_unknown and (is_many or were_numbers != are_numbers))
