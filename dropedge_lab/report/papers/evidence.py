"""Collects the results behind the results page, with a row for every published cell, run or not."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from dropedge_lab.records import NO_SEARCH, Experiment
from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.aggregate.selection import summarize
from dropedge_lab.report.compare.sections import Section, arrange
from dropedge_lab.report.published import published_rows

# Each sweep writes to an experiment of its own name. `reproduce` runs them in this order.
DROPEDGE_SWEEP, DEEP_GCN_SWEEP = "does_dropedge_help", "what_helps_depth"
STRONG_BASELINES = ("feng_grand", "luo_minesweeper", "luo_wikipedia")
OWN_SWEEPS = (
    DROPEDGE_SWEEP,
    DEEP_GCN_SWEEP,
    "minesweeper_dropedge",
    *STRONG_BASELINES,
    "past_grand",
    "input_dropout",
    "untuned",
)
PAPERS_SWEEPS = (
    "backbones",
    "backbones_fair",
    "chen_table2",
    "huang_tables4_5",
    "huang_table6",
    "huang_baselines",
    "huang_dropout",
    "huang_layerwise",
    "chen_table3",
)
SWEEPS = (*OWN_SWEEPS, *PAPERS_SWEEPS)


class Evidence:
    """The results of the experiments in `SWEEPS`. `runs` holds each training once."""

    def __init__(self, experiments: Mapping[str, Experiment]) -> None:
        self._rows = {name: summarize(*experiments.get(name, ((), ()))) for name in SWEEPS}
        rows = [row for rows in self._rows.values() for row in rows]
        self.runs = list({run.run_id: run for r in rows for run in (*r.runs, *r.search)}.values())

    def sections(self, *sweeps: str) -> list[Section]:
        """The sections of these sweeps that have at least one result."""
        rows = [row for sweep in sweeps for row in self._with_missing_cells(sweep)]
        return [section for section in arrange(rows) if any(row.n for row in section.rows)]

    def _with_missing_cells(self, sweep: str) -> Iterator[Row]:
        rows = self._rows[sweep]
        yield from rows
        # A missing cell joins the section of its data set.
        by_dataset = {row.dataset: row for row in rows if row.protocol != NO_SEARCH}
        present = {_cell(row) for row in rows} | {_cell(replace(row, depth=0)) for row in rows}
        for row in _published(sweep):
            if (like := by_dataset.get(row.dataset)) and _cell(row) not in present:
                shared = {name: getattr(like, name) for name in ("split", "metric", "data_hash")}
                besides = (r.beside for r in rows if r.model == row.model and row.is_original)
                beside = max(besides, default="")
                yield replace(row, protocol=like.protocol, beside=beside, **shared)


def _published(sweep: str) -> list[Row]:
    """The cells of the table that the sweep redoes. Depth 0 stands for any."""
    if sweep in ("backbones", "chen_table3"):
        source = "Huang et al. Table 2" if sweep == "backbones" else "Chen et al. Table 3"
        return published_rows("by_depth.csv", source)
    if sweep == "chen_table2":
        rows = published_rows("best.csv", "Chen et al. Table 2")
    elif sweep == "huang_baselines":
        backbones = {row.model for row in _published("backbones")}
        rows = published_rows("best.csv", "Huang et al. Table 3")
        rows = [row for row in rows if row.model not in backbones]
    else:
        return []
    return [replace(row, depth=0) for row in rows]


def _cell(row: Row) -> tuple[str, str, int, str]:
    return row.dataset, row.model, row.depth, row.method
