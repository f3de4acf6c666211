"""Stopping hopeless trials. The worker decides, from the trials that had ended when it began."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dropedge_lab.training.fit import Epoch

# A trial's best validation score so far, at each checkpoint that it reached.
Progress = Sequence[float]

CHECKPOINTS = 20
MOST_RIVALS = 200
_PERCENTILE = 25
_FEWEST_RIVALS = 2
_LOOKAHEAD = 2


def checkpoints(epochs: int) -> list[int]:
    """The numbers of epochs after which a trial is judged."""
    return sorted({epochs * step // CHECKPOINTS for step in range(1, CHECKPOINTS)} - {0})


def progress(scores: Sequence[float], epochs: int, *, pruned: bool) -> list[float]:
    """One that ended early of its own accord stands at its best for the rest of the way."""
    reached = [end for end in checkpoints(epochs) if not pruned or end <= len(scores)]
    return [max(scores[:end]) for end in reached] if scores else []


class Referee:
    """An `on_epoch` callback that asks Optuna's percentile pruner at each checkpoint."""

    def __init__(self, rivals: Sequence[Progress], epochs: int) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        pruner = optuna.pruners.PercentilePruner(
            _PERCENTILE, n_startup_trials=0, n_min_trials=_FEWEST_RIVALS
        )
        self._study = optuna.create_study(direction="maximize", pruner=pruner)
        for rival in filter(None, rivals):
            steps = dict(enumerate(rival))
            self._study.add_trial(optuna.create_trial(value=rival[-1], intermediate_values=steps))
        self._steps = {end: step for step, end in enumerate(checkpoints(epochs))}
        self._scores: list[float] = []
        self.pruned = False

    def __call__(self, epoch: "Epoch") -> bool:
        self._scores.append(epoch.val_score)
        step = self._steps.get(len(self._scores))
        if step is not None:
            trial = self._study.ask()
            trial.report(self._promise(), step)
            self.pruned = bool(trial.should_prune())
        return self.pruned

    def _promise(self) -> float:
        return max(self._scores)
