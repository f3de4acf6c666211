"""Numbers and dates, by their rank among the training rows: no tail or marker can squeeze them."""

from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from dropedge_lab.datasets.assembly.encoders.encoder import (
    Encoder,
    Encoding,
    Fitting,
    check_width,
    own_width,
)
from dropedge_lab.datasets.assembly.features import DATE, SPARSE_SHARE, Feature, Matrix

# Values between two knots keep their order, so a wide table loses little by having few.
_FEWEST_KNOTS, _MOST_KNOTS, _KNOTS_IN_ALL = 8, 64, 8192
# How far past an end knot a value is, on the axis of `_squashed`, and what that adds to its score.
_BEYOND, _EXTRA_SCORE = np.array([1.0, 100.0]), np.array([1.0, 2.0])


class Ranks(Encoder):
    """Saves some training values of each column, the `knots`, and interpolates their `scores`."""

    def fit(self, feature: Feature, fitting: Fitting) -> dict[str, Any]:
        count = int(np.clip(_KNOTS_IN_ALL // fitting.columns, _FEWEST_KNOTS, _MOST_KNOTS))
        columns = np.asarray(feature.values[fitting.train], np.float64).T
        fitted = [_scored_knots(values, count, feature.kind == DATE) for values in columns]
        return {
            "width": len(columns),
            "knots": [knots.tolist() for knots, _ in fitted],
            "scores": [scores.round(5).tolist() for _, scores in fitted],
        }

    def apply(self, feature: Feature, encoding: Encoding, notes: list[str]) -> Matrix:
        check_width(feature, own_width(encoding))
        values = (
            feature.values if isinstance(feature.values, np.ndarray) else feature.values.toarray()
        )
        result = np.empty(values.shape, np.float32)
        for at, (knots, scores) in enumerate(
            zip(encoding["knots"], encoding["scores"], strict=True)
        ):
            result[:, at] = _interpolated(
                values[:, at].astype(np.float64), np.array(knots), np.array(scores)
            )
        result[np.isnan(result)] = 0  # The middle rank, or a sparse column's zero.
        return result

    def treatment(self, encoding: Encoding) -> str:
        width, is_given = own_width(encoding), encoding["knots"] == encoding["scores"]
        action = "kept as given" if is_given else "ranked by the training rows"
        return action if width == 1 else f"{width:,} values, {action}"


def _scored_knots(values: np.ndarray, count: int, is_date: bool) -> tuple[np.ndarray, np.ndarray]:
    values = np.sort(values[~np.isnan(values)])
    others = values[values != 0]
    if (others == 1).all():
        return np.arange(2.0), np.arange(2.0)
    if others.size <= SPARSE_SHARE * values.size:
        return _from_zero(others, count)
    knots = _knots(values, count)
    # Equal values share the middle of their ranks.
    ranks = np.searchsorted(values, knots) + np.searchsorted(values, knots, "right")
    shares = ranks / (2 * values.size)
    # New dates lie past the latest, where a normal score would be far out in its tail.
    return knots, (shares - 0.5) * 12**0.5 if is_date else ndtri(shares)


def _interpolated(values: np.ndarray, knots: np.ndarray, scores: np.ndarray) -> np.ndarray:
    places = _squashed(knots, knots)
    return np.interp(
        _squashed(values, knots),
        np.concatenate([places[0] - _BEYOND[::-1], places, places[-1] + _BEYOND]),
        np.concatenate([scores[0] - _EXTRA_SCORE[::-1], scores, scores[-1] + _EXTRA_SCORE]),
    )


def _knots(values: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` of the sorted values, at even steps of normal score, with both ends."""
    if values.size > count:
        last = -ndtri(0.5 / values.size)
        values = values[(ndtr(np.linspace(-last, last, count)) * values.size).astype(np.int64)]
    return np.unique(values)


def _from_zero(others: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Knots and scores that keep 0 as 0, and rank the sorted `others` from there to 1 and to −1."""
    knots, scores = [np.zeros(1)], [np.zeros(1)]
    for sign, sizes in ((-1, -others[others < 0][::-1]), (1, others[others > 0])):
        some = _knots(sizes, count)
        knots.append(sign * some)
        scores.append(sign * np.searchsorted(sizes, some, "right") / max(sizes.size, 1))
    return np.sort(np.concatenate(knots)), np.sort(np.concatenate(scores))


def _squashed(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The values on an axis that is linear among most knots, and logarithmic far from them.

    On a linear one, all that lies between a marker such as −2⁶³ and the next knot would be equal.
    """
    middle = knots[len(knots) // 2]
    distances = np.sort(np.abs(knots - middle))[1:]
    unit = distances[(distances.size - 1) // 2] if distances.size else abs(middle) or 1.0
    return np.asarray(np.arcsinh((values - middle) / unit))
