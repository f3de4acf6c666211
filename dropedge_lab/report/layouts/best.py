"""`table=best`: each backbone at its best depth, in the shape of Huang et al.'s Table 3."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace

from dropedge_lab.records import FAIR
from dropedge_lab.report.aggregate.rows import Row
from dropedge_lab.report.compare.comparisons import Comparisons, Contrast
from dropedge_lab.report.compare.sections import BEST, Line, Section
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.layouts.baseline import baseline_table
from dropedge_lab.report.layouts.flat import against_baseline, flatten, rows_of
from dropedge_lab.report.layouts.pooled import pooled_table, pools_in
from dropedge_lab.report.layouts.verdicts import explained
from dropedge_lab.report.published import published
from dropedge_lab.report.table import Group, Report, Table


def best_report(
    sections: list[Section], methods: Comparisons, baseline: Comparisons | None
) -> Report:
    """A table for each section, and one that sets comparable data sets side by side."""
    gains, gaps = methods.at_best, baseline.at_best if baseline else {}
    chosen = [section.with_lines(_lines(section, gains)) for section in sections]
    tables = []
    comparable: dict[Hashable, list[Section]] = defaultdict(list)
    for section, whole in zip(chosen, sections, strict=True):
        is_even = all(
            {r.depth for r in line.originals if r.n} == {r.depth for r in line.treated if r.n}
            for line in whole.lines
            if line.originals and line.treated
        )
        notes = [captions.SHARED_DEPTHS_NOTE] * (not is_even) + captions.problems(whole)
        tables.append(replace(_table(section, gains), notes=notes))
        if baseline:
            tables.append(baseline_table(whole, baseline.reference_name, gaps, best=True))
        comparable[whole.split, whole.metric, whole.protocol].append(whole.at_best_depth())
    tables += [_side_by_side(several) for several in comparable.values() if len(several) > 1]

    rows = [*dict.fromkeys([*rows_of(chosen), *(row for row in rows_of(sections) if row in gaps)])]
    data = [flatten(row, gains, against_baseline(gaps.get(row)), best=True) for row in rows]
    pools = pools_in((each for each in sections if each.protocol == FAIR), methods)
    tables += [pooled_table(pools, "Method", methods.reference_name)] if pools else []
    notes = captions.legend(chosen, has_gains=any(row in gains for row in rows))
    shown = [own[row] for own in (gains, gaps) for row in rows if row in own]
    return explained(Report(tables, notes, data), shown + pools)


def _lines(section: Section, gains: Mapping[Row, Contrast]) -> Iterator[Line]:
    """Each line as it is compared; then any row that validation prefers, which has no partner."""
    for _, family in section.by_label():
        compared = [line.as_compared(gains) for line in family.lines]
        yield from compared
        shown = set(family.with_lines(compared).rows)
        for line, _, row in family.at_best_depth().shown():
            if row not in shown:
                own = {} if row.is_original else line.own
                yield replace(line.with_best([row]), method=row.method, own=own)


def _table(section: Section, gains: Mapping[Row, Contrast]) -> Table:
    n, rows = captions.seeds_stated(section), []
    for line in section.lines:
        arms = _, treated = line.pair(BEST)
        gain = gains.get(treated) if treated else None
        rows.append(
            [
                line.name,
                *(cells.score(row, n, with_depth=True) for row in arms),
                cells.gain_with_interval(gain, n),
                cells.verdict(gain),
                *map(_published, arms),
            ]
        )
    ours, theirs = (cells.treatment(section, several=f"{w} method") for w in ("With", "with"))
    return Table(
        captions.title(section, f"{captions.test_score(section)} at the best depth"),
        f"{captions.method(section)} {captions.DEPTH_NOTE}",
        [
            "Model",
            cells.original(section),
            ours,
            "Gain [95% CI]",
            "Verdict",
            f"Published {cells.original(section)}",
            f"Published {theirs}",
        ],
        [Group(rows)],
        key=section.key,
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
        key="all",
    ).without_blanks()


def _published(row: Row | None) -> str:
    return cells.figure(published(row, best=True), with_depth=True) if row else ""
