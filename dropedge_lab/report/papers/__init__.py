"""Writes the results page: our findings, then our tables beside the papers' figures."""

from collections.abc import Iterator, Mapping

from dropedge_lab.errors import InputError
from dropedge_lab.records import Experiment
from dropedge_lab.report.formats.markdown import as_markdown, escape
from dropedge_lab.report.layouts.captions import plural
from dropedge_lab.report.papers.evidence import PAPERS_SWEEPS, SWEEPS, Evidence
from dropedge_lab.report.papers.findings import summary
from dropedge_lab.report.papers.headlines import headlines
from dropedge_lab.report.papers.parts import Parts, own_parts, papers_parts

__all__ = ["PAPERS_SWEEPS", "SWEEPS", "results_page"]

_OPENING = (
    "Each finding here comes from repeated searches, or from a model's published settings."
    " A gain is in points of test score, with its 95% interval in brackets."
    " Our runs of [the two papers' own experiments](#the-papers-protocol) follow further down."
)
_PAPERS = "These tables redo the experiments of Huang et al. (DropEdge) and Chen et al. (GCNII)."
_ONE_SEARCH = (
    " The claims below rest on one search in each searched cell, or on a recipe. They hold for the"
    " chosen settings only, and another search could reverse a small difference."
)
_NAMES = (
    "Original is a model trained without DropEdge. Most tables name a model as `model=` does: `gcn`"
    " is a GCN with no bias term, `gcn_b` is the usual one with a bias, and `gcnii_star` is"
    " GCNII\\*."
    " `dropedge-lab report table=results` writes this page."
)


def results_page(experiments: Mapping[str, Experiment]) -> str:
    """Write the page in Markdown, from the experiments that are named after its sweeps."""
    evidence = Evidence(experiments)
    if not evidence.runs:
        raise InputError("No sweep of the results page has run; try `dropedge-lab reproduce`.")
    blocks = ["# Results", _OPENING, _items(headlines(evidence)), *_parts(own_parts(evidence), 2)]
    blocks += ["## How to read this page", escape(_method(evidence)), _NAMES]
    rows = (row for section in evidence.sections(*PAPERS_SWEEPS) for row in section.rows)
    about = _PAPERS + _ONE_SEARCH * any(row.searches == 1 for row in rows)
    blocks += ["## The papers' protocol", about, _items(summary(evidence))]
    return "\n\n".join([*blocks, *_parts(papers_parts(evidence), 3)]) + "\n"


def _items(texts: list[str]) -> str:
    return "\n".join(f"- {text}" for text in texts)


def _parts(parts: Parts, level: int) -> Iterator[str]:
    for heading, report in parts:
        yield f"{'#' * level} {heading}"
        yield as_markdown(report, level + 1).strip()


def _method(evidence: Evidence) -> str:
    return (
        f"The tables rest on {plural(len(evidence.runs), 'training')}, search trials included."
        " Every hyper-parameter and depth was chosen by validation score. A comparison sets two"
        " test scores against each other, seed by seed, such as one model at one depth with and"
        " without DropEdge. We call a difference clear if a paired t-test finds it at the 5% level,"
        " after Holm's correction over the comparisons of that finding. Intervals cover the"
        " variation between seeds and, where it was repeated, the luck of the search. They do not"
        " cover the luck of the test set."
    )
