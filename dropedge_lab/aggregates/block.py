"""Some columns of features, each with the name of what it was made from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np


class Block(NamedTuple):
    """N×k float32 `values`, NaN where a node has none. Columns may share a name."""

    values: np.ndarray
    names: Sequence[str]


def named(name: str, *columns: np.ndarray) -> Block:
    values = np.column_stack(columns).astype(np.float32)
    return Block(values, [name] * values.shape[1])


def joined(blocks: Iterable[Block]) -> Block:
    values, names = zip(*blocks, strict=True)
    return Block(np.hstack(values), [name for own in names for name in own])


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return np.asarray(above / np.where(below == 0, np.nan, below))
