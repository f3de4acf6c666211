"""Writes the results page: our findings, then our tables beside the papers' figures."""

from collections.abc import Mapping

from dropedge_lab.errors import InputError
from dropedge_lab.records import Experiment
from dropedge_lab.report.formats.markdown import as_markdown, escape
from dropedge_lab.report.layouts.captions import plural
from dropedge_lab.report.papers.evidence import ON_THE_PAGE, SWEEPS, Evidence
from dropedge_lab.report.papers.findings import summary
from dropedge_lab.report.papers.parts import parts

__all__ = ["ON_THE_PAGE", "SWEEPS", "results_page"]

_OPENING = (
    "We redid many of the experiments of Huang et al. (DropEdge) and Chen et al. (GCNII)."
    " This is what we found."
)
_NAMES = (
    "Original is a model trained without DropEdge. Most tables name a model as `model=` does: `gcn`"
    " is a GCN with no bias term, `gcn_b` is the usual one with a bias, and `gcnii_star` is"
    " GCNII\\*."
    " `dropedge-lab report table=results` writes this page."
)


def results_page(experiments: Mapping[str, Experiment]) -> str:
    """Write the page in Markdown, from the experiments that are named after the papers' sweeps."""
    evidence = Evidence(experiments)
    if not evidence.runs:
        raise InputError("None of the papers' sweeps has a result; run `dropedge-lab reproduce`.")
    blocks = ["# Results", _OPENING, "\n".join(f"- {item}" for item in summary(evidence))]
    blocks += ["## How to read this page", escape(_method(evidence)), _NAMES]
    for heading, report in parts(evidence):
        blocks += [f"## {heading}", as_markdown(report).strip()]
    return "\n\n".join(blocks) + "\n"


def _method(evidence: Evidence) -> str:
    return (
        f"The tables rest on {plural(len(evidence.runs), 'training')}, search trials included."
        " Every hyper-parameter and depth was chosen by validation score. A comparison sets two"
        " test scores against each other, seed by seed, such as one model at one depth with and"
        " without DropEdge. We call a difference clear if a paired t-test finds it at the 5% level,"
        " after Holm's correction over the comparisons of that finding. Intervals cover the"
        " variation between seeds, but not the luck of the search or of the test set."
    )
