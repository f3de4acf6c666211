"""Writes a table's title, caption and notes: what was measured, how, and what went wrong."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from textwrap import shorten

from dropedge_lab.records import DROPEDGE, FAIR, NO_SEARCH, PAPER
from dropedge_lab.report.aggregate.rows import (
    DROPPED,
    NOT_RUN,
    PARTIAL,
    UNSCORED,
    Row,
    belongs_to_method,
    varying,
)
from dropedge_lab.report.aggregate.scale import Scale
from dropedge_lab.report.compare.comparisons import Contrast
from dropedge_lab.report.compare.sections import BEST, Section
from dropedge_lab.report.layouts.cells import original, treatment, usual_n
from dropedge_lab.report.published import QUOTED, TABLE_4, published

SAME_ANSWER = "giving every node the same answer"
SHARED_DEPTHS_NOTE = (
    "The two sides of a comparison choose among the depths that both ran. What only one side ran is"
    " shown, and not compared."
)
DEPTH_NOTE = "The number in parentheses is the depth, chosen by mean validation score."
_PROTOCOLS = {
    FAIR: "{1} and {0} are tuned separately",
    PAPER: "{1} reuses the hyper-parameters chosen for {0}, which favours {0}",
}
_MAX_NAMED = 6  # cells named in one note


def title(section: Section, subject: str) -> str:
    return f"{section.name}, {section.split} split: {subject}"


def test_score(section: Section) -> str:
    return score_name(section, "test")


def score_name(section: Section, part: str) -> str:
    scale = section.scale if part == "test" else section.val_scale
    return f"{part} {scale.name}"


def difference(ours: str, theirs: str, scale: Scale) -> str:
    """What a gain is, as in `DropEdge minus Original, in percentage points`."""
    first, second = (ours, theirs)[:: scale.metric.sign]
    return f"{first} minus {second}, in {gain_unit(scale)}"


def gain_unit(scale: Scale) -> str:
    return "percentage points" if scale.metric.is_percentage else "the target's units"


def trivial_answer(rows: Iterable[Row], verb: str) -> str:
    """What the trivial predictor does. Only runs that predict classes record a majority."""
    has_classes = all(run.majority_acc is not None for row in rows for run in row.runs)
    return f"always {verb} the commonest class" if has_classes else SAME_ANSWER


def method(*sections: Section, statistic: str = "Mean ± sd", rule: str = "") -> str:
    """The caption: the tuning, and the numbers of trials and seeds. Sections share a protocol.

    rule: replaces the usual words on how the protocol treats the arms.
    """
    protocol, treated = sections[0].protocol, treatment(*sections)
    shown = [row for section in sections for row in section.rows if row.n]
    if protocol == NO_SEARCH:
        is_dropedge = treated == sections[0].style.method(DROPEDGE)
        alone = "at drop rate 0" if is_dropedge else "with no method"
        how = f"No search: {rule or f'{original(sections[0])} is the same model {alone}'}."
    else:
        counts = [row.trials for row in shown or sections[0].rows if row.trials]
        if not rule and len({row.method for section in sections for row in section.rows}) == 1:
            rule = f"no comparison with and without {treated}"
        elif protocol == FAIR and shown and not counts:
            rule = "every arm runs fixed settings"
        rule = rule or _PROTOCOLS[protocol].format(treated, original(sections[0]))
        budget = f"{_between(counts, 'trial')} per search" if counts else ""
        if any(row.searches > 1 for row in shown):
            searches = [row.searches for row in shown if row.searches]
            budget += f" and {_between(searches, 'search', 'searches')} in each arm"
        how = f"With {budget}: {rule}." if counts else f"No search: {rule}."
    if not shown:
        return f"{how} No seed has finished."
    n = usual_n(shown)
    unless = "" if all(row.n == n for row in shown) else ", unless another n is shown"
    summary = f"{statistic} over" if any(row.n > 1 for row in shown) else "From"
    if chosen := {each.val_scale.metric.title for each in sections if each.chosen_by}:
        how += f" Every choice was made by validation {' or '.join(sorted(chosen))}."
    return f"{how} {summary} n={plural(n, 'seed')}{unless}.{_splits(shown)}{_classes(shown)}"


def _between(counts: Sequence[int], noun: str, nouns: str = "") -> str:
    low, high = min(counts), max(counts)
    number = str(high) if low == high else f"{low} to {high}"
    return f"{number} {noun if high == 1 else nouns or f'{noun}s'}"


def _classes(rows: Sequence[Row]) -> str:
    """Sentences that name the class behind a model such as `pyg`, unless the rows' labels do."""
    key = "model.class_name"
    named = {(r.model, r.settings[key]) for r in rows if key in r.settings and key not in r.axes}
    named = {pair for pair in named if pair[0] not in rows[0].style.names}
    return "".join(f" The model {model} is {name}." for model, name in sorted(named))


