"""`table=candidates`: what a sweep that recommends has tried, the best by validation first."""

from collections import Counter
from collections.abc import Sequence

from dropedge_lab.records import NO_METHOD, Record
from dropedge_lab.report.aggregate.rows import DROPPED, SKIPPED, Row, mean
from dropedge_lab.report.aggregate.scale import standing
from dropedge_lab.report.compare.comparisons import Comparisons
from dropedge_lab.report.compare.sections import Section, candidate_name
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.layouts.flat import flatten, rows_of
from dropedge_lab.report.table import Group, Report, Table

_NOTE = "Share is the weight in the ensemble. Seconds are those of one run."


def candidates_report(
    sections: list[Section], methods: Comparisons, ensembles: Sequence[Record]
) -> Report:
    shares = {
        member["study"]: member["weight"]
        for each in ensembles
        for member in each.ensemble["members"]
    }
    data = [
        flatten(row, methods.at_depth, {"share": shares.get(row.study, 0.0)})
        for row in rows_of(sections)
    ]
    return Report([_table(section, shares) for section in sections], [_NOTE], data)


def _table(section: Section, shares: dict[str, float]) -> Table:
    scale, n = section.val_scale, captions.seeds_stated(section)
    rows = sorted(
        (row for row in section.rows if row.n or row.reason),
        key=lambda row: (not row.n, -standing(scale.metric, row.val_mean or 0)),
    )
    lines = []
    for row in rows:
        seconds, share = mean(run.seconds for run in row.runs), shares.get(row.study)
        validation = row.reason.partition("%")[0].split()[0] if row.status == DROPPED else ""
        lines.append(
            [
                candidate_name(row.model, row.depth, NO_METHOD, row.axes, row.style),
                "" if row.is_original else row.method_name,
                validation if row.val_mean is None else scale.text(row.val_mean),
                cells.score(row, n),
                "" if seconds is None else f"{seconds:.1f}",
                f"{share:.0%}" if share else "",
            ]
        )
    absent = Counter(
        row.status for row in section.rows if row not in rows and row.status != SKIPPED
    )
    notes = [f"{captions.plural(count, 'candidate')}: {why}." for why, count in absent.items()]
    notes += [f"{named(row)}: {row.reason}" for row in rows if row.failures]
    if any(row.status == DROPPED for row in rows):
        notes.append("A candidate is dropped if its first score is far behind the leader's.")
    return Table(
        captions.title(section, f"the candidates' {section.scale.name}"),
        captions.method(section, rule="every choice is made on validation"),
        ["Model", "Method", "Validation", "Test", "Seconds", "Share"],
        [Group(lines)],
        labels=2,
        right=True,
        notes=notes,
        key=section.key,
    ).without_blanks()


def named(row: Row) -> str:
    return candidate_name(row.model, row.depth, row.method, row.axes, row.style)
