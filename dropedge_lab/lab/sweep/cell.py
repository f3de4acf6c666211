"""One data set, split, model and depth with its other settings: the source of trials."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from dropedge_lab.errors import InputError
from dropedge_lab.graph import Graph
from dropedge_lab.lab.config.component import Component, component
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.overrides import LITERAL, PATHS, Dimension, as_argument
from dropedge_lab.lab.config.schema import OPTIONS, Config
from dropedge_lab.lab.execution.trial import Trial
from dropedge_lab.remarks import say


@dataclass
class Cell:
    """
    values:  the overrides that are fixed in this cell.
    space:   what is searched in it.
    axes:    the grid values that tell it from cells of the same data set, model and depth.
    seeds:   those of its reruns or, with no search, of its runs.
    skipped: the backbone has no such depth, or the sampler cannot work on this graph.
    graphs:  shared among a sweep's cells, so that each data set is read once.
    """

    composer: Composer
    values: Mapping[str, Any]
    space: Mapping[str, Dimension] = field(default_factory=dict)
    axes: Mapping[str, Any] = field(default_factory=dict)
    seeds: tuple[int, ...] = ()
    skipped: bool = False
    graphs: dict[str, Graph] = field(default_factory=dict)

    @cached_property
    def config(self) -> Config:
        return self.composer.config(self.values)

    @cached_property
    def names(self) -> dict[str, str]:
        return self.composer.choices(self.values)

    @cached_property
    def dataset(self) -> Component:
        offered = {"data_dir", "download", "preprocessing"}
        return component("dataset", self.names["dataset"], self.config.dataset, offered)

    @cached_property
    def graph(self) -> Graph:
        key = repr(self.dataset)
        if key not in self.graphs:
            config = self.config
            self.graphs[key] = self.dataset.build(
                data_dir=config.data_dir, download=config.download
            )
        return self.graphs[key]

    @cached_property
    def varies_split(self) -> bool:
        return (
            self.config.vary_split
            and isinstance(self.dataset.arguments.get("split_seed"), int)
            and self.graph.split.name == "random"
        )

    @cached_property
    def epoch_cost(self) -> float:
        """A guess at the cost of an epoch, relative to other cells', until it has been timed."""
        if self.skipped:
            return 0
        return self.graph.num_nodes * self.trial().build_model().relative_cost()

    @property
    def drops(self) -> bool:
        return "drop_rate" in self.space or self.config.drop_rate > 0

    def of_seed(self, seed: int) -> "Cell":
        """The cell that this seed reruns in. A varied split is never the one that was searched."""
        if not self.varies_split:
            return self
        split_seed = self.dataset.arguments["split_seed"] + 1 + seed
        return replace(self, values={**self.values, "dataset.split_seed": split_seed})

    def trial(self, point: Mapping[str, Any] | None = None) -> Trial:
        from dropedge_lab.training.settings import TrainSettings

        config = self.composer.config({**self.values, **point}) if point else self.config
        offered = {"depth", "drop_rate"}
        return Trial(
            model=component("model", self.names["model"], config.model, offered),
            sampler=component("sampler", self.names["sampler"], config.sampler, offered),
            depth=config.depth,
            drop_rate=config.drop_rate,
            normalization=config.normalization,
            train=TrainSettings(**asdict(config.train), metric=config.metric),
            seed=config.seed,
        )

    def sampler_error(self) -> InputError | None:
        """Why the sampler cannot work on this graph, if it cannot."""
        graph, trial = self.graph, self.trial()
        graph.check_trainable()
        rates = self.space["drop_rate"].values if "drop_rate" in self.space else [trial.drop_rate]
        try:
            for rate in filter(None, rates):
                trial.sampler.build(depth=trial.depth, drop_rate=rate).check(graph)
        except InputError as error:
            return error
        return None

    def place(self) -> dict[str, Any]:
        """Where its results go in a table."""
        return {
            "dataset": self.graph.name,
            "split": self.graph.split.name,
            "model": self.names["model"],
            "depth": self.config.depth,
            "sampler": self.names["sampler"],
            "metric": self.config.metric,
        }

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
        values |= {**self.values, **point}
        words = ["dropedge-lab train"]
        words += [f"--config-dir {shlex.quote(str(path))}" for path in self.composer.config_dirs]
        kept = [key for key in values if key not in OPTIONS or key == "data_dir"]
        return " ".join(words + [as_argument(key, values[key]) for key in kept])


def note_idle_sampler(given: Iterable[str], cells: Iterable[Cell]) -> None:
    """The default drop rate is 0, so choosing a sampler does nothing by itself."""
    is_chosen = any(key.partition(".")[0] == "sampler" for key in given)
    if is_chosen and not any(cell.drops for cell in cells):
        say("At drop rate 0 no sampler runs; to use it, set drop_rate.")
