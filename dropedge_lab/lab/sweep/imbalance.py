"""What to tell a user whose score looks good only because one class is common."""

from collections.abc import Mapping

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


def _remedies(metric: str, class_weight: str) -> str:
    untried = ["metric=average_precision"] * (metric == "accuracy")
    untried += ["train.class_weight=balanced"] * (class_weight == "none")
    return " with ".join(untried)
