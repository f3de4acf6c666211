"""Builds the results page's tables, in the order of the papers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from dropedge_lab.records import DROPEDGE, FAIR
from dropedge_lab.report.aggregate.rows import SKIPPED, Row
from dropedge_lab.report.aggregate.statistics import Difference, holm, verdicts
from dropedge_lab.report.compare.sections import BEST, Line, Section, difference
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.layouts.depth import depth_report
from dropedge_lab.report.layouts.timing import time_report
from dropedge_lab.report.papers.evidence import STRONG_BASELINES, Evidence
from dropedge_lab.report.papers.strong_baselines import strong_baselines
from dropedge_lab.report.published import published
from dropedge_lab.report.table import Group, Report, Table

_GRAPHS = ("cora", "citeseer", "pubmed")
_TWO_GRAPHS = _GRAPHS[:2]
# The table with verdicts is also the README's, where a reader does not know `model=` names yet.
_MODEL_NAMES = {
    "gcn": "GCN, no bias",
    "gcn_b": "GCN with bias",
    "resgcn": "ResGCN",
    "jknet": "JKNet",
    "appnp": "APPNP",
}


class _Verdict(NamedTuple):
    """A gain's verdict, with the Holm-corrected p-value that decides it. Both are text."""

    p_value: str = ""
    word: str = ""


def parts(evidence: Evidence) -> Iterator[tuple[str, Report]]:
    """Yield each heading with its tables. Notes name the data sets that were not run."""
    found = evidence.sections
    for heading, sections, lay_out, graphs in (
        ("The best of each backbone (Huang et al., Table 3)", found("backbones"), _best, _GRAPHS),
        ("With the original arm tuned as hard", found("backbones_fair"), _every, _GRAPHS),
        ("By depth (Huang et al., Table 2)", found("backbones"), _by_depth, _GRAPHS),
        ("Baselines (Huang et al., Table 3)", found("huang_baselines"), _best, _GRAPHS),
        ("Other graphs (Huang et al., Table 4)", found("huang_tables4_5"), _every, _GRAPHS),
        ("Time (Huang et al., Table 5)", found("huang_tables4_5"), time_report, _GRAPHS),
        ("Dropping by features (Huang et al., Table 6)", found("huang_table6"), _features, _GRAPHS),
        ("Dropout (Huang et al., §5.3.1)", found("huang_dropout"), _every, _TWO_GRAPHS),
        ("Layer-wise (Huang et al., §5.3.2)", found("huang_layerwise"), _every, _TWO_GRAPHS),
        ("The public split (Chen et al., Table 2)", found("chen_table2"), _best, _GRAPHS),
        ("By depth (Chen et al., Table 3)", found("chen_table3"), _by_depth, _GRAPHS),
    ):
        report = lay_out(sections) if sections else Report([])
        if missing := [name for name in graphs if name not in {s.name for s in sections}]:
            report = replace(
                report, notes=[f"Not run on {captions.listed(missing)}.", *report.notes]
            )
        if sections:
            report = replace(report, notes=[*report.notes, _origin(sections)])
        yield heading, report
    if sections := found(*STRONG_BASELINES):
        report = strong_baselines(sections)
        yield "Strong baselines", replace(report, notes=[*report.notes, _origin(sections)])


def _origin(sections: list[Section]) -> str:
    """A note that names the commits and the hardware behind these sections."""
    runs = [run for section in sections for row in section.rows for run in (*row.runs, *row.search)]

    def listed(field: str) -> str:
        return ", ".join(sorted({getattr(run, field) or "unknown" for run in runs}))

    return f"Commit: {listed('commit')}. Hardware: {listed('hardware')}."


def _features(sections: list[Section]) -> Report:
    """Lay out Table 6, which compares two samplers and has no original arm."""
    notes = []
    for section in sections:
        rows = {row.sampler: row for row in section.rows if row.arm == DROPEDGE}
        if gap := difference(rows.get("feature"), rows.get("uniform")):
            gain = cells.gain_with_interval(gap, captions.seeds_stated(section))
            notes.append(f"On {section.name}, feature minus uniform, paired by seed: {gain}.")
    report = _every(sections)
    return replace(report, notes=[*notes, *report.notes])


