"""What a sweep that recommends a model takes from the data: metric, direction and folds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dropedge_lab.datasets.folds import fold_count
from dropedge_lab.graph import Graph
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.report.recommendation import IMBALANCED

# Below this `validation_size`, a score's standard error is over about 1.5 points.
_ENOUGH_TO_CHOOSE_ON = 1000
# Average precision is about as noisy as an accuracy on this many nodes for each positive.
_NODES_FOR_A_POSITIVE = 2


def fitting_metric(graph: Graph) -> str:
    """The task's own, unless one class is so common that accuracy says little."""
    metric = graph.task.metric(None)
    if metric == "accuracy" and graph.split.train.size:
        share = np.bincount(graph.labels[graph.split.train]).max() / graph.split.train.size
        return "average_precision" if share >= IMBALANCED else metric
    return metric


def rare_count(graph: Graph, nodes: np.ndarray) -> int:
    """How many of these nodes have the class or label that is rarest among the training nodes."""
    trained, counts = (
        graph.task.as_columns(graph.labels[n]).sum(0) for n in (graph.split.train, nodes)
    )
    return int(counts[np.where(trained, trained, np.inf).argmin()])


def validation_size(graph: Graph, metric: str) -> int:
    """The number of validation nodes, or fewer if the metric hangs on a few of them."""
    val = graph.split.val
    if metric == "accuracy" or not graph.task.names:
        return int(val.size)
    return int(min(val.size, max(_NODES_FOR_A_POSITIVE * rare_count(graph, val), 1)))


def folds_needed(graph: Graph, metric: str) -> int:
    is_small = validation_size(graph, metric) < _ENOUGH_TO_CHOOSE_ON
    return fold_count(graph.split) if is_small else 1


def with_direction(composer: Composer, values: Mapping[str, Any]) -> dict[str, Any]:
    """The user's own files keep their direction, if they have one and nothing says otherwise."""
    reads_files = all(
        composer.takes(values, f"dataset.{key}") for key in ("preprocessing", "directed")
    )
    if reads_files and not composer.preset(values).dataset.get("directed"):
        return {"dataset.directed": "auto", **values}
    return dict(values)
