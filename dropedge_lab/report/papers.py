"""The sweeps that `reproduce` runs, and their tables on one page of Markdown."""

from collections.abc import Mapping
from dataclasses import replace

from dropedge_lab.errors import InputError
from dropedge_lab.records import Experiment
from dropedge_lab.report import report
from dropedge_lab.report.formats.markdown import escape

# Each sweep writes to an experiment of its own name, which is shown in these tables.
OWN_SWEEPS = {
    "does_dropedge_help": ("methods", "depth"),
    "light_dropedge": ("depth",),
    "what_helps_depth": ("methods", "depth"),
    "minesweeper_dropedge": ("best",),
    "feng_grand": ("best",),
    "luo_minesweeper": ("best",),
    "luo_wikipedia": ("best",),
    "past_grand": ("best",),
    "input_dropout": ("best",),
    "untuned": ("depth",),
}
PAPERS_SWEEPS = {
    "backbones": ("best", "depth"),
    "backbones_fair": ("best", "depth"),
    "chen_table2": ("best",),
    "huang_tables4_5": ("depth", "time"),
    "huang_table6": ("depth",),
    "huang_baselines": ("best",),
    "huang_dropout": ("depth",),
    "huang_layerwise": ("depth",),
    "chen_table3": ("depth",),
}
SWEEPS = OWN_SWEEPS | PAPERS_SWEEPS


def results_page(experiments: Mapping[str, Experiment]) -> str:
    """The tables of each sweep that has run, under its name."""
    parts = []
    for name, tables in SWEEPS.items():
        records, plans = experiments.get(name, Experiment([], []))
        # The page reads the same from a file of records, which keeps no sweep's command.
        plans = [replace(plan, command="") for plan in plans]
        if records:
            commits = ", ".join(sorted({run.commit or "unknown" for run in records}))
            hardware = ", ".join(sorted({run.hardware or "unknown" for run in records}))
            parts += [f"## {name}\n", escape(f"Commit: {commits}. Hardware: {hardware}.") + "\n"]
            parts += [report(records, plans, table=table, format="markdown") for table in tables]
    if not parts:
        raise InputError("No sweep of the results page has run; try `dropedge-lab reproduce`.")
    return "\n".join(["# Results\n", *parts])
