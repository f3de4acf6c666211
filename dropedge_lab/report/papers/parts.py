"""The page's tables, in the order of the papers."""

from collections.abc import Iterator
from dataclasses import replace

from dropedge_lab.records import ARMS, DROPEDGE, FAIR, ORIGINAL
from dropedge_lab.report.aggregate.rows import SKIPPED, Row
from dropedge_lab.report.aggregate.statistics import mean_interval, verdicts
from dropedge_lab.report.compare.sections import BEST, Line, Section, difference
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.layouts.depth import depth_report
from dropedge_lab.report.layouts.timing import time_report
from dropedge_lab.report.papers.evidence import Evidence
from dropedge_lab.report.published import published
from dropedge_lab.report.table import Group, Report, Table

_GRAPHS = ("cora", "citeseer", "pubmed")
_TWO_GRAPHS = _GRAPHS[:2]


def parts(evidence: Evidence) -> Iterator[tuple[str, Report]]:
    """Each heading with its tables, and the data sets that it lacks."""
    found = evidence.sections
    for heading, sections, lay_out, graphs in (
        ("The best of each backbone (Huang et al., Table 3)", found("backbones"), _best, _GRAPHS),
        ("With the original arm tuned as hard", found("backbones_fair"), _every, _GRAPHS),
        ("By depth (Huang et al., Table 2)", found("backbones"), _by_depth, _GRAPHS),
        ("Baselines (Huang et al., Table 3)", found("huang_baselines"), _best, _GRAPHS),
        ("Other graphs (Huang et al., Table 4)", found("huang_tables4_5"), _every, _GRAPHS),
        ("Time (Huang et al., Table 5)", found("huang_tables4_5"), time_report, _GRAPHS),
        ("Dropping by features (Huang et al., Table 6)", found("huang_table6"), _weighted, _GRAPHS),
        ("Dropout (Huang et al., §5.3.1)", found("huang_dropout"), _every, _TWO_GRAPHS),
        ("Layer-wise (Huang et al., §5.3.2)", found("huang_layerwise"), _every, _TWO_GRAPHS),
        ("The public split (Chen et al., Table 2)", found("chen_table2"), _best, _GRAPHS),
        ("By depth (Chen et al., Table 3)", found("chen_table3"), _by_depth, _GRAPHS),
    ):
        report = lay_out(sections) if sections else Report([])
        if missing := [name for name in graphs if name not in {s.name for s in sections}]:
            report = replace(report, notes=[f"{', '.join(missing)}: not run.", *report.notes])
        if sections:
            report = replace(report, notes=[*report.notes, _origin(sections)])
        yield heading, report


def _origin(sections: list[Section]) -> str:
    runs = [run for section in sections for row in section.rows for run in (*row.runs, *row.search)]

    def listed(field: str) -> str:
        return ", ".join(sorted({getattr(run, field) or "unknown" for run in runs}))

    return f"Commit: {listed('commit')}. Hardware: {listed('hardware')}."


def _weighted(sections: list[Section]) -> Report:
    """Table 6 has no original arm: its difference is between two samplers."""
    notes = []
    for section in sections:
        rows = {row.sampler: row for row in section.rows if row.arm == DROPEDGE}
        if gap := difference(rows.get("feature"), rows.get("uniform")):
            gain = cells.gain_with_interval(gap, captions.seeds_stated(section))
            notes.append(f"On {section.name}, feature less uniform, paired by seed: {gain}.")
    report = _every(sections)
    return replace(report, notes=[*notes, *report.notes])


def _by_depth(sections: list[Section]) -> Report:
    report = depth_report(sections, None)
    # The cells say which were not run.
    tables = [
        replace(table, notes=[note for note in table.notes if not note.startswith("Not run")])
        for table in report.tables
    ]
    return replace(report, tables=tables)


def _best(sections: list[Section]) -> Report:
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
    """A row for each line and depth, with the interval of each mean."""
    gains = {
        (line, depth): gain
        for section in sections
        for line in section.lines
        for depth in section.depths
        if section.protocol == FAIR and (gain := line.gain(depth))
    }
    judged = dict(zip(gains, verdicts(list(gains.values())), strict=True))
    return Report([_table(section, judged) for section in sections], captions.legend(sections))


def _table(section: Section, judged: dict[tuple[Line, int], str]) -> Table:
    n, rows = captions.seeds_stated(section), []
    for line in section.lines:
        for depth in sorted({depth for _, depth in line.rows}):
            arms = [line.rows.get((arm, depth)) for arm in ARMS]
            figures = [published(row, best=depth == BEST) if row else None for row in arms]
            if all(row.status == SKIPPED for row in arms if row):
                continue
            rows.append(
                [
                    line.name,
                    *(_score(row, n) for row in arms),
                    cells.gain_with_interval(line.gain(depth), n),
                    judged.get((line, depth), ""),
                    *(cells.figure(figure, with_depth=True) for figure in figures),
                ]
            )
    treated = {cells.arm_name(row) for row in section.rows if row.arm == DROPEDGE}
    names = cells.ARM_NAMES[ORIGINAL], " or ".join(sorted(treated))
    method = captions.method(section, statistic="Mean [95% interval]")
    return Table(
        captions.title(section, captions.test_score(section)),
        f"{method} In parentheses, the depth.",
        ["Model", *names, "Gain", "Verdict", *(f"Published {name}" for name in names)],
        [Group(rows)],
        notes=[note for note in captions.problems(section) if not note.startswith("Not run")],
    ).without_blanks()


def _score(row: Row | None, n: int) -> str:
    if row is None or row.test_mean is None:
        return cells.score(row, n)
    text = f"{100 * row.test_mean:.1f}" + (cells.COLLAPSED if row.collapsed else "")
    if interval := mean_interval(list(row.test_scores.values())):
        text += f" [{100 * interval[0]:.1f}, {100 * interval[1]:.1f}]"
    return f"{text} ({row.depth}){cells.count(row.n, n)}"
