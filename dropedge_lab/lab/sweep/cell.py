"""One data set, split, model and depth with its other settings: the source of trials."""

import shlex
import sys
import warnings
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from dropedge_lab.datasets.assembly.notes import MisreadWarning
from dropedge_lab.datasets.folds import ALL
from dropedge_lab.datasets.perturbation import Perturbation
from dropedge_lab.datasets.remarks import remarks
from dropedge_lab.errors import InputError, NotApplicableError
from dropedge_lab.graph import Graph
from dropedge_lab.lab.config.arm import OFFERED, arm_of
from dropedge_lab.lab.config.component import Component, component, parameters, target_of
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.overrides import LITERAL, PATHS, Dimension, as_argument
from dropedge_lab.lab.config.schema import OPTIONS, Config
from dropedge_lab.lab.execution.hardware import multiplications
from dropedge_lab.lab.execution.trial import Trial
from dropedge_lab.lab.sweep.candidates import fitting_metric, folds_needed
from dropedge_lab.records import NOISE_SEED
from dropedge_lab.report.aggregate.selection import is_control
from dropedge_lab.report.compare.sections import candidate_name


@dataclass
class Cell:
    """One arm of a cell.

    values:  the overrides that are fixed in this cell.
    space:   what is searched in it.
    axes:    the grid values that tell it from cells of the same data set, model and depth.
    seeds:   those of its reruns or, with no search, of its runs.
    skipped: the backbone has no such depth, or a method cannot work here.
    tuned:   something is searched, in this arm or in another.
    alone:   in a method's arm, the same cell with method=none; its arms all share that object.
    first_graph: on one of several splits, the graph with the first split.
    ignored: the settings that were left out since they have no effect on the model, and why.
    beside:  for the model alone under `paper`, the method whose winner it reruns.
    lacks:   the sweep's settings that its classes do not have.
    table:   the table that suits the command which asked for it; empty for the usual one.
    is_candidate: its sweep recommends a model.
    graphs:  shared among a sweep's cells, so that each data set is read once.
    """

    composer: Composer
    values: Mapping[str, Any]
    space: Mapping[str, Dimension] = field(default_factory=dict)
    axes: Mapping[str, Any] = field(default_factory=dict)
    seeds: tuple[int, ...] = ()
    skipped: bool = False
    graphs: dict[str, Graph] = field(default_factory=dict)
    tuned: bool = False
    alone: "Cell | None" = None
    first_graph: Graph | None = None
    ignored: Mapping[str, str] = field(default_factory=dict)
    beside: str = ""
    lacks: set[str] = field(default_factory=set)
    table: str = ""
    is_candidate: bool = False

    @property
    def method(self) -> str:
        return self.names["method"]

    @property
    def is_control(self) -> bool:
        return is_control(self.names["model"], self.method)

    @property
    def title(self) -> str:
        return candidate_name(self.names["model"], self.config.depth, self.method, self.axes)

    @property
    def shared(self) -> "Cell":
        """What all the arms of the cell have in common."""
        return self.alone or self

    @cached_property
    def config(self) -> Config:
        return self.composer.config(self.values)

    @cached_property
    def names(self) -> dict[str, str]:
        return self.composer.choices(self.values)

    @cached_property
    def dataset(self) -> Component:
        offered = {"data_dir", "download", "preprocessing"}
        node = self.config.dataset | ({"split_index": 0} if self._asks_all_splits else {})
        perturbing = self._perturbing(self.config)
        node = {key: value for key, value in node.items() if key not in perturbing}
        return component("dataset", self.names["dataset"], node, offered)

    @cached_property
    def perturbation(self) -> Perturbation:
        """A trial applies it, so `graph` is as it was read."""
        return Perturbation(**self._perturbing(self.config))

    def _perturbing(self, config: Config) -> dict[str, Any]:
        """Those of the data set's settings that are no arguments of its loader."""
        loader = parameters(target_of("dataset", self.names["dataset"], config.dataset))
        names = asdict(Perturbation()).keys() - loader.keys()
        return {name: value for name, value in config.dataset.items() if name in names}

    def noise_of(self, repeat: int) -> dict[str, int]:
        """A search and its reruns share a perturbation. With no search, each seed has its own."""
        is_shared = self.tuned and self.perturbation and self.perturbation.noise_seed is None
        return {NOISE_SEED: self.config.seed + repeat} if is_shared else {}

    @cached_property
    def graph(self) -> Graph:
        key = repr(self.dataset)
        if key not in self.graphs:
            graph = self.read()
            first = self.first_graph
            self.graphs[key] = _sharing_arrays(graph, first) if first else graph
        return self.graphs[key]

    @cached_property
    def metric(self) -> str:
        """The one that is set, or else one from the data."""
        if self.is_candidate and not self.config.metric:
            return fitting_metric(self.first_graph or self.graph)
        return self.config.metric or self.graph.task.metric(None)

    @cached_property
    def folds(self) -> int:
        """Over 1, its reruns take the folds of a cross-validation in turn."""
        may = self.is_candidate and not (self.first_graph or self.varies_split or self.config.fold)
        return folds_needed(self.graph, self.metric) if may else 1

    def read(self, **more: Any) -> Graph:
        config = self.config
        # Commands print the graph's notes, which say the same.
        with warnings.catch_warnings(action="ignore", category=MisreadWarning):
            return self.dataset.build(data_dir=config.data_dir, download=config.download, **more)

    @property
    def takes_all_splits(self) -> bool:
        """Whether it runs on each of the given splits in turn."""
        return self._asks_all_splits and self.graph.split.count > 1

    @property
    def _asks_all_splits(self) -> bool:
        return str(self.config.dataset.get("split_index")).lower() == "all"

    @cached_property
    def varies_split(self) -> bool:
        return self.takes_all_splits or (
            self.config.vary_split
            and isinstance(self.dataset.arguments.get("split_seed"), int)
            and self.graph.split.name == "random"
        )

    @cached_property
    def epoch_cost(self) -> float:
        """A guess at the multiplications of a forward pass, until an epoch has been timed."""
        if self.skipped:
            return 0
        trial, graph = self.trial(), self.graph
        entries = graph.adjacency.nnz * (2 if graph.directed else 1)
        return multiplications(trial, graph, trial.build_model().relative_cost(), entries)

    def on_split(self, repeat: int, seed: int) -> "Cell":
        """The cell on the split of one training.

        A search and its reruns share a split, so that no test node has helped to tune. With no
        search, each seed has its own.
        """
        if not self.varies_split:
            return self
        if self.takes_all_splits:
            turn = repeat if self.tuned else seed
            split = {"dataset.split_index": turn % self.graph.split.count}
        else:
            first = self.dataset.arguments["split_seed"]
            split = {"dataset.split_seed": first + (repeat if self.tuned else 1 + seed)}
        return replace(self, values={**self.values, **split}, first_graph=self.graph)

    def training(self, point: Mapping[str, Any] | None = None) -> Trial:
        """The trial as it is run and recorded, which names its metric."""
        trial = self.trial(point)
        return replace(
            trial, train=replace(trial.train, metric=self.metric).for_task(self.graph.task)
        )

    def trial(self, point: Mapping[str, Any] | None = None) -> Trial:
        """The trial as far as the settings tell, without any data."""
        from dropedge_lab.training.settings import TrainSettings

        point = self._stand_ins | dict(point or {})
        values = {**self.values, **point}
        config = self.composer.config(values) if point else self.config
        train = TrainSettings(**asdict(config.train), metric=config.metric)
        return Trial(
            model=component("model", self.names["model"], config.model, OFFERED),
            arm=arm_of(self.composer, values, config),
            depth=config.depth,
            normalization=config.normalization,
            direction=config.direction,
            train=replace(train, select_by="last") if config.fold == ALL else train,
            fold=config.fold,
            seed=config.seed,
            perturbation=Perturbation(**self._perturbing(config)),
        )

    @cached_property
    def _stand_ins(self) -> dict[str, Any]:
        """A value for each searched key of a nested argument, since those have no defaults."""
        nested = component("model", self.names["model"], self.config.model, OFFERED).nested
        prefixes = tuple(f"model.{name}." for name in nested)
        return {key: each.values[0] for key, each in self.space.items() if key.startswith(prefixes)}

    def check(self) -> None:
        """Raise what training would raise for a wrong setting, without any data."""
        for key in self.composer.method(self.values).settings:
            if self.composer.takes(self.values, key):
                continue
            if not self.composer.takers(key):
                raise self.composer.unknown(self.values, key)
            raise NotApplicableError(
                f"method={self.method} sets {key}, which {self.names['model']} does not have."
            )
        if self.is_candidate and self.perturbation:
            raise InputError(
                f"This sweep recommends a model for the data as it is, so it takes no "
                f"{next(iter(self.perturbation.settings()))}. For a curve, use sweep methods."
            )
        trial = self.trial()
        trial.check()
        _check_applicable(trial)

    def refusal(self) -> InputError | None:
        """Why its model, direction or methods cannot work on this graph, if they cannot."""
        self.graph.check_trainable()
        self.trial().on(self.graph)
        model = self.training().build_model()
        # At a drop rate of 0 there would be no sampler to ask.
        rates, directions = self.space.get("drop_rate"), self.space.get("direction")
        point = {"drop_rate": max(rates.values)} if rates else {}
        points = [point | {"direction": d} for d in directions.values] if directions else [point]
        try:
            model.check_task(self.graph.task)
            for each in points:
                _check_applicable(self.trial(each), self.graph)
        except InputError as error:
            return error
        return None

    def remarks(self) -> list[str]:
        """What to tell of its graph, and of a direction that is lost, before any training."""
        graph, model = self.graph, f"model={self.names['model']}"
        notes, reads_arcs = (
            [*remarks(graph)],
            self.trial().build_model().reads_direction != "undirected",
        )
        if self.is_candidate:  # Others try the direction.
            return notes
        needs_arcs = reads_arcs and self.trial().is_network
        if needs_arcs and not (graph.directed or "dataset.directed" in self.values):
            notes.append(
                f"{model} reads direction, but {graph.name} is read as undirected. If its edges "
                "have a direction, keep it with dataset.directed=true."
            )
        elif graph.directed and not (reads_arcs or "direction" in {*self.values, *self.space}):
            notes.append(
                f"{model} reads {graph.name} as undirected. To use its direction, set "
                "direction=forward or reverse, or model=dirgnn."
            )
        return notes

    def place(self) -> dict[str, Any]:
        """Where the results of all its arms go in a table."""
        return {
            "dataset": self.graph.name,
            "split": self.graph.split.name,
            "model": self.names["model"],
            "depth": self.config.depth,
            "metric": self.metric,
        }

    def arm_place(self) -> dict[str, Any]:
        """Where its own results go, but for its axes."""
        return {**self.place(), "method": self.method, "beside": self.beside, "table": self.table}

    def data_settings(self) -> dict[str, Any]:
        """The data set's settings, less its paths and names: the data's hash stands for those."""
        settings = {f"dataset.{key}": value for key, value in self.dataset.arguments.items()}
        # A generated graph's `nodes`, `edges` and `features` are sizes, not paths.
        sizes = {key for key in PATHS if isinstance(settings.get(key), int)}
        return {key: value for key, value in settings.items() if key not in LITERAL - sizes}

    def data_source(self) -> dict[str, Any]:
        """The settings that read the data set again, from any folder."""
        source = {f"dataset.{key}": value for key, value in self.dataset.arguments.items()}
        source |= {"dataset": self.names["dataset"], "data_dir": self.config.data_dir}
        for key in PATHS & source.keys():
            if isinstance(source[key], str) and Path(source[key]).exists():
                source[key] = str(Path(source[key]).absolute())
        return source

    def command(self, point: Mapping[str, Any]) -> str:
        """The shell command that trains this point."""
        values = {"dataset": self.names["dataset"], "model": self.names["model"]}
        values |= {**self.values, **point} | ({"metric": self.metric} if self.is_candidate else {})
        words = ["dropedge-lab train"]
        words += [f"--config-dir {shlex.quote(str(path))}" for path in self.composer.config_dirs]
        kept = [key for key in values if key not in OPTIONS or key == "data_dir"]
        return " ".join(words + [as_argument(key, values[key]) for key in kept])


def _check_applicable(trial: Trial, graph: Graph | None = None) -> None:
    from dropedge_lab.training.applicability import check_applicable

    with redirect_stdout(sys.stderr):  # It runs the user's code, which may print.
        check_applicable(trial.build_model(), trial.build_methods(), graph)


def _sharing_arrays(graph: Graph, other: Graph) -> Graph:
    """The same graph, but holding `other`'s features and edges if only their splits differ."""
    twin = replace(other, split=graph.split, preprocessing=graph.preprocessing)
    return twin if twin.fingerprint == graph.fingerprint else graph