def _splits(rows: Sequence[Row]) -> str:
    """Sentences on the rows whose runs had different splits."""
    kinds: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row.splits > 1:
            by_search = len({(run.repeat, run.split_index) for run in row.runs}) == row.searches
            unit = "search" if by_search and row.runs[0].split_index is not None else "seed"
            is_given = row.split.startswith("given")
            how = "the next of the given splits" if is_given else "its own random split"
            kinds[f"ach {unit} has {how}."].append(row)
    text = ""
    for kind, own in kinds.items():
        graphs = in_words([*{row.style.of(row.dataset): None for row in own}])
        text += f" E{kind}" if len(own) == len(rows) else f" On {graphs}, e{kind}"
    seen = [run.test_seen for row in rows if row.trials for run in row.runs if run.split_index]
    if any(seen):
        text += (
            f" The search used split 0, where {fmean(filter(None, seen)):.0%} of the other splits'"
            " test nodes are training or validation nodes."
        )
    return text


def seeds_stated(*sections: Section) -> int:
    """The number of seeds that the caption states, and that a score therefore need not."""
    return usual_n(row for section in sections for row in section.rows)


def problems(section: Section, *, is_any_searched: bool = False) -> list[str]:
    """Notes on what failed or is missing in the section, even in cells that its table omits.

    is_any_searched: another section of its table was.
    """
    cells: dict[str, list[str]] = defaultdict(list)
    dropped: dict[str, None] = {}
    for line, _, row in section.shown():
        name = f"{line.name_of(row)} depth {row.depth} {row.method_name}"
        if row.diverged:
            cells["diverged runs count with their best epoch before that"].append(name)
        if row.status == UNSCORED:
            cells["no stored predictions to score in this metric"].append(name)
        if row.status == DROPPED:
            dropped[f"{line.label} depth {row.depth} ({row.reason})"] = None
        elif row.reason:
            cells[shorten(row.reason, 200, placeholder="…").rstrip(".:")].append(name)
        elif row.status == PARTIAL:
            cells["unfinished"].append(name)
        elif row.status == NOT_RUN:
            cells[NOT_RUN].append(name)
    notes = [f"{why[0].upper()}{why[1:]} ({first_few(names)})." for why, names in cells.items()]
    if dropped:
        notes.append(f"Dropped from the race, by validation score: {'; '.join(dropped)}.")
    if section.protocol == NO_SEARCH:
        notes += _mixed_settings(section) + _other_differences(section)
    elif (is_any_searched or any(r.trials for r in section.rows)) and (
        fixed := _unsearched(section)
    ):
        notes.append(f"These ran a recipe or fixed settings, with no search: {'; '.join(fixed)}.")
    if any("setup" in row.axes for row in section.rows):
        notes.append(
            "setup=earlier marks a search from before the data, search space or settings changed."
        )
    return notes


