"""The type of every setting. The defaults and descriptions are in conf/config.yaml."""

import re
from dataclasses import dataclass, fields
from pathlib import PurePath
from typing import Any

from dropedge_lab.errors import InputError, check_choice, check_count, check_number

# Groups whose file names a class or function; their keys are its arguments.
COMPONENTS = ("dataset", "model", "sampler")
# The options that say what a table compares.
COMPARISONS = ("baseline", "reference", "by", "along", "groups", "margin", "style")
_SUFFIX_FORMATS = {
    ".json": "json",
    ".md": "markdown",
    ".csv": "csv",
    ".tex": "latex",
    ".html": "html",
    ".htm": "html",
}
MAX_SEEDS = 10_000
MAX_TRIALS = 100_000
MAX_REPEATS = 1000
MAX_PROCESSES = 1024


def format_of(output: str) -> str | None:
    """The format that a file's suffix gives, where `format` is not set."""
    return None if output.endswith("/") else _SUFFIX_FORMATS.get(PurePath(output).suffix.lower())


@dataclass
class Train:
    lr: float
    weight_decay: float
    epochs: int
    patience: int | None
    patience_by: str
    select_by: str
    class_weight: str
    optimizer: str
    schedule: str
    warmup: int
    clip: float | None
    label_smoothing: float


@dataclass
class Options:
    """How much to run, where, and what to print: the same for every cell of a sweep."""

    trials: int
    seeds: int
    repeats: int
    protocol: str
    search: str
    prune: bool
    vary_split: bool
    minutes: float | None
    trial_minutes: float | None
    dry_run: bool
    fresh: bool
    device: str
    workers: int | None
    threads: int | None
    cluster: str | None
    name: str | None
    store: str
    tracking_uri: str | None
    data_dir: str | None
    download: bool
    table: str | None
    baseline: str | None
    reference: str | None
    by: str | None
    along: str | None
    groups: str | None
    margin: float
    style: str | None
    format: str
    output: str | None

    def __post_init__(self) -> None:
        check_count("trials", self.trials, high=MAX_TRIALS)
        check_count("seeds", self.seeds, high=MAX_SEEDS)
        check_count("repeats", self.repeats, high=MAX_REPEATS)
        check_number("margin", self.margin, high=100)
        check_choice("protocol", self.protocol, ("fair", "paper"))
        check_choice("search", self.search, ("random", "tpe", "guided"))
        for key in ("minutes", "trial_minutes"):
            if getattr(self, key) is not None and not check_number(key, getattr(self, key)):
                raise InputError(f"{key} must be above 0; leave it out for no limit.")
        for key in ("workers", "threads"):
            if getattr(self, key) is not None:
                check_count(key, getattr(self, key), high=MAX_PROCESSES)
        if self.cluster is not None and not re.fullmatch(
            r"((tcp|tls)://)?[^/@]+:\d+", self.cluster
        ):
            raise InputError("cluster must be a Dask scheduler's address, such as tcp://host:8786.")
        if self.name is not None and len(self.name) > 200:
            raise InputError("name must have at most 200 characters.")
        # An empty name, like none, means the default.
        if self.name and not (self.name.strip() and self.name.isprintable()):
            raise InputError(f"name must be printable text, and not blank; got {self.name!r}.")


@dataclass
class Config(Options):
    """The options, and the settings of one training."""

    dataset: dict[str, Any]
    model: dict[str, Any]
    sampler: dict[str, Any]
    depth: int
    drop_rate: float
    normalization: str
    direction: str
    metric: str | None
    seed: int
    fold: int | str
    train: Train
    space: dict[str, Any]


OPTIONS = tuple(field.name for field in fields(Options))
SETTINGS = (
    *(field.name for field in fields(Config) if field.name not in ("train", "space")),
    *(f"train.{field.name}" for field in fields(Train)),
)
