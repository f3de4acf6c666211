"""Lays out the results page's tables of scores. A note names the models that were not run."""

from dataclasses import replace
from typing import NamedTuple

from dropedge_lab.records import FAIR
from dropedge_lab.report.aggregate.rows import NOT_RUN, SKIPPED, Row
from dropedge_lab.report.aggregate.statistics import Difference, holm, verdicts
from dropedge_lab.report.compare.sections import BEST, Line, Section, difference
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.layouts.depth import depth_report
from dropedge_lab.report.published import published
from dropedge_lab.report.table import Group, Report, Table

# The table with verdicts opens the page, where a reader does not know `model=` names yet.
_MODEL_NAMES = {
    "gcn": "GCN without bias",
    "gcn_b": "GCN with bias",
    "resgcn": "ResGCN",
    "jknet": "JKNet",
    "appnp": "APPNP",
}


class _Verdict(NamedTuple):
    """A gain's verdict, with the Holm-corrected p-value that decides it. Both are text."""

    p_value: str = ""
    word: str = ""


def by_sampler(sections: list[Section]) -> Report:
    """Lay out Table 6, which compares two samplers and has no original arm."""
    notes = []
    for section in sections:
        rows = {row.sampler: row for row in section.rows}
        if gap := difference(rows.get("feature"), rows.get("uniform")):
            gain = cells.gain_with_interval(gap, captions.seeds_stated(section))
            notes.append(f"On {section.name}, feature minus uniform, paired by seed: {gain}.")
    report = every_cell(sections)
    return replace(report, notes=[*notes, *report.notes])


def by_depth(sections: list[Section]) -> Report:
    """A column for each depth or, if that would mostly say `not run`, a row for each that ran."""
    tables = []
    trimmed = [s.with_lines(line for line in s.lines if not _has_not_run(line)) for s in sections]
    for section, ran in zip(sections, trimmed, strict=True):
        if 2 * sum(row.status == NOT_RUN for row in ran.rows) < len(ran.rows):
            (table,) = depth_report([ran], None).tables
            tables.append(replace(table, notes=_problems(section)))
        else:
            tables += every_cell([section]).tables
    return Report(tables, depth_report(trimmed, None).notes)


def at_best_depth(sections: list[Section]) -> Report:
    """Lay out each model at its best depth, and note the models that lack some depths."""
    notes = []
    for section in sections:
        if ran := [_depths_run(line) for line in section.lines if _is_partly_run(line)]:
            notes.append(f"On {section.name}, only these depths were run: {'; '.join(ran)}.")
    report = every_cell([section.at_best_depth() for section in sections])
    return replace(report, notes=[*notes, *report.notes])


def _is_partly_run(line: Line) -> bool:
    return len({bool(row.n) for row in line.rows.values() if row.status != SKIPPED}) == 2


def _depths_run(line: Line) -> str:
    depths = sorted({row.depth for row in line.rows.values() if row.n})
    return f"{line.name} {', '.join(map(str, depths))}"


def every_cell(sections: list[Section]) -> Report:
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


def _problems(section: Section) -> list[str]:
    """The usual notes, but with only the models named that were not run at any depth."""
    notes = captions.problems(section, name_not_run=False)
    absent = [line.name for line in section.lines if _has_not_run(line)]
    return notes + [f"Not run: {captions.in_words(absent)}."] * bool(absent)


def _has_not_run(line: Line) -> bool:
    return {row.status for row in line.rows.values()} - {SKIPPED} == {NOT_RUN}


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
            arms = line.pair(depth)
            figures = [published(row, best=best) if row else None for row in arms]
            if all(row.status in (SKIPPED, NOT_RUN) for row in arms if row):
                continue
            name, verdict = line.name, judged.get((line, depth), _Verdict())
            if section.protocol == FAIR and name in _MODEL_NAMES:
                name = _MODEL_NAMES[name]
            outcomes[name if best else f"{name} at depth {depth}"] = line.gain(depth), verdict.word
            rows.append(
                [
                    name,
                    "" if best else str(depth),
                    *(score_with_interval(row, n, with_depth=best) for row in arms),
                    cells.gain_with_interval(line.gain(depth), n),
                    *verdict,
                    *(cells.figure(figure, with_depth=best) for figure in figures),
                ]
            )
    names = "Original", cells.treatment(section, several="With method")
    method = captions.method(section, statistic="Mean [95% interval]")
    return Table(
        captions.title(section, captions.test_score(section)),
        f"{method} The number in parentheses is the depth." if best else method,
        [
            *("Model", "Depth", *names, "Gain", "Corrected p", "Verdict"),
            *(f"Published {name}" for name in names),
        ],
        [Group(rows)],
        notes=[*captions.borderline_notes(outcomes), *_problems(section)],
    ).without_blanks()


def score_with_interval(row: Row | None, n: int, *, with_depth: bool = False) -> str:
    """Format a test score with its 95% interval, as in `86.1 [85.7, 86.6] (2)`."""
    if row is None or row.test_mean is None:
        return cells.score(row, n)
    text = f"{100 * row.test_mean:.1f}" + (cells.COLLAPSED if row.collapsed else "")
    if interval := row.test_interval:
        text += f" [{100 * interval[0]:.1f}, {100 * interval[1]:.1f}]"
    return text + (f" ({row.depth})" if with_depth else "") + cells.count(row.n, n)
