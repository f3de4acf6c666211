"""What a rerun predicted for its validation and test nodes, from which intervals are built."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True, eq=False)
class Predicted:
    """A model's answers for M nodes.

    nodes:  their indices in the graph, in order.
    labels: their true classes.
    scores: M×C log-probabilities. They rank the nodes and the classes as the model did.
    """

    nodes: np.ndarray
    labels: np.ndarray
    scores: np.ndarray


class Predictions(NamedTuple):
    val: Predicted
    test: Predicted
