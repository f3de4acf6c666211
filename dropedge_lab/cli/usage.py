"""The commands and settings, as `--help` and docs/reference.md both describe them."""

import re
from typing import NamedTuple

from dropedge_lab.lab.config.shipped import shipped

# What each command does, and the arguments of an example.
COMMANDS = {
    "train": ("Train one model, or with -m a grid", "dataset=cora depth=4 method=dropedge"),
    "sweep": ("Run a sweep file, or list them", "methods depth=8 method=none,pairnorm"),
    "report": ("Print a table", "table=depth format=markdown"),
    "describe": ("Summarise a graph", "dataset=citeseer"),
    "predict": ("Classify every node", "run=best output=predictions.csv"),
    "diagnose": ("Measure over-smoothing", "run=best"),
    "figure": ("Draw a figure, or list them", "small_cora output=figures/"),
    "reproduce": ("Rerun the results page's sweeps", "dry_run=true"),
    "export": ("Zip an anonymous supplement", "output=supplement.zip"),
    "clean": ("Remove unused weights", "dry_run=true"),
    "ui": ("Open the dashboard", "port=5001"),
}

_HELP = """\
usage: dropedge-lab COMMAND [--config-dir FOLDER] [key=value ...]

{commands}

depth=2,4 or seed=range(5) runs every value; choice(...) or interval(...) searches for the best.
If a sweep is stopped, run the same command again to resume.
--config-dir adds your own models, methods, samplers, data sets and recipes.
`train dry_run=true` prints a training's settings; a model or a sweep file may change a default.

{settings}

Start with docs/start.md; docs/reference.md lists the settings of each model and method.
"""

_DESCRIBED = re.compile(r"(?P<indent> *)(?P<group>- )?(?P<key>\w+): (?P<value>\S+)  # (?P<text>.+)")


class Setting(NamedTuple):
    name: str
    default: str
    meaning: str


# Hydra does not compose these, so conf/config.yaml cannot hold them.
_UNCOMPOSED = {
    "A training": [
        Setting("method", "none", "a regulariser; a+b joins two, and method.* sets their arguments")
    ],
    "Of one command": [
        Setting("stop_after", "", "train: end after this many epochs of the schedule"),
        Setting("run", "best", "predict, diagnose: the best run by validation, or a run's id"),
        Setting("spreadsheet", "false", "predict: make the file safe to open in a spreadsheet"),
        Setting("extrapolate", "false", "predict: accept columns far from those of training"),
        Setting("records", "", "report: exported files to read in place of the store"),
        Setting("data", "false", "export: include your own graph's files"),
        Setting("confirm", "false", "clean: remove without asking"),
        Setting("port", "", "ui: by default the first free one from 5000"),
    ],
}


def described_settings() -> dict[str, list[Setting]]:
    """Every setting under its heading, from the comments of conf/config.yaml."""
    sections: dict[str, list[Setting]] = {}
    heading = parent = ""
    for line in (shipped("conf") / "config.yaml").read_text("utf-8").splitlines():
        if line.startswith("## "):
            heading = line.removeprefix("## ")
        elif line.endswith(":"):
            parent = line.removesuffix(":")
        elif found := _DESCRIBED.fullmatch(line):
            is_nested = found["indent"] and not found["group"]
            name = f"{parent}.{found['key']}" if is_nested else found["key"]
            default = "" if found["value"] == "null" else found["value"]
            sections.setdefault(heading, []).append(Setting(name, default, found["text"]))
    for heading, settings in _UNCOMPOSED.items():
        sections[heading] = [*settings, *sections.get(heading, [])]
    return sections


def help_text() -> str:
    commands = [
        f"  {name:<10} {job:<35} {name} {example}" for name, (job, example) in COMMANDS.items()
    ]
    lines = []
    for heading, settings in described_settings().items():
        lines.append(heading)
        for name, default, meaning in settings:
            typed = f"{name}={default}" if default else name
            lines.append(f"  {typed:<26} {meaning}")
    return _HELP.format(commands="\n".join(commands), settings="\n".join(lines))
