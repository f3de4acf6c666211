"""`table=best`: each backbone at its best depth, in the shape of Huang et al.'s Table 3."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

from dropedge_lab.records import FAIR
from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.compare.comparisons import baseline_rows, judge
from dropedge_lab.report.compare.sections import BEST, Line, Section
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.layouts.baseline import baseline_table
from dropedge_lab.report.layouts.flat import against_baseline, export
from dropedge_lab.report.layouts.pooled import PooledGains
from dropedge_lab.report.published import published
from dropedge_lab.report.table import Group, Report, Table


def best_report(sections: list[Section], baseline: str | None) -> Report:
    """A table for each section, and one that sets comparable data sets side by side."""
    chosen = [section.at_best_depth() for section in sections]
    verdicts = judge(chosen)
    against = baseline_rows(chosen, baseline) if baseline else {}
    tables = []
    for section, whole in zip(chosen, sections, strict=True):
        judged = {line.name: (line.gain(BEST), verdicts.get(line, "")) for line in section.lines}
        notes = captions.borderline_notes(judged) + captions.problems(whole)
        tables.append(replace(_table(section, verdicts), notes=notes))
        if baseline:
            tables.append(baseline_table(section, baseline, against))

    comparable: dict[Hashable, list[Section]] = defaultdict(list)
    for section in chosen:
        comparable[section.split, section.metric, section.protocol].append(section)
    tables += [_side_by_side(several) for several in comparable.values() if len(several) > 1]

    notes = captions.legend(chosen)
    notes[1:1] = captions.verdict_notes(verdicts.values()) + _pooled(sections).notes()

    def more(line: Line, row: Row) -> dict[str, Any]:
        verdict = None if row.is_original else verdicts.get(line)
        return {"verdict": verdict} | against_baseline(row, against.get(row))

    return Report(tables, notes, export(chosen, more))


def _pooled(sections: list[Section]) -> PooledGains:
    """The gains under the fair protocol, at every depth and not just the best."""
    pairs = defaultdict(list)
    for line in (line for each in sections if each.protocol == FAIR for line in each.lines):
        for row in line.treated:
            original, _ = line.pair(row.depth)
            pairs[cells.variant_name(line, row)].append((row, original))
    return PooledGains(pairs)


def _table(section: Section, verdicts: Mapping[Line, str]) -> Table:
    n, rows = captions.seeds_stated(section), []
    for line in section.lines:
        arms = line.pair(BEST)
        rows.append(
            [
                line.name,
                *(cells.score(row, n, with_depth=True) for row in arms),
                cells.gain_with_interval(line.gain(BEST), n),
                verdicts.get(line, ""),
                *map(_published, arms),
            ]
        )
    ours, theirs = (cells.treatment(section, several=f"{w} method") for w in ("With", "with"))
    return Table(
        captions.title(section, f"{captions.test_score(section)} at the best depth"),
        f"{captions.method(section)} {captions.DEPTH_NOTE}",
        [
            "Model",
            "Original",
            ours,
            "Gain [95% CI]",
            "Verdict",
            "Published Original",
            f"Published {theirs}",
        ],
        [Group(rows)],
    ).without_blanks()


def _side_by_side(sections: list[Section]) -> Table:
    """A column for each data set, and a row for each method with its published figures below."""
    n = captions.seeds_stated(*sections)
    groups: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for index, section in enumerate(sections):
        for line, _, row in section.shown():
            method = line.full_name(row)
            score = cells.score(row, n, with_depth=True)
            for name, text in ((method, score), (f"{method}, published", _published(row))):
                groups[line.label].setdefault(name, [""] * len(sections))[index] = text
    first = sections[0]
    return Table(
        f"All data sets, {first.split} split: {captions.test_score(first)} at the best depth",
        f"{captions.method(*sections)} {captions.DEPTH_NOTE}",
        ["Model", *(section.name for section in sections)],
        [Group([[name, *texts] for name, texts in group.items()]) for group in groups.values()],
    ).without_blanks()


def _published(row: Row | None) -> str:
    return cells.figure(published(row, best=True), with_depth=True) if row else ""
