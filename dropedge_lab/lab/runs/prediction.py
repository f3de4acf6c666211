"""A saved run's answer for every node, of its own graph or of another with the same features."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from dropedge_lab.datasets.assembly.joined import joined
from dropedge_lab.datasets.folds import ALL, fold_of
from dropedge_lab.errors import InputError
from dropedge_lab.graph import SPLIT_PARTS, Graph, Split
from dropedge_lab.lab.config.component import parameters
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.execution.hardware import slots
from dropedge_lab.lab.runs.reload import SavedRun
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.resources import usable_cores
from dropedge_lab.tasks import task_from
from dropedge_lab.tasks.task import Task
from dropedge_lab.training.ensemble import Calibration, blended

_NOBODY = np.empty(0, np.int64)


@dataclass(frozen=True)
class Prediction:
    """A model's scores for every node of a graph.

    graph:  its split is the run's, or empty where that says nothing of these nodes.
    is_own: it is the graph that the run was trained on.
    task:   the run's, with the scale that it was trained in.
    scores: they give the answers. The probabilities are of `calibrated`, which has no threshold.
    """

    graph: Graph
    is_own: bool
    task: Task
    scores: torch.Tensor
    calibrated: torch.Tensor

    def test_score(self, metric: str) -> float:
        """Only of the run's own graph."""
        return self.task.score(metric, *self._tested()).item()

    def test_counts(self) -> list[np.ndarray]:
        """For each class or label, the test nodes that have it, are given it, and both."""
        given, actual = self.task.answers(*self._tested())
        return [each.sum(0).numpy() for each in (actual, given, actual & given)]

    def _tested(self) -> tuple[torch.Tensor, torch.Tensor]:
        nodes = self.graph.split.test
        return self.scores[nodes], torch.tensor(self.graph.labels[nodes])

    def table(self) -> pd.DataFrame:
        graph = self.graph
        split = np.full(graph.num_nodes, "", object)
        for part in SPLIT_PARTS:
            split[getattr(graph.split, part)] = part
        columns = self.task.columns(self.calibrated)
        if self.scores is not self.calibrated:
            columns["prediction"] = self.task.columns(self.scores)["prediction"]
        table = pd.DataFrame({"id": graph.ids.astype(object), **columns})
        table.insert(2, "split", split)
        return table


def is_reader(composer: Composer, name: str) -> bool:
    """Whether `dataset=name` reads any graph, as `csv` does, and so names none in a store."""
    return name in composer.options("dataset") and composer.takes(
        {"dataset": name}, "dataset.preprocessing"
    )


def source_of(run: SavedRun, given: Mapping[str, Any]) -> Cell:
    """The run's data settings, changed by `given`. Another `dataset` inherits none of them."""
    values = run.cell.values
    if given.get("dataset", values["dataset"]) != values["dataset"]:
        values = {key: value for key, value in values.items() if not key.startswith("dataset.")}
    return replace(run.cell, values={**values, **given})


def predict(
    run: SavedRun, source: Cell | Graph, *, extrapolate: bool = False, for_labelled: bool = True
) -> Prediction:
    """`extrapolate` accepts columns that are far from those of training.

    for_labelled: whether the answers for the training nodes will be read.
    """
    if isinstance(source, Graph):
        graph = _given_graph(run, source)
    else:
        graph = run.trained_graph(source) or _read_graph(run, source, extrapolate)
    is_own, task = graph.fingerprint == run.entry.tags["data_hash"], task_from(run.entry.saved)
    runs, weights = zip(*run.members or [(run, 1)], strict=True)
    found = []
    for each in runs:
        if not is_own:
            _check_carries_over(each, graph)
        known = each.trial.on(graph) if is_own else _with_known_labels(graph)
        with as_in_training(each) as device:
            found.append(each.restored(known).scores(device, for_labelled=for_labelled))
    scores = calibrated = found[0]
    if run.members:
        tasks = (task_from(each.entry.saved) for each in runs)
        kept = (
            own.predicted(each).double().numpy() for own, each in zip(tasks, found, strict=True)
        )
        mean = blended(task, [*map(task.unpredicted, kept)], weights)
        calibration = Calibration(**run.entry.saved["calibration"])
        scores = torch.tensor(calibration.deciding(task, mean))
        calibrated = torch.tensor(calibration.calibrated(task, mean)).to(found[0].dtype)
    # Minus infinity for some of the classes is a probability of 0.
    for node in np.flatnonzero(~scores.amax(1).isfinite().numpy())[:1]:
        raise InputError(
            f"The scores of node {graph.ids[node]!r} overflow; check that its features and its "
            "neighbours' are in the units that the model was trained on."
        )
    return Prediction(as_trained(run, graph) if is_own else graph, is_own, task, scores, calibrated)


def as_trained(run: SavedRun, graph: Graph) -> Graph:
    """The run's own graph, split as it was. If a member saw all labels, none is left to test."""
    if any(each.trial.fold == ALL for each, _ in run.members):
        return replace(graph, split=fold_of(graph, ALL))
    return graph if run.members else run.trial.on(graph)


