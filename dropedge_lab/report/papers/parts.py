"""Which tables the results page has, and in what order. A sweep that has not run has none."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import captions
from dropedge_lab.report.layouts.timing import time_report
from dropedge_lab.report.papers.deep_gcn import deep_gcn
from dropedge_lab.report.papers.evidence import (
    DEEP_GCN_SWEEP,
    DROPEDGE_SWEEP,
    STRONG_BASELINES,
    Evidence,
)
from dropedge_lab.report.papers.past_baselines import (
    against_grand,
    recipe_with_dropedge,
    search_against_fixed,
)
from dropedge_lab.report.papers.scores import at_best_depth, by_depth, by_sampler, every_cell
from dropedge_lab.report.papers.strong_baselines import strong_baselines
from dropedge_lab.report.table import Report

Parts = Iterator[tuple[str, Report]]

_GRAPHS = ("cora", "citeseer", "pubmed")
_TWO_GRAPHS = _GRAPHS[:2]
# A heading, its sweep, its layout, and the graphs that the sweep has.
_OF_THE_PAPERS = (
    ("The best of each backbone (Huang et al., Table 3)", "backbones", at_best_depth, _GRAPHS),
    ("With the original arm tuned as hard", "backbones_fair", every_cell, _GRAPHS),
    ("By depth (Huang et al., Table 2)", "backbones", by_depth, _GRAPHS),
    ("Baselines (Huang et al., Table 3)", "huang_baselines", at_best_depth, _GRAPHS),
    ("Other graphs (Huang et al., Table 4)", "huang_tables4_5", every_cell, _GRAPHS),
    ("Time (Huang et al., Table 5)", "huang_tables4_5", time_report, _GRAPHS),
    ("Dropping by features (Huang et al., Table 6)", "huang_table6", by_sampler, _GRAPHS),
    ("Dropout (Huang et al., §5.3.1)", "huang_dropout", every_cell, _TWO_GRAPHS),
    ("Layer-wise (Huang et al., §5.3.2)", "huang_layerwise", every_cell, _TWO_GRAPHS),
    ("The public split (Chen et al., Table 2)", "chen_table2", at_best_depth, _GRAPHS),
    ("By depth (Chen et al., Table 3)", "chen_table3", by_depth, _GRAPHS),
)


def own_parts(evidence: Evidence) -> Parts:
    """Yield each heading with its tables: those behind the page's opening list."""
    yield from _part("Does DropEdge help?", evidence.sections(DROPEDGE_SWEEP), every_cell, _GRAPHS)
    deep, graphs = evidence.sections(DEEP_GCN_SWEEP), (*_TWO_GRAPHS, "chameleon_filtered")
    yield from _part("What helps a deep GCN?", deep, deep_gcn, graphs)
    mines = evidence.sections("minesweeper_dropedge")
    yield from _part("DropEdge where depth is needed", mines, recipe_with_dropedge, ())
    beside = partial(strong_baselines, others=evidence.sections("chen_table2"))
    yield from _part("Strong baselines", evidence.sections(*STRONG_BASELINES), beside, ())
    combinations = evidence.sections("past_grand")
    against = partial(against_grand, grand=evidence.sections("feng_grand"))
    yield from _part("Can a combination beat GRAND?", combinations, against, _TWO_GRAPHS)
    dropout = evidence.sections("input_dropout")
    yield from _part("APPNP with input dropout", dropout, search_against_fixed, _TWO_GRAPHS)
    yield from _part("With no search", evidence.sections("untuned"), every_cell, _GRAPHS)


def papers_parts(evidence: Evidence) -> Parts:
    """The same for the tables that redo the two papers."""
    for heading, sweep, lay_out, graphs in _OF_THE_PAPERS:
        yield from _part(heading, evidence.sections(sweep), lay_out, graphs)


def _part(
    heading: str,
    sections: list[Section],
    lay_out: Callable[[list[Section]], Report],
    graphs: Sequence[str],
) -> Parts:
    if sections and (report := lay_out(sections)).tables:
        missing = [name for name in graphs if name not in {section.name for section in sections}]
        not_run = [f"Not run on {captions.in_words(missing)}."] * bool(missing)
        yield heading, replace(report, notes=[*not_run, *report.notes, _origin(sections)])


def _origin(sections: list[Section]) -> str:
    """A note that names the commits and the hardware behind these sections."""
    runs = [run for section in sections for row in section.rows for run in (*row.runs, *row.search)]

    def listed(field: str) -> str:
        return ", ".join(sorted({getattr(run, field) or "unknown" for run in runs}))

    return f"Commit: {listed('commit')}. Hardware: {listed('hardware')}."