def _by_depth(sections: list[Section]) -> Report:
    report = depth_report(sections, None)
    # The table itself says `not run`, so it needs no note that lists them.
    tables = [
        replace(table, notes=[note for note in table.notes if not note.startswith("Not run")])
        for table in report.tables
    ]
    return replace(report, tables=tables)


def _best(sections: list[Section]) -> Report:
    """Lay out each model at its best depth, and note the models that lack some depths."""
    notes = []
    for section in sections:
        if ran := [_depths_run(line) for line in section.lines if _is_partly_run(line)]:
            notes.append(f"On {section.name}, only these depths were run: {'; '.join(ran)}.")
    report = _every([section.at_best_depth() for section in sections])
    return replace(report, notes=[*notes, *report.notes])


def _is_partly_run(line: Line) -> bool:
    return len({bool(row.n) for row in line.rows.values() if row.status != SKIPPED}) == 2


def _depths_run(line: Line) -> str:
    depths = sorted({row.depth for row in line.rows.values() if row.n})
    return f"{line.name} {', '.join(map(str, depths))}"


def _every(sections: list[Section]) -> Report:
    """Lay out a row for each line and depth, with the interval of each mean."""
    gains = {
        (line, depth): gain
        for section in sections
        for line in section.lines
        for depth in section.depths
        if section.protocol == FAIR and (gain := line.gain(depth))
    }
    judged = dict(zip(gains, _judge(list(gains.values())), strict=True))
    notes = captions.legend(sections)
    notes[1:1] = captions.verdict_notes(verdict.word for verdict in judged.values())
    return Report([_table(section, judged) for section in sections], notes)


def _judge(gains: list[Difference]) -> list[_Verdict]:
    corrected = iter(holm([gain.p_value for gain in gains if gain.p_value is not None]))
    texts = ["" if gain.p_value is None else _p_text(next(corrected)) for gain in gains]
    return list(map(_Verdict, texts, verdicts(gains)))


def _p_text(p_value: float) -> str:
    return "under 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _table(section: Section, judged: dict[tuple[Line, int], _Verdict]) -> Table:
    # Each arm has its own best depth, so that goes beside the score and not in a column.
    best = section.depths == [BEST]
    n, rows, outcomes = captions.seeds_stated(section), [], {}
    for line in section.lines:
        for depth in sorted({depth for _, depth in line.rows}):
            arms = [line.rows.get((arm, depth)) for arm in line.arms]
            figures = [published(row, best=best) if row else None for row in arms]
            if all(row.status == SKIPPED for row in arms if row):
                continue
            name, verdict = line.name, judged.get((line, depth), _Verdict())
            if section.protocol == FAIR and name in _MODEL_NAMES:
                name = _MODEL_NAMES[name]
            outcomes[name if best else f"{name} at depth {depth}"] = line.gain(depth), verdict.word
            rows.append(
                [
                    name,
                    "" if best else str(depth),
                    *(_score(row, n, with_depth=best) for row in arms),
                    cells.gain_with_interval(line.gain(depth), n),
                    *verdict,
                    *(cells.figure(figure, with_depth=best) for figure in figures),
                ]
            )
    names = "Original", " or ".join(cells.treated_names(section))
    method = captions.method(section, statistic="Mean [95% interval]")
    problems = [note for note in captions.problems(section) if not note.startswith("Not run")]
    return Table(
        captions.title(section, captions.test_score(section)),
        f"{method} The number in parentheses is the depth." if best else method,
        [
            *("Model", "Depth", *names, "Gain", "Corrected p", "Verdict"),
            *(f"Published {name}" for name in names),
        ],
        [Group(rows)],
        notes=[*captions.borderline_notes(outcomes), *problems],
    ).without_blanks()


def _score(row: Row | None, n: int, *, with_depth: bool) -> str:
    """Format a test score with its 95% interval, as in `86.1 [85.7, 86.6] (2)`."""
    if row is None or row.test_mean is None:
        return cells.score(row, n)
    text = f"{100 * row.test_mean:.1f}" + (cells.COLLAPSED if row.collapsed else "")
    if interval := row.test_interval:
        text += f" [{100 * interval[0]:.1f}, {100 * interval[1]:.1f}]"
    return text + (f" ({row.depth})" if with_depth else "") + cells.count(row.n, n)
