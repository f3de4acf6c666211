"""The results page on what helps a deep GCN: each method, a shallow GCN and GCNII against it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from dropedge_lab.records import NO_METHOD
from dropedge_lab.report.aggregate.rows import Row, best_by_validation
from dropedge_lab.report.aggregate.statistics import HELPS, HURTS
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.papers.contests import Contest, contest_report, finished, label, name
from dropedge_lab.report.papers.findings import DEEP, graph_names
from dropedge_lab.report.papers.gains import clear_alone, judged, stated
from dropedge_lab.report.table import Group, Report, Table

_MODEL, _SHALLOW = "gcn_b", 2


@dataclass(frozen=True)
class _Entries:
    """One graph's finished rows. `methods` are on the deep GCN, the best by validation first."""

    section: Section
    alone: Row
    methods: list[Row]
    shallow: Row | None
    gcnii: Row | None

    @property
    def rivals(self) -> list[Row]:
        return [row for row in (*self.methods, self.shallow, self.gcnii) if row]


def _entries(sections: Sequence[Section]) -> Iterator[_Entries]:
    for section in sections:
        rows = finished(section)
        plain = {(row.model, row.depth): row for row in rows if row.method == NO_METHOD}
        methods = [
            r for r in rows if (r.model, r.depth) == (_MODEL, DEEP) and r.method != NO_METHOD
        ]
        methods.sort(key=lambda row: -(row.val_mean or 0))
        if alone := plain.get((_MODEL, DEEP)):
            others = plain.get((_MODEL, _SHALLOW)), plain.get(("gcnii", DEEP))
            yield _Entries(section, alone, methods, *others)


def deep_gcn(sections: list[Section]) -> Report:
    """A table for each graph, and one of the depths at which some methods also ran."""
    contests = [
        Contest(each.section, {label(row): row for row in (each.alone, *each.rivals)})
        for each in _entries(sections)
    ]
    order = "The methods are in order of validation score."
    report = contest_report(contests, "each row is tuned separately", order)
    return replace(report, tables=[*report.tables, *filter(None, map(_by_depth, sections))])


def at_several_depths(section: Section) -> dict[str, dict[int, Row]]:
    """The GCN alone and with each method that ran at several depths; empty if no method did."""
    found: dict[str, dict[int, Row]] = {}
    for row in sorted(finished(section), key=lambda row: (row.method != NO_METHOD, row.depth)):
        if row.model == _MODEL:
            line = "GCN alone" if row.method == NO_METHOD else f"With {name(row.method)}"
            found.setdefault(line, {})[row.depth] = row
    several = {line: rows for line, rows in found.items() if len(rows) > 1}
    return several if len(several) > 1 else {}


def _by_depth(section: Section) -> Table | None:
    lines, n = at_several_depths(section), captions.seeds_stated(section)
    depths = sorted({depth for rows in lines.values() for depth in rows})
    rows = [[line, *(cells.score(its.get(d), n) for d in depths)] for line, its in lines.items()]
    title = captions.title(section, f"{captions.test_score(section)} by depth")
    caption = "Mean ± sd. Each depth is tuned separately, as above."
    return Table(title, caption, ["Layers", *map(str, depths)], [Group(rows)]) if rows else None


def deep_gcn_headlines(sections: list[Section]) -> Iterator[str]:
    """Items of Markdown: which methods help, and whether the depth is then worth having."""
    contests = [each for each in _entries(sections) if each.alone.searches > 1 and each.methods]
    where = f"On [{graph_names(each.section.name for each in contests)}](#what-helps-a-deep-gcn)"
    yield from _what_helps(contests, where)
    yield from _against_shallow(contests, where)


def _what_helps(contests: list[_Entries], where: str) -> Iterator[str]:
    pairs = defaultdict(list)
    for contest in contests:
        for row in contest.methods:
            pairs[name(row.method)].append((row, contest.alone))
    if not (found := judged(pairs)):
        return
    gains = {key: f"{stated(it.gain)} for {key}" for key, (it, _) in found.items()}
    helping, hurting = ([k for k, (_, w) in found.items() if w == word] for word in (HELPS, HURTS))
    largest = max(found, key=lambda key: found[key][0].gain.mean)
    text = (
        f"**Of {captions.plural(len(found), 'method')}, {len(helping) or 'none'} clearly"
        f" help{'s' * (len(helping) < 2)} a GCN of {DEEP} layers.** {where}, the"
        f" {'mean' if helping else 'largest mean'} gain is"
        f" {captions.in_words([gains[key] for key in helping or [largest]])}."
    )
    if hurting:
        text += f" Here {captions.in_words(hurting)} clearly hurt{'s' * (len(hurting) < 2)}."
    yield text


def _against_shallow(contests: list[_Entries], where: str) -> Iterator[str]:
    pairs = defaultdict(list)
    for each in contests:
        if each.shallow:
            pairs["the deep GCN"].append((best_by_validation(each.methods), each.shallow))
        if each.shallow and each.gcnii:
            pairs["GCNII"].append((each.gcnii, each.shallow))
    if found := judged(pairs):
        beats = (
            "can beat" if any(w == HELPS for _, w in found.values()) else "does not clearly beat"
        )
        gains = (f"{stated(it.gain)} for {key}" for key, (it, _) in found.items())
        yield (
            f"**A model of {DEEP} layers {beats} a GCN of {_SHALLOW}.** {where}, the mean"
            f" difference is {', and '.join(gains)}.{_graph_by_graph(pairs) * (len(contests) > 1)}"
            " The deep GCN has its best method by validation."
        )


def _graph_by_graph(pairs: Mapping[str, Sequence[tuple[Row, Row]]]) -> str:
    parts = [
        f"{key} is clearly {'ahead' if word == HELPS else 'behind'} on {graph_names(graphs)}"
        for (key, word), graphs in clear_alone(pairs).items()
    ]
    return f" Graph by graph, {'; '.join(parts)}." if parts else ""
