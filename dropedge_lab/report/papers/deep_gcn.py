"""The results page on what helps a deep GCN: each method, a shallow GCN and GCNII against it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dropedge_lab.records import ORIGINAL
from dropedge_lab.report.aggregate.rows import OK, Row, best_by_validation
from dropedge_lab.report.aggregate.statistics import verdicts
from dropedge_lab.report.compare.sections import Section, difference
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.papers.findings import DEEP, graph_names
from dropedge_lab.report.papers.gains import judged, stated
from dropedge_lab.report.papers.scores import score_with_interval
from dropedge_lab.report.table import Group, Report, Table

_MODEL, _SHALLOW = "gcn_b", 2
_NAMES = {
    "consistency": "a consistency loss",
    "dropedge": "DropEdge",
    "dropedge_nested": "nested DropEdge",
    "dropmessage": "DropMessage",
    "dropnode": "DropNode",
    "nodenorm": "NodeNorm",
    "pairnorm": "PairNorm",
    "skipnode": "SkipNode",
}


@dataclass(frozen=True)
class _Contest:
    """One graph's finished rows. `methods` are on the deep GCN, the best by validation first."""

    section: Section
    alone: Row
    methods: list[Row]
    shallow: Row | None
    gcnii: Row | None

    @property
    def rivals(self) -> list[Row]:
        return [row for row in (*self.methods, self.shallow, self.gcnii) if row]


def _contests(sections: Sequence[Section]) -> Iterator[_Contest]:
    for section in sections:
        rows = [row for row in section.rows if row.status == OK and "setup" not in row.axes]
        plain = {(row.model, row.depth): row for row in rows if row.arm == ORIGINAL}
        methods = [r for r in rows if (r.model, r.depth) == (_MODEL, DEEP) and r.arm != ORIGINAL]
        methods.sort(key=lambda row: -(row.val_mean or 0))
        if alone := plain.get((_MODEL, DEEP)):
            others = plain.get((_MODEL, _SHALLOW)), plain.get(("gcnii", DEEP))
            yield _Contest(section, alone, methods, *others)


def deep_gcn(sections: list[Section]) -> Report:
    """A table for each graph, and one of the depths at which some methods also ran."""
    contests = list(_contests(sections))
    gains = {row: gain for c in contests for row in c.rivals if (gain := difference(row, c.alone))}
    words = dict(zip(gains, verdicts(list(gains.values())), strict=True))
    tables = []
    for contest in contests:
        section, n = contest.section, contest.alone.n
        rows = [
            [
                _label(row),
                score_with_interval(row, n),
                cells.gain_with_interval(gains.get(row), n),
                words.get(row, ""),
            ]
            for row in (contest.alone, *contest.rivals)
        ]
        rule = "each row is tuned separately"
        tables.append(
            Table(
                captions.title(section, captions.test_score(section)),
                captions.method(section, statistic="Mean [95% interval]", rule=rule),
                ["Model", f"Test {captions.metric_name(section)} (%)", "Gain", "Verdict"],
                [Group(rows)],
                notes=captions.problems(section),
            )
        )
    shown = [row for contest in contests for row in (contest.alone, *contest.rivals)]
    notes = [
        "Gain: over the first row, in percentage points, paired by seed. The methods are in order"
        f" of validation score. {captions.scope(shown)}",
        *captions.verdict_notes(words.values()),
        *captions.borderline_notes({_label(row): (gains[row], words[row]) for row in gains}),
        *captions.symbols(shown),
    ]
    return Report([*tables, *filter(None, map(_by_depth, sections))], notes)


def _label(row: Row) -> str:
    name = f"{'GCN' if row.model == _MODEL else 'GCNII'}, {row.depth} layers"
    return name if row.arm == ORIGINAL else f"{name}, with {_name(row.arm)}"


def _name(method: str) -> str:
    return _NAMES.get(method, method)


def at_several_depths(section: Section) -> dict[str, dict[int, Row]]:
    """The GCN alone and with each method that ran at several depths; empty if no method did."""
    found: dict[str, dict[int, Row]] = {}
    for row in sorted(section.rows, key=lambda row: (row.arm != ORIGINAL, row.depth)):
        if (row.model, row.status) == (_MODEL, OK) and "setup" not in row.axes:
            name = "GCN alone" if row.arm == ORIGINAL else f"With {_name(row.arm)}"
            found.setdefault(name, {})[row.depth] = row
    several = {name: rows for name, rows in found.items() if len(rows) > 1}
    return several if len(several) > 1 else {}


def _by_depth(section: Section) -> Table | None:
    lines, n = at_several_depths(section), captions.seeds_stated(section)
    depths = sorted({depth for rows in lines.values() for depth in rows})
    rows = [[name, *(cells.score(its.get(d), n) for d in depths)] for name, its in lines.items()]
    title = captions.title(section, f"{captions.test_score(section)} by depth")
    caption = "Mean ± sd. Each depth is tuned separately, as above."
    return Table(title, caption, ["Layers", *map(str, depths)], [Group(rows)]) if rows else None


def deep_gcn_headlines(sections: list[Section]) -> Iterator[str]:
    """Items of Markdown: which methods help, and whether the depth is then worth having."""
    contests = [each for each in _contests(sections) if each.alone.searches > 1 and each.methods]
    where = f"On [{graph_names(each.section.name for each in contests)}](#what-helps-a-deep-gcn)"
    yield from _what_helps(contests, where)
    yield from _against_shallow(contests, where)


def _what_helps(contests: list[_Contest], where: str) -> Iterator[str]:
    pairs = defaultdict(list)
    for contest in contests:
        for row in contest.methods:
            pairs[_name(row.arm)].append((row, contest.alone))
    if found := judged(pairs):
        gains = [f"{name}, {stated(it.gain)}" for name, (it, w) in found.items() if w == "helps"]
        hurting = [name for name, (_, word) in found.items() if word == "hurts"]
        yield (
            f"**Of {captions.plural(len(found), 'method')}, {len(gains) or 'none'} clearly"
            f" help{'s' * (len(gains) < 2)} a GCN of {DEEP} layers.** {where}:"
            f" {'; '.join(gains) or 'no gain is beyond chance'}."
            + f" Here {captions.listed(hurting)} clearly hurt{'s' * (len(hurting) < 2)}."
            * bool(hurting)
        )


def _against_shallow(contests: list[_Contest], where: str) -> Iterator[str]:
    pairs = defaultdict(list)
    for each in contests:
        if each.shallow:
            best = best_by_validation(each.methods)
            pairs["the deep GCN with its best method by validation"].append((best, each.shallow))
        if each.shallow and each.gcnii:
            pairs["GCNII"].append((each.gcnii, each.shallow))
    if found := judged(pairs):
        beats = (
            "can beat" if any(w == "helps" for _, w in found.values()) else "does not clearly beat"
        )
        gains = (f"{stated(it.gain)} for {name}" for name, (it, _) in found.items())
        yield (
            f"**A model of {DEEP} layers {beats} a GCN of {_SHALLOW}.** {where}, the difference is"
            f" {', and '.join(gains)}."
        )
