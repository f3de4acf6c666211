"""Fit each column's encoder, and join their results in one matrix."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from dropedge_lab.datasets.assembly.drift import extent
from dropedge_lab.datasets.assembly.encoders.categories import Categories
from dropedge_lab.datasets.assembly.encoders.encoder import Encoder, Encoding, Fitting
from dropedge_lab.datasets.assembly.encoders.ranks import Ranks
from dropedge_lab.datasets.assembly.encoders.scales import Scales
from dropedge_lab.datasets.assembly.encoders.words import Words
from dropedge_lab.datasets.assembly.features import (
    CATEGORY,
    TAGS,
    TEXT,
    Feature,
    Matrix,
)
from dropedge_lab.datasets.assembly.names import quoted, quoted_list
from dropedge_lab.errors import InputError
from dropedge_lab.graph import Split

_OF_NAMES = {CATEGORY: Categories, TAGS: Categories, TEXT: Words}
# A short vector is like as many columns of numbers. A longer one is an embedding or a bag of words.
_WIDEST_RANKED = 64


def fit_encodings(features: Sequence[Feature], split: Split) -> list[Encoding | None]:
    """None for a feature with nothing to encode, such as text in which no word comes twice."""
    periods = np.zeros(features[0].values.shape[0]) if split.periods is None else split.periods
    ranked = sum(each.values.shape[1] for each in features if _is_ranked(each))
    fitting = Fitting(split.train, np.flatnonzero(periods == 0), ranked)
    return [_fitted(feature, fitting) for feature in features]


def _is_ranked(feature: Feature) -> bool:
    return feature.is_measured and feature.values.shape[1] <= _WIDEST_RANKED


def _fitted(feature: Feature, fitting: Fitting) -> Encoding | None:
    encoder = Ranks() if _is_ranked(feature) else _OF_NAMES.get(feature.kind, Scales)()
    fitted = encoder.fit(feature, fitting)
    if not fitted["width"]:
        return None
    if feature.gaps[fitting.seen].any():
        fitted |= {"width": fitted["width"] + 1, "is_flagged": True}
    return {"name": feature.name, "kind": feature.kind, **fitted, **extent(feature, fitting.train)}


def treatment(encoding: Encoding) -> str:
    """What the encoding does, in a few words."""
    flagged = "; gaps filled and flagged" if encoding.get("is_flagged") else ""
    return _encoder(encoding).treatment(encoding) + flagged


def in_order(features: Sequence[Feature], encodings: Sequence[Encoding]) -> list[Feature]:
    """The feature that each encoding is for."""
    given = {(feature.name, feature.kind): feature for feature in features}
    for name, kind in ((each["name"], each["kind"]) for each in encodings):
        if (name, kind) not in given:
            other = [of_kind for named, of_kind in given if named == name]
            found = f"has as {other[0]}" if other else "lacks"
            raise InputError(
                f"The model was trained with the features {quoted(name)} ({kind}), which this "
                f"graph {found}; give them in the same form."
            )
    return [given[each["name"], each["kind"]] for each in encodings]


def encode(
    features: Sequence[Feature], encodings: Sequence[Encoding], nodes: int, notes: list[str]
) -> Matrix:
    """Apply each feature's encoding, to give N×F float32: sparse unless most are non-zero."""
    parts = []
    for feature, encoding in zip(features, encodings, strict=True):
        parts.append(_encoder(encoding).apply(feature, encoding, notes))
        if encoding.get("is_flagged"):
            parts.append(feature.gaps[:, None].astype(np.float32))
    if not parts:
        return np.empty((nodes, 0), np.float32)
    filled = sum(int(np.count_nonzero(p) if isinstance(p, np.ndarray) else p.nnz) for p in parts)
    if 2 * filled > nodes * sum(part.shape[1] for part in parts):
        dense = [part if isinstance(part, np.ndarray) else part.toarray() for part in parts]
        return dense[0] if len(dense) == 1 else np.hstack(dense)
    if len(parts) == 1:
        return sp.csr_array(parts[0])
    return sp.hstack([sp.csc_array(part) for part in parts], format="csc").tocsr()


def gap_notes(features: Sequence[Feature], unlisted: np.ndarray | None) -> list[str]:
    """How many cells are empty. The nodes that no table lists have no cells."""
    listed = slice(None) if unlisted is None else ~unlisted
    counts = {feature.name: np.count_nonzero(feature.gaps[listed]) for feature in features}
    names = [name for name, count in counts.items() if count]
    total = sum(counts.values())
    return [f"{total:,} empty cells of {quoted_list(names)} were filled."] if total else []


def _encoder(encoding: Encoding) -> Encoder:
    return Ranks() if "knots" in encoding else _OF_NAMES.get(encoding["kind"], Scales)()
