"""The results page's opening list. It rests on repeated searches and recipes alone."""

from collections.abc import Iterator
from statistics import fmean

from dropedge_lab.records import ORIGINAL
from dropedge_lab.report.aggregate.rows import OK, Row
from dropedge_lab.report.aggregate.statistics import TOO_FEW, verdicts
from dropedge_lab.report.compare.pooling import pooled
from dropedge_lab.report.layouts import cells
from dropedge_lab.report.papers.evidence import DROPEDGE_SWEEP, STRONG_BASELINES, Evidence
from dropedge_lab.report.papers.findings import DEEP, graph_names
from dropedge_lab.report.published import published

_VERDICTS = {
    "helps": "DropEdge helps",
    "hurts": "DropEdge hurts",
    "no evidence": "We find no evidence that DropEdge helps",
}
_SHALLOW, _DEEP = "shallow models", f"models of {DEEP} layers or more"


def headlines(evidence: Evidence) -> list[str]:
    """An item of Markdown for each finding."""
    return [*_dropedge(evidence), *_strong_baselines(evidence)]


def _dropedge(evidence: Evidence) -> Iterator[str]:
    groups: dict[str, list[tuple[Row, Row]]] = {_SHALLOW: [], _DEEP: []}
    for line in (line for each in evidence.sections(DROPEDGE_SWEEP) for line in each.lines):
        for row in line.treated:
            original = line.rows.get((ORIGINAL, row.depth))
            if original and all(r.status == OK and r.searches > 1 for r in (row, original)):
                groups[_DEEP if row.depth >= DEEP else _SHALLOW].append((row, original))
    found = {models: each for models, pairs in groups.items() if (each := pooled(pairs))}
    words = dict(zip(found, verdicts([each.gain for each in found.values()]), strict=True))
    for models, pairs in groups.items():
        if words.get(models, TOO_FEW) == TOO_FEW:
            yield f"**We have not yet tested** DropEdge on {models} with repeated searches."
            continue
        each = found[models]
        gain = f"{cells.points(each.gain.mean)} points"
        if interval := cells.interval(each.gain):
            gain += f", with a 95% interval of {interval}"
        yield (
            f"**{_VERDICTS[words[models]]} {models}.** Over [{each.cells} comparisons]"
            f"(#does-dropedge-help) on {graph_names(row.dataset for row, _ in pairs)}, its mean"
            f" gain in accuracy is {gain}. It is ahead in {each.ahead or 'none'} of them."
        )


def _strong_baselines(evidence: Evidence) -> Iterator[str]:
    gaps = [
        row.test_mean - figure.fraction
        for section in evidence.sections(*STRONG_BASELINES)
        for row in section.rows
        if row.test_mean and (figure := published(row, best=False)) and figure.fraction
    ]
    if len(gaps) > 1:
        mean = fmean(gaps)
        yield (
            f"**The strong baselines average {abs(100 * mean):.1f} points"
            f" {'below' if mean < 0 else 'above'} their published scores.** Over [{len(gaps)}"
            f" recipes](#strong-baselines), the difference runs from {cells.points(min(gaps))} to"
            f" {cells.points(max(gaps))} points."
        )
