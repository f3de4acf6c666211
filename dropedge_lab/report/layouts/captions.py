"""The words around a table: what was measured and how, and what went wrong."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from textwrap import shorten

from dropedge_lab.records import ARMS, FAIR, NO_SEARCH, PAPER
from dropedge_lab.report.aggregate.rows import NOT_RUN, PARTIAL, SKIPPED, Row, varying
from dropedge_lab.report.aggregate.statistics import MIN_PAIRS
from dropedge_lab.report.compare.sections import BEST, Section
from dropedge_lab.report.layouts.cells import ARM_NAMES, COLLAPSED, NO_SUCH_DEPTH, usual_n
from dropedge_lab.report.published import QUOTED, TABLE_4, published

COLLAPSE_NOTE = f"{COLLAPSED} Collapsed: the mean includes runs no better than the majority class."
_METRICS = {"macro_f1": "macro-F1", "roc_auc": "ROC AUC"}
_PROTOCOLS = {
    FAIR: "each arm has its own search",
    PAPER: "Original is the DropEdge winner at drop rate 0, which favours DropEdge",
}
_LISTED = 6  # cells named in one note


def title(section: Section, subject: str) -> str:
    return f"{section.name}, {section.split} split: {subject}"


def test_score(section: Section) -> str:
    return score_name(section, "test")


def score_name(section: Section | Row, part: str) -> str:
    return f"{part} {_METRICS.get(section.metric, section.metric)} (%)"


def method(*sections: Section, statistic: str = "Mean ± sd") -> str:
    """The protocol, trials and seeds of sections that share a protocol."""
    protocol = sections[0].protocol
    shown = [row for section in sections for row in section.rows if row.n]
    if protocol == NO_SEARCH:
        how = "Protocol none (no search, 0 trials): Original is drop rate 0."
    else:
        counts = [row.trials for row in shown or sections[0].rows if row.trials] or [0]
        low, high = min(counts), max(counts)
        trials = plural(high, "trial") if low == high else f"{low} to {high} trials"
        rule = _PROTOCOLS[protocol]
        if len({row.arm for section in sections for row in section.rows}) == 1:
            rule = "one arm only"
        budget = f"{trials} a search" if high else "no search"
        how = f"Protocol {protocol}, {budget}: {rule}."
    if not shown:
        return f"{how} No seed has finished."
    n = usual_n(shown)
    unless = "" if all(row.n == n for row in shown) else " unless shown"
    summary = f"{statistic} over" if any(row.n > 1 for row in shown) else "From"
    splits = " Each seed has its own random split." * any(row.varies_split for row in shown)
    return f"{how} {summary} n={plural(n, 'seed')}{unless}.{splits}"


def seeds_stated(*sections: Section) -> int:
    """The n that `method` states."""
    return usual_n(row for section in sections for row in section.rows)


def problems(section: Section) -> list[str]:
    """What failed or is missing in the section, whether or not its table shows that cell."""
    cells: dict[str, list[str]] = defaultdict(list)
    for line, _, row in section.shown():
        name = f"{line.name_of(row)} depth {row.depth} {ARM_NAMES[row.arm]}"
        if row.reason:
            cells[shorten(row.reason, 200, placeholder="…").rstrip(".:")].append(name)
        elif row.status in (PARTIAL, NOT_RUN):
            cells["unfinished" if row.n else NOT_RUN].append(name)
    notes = [f"{why[0].upper()}{why[1:]} ({_some(names)})." for why, names in cells.items()]
    if section.protocol == NO_SEARCH:
        notes += _mixed_settings(section)
    elif fixed := _unsearched(section):
        notes.append(f"From a recipe or fixed settings, with no search: {'; '.join(fixed)}.")
    if any("setup" in row.axes for row in section.rows):
        notes.append("setup=earlier: searched before the data, space or settings changed.")
    return notes


def legend(sections: Sequence[Section]) -> list[str]:
    """An explanation of each sign that the score tables use."""
    shown = [entry for section in sections for entry in section.shown()]
    gains = [gain for line, depth, _ in shown if (gain := line.gain(depth))]
    notes = []
    if gains:
        notes.append("Gain: DropEdge less Original, in points, paired by seed.")
    if any(gain.n < MIN_PAIRS for gain in gains):
        notes[-1] += f" Fewer than {MIN_PAIRS} pairs are too few seeds for an interval."
    if any(gain.n >= MIN_PAIRS and not gain.interval for gain in gains):
        notes[-1] += " A gain that is the same on every seed has no interval."
    if any(row.collapsed for _, _, row in shown):
        notes.append(COLLAPSE_NOTE)
    if skipped := [row for _, _, row in shown if row.status == SKIPPED]:
        other = any(row.sampler != "uniform" for row in skipped)
        refusal = ", or the sampler cannot work on this graph" if other else ""
        notes.append(f"A dash ({NO_SUCH_DEPTH}): the backbone has no such depth{refusal}.")
    return notes + _sources((row, depth == BEST) for _, depth, row in shown)


def plural(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _sources(rows: Iterable[tuple[Row, bool]]) -> list[str]:
    cited = {(f.source, row.model) for row, best in rows if (f := published(row, best=best))}
    if not cited:
        return []
    note = f"Published: {'; '.join(sorted({source for source, _ in cited}))}."
    huang = {model for source, model in cited if source.startswith("Huang") and source != TABLE_4}
    if huang - {*QUOTED}:
        note += " Huang et al. give one seed after a search, so a mean may lie lower."
    if any(source == TABLE_4 for source, _ in cited):
        note += " Table 4 is a mean of 20 runs, at a dropout and drop rate that it does not state."
    if "appnp" in huang:
        note += " Their later APPNP code propagates hidden features; ours propagates class scores."
    return [note]


def _unsearched(section: Section) -> list[str]:
    """Each line that has results from no search, with their depths if it has others too."""
    names = []
    for line in section.lines:
        rows = [row for row in line.rows.values() if row.n]
        depths = sorted({row.depth for row in rows if not row.trials})
        if depths and any(row.trials for row in rows):
            names.append(f"{line.name} depth {', '.join(map(str, depths))}")
        elif depths:
            names.append(line.name)
    return names


def _mixed_settings(section: Section) -> list[str]:
    notes = {}
    for line in section.lines:
        for arm in ARMS:
            rows = [row for row in line.arm(arm) if row.n]
            names = varying(row.settings | {"drop_rate": row.drop_rate} for row in rows)
            if names:
                notes[line.label] = ", ".join(sorted(names))
    return [f"The depths of {label} also differ in {names}." for label, names in notes.items()]


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more
