"""What the ledger keeps, and where each thing is bound for."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What to log to one MLflow run. Sending it twice changes nothing.

    run, parent: our own keys of runs; several entries may add to one run.
    curves:      for each metric, its (step, value) pairs.
    saved:       what rebuilds the model of a run that kept its weights. MLflow is not sent it.

    Only a sweep's own run has these:
    status:      MLflow's word for its state, such as RUNNING or KILLED.
    description: what version 0.2 wrote into the run's description, to tell from a user's text.
    axes:        given when the sweep starts: the settings to show as columns.
    """

    key: str
    run: str
    name: str
    started: float
    ended: float
    parent: str = ""
    failed: bool = False
    params: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    saved: dict[str, Any] = field(default_factory=dict)
    status: str = ""
    description: dict[str, str] = field(default_factory=dict)
    axes: list[str] | None = None

    @property
    def state(self) -> str:
        return self.status or ("FAILED" if self.failed else "FINISHED")


class Address(NamedTuple):
    """An experiment of one MLflow; `target` is its URI without credentials, or `local`."""

    target: str
    experiment: str
