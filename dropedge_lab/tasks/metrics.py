"""How each metric is named, ordered and printed. `Task.score` computes them."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    """`Task.metrics` says which of them fit a task.

    title:           its name within a sentence.
    is_percentage:   it has no unit, is at most 1, and is printed times 100. Otherwise it is in the
                     target's own units.
    can_be_negative: it is 1 less a ratio of squared errors, with no lower limit.
    ranks:           it depends on the order of the nodes' scores, and so on their every digit.
    """

    title: str
    higher_is_better: bool = True
    is_percentage: bool = True
    can_be_negative: bool = False
    ranks: bool = False

    @property
    def sign(self) -> int:
        """Scores times this are higher where they are better."""
        return 1 if self.higher_is_better else -1

    def merit(self, score: float, trivial: float) -> float:
        """The score as searches see it: like an accuracy, from 0 to 1 and higher where better.

        A score of errors becomes 1/(1 + e²), where e is the error over the `trivial` predictor's.
        """
        if self.higher_is_better and not self.can_be_negative:
            return score
        error = math.sqrt(1 - score) if self.higher_is_better else score / (trivial or 1)
        return 0.0 if math.isnan(error) else 1 / (1 + error * error)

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
    "r2": Metric("R²", can_be_negative=True),
    "rmse": Metric("RMSE", higher_is_better=False, is_percentage=False),
    "mae": Metric("MAE", higher_is_better=False, is_percentage=False),
}
