"""What every encoder does."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dropedge_lab.datasets.assembly.features import Feature, Matrix
from dropedge_lab.datasets.assembly.names import quoted
from dropedge_lab.errors import InputError

# What an encoder learnt of one column, as JSON values, with the column's name, kind and width.
Encoding = Mapping[str, Any]


@dataclass(frozen=True)
class Fitting:
    """What an encoder may learn from. No label is among it.

    train:   the training nodes, which set ranks and scales.
    seen:    the nodes that training sees. They set the width, so it is alike on random splits.
    columns: how many columns are ranked, to share the room in a saved run.
    """

    train: np.ndarray
    seen: np.ndarray
    columns: int


class Encoder(ABC):
    @abstractmethod
    def fit(self, feature: Feature, fitting: Fitting) -> dict[str, Any]:
        """The `width` of the result, and all that `apply` needs."""

    @abstractmethod
    def apply(self, feature: Feature, encoding: Encoding, notes: list[str]) -> Matrix:
        """Float32 features with no gap. What cannot be encoded is reported in `notes`."""

    @abstractmethod
    def treatment(self, encoding: Encoding) -> str:
        """What `apply` does, in a few words."""


def own_width(encoding: Encoding) -> int:
    """The width without the last feature, if that one flags the gaps."""
    return int(encoding["width"] - encoding.get("is_flagged", False))


def check_width(feature: Feature, width: int) -> None:
    if feature.values.shape[1] != width:
        raise InputError(
            f"The model was trained with {width:,} values a node in {quoted(feature.name)}, but "
            f"this graph has {feature.values.shape[1]:,}; give the same features."
        )
