"""Hydra accepts a sweeper only if it is defined in this namespace.

Every Hydra program in the environment imports this file, so it imports nothing heavy until used.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

if TYPE_CHECKING:
    from dropedge_lab.lab.sweep.sweeper import Sweep


class StudySweeper(Sweeper):
    """Runs a grid of cells, with an Optuna search in each, on warm workers."""

    # The sweep file's name or path; None for `train -m`.
    file: str | None = None

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self.loader = hydra_context.config_loader
        self.task: Callable[..., Any] = task_function

    def sweep(self, arguments: list[str]) -> "Sweep":
        """The checked sweep, which the caller prints for a dry run, or runs."""
        from dropedge_lab.lab.config.composer import Composer
        from dropedge_lab.lab.sweep.sweeper import plan

        return plan(Composer(self.loader), self.task, self.file, arguments)
