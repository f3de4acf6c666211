"""`table=methods`: a row for each backbone and method, and a column for each data set."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from dropedge_lab.records import FAIR, NO_METHOD, NO_SEARCH, PAPER
from dropedge_lab.report.aggregate.rows import NOT_RUN, SKIPPED, Row, mean
from dropedge_lab.report.aggregate.statistics import (
    HELPS,
    HURTS,
    MIN_PAIRS,
    TOO_FEW,
    Difference,
    verdicts,
)
from dropedge_lab.report.compare.contenders import (
    Contender,
    Ranking,
    choose_reference,
    rankings,
)
from dropedge_lab.report.compare.sections import Section, difference, labelled, setting_text
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.layouts.flat import flatten
from dropedge_lab.report.layouts.pooled import PooledGains
from dropedge_lab.report.table import Group, Report, Result, Table

_MARKS = {HELPS: " ↑", HURTS: " ↓"}
_NAMES = {"method": "Method", "model": "Model", "depth": "Depth", "sampler": "Sampler"}
_RULES = {
    FAIR: "each row is tuned separately on each data set",
    PAPER: "none is not tuned, but reuses the hyper-parameters chosen with edges dropped, which"
    " favours dropping them",
    NO_SEARCH: "every row runs fixed settings",
}


@dataclass(frozen=True)
class _Tests:
    """Each row's difference from its reference, and the verdict on it."""

    gains: Mapping[Row, Difference]
    verdicts: Mapping[Row, str]


def methods_report(sections: list[Section], by: str, reference: object) -> Report:
    """A table for each protocol. Its rows are the values of `by`, tested against `reference`."""
    found = rankings(sections, by)
    reference = choose_reference(found, by, reference)
    gains = {
        row: gain
        for ranking in found
        for each in ranking.contenders
        for section, row in each.rows.items()
        if (gain := difference(row, ranking.reference_row(each, section, reference)))
    }
    tests = _Tests(gains, dict(zip(gains, verdicts(list(gains.values())), strict=True)))
    tables, data = [], []
    for _, same_protocol in groupby(found, key=lambda ranking: ranking.protocol):
        members = list(same_protocol)
        used = {
            section for ranking in members for each in ranking.contenders for section in each.rows
        }
        tables.append(_table(members, [s for s in sections if s in used], by, reference, tests))
        pooled = _pooled(members, by, reference)
        tables += pooled.tables(_NAMES.get(by, by), f"{by}={setting_text(reference)}")
        data += [item for ranking in members for item in _data(ranking, by, tests, pooled)]
    notes = [_test_note(found, by, reference, tests), *captions.symbols(_rows(found))]
    return Report(tables, notes, data)


def _pooled(found: list[Ranking], by: str, reference: Any) -> PooledGains:
    """Every depth counts here, against the reference at the same depth."""
    pairs = defaultdict(list)
    for ranking in found:
        for each in ranking.contenders:
            for section, rows in each.depths.items():
                for row in rows:
                    depth = None if by == "depth" else row.depth
                    other = ranking.reference_row(each, section, reference, depth)
                    pairs[_label(each)].append((row, other))
    return PooledGains(pairs)


def _label(contender: Contender) -> str:
    return labelled(setting_text(contender.value), contender.own)


def _table(
    found: list[Ranking], sections: list[Section], by: str, reference: Any, tests: _Tests
) -> Table:
    rows = _rows(found)
    shown = [_only(section, set(rows)) for section in sections]
    n = cells.usual_n(rows)
    depths = sorted({row.depth for s in sections for row in s.rows if row.status != SKIPPED})
    with_depth = by != "depth" and len(depths) > 1
    caption = [_columns(sections), captions.method(*shown, rule=_RULES[sections[0].protocol])]
    if with_depth:
        caption.append(captions.DEPTH_NOTE)
    elif len(depths) == 1:
        caption.append(f"The depth is {depths[0]}.")
    if tests.gains.keys() & rows:
        caption.append(captions.scope(rows) or "A verdict holds for the chosen settings only.")
    notes = [*_rank_notes(found, sections), *_reference_notes(found, reference, tests)]
    headers, problems = _headers(sections), defaultdict(list)
    for section, header in zip(sections, headers, strict=True):
        for note in captions.problems(section):
            problems[note].append(header)
    notes += [f"On {captions.in_words(where)}: {note}" for note, where in problems.items()]
    if absent := sorted({r.model for s in sections for r in s.rows} - {r.model for r in rows}):
        notes.append(f"Left out, since no grid varied their {by}: {captions.in_words(absent)}.")
    return Table(
        f"Test scores by {by}",
        " ".join(caption),
        ["Method" if by == "model" else "Model", _NAMES.get(by, by), *headers, "Average rank"],
        [Group(list(_ranking_rows(ranking, sections, n, with_depth, tests))) for ranking in found],
        labels=2,
        notes=notes,
    ).without_blanks()


def _ranking_rows(
    ranking: Ranking, sections: list[Section], n: int, with_depth: bool, tests: _Tests
) -> Iterator[list[str]]:
    bold = {section: _best(ranking.finished(section), max, digits=3) for section in sections}
    averages = _average_ranks(ranking)
    leaders = _best(averages, min, digits=2)
    for each in ranking.contenders:
        scores = []
        for section in sections:
            row = each.rows.get(section)
            text = cells.score(row, n, with_depth=with_depth) if row else NOT_RUN
            if row and row.n:
                mark = _MARKS.get(tests.verdicts.get(row, ""), "")
                text = Result(text + mark, row, bold=each in bold[section])
            scores.append(text)
        rank = Result(f"{averages[each]:.2f}", bold=each in leaders) if each in averages else ""
        yield [_name(ranking), _label(each), *scores, rank]


