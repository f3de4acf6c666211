"""A stored run, as `load` returns it."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dropedge_lab.errors import InputError
from dropedge_lab.graph import Graph
from dropedge_lab.lab.api.arguments import arguments
from dropedge_lab.lab.config.user_code import fresh_user_code
from dropedge_lab.lab.runs.prediction import as_in_training, as_trained, predict, source_of
from dropedge_lab.lab.runs.reload import SavedRun
from dropedge_lab.lab.runs.restored import Restored
from dropedge_lab.models.backbone import Backbone


class Run:
    """Its files are read when they are first needed.

    settings: flat, as the command line names them. An ensemble has those that its members share.
    metrics:  those that were recorded, such as `val_score` and `test_score`.
    members:  of an ensemble, each `Run` in it with its weight.
    """

    def __init__(self, saved: SavedRun) -> None:
        self._saved, self.run_id = saved, saved.run_id
        self.metrics: Mapping[str, float] = dict(saved.entry.metrics)
        self.members = [(Run(each), weight) for each, weight in saved.members]
        self.settings: Mapping[str, Any] = {
            key: value
            for key, value in saved.entry.saved["settings"].items()
            if all((key, value) in each.settings.items() for each, _ in self.members)
        }
        # Read the user's code now, so that a later edit cannot change what this run is.
        for part in (saved.cell.dataset, saved.trial.model, *saved.trial.arm.methods):
            part.code()

    @cached_property
    def graph(self) -> Graph:
        """The data that it was trained on, with the split that it had."""
        with self._own_code():
            return as_trained(self._saved, self._saved.graph)

    @property
    def model(self) -> Backbone:
        """The kept epoch's model with its methods, on the CPU and in evaluation mode."""
        return self._restored.model

    @property
    def transformed(self) -> Graph:
        """`graph` as the model reads it, with any edges, features and nodes from its methods."""
        return self._restored.graph

    def predict(
        self, graph: Graph | None = None, *, extrapolate: bool = False, **dataset: Any
    ) -> pd.DataFrame:
        """The table that `dropedge-lab predict` writes, for the run's own graph or for another.

        graph:       one that was read with `preprocessing=run.graph.preprocessing`.
        dataset:     in its place, the `dataset.*` settings that differ, as in `nodes="new.csv"`.
        extrapolate: with those, accept columns that are far from those of training.
        """
        if graph is not None and (dataset or not isinstance(graph, Graph)):
            raise InputError(
                'predict takes either a Graph, or files by name, as in edges="new_edges.csv".'
            )
        saved = self._saved
        with self._own_code():
            given = saved.cell.composer.parse_fixed(
                arguments({"dataset": dataset}), "predict takes one"
            )
            return predict(saved, graph or source_of(saved, given), extrapolate=extrapolate).table()

    def embeddings(self) -> np.ndarray:
        """A row for each node of `graph`: the output of the last layer before the scores.

        A model of one layer gives its scores.
        """
        with self._own_code(), as_in_training(self._saved) as device:
            return self._saved.restored().embeddings(device).numpy()

    @cached_property
    def _restored(self) -> Restored:
        with self._own_code():
            return self._saved.restored()

    def _own_code(self) -> AbstractContextManager[None]:
        return fresh_user_code(self._saved.cell.composer.config_dirs)

    def __repr__(self) -> str:
        return f"Run({self.run_id!r}, {self._saved.entry.name!r})"
