"""The results page's opening list. It rests on repeated searches and recipes alone."""

from collections.abc import Iterable, Iterator, Mapping
from statistics import fmean

from dropedge_lab.records import NO_METHOD
from dropedge_lab.report.aggregate.rows import OK, Row
from dropedge_lab.report.aggregate.statistics import HELPS, HURTS
from dropedge_lab.report.layouts import cells
from dropedge_lab.report.layouts.captions import in_words, plural
from dropedge_lab.report.papers.contests import name
from dropedge_lab.report.papers.deep_gcn import deep_gcn_headlines
from dropedge_lab.report.papers.evidence import (
    DEEP_GCN_SWEEP,
    DROPEDGE_SWEEP,
    STRONG_BASELINES,
    Evidence,
)
from dropedge_lab.report.papers.findings import DEEP, graph_names
from dropedge_lab.report.papers.gains import DROPEDGE_VERDICTS, clear_alone, judged, stated
from dropedge_lab.report.papers.past_baselines import grand_headline, recipe_headline
from dropedge_lab.report.published import published

_SHALLOW, _DEEP = "shallow models", f"models of {DEEP} layers or more"


def headlines(evidence: Evidence) -> list[str]:
    """An item of Markdown for each finding."""
    recipe = recipe_headline(evidence.sections("minesweeper_dropedge"))
    deep = deep_gcn_headlines(evidence.sections(DEEP_GCN_SWEEP))
    grand = grand_headline(evidence.sections("past_grand"), evidence.sections("feng_grand"))
    return [*_dropedge(evidence), *recipe, *deep, *_strong_baselines(evidence), *grand]


def _dropedge(evidence: Evidence) -> Iterator[str]:
    groups: dict[str, list[tuple[Row, Row]]] = {_SHALLOW: [], _DEEP: []}
    for line in (line for each in evidence.sections(DROPEDGE_SWEEP) for line in each.lines):
        for row in line.treated:
            original = line.rows.get((NO_METHOD, row.depth))
            if original and all(r.status == OK and r.searches > 1 for r in (row, original)):
                groups[_DEEP if row.depth >= DEEP else _SHALLOW].append((row, original))
    found, clear = judged(groups), clear_alone(groups)
    for models, pairs in groups.items():
        if models not in found:
            yield f"**We have not yet tested** DropEdge on {models} with repeated searches."
            continue
        each, word = found[models]
        backbones = in_words([*dict.fromkeys(name(row.model) for row, _ in pairs)])
        text = (
            f"**{DROPEDGE_VERDICTS[word]} {models}.** Over [{plural(each.cells, 'comparison')}]"
            f"(#does-dropedge-help) of {backbones} on"
            f" {graph_names(row.dataset for row, _ in pairs)}, its mean gain is"
            f" {stated(each.gain)}. It is ahead in {each.ahead or 'none'} of them."
        )
        text += _one_by_one(clear, models)
        if gaps := _above_published(original for _, original in pairs):
            text += f" Without it, our models average {_distance(gaps)} the paper's."
        yield text


def _one_by_one(clear: Mapping[tuple[str, str], list[str]], models: str) -> str:
    parts = [
        f"{word} in {len(graphs)}, on {graph_names(graphs)}"
        for word in (HELPS, HURTS)
        if (graphs := clear.get((models, word)))
    ]
    return f" Taken one by one, it clearly {', and '.join(parts)}." if parts else ""


def _strong_baselines(evidence: Evidence) -> Iterator[str]:
    gaps = _above_published(r for each in evidence.sections(*STRONG_BASELINES) for r in each.rows)
    if len(gaps) > 1:
        yield (
            f"**The strong baselines average {_distance(gaps)} their published scores.** Over"
            f" [{len(gaps)} recipes](#strong-baselines), the difference runs from"
            f" {cells.points(min(gaps))} to {cells.points(max(gaps))} points."
        )


def _above_published(rows: Iterable[Row]) -> list[float]:
    """Our score minus the published one, for each row that has both."""
    return [
        row.test_mean - figure.fraction
        for row in rows
        if row.test_mean and (figure := published(row, best=False)) and figure.fraction
    ]


def _distance(gaps: list[float]) -> str:
    mean = fmean(gaps)
    return f"{abs(100 * mean):.1f} points {'below' if mean < 0 else 'above'}"
