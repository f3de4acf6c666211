"""What to tell a user whose score looks good only because one class is common."""

from collections.abc import Iterable, Mapping

import numpy as np

from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.report.aggregate.scale import has_collapsed
from dropedge_lab.report.recommendation import IMBALANCED


def collapse_warning(cell: Cell, metrics: Mapping[str, float]) -> str:
    """A warning for a run that the tables would mark as collapsed, or an empty string."""
    score, trivial = metrics.get("val_score"), metrics.get("majority_val_score")
    if not has_collapsed(cell.metric, score, trivial):
        return ""
    share, class_weight = metrics.get("majority_val_acc", 0), cell.config.train.class_weight
    answer = "giving every node the same answer"
    if share:
        answer = "always answering the majority class"
        answer += f", which has {share:.1%} of the validation nodes"
    remedies = _remedies(cell.metric, class_weight) if share >= IMBALANCED else ""
    return (
        f"Warning: this run is no better than {answer}. Try "
        f"{remedies or 'another model, depth or train.lr, and check the features with describe'}."
    )


def metric_warnings(cells: Iterable[Cell]) -> list[str]:
    """A warning for each graph that would be tuned by accuracy, although one class dominates it."""
    warnings = {}
    for cell in cells:
        if cell.skipped or cell.metric != "accuracy":
            continue
        graph = cell.graph
        share = np.bincount(graph.labels[graph.split.train]).max() / graph.split.train.size
        if share >= IMBALANCED:
            warnings[graph.name] = (
                f"Warning: accuracy is the wrong metric for {graph.name}: always answering its "
                f"majority class scores {share:.1%}. "
                f"Try {_remedies('accuracy', cell.config.train.class_weight)}."
            )
    return list(warnings.values())


def _remedies(metric: str, class_weight: str) -> str:
    untried = ["metric=average_precision"] * (metric == "accuracy")
    untried += ["train.class_weight=balanced"] * (class_weight == "none")
    return " with ".join(untried)
