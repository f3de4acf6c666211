"""How each metric is named, ordered and printed. `scorers.py` computes them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    """`Task.metrics` says which of them fit a task.

    title:         its name within a sentence.
    is_percentage: it has no unit, is at most 1, and is printed times 100. Otherwise it is in the
                   target's own units.
    ranks:         it depends on the order of the nodes' scores, and so on their every digit.
    """

    title: str
    higher_is_better: bool = True
    is_percentage: bool = True
    ranks: bool = False

    @property
    def sign(self) -> int:
        """Scores times this are higher where they are better."""
        return 1 if self.higher_is_better else -1

    def text(self, score: float, decimals: int = 1) -> str:
        """`71.3%`, or a number with four or more significant digits."""
        if self.is_percentage:
            return f"{score:.{decimals}%}"
        return f"{score:,.0f}" if 1000 <= abs(score) < 1e15 else f"{score:#.4g}"


METRICS = {
    "accuracy": Metric("accuracy"),
    "macro_f1": Metric("macro-F1"),
    "micro_f1": Metric("micro-F1"),
    "roc_auc": Metric("ROC AUC", ranks=True),
    "average_precision": Metric("average precision", ranks=True),
    "r2": Metric("R²"),
    "rmse": Metric("RMSE", higher_is_better=False, is_percentage=False),
    "mae": Metric("MAE", higher_is_better=False, is_percentage=False),
}
