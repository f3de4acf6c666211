"""The results page: the papers' tables beside ours, and what became of their claims."""

from collections.abc import Mapping

from dropedge_lab.errors import InputError
from dropedge_lab.records import Experiment
from dropedge_lab.report.formats.markdown import as_markdown, escape
from dropedge_lab.report.layouts.captions import plural
from dropedge_lab.report.papers.claims import claims
from dropedge_lab.report.papers.evidence import SWEEPS, Evidence
from dropedge_lab.report.papers.parts import parts

__all__ = ["SWEEPS", "results_page"]


def results_page(experiments: Mapping[str, Experiment]) -> str:
    """Markdown, from the experiments that are named after the papers' sweeps."""
    evidence = Evidence(experiments)
    if not evidence.runs:
        raise InputError("None of the papers' sweeps has a result; run `dropedge-lab reproduce`.")
    blocks = ["# Results", "\n".join(f"- {claim}" for claim in claims(evidence))]
    blocks.append(escape(_method(evidence)))
    for heading, report in parts(evidence):
        blocks += [f"## {heading}", as_markdown(report).strip()]
    return "\n\n".join(blocks) + "\n"


def _method(evidence: Evidence) -> str:
    return (
        f"The tables rest on {plural(len(evidence.runs), 'training')}, search trials included."
        " Every setting and depth was chosen by validation. Intervals are over seeds, and leave out"
        " the luck of the search and of the test set. A claim counts a difference as shown if a"
        " paired t-test finds it at 5%, after Holm's correction over that claim's comparisons."
        " The page is written by the command report table=results."
    )