def legend(sections: Sequence[Section], *, has_gains: bool, cites: bool = True) -> list[str]:
    """Notes that explain the gain, the units and the published figures in these tables."""
    shown = [(row, depth == BEST) for section in sections for _, depth, row in section.shown()]
    kinds: dict[str, set[str]] = defaultdict(set)
    for scale in (section.scale for section in sections):
        kinds[difference(treatment(*sections), original(sections[0]), scale)].add(
            scale.metric.title
        )
    gain = " ".join(
        f"Gain{f' in {in_words(sorted(titles))}' * (len(kinds) > 1)}: {text}."
        for text, titles in kinds.items()
    )
    return [gain] * has_gains + units([row for row, _ in shown]) + _sources(shown) * cites


def stand_ins(contrasts: Iterable[Contrast], model: str) -> list[str]:
    """A note if another `model` lacked a method that it is compared under."""
    names = {c.reference.method_name for c in contrasts if c.row.method != c.reference.method}
    return [f"Where {model} did not run with a method, its {name} score is used." for name in names]


def units(rows: Sequence[Row]) -> list[str]:
    errors = sorted({r.scale.metric.title for r in rows if not r.scale.metric.higher_is_better})
    return [f"{name} is in the target's units, and lower is better." for name in errors]


def in_words(names: Sequence[str]) -> str:
    """Join names as in `a, b and c`."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def plural(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _sources(rows: Iterable[tuple[Row, bool]]) -> list[str]:
    """A note that cites the published figures, and says why ours may differ from them."""
    cited = {(f.source, row.model) for row, best in rows if (f := published(row, best=best))}
    if not cited:
        return []
    note = f"Published: {'; '.join(sorted({source for source, _ in cited}))}."
    huang = {model for source, model in cited if source.startswith("Huang") and source != TABLE_4}
    if huang - {*QUOTED}:
        note += " Huang et al. report one run after a search, so a mean over seeds may be lower."
    if any(source == TABLE_4 for source, _ in cited):
        note += " Table 4 is a mean of 20 runs, at a dropout and drop rate that it does not state."
    if "appnp" in huang:
        note += " Their later APPNP code propagates hidden features; ours propagates class scores."
    return [note]


def _unsearched(section: Section) -> list[str]:
    """Names of the lines that ran without a search, with the depths if only some did."""
    groups: dict[str, list[Row]] = defaultdict(list)
    for line, _, row in section.shown():
        if row.n:
            groups[line.label if row.is_original else line.name].append(row)
    names = []
    for name, rows in groups.items():
        depths = sorted({row.depth for row in rows if not row.trials})
        if depths and any(row.trials for row in rows):
            names.append(f"{name} depth {', '.join(map(str, depths))}")
        elif depths:
            names.append(name)
    return names


def _mixed_settings(section: Section) -> list[str]:
    """Notes on the lines whose depths ran with different settings, and so do not compare."""
    notes = {}
    for line in section.lines:
        for arm in (line.originals, line.treated):
            rows = [row for row in arm if row.n]
            names = varying(row.settings | {"drop_rate": row.drop_rate} for row in rows)
            if names:
                notes[line.label] = ", ".join(sorted(names))
    return [f"The depths of {label} also differ in {names}." for label, names in notes.items()]


def _other_differences(section: Section) -> list[str]:
    """Notes on the methods whose runs differ from the original's in a setting that both have.

    The method's file may fix it, or the user may have changed it between two commands.
    """
    notes = []
    for line in section.lines:
        for row in line.treated:
            original, _ = line.pair(row.depth)
            if original and original.n and row.n:
                differing = varying([original.settings, row.settings])
                if names := ", ".join(sorted(n for n in differing if not belongs_to_method(n))):
                    notes.append(f"{line.full_name(row)} differs from {line.label} in {names}.")
    return list(dict.fromkeys(notes))


def first_few(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
    separator = "; " if any("," in name for name in names) else ", "
    return separator.join(names[:_MAX_NAMED]) + more