def _best(values: Mapping[Contender, float], pick: Any, digits: int) -> set[Contender]:
    """Those that print the same as the best. One alone is not the best of anything."""
    rounded = {each: round(value, digits) for each, value in values.items()}
    return {
        each for each in rounded if len(rounded) > 1 and rounded[each] == pick(rounded.values())
    }


def _average_ranks(ranking: Ranking) -> dict[Contender, float]:
    ranks = list(ranking.ranks().values())
    return {each: mean(own[each] for own in ranks) or 0 for each in (ranks[0] if ranks else ())}


def _name(ranking: Ranking) -> str:
    """As in `gcn_b + pairnorm model.hidden=64`."""
    rest = dict(ranking.shared)
    model, method = rest.pop("model", ""), rest.pop("method", "")
    names = [model] if model and method == NO_METHOD else filter(None, [model, method])
    return labelled(" + ".join(names), rest).strip()


def _headers(sections: list[Section]) -> list[str]:
    """Each data set's name, with its split and metric where the name alone could mislead."""
    headers = []
    for section in sections:
        splits = {other.split for other in sections if other.name == section.name}
        details = [section.split] * (len(splits) > 1)
        if len({other.metric for other in sections}) > 1:
            details.append(captions.metric_name(section))
        headers.append(f"{section.name} ({', '.join(details)})" if details else section.name)
    return headers


def _columns(sections: list[Section]) -> str:
    """A sentence that gives each column's metric and split."""
    metrics: dict[str, list[str]] = defaultdict(list)
    for section in sections:
        metrics[captions.metric_name(section)].append(f"{section.name} ({section.split} split)")
    parts = (f"{metric} (%) on {captions.in_words(names)}" for metric, names in metrics.items())
    return f"Scores are {'; '.join(parts)}."


def _rank_notes(found: list[Ranking], sections: list[Section]) -> Iterator[str]:
    if any(len(ranking.finished(section)) > 1 for ranking in found for section in sections):
        yield (
            "Bold marks the best mean in each group of rows. Ranks are within the group too, with 1"
            " the best. Only cells that have all their seeds take part."
        )
    headers = dict(zip(sections, _headers(sections), strict=True))
    for ranking in found:
        name, ranked = _name(ranking), ranking.ranks()
        if ranked and (others := [text for s, text in headers.items() if s not in ranked]):
            yield (
                f"The ranks of {name} leave out {captions.in_words(others)}, where some rows lack a"
                " full result."
            )
        elif not ranked and len({c for s in sections for c in ranking.finished(s)}) > 1:
            yield f"{name} has no ranks: on no data set do all its rows have a full result."


def _reference_notes(found: list[Ranking], reference: Any, tests: _Tests) -> Iterator[str]:
    untested = []
    for ranking in found if reference is not None else ():
        others = [each for each in ranking.contenders if each.value != reference]
        if any(row.n and row not in tests.gains for each in others for row in each.rows.values()):
            untested.append(_name(ranking))
        if len(ranking.contenders) - len(others) > 1:
            yield (
                f"{_name(ranking)} has several rows of {setting_text(reference)}. A row is tested"
                " against the one with its own settings, or else the best by validation."
            )
    if untested:
        yield (
            f"Some cells of {captions.in_words(untested)} are not tested: {setting_text(reference)}"
            " has no result on the same seeds."
        )


def _test_note(found: list[Ranking], by: str, reference: Any, tests: _Tests) -> str:
    if reference is None:
        values = dict.fromkeys(each.value for ranking in found for each in ranking.contenders)
        names = ", ".join(values)
        return f"Nothing is tested, as {by}=none did not run. Set reference= to one of {names}."
    against = f"{by}={setting_text(reference)}"
    tested = sum(verdict != TOO_FEW for verdict in tests.verdicts.values())
    if not tested:
        return f"Nothing is tested against {against}: that takes {MIN_PAIRS} seeds on both sides."
    level = captions.significance(tested)
    note = f"↑ better and ↓ worse than {against}, by a paired t-test {level}"
    too_few = f" A cell with fewer than {MIN_PAIRS} pairs is not tested."
    return f"{note}.{too_few * (tested < len(tests.verdicts))}"


def _data(
    ranking: Ranking, by: str, tests: _Tests, pooled: PooledGains
) -> Iterator[dict[str, Any]]:
    ranks, averages = ranking.ranks(), _average_ranks(ranking)
    for each in ranking.contenders:
        for section, row in each.rows.items():
            more = {
                "verdict": tests.verdicts.get(row),
                "rank": ranks.get(section, {}).get(each),
                "average_rank": averages.get(each),
                "test_scores": list(row.test_scores.values()),
                **pooled.data(_label(each)),
            }
            yield flatten(row, tests.gains.get(row), more, best=by != "depth")


def _rows(found: Sequence[Ranking]) -> list[Row]:
    return [row for ranking in found for each in ranking.contenders for row in each.rows.values()]


def _only(section: Section, rows: set[Row]) -> Section:
    """The section with only these rows, so that the caption counts their seeds and trials."""
    return section.with_lines(
        replace(line, rows={k: row for k, row in line.rows.items() if row in rows})
        for line in section.lines
    )