def _with_known_labels(graph: Graph) -> Graph:
    """Another graph's labels are all there to be read, but for the run's own held-out ones."""
    held_out = np.union1d(graph.split.val, graph.split.test)
    known = np.setdiff1d(np.flatnonzero(graph.is_labelled), held_out)
    return replace(graph, split=replace(graph.split, train=known))


def _given_graph(run: SavedRun, graph: Graph) -> Graph:
    trained = run.trained_graph(run.cell)
    earlier = trained and as_trained(run, trained)
    if trained and earlier and graph.fingerprint in (trained.fingerprint, earlier.fingerprint):
        return replace(trained, node_ids=graph.node_ids)
    # A graph that was built from arrays has no encodings, and nor has a built-in one.
    then = (run.entry.saved.get("preprocessing") or {}).get("features")
    now = graph.preprocessing.get("features")
    if then and now and json.loads(json.dumps(now)) != then:
        raise InputError(
            f"The features of {graph.name} are not encoded as in run {run.run_id}; read it with "
            "preprocessing=run.graph.preprocessing, or give predict its files by name."
        )
    return _as_new(run, earlier, graph)


def _read_graph(run: SavedRun, source: Cell, extrapolate: bool) -> Graph:
    preprocessing = run.entry.saved.get("preprocessing")
    if bool(preprocessing) != ("preprocessing" in parameters(source.dataset.target)):
        raise InputError(
            f"dataset={source.names['dataset']} does not prepare features as "
            f"dataset={run.cell.names['dataset']} did for run {run.run_id}; train on the new graph."
        )
    earlier = run.trained_graph(run.cell) if source.dataset != run.cell.dataset else None
    earlier = earlier and as_trained(run, earlier)
    if preprocessing and extrapolate:
        preprocessing = {**preprocessing, "checks_drift": False}
    graph = _read_beside(earlier, source, preprocessing) if preprocessing else source.graph
    return _as_new(run, earlier, graph)


def _as_new(run: SavedRun, earlier: Graph | None, graph: Graph) -> Graph:
    saved = run.entry.saved
    task = task_from(saved)
    if graph.task.name != task.name:
        raise InputError(
            f"The task of run {run.run_id} is {task.name}, and that of {graph.name} is "
            f"{graph.task.name}; train on the new graph."
        )
    if (graph.num_features, graph.class_names) != (saved["features"], task.names):
        raise InputError(
            f"Run {run.run_id} takes {saved['features']:,} features and has {saved['classes']:,} "
            f"classes, which are not those of {graph.name}; train on the new graph."
        )
    return replace(graph, split=_inherited_split(earlier, graph), inductive=False)


def _read_beside(earlier: Graph | None, source: Cell, preprocessing: Mapping[str, Any]) -> Graph:
    """The graph in `source`, joined to the `earlier` one if its table has only new nodes."""
    if earlier and "unknown_nodes" in source.dataset.arguments:
        keeping = replace(source, values={**source.values, "dataset.unknown_nodes": "keep"})
        graph = keeping.read(preprocessing=preprocessing)
        if whole := graph if graph.unlisted is None else joined(earlier, graph):
            return whole
    return source.read(preprocessing=preprocessing)


def _inherited_split(earlier: Graph | None, graph: Graph) -> Split:
    """Only a graph with all the earlier nodes and labels has grown; others reuse ids by chance."""
    if earlier:
        places = pd.Index(graph.ids.astype(object)).get_indexer(earlier.ids.astype(object))
        parts = [getattr(earlier.split, part) for part in SPLIT_PARTS]
        members = np.concatenate(parts)
        is_alike = np.array_equal(graph.labels[places[members]], earlier.labels[members])
        if places.min() >= 0 and is_alike:
            train, val, test = (places[part] for part in parts)
            return Split(train, val, test, earlier.split.name)
    return Split(_NOBODY, _NOBODY, _NOBODY, "none")


def _check_carries_over(run: SavedRun, graph: Graph) -> None:
    trial = run.trial
    model = trial.build_model()
    was_directed = run.entry.saved.get("directed", False)
    if model.reads_direction != "undirected" and graph.directed != was_directed:
        raise InputError(
            f"Run {run.run_id} reads direction, and was trained with "
            f"dataset.directed={str(was_directed).lower()}; read {graph.name} in the same way."
        )
    if model.tied_to_graph:
        reason = f"{type(model).__name__} holds what it learnt about the nodes that it trained on"
    elif any(method.replaces_graph() for method in trial.build_methods()):
        reason = f"method={trial.arm.name} made a graph of its own for it to train on"
    else:
        return
    raise InputError(
        f"Run {run.run_id} cannot predict on a new or changed graph: {reason}. Train on this one."
    )


@contextmanager
def as_in_training(run: SavedRun) -> Iterator[torch.device]:
    """Rounding depends on the device and the threads, so they are the run's unless given."""
    config, tags = run.cell.config, run.entry.tags
    device = "cpu" if config.device == "auto" and tags.get("device") == "cpu" else config.device
    # Trees give the same answers on any number of threads.
    own = int(tags.get("threads", 1)) if run.trial.is_network else usable_cores()
    threads = config.threads or min(own, usable_cores())
    (slot,) = slots(device, 1, threads)
    before = torch.get_num_threads()
    torch.set_num_threads(slot.threads)
    try:
        yield torch.device(slot.device)
    finally:
        torch.set_num_threads(before)
