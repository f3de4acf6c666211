"""`table=methods`: a row for each backbone and method, and a column for each data set."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from dropedge_lab.records import FAIR, NO_SEARCH, PAPER
from dropedge_lab.report.aggregate.rows import NOT_RUN, PARTIAL, SKIPPED, Row, frozen, mean
from dropedge_lab.report.compare.comparisons import Comparisons
from dropedge_lab.report.compare.contenders import Contender, Ranking, rankings
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.layouts.flat import flatten, paired
from dropedge_lab.report.layouts.marks import mark
from dropedge_lab.report.layouts.pooled import pooled_table, pools_in
from dropedge_lab.report.layouts.row_names import RowNames
from dropedge_lab.report.layouts.verdicts import explained
from dropedge_lab.report.table import Bold, Group, Report, Table

_RULES = {
    FAIR: "each row is tuned separately on each data set",
    PAPER: "the model alone is not tuned, but reuses the hyper-parameters chosen with edges"
    " dropped, which favours dropping them",
    NO_SEARCH: "every row runs fixed settings",
}
_RANK = "Average rank"


def methods_report(sections: list[Section], comparisons: Comparisons) -> Report:
    """A table for each protocol. Its rows are the values of `by`, tested against the reference.

    If the test nodes are in groups, those are the columns, and each data set has its own table.
    """
    parts: dict[tuple[str, str], list[Section]] = defaultdict(list)
    for section in sections:
        parts[section.protocol, _whole(section).name * bool(_group(section))].append(section)
    by, against = comparisons.by, comparisons.reference_name
    found, tables, pools = [], [], []
    for key in sorted(parts, key=lambda key: key[0]):
        if own := rankings(parts[key], comparisons):
            found += own
            tables.append(_table(own, parts[key], comparisons))
            if _group(parts[key][0]):
                tables += _gains_by_group(own, parts[key], comparisons)
            elif pooled := pools_in(parts[key], comparisons):
                tables.append(pooled_table(pooled, RowNames(own).heading, against))
                pools += pooled
    shown = [comparisons.at_best[row] for row in _rows(found) if row in comparisons.at_best]
    notes = []
    if comparisons.reference is None:
        names = ", ".join(dict.fromkeys(side.settings[by] for side in comparisons.sides))
        notes = [f"Nothing is tested, as {by}=none did not run. Set reference= to one of {names}."]
    elif not any(map(mark, shown)):
        notes = [f"No row is shown to be better than, worse than or equivalent to {against}."]
    notes += captions.stand_ins(shown, against) * (by == "model")
    data = [item for ranking in found for item in _data(ranking, comparisons)]
    return explained(Report(tables, notes + captions.units(_rows(found)), data), shown + pools)


def _group(section: Section) -> str:
    return section.details.get("group", "")


def _whole(section: Section) -> Section:
    """Named without its group."""
    return replace(section, details={k: v for k, v in section.details.items() if k != "group"})


def _used(found: list[Ranking], comparisons: Comparisons) -> list[Section]:
    used = {section for ranking in found for each in ranking.contenders for section in each.rows}
    return [section for section in comparisons.sections if section in used]


def _table(found: list[Ranking], kept: list[Section], comparisons: Comparisons) -> Table:
    rows, by, names = _rows(found), comparisons.by, RowNames(found)
    models = {row.model for section in kept for row in section.rows}
    sections = _used(found, comparisons)
    shown = [_only(section, set(rows)) for section in sections]
    n = cells.usual_n(rows)
    depths = sorted({row.depth for s in kept for row in s.rows if row.status != SKIPPED})
    with_depth = by != "depth" and len(depths) > 1
    caption = [_columns(sections), captions.method(*shown, rule=_RULES[sections[0].protocol])]
    if with_depth:
        caption.append(captions.DEPTH_NOTE)
    elif len(depths) == 1:
        caption.append(f"The depth is {depths[0]}.")
    is_searched = any(row.trials for row in rows)
    headers, problems = _headers(sections), defaultdict(list)
    for section, header in zip(sections, headers, strict=True):
        for note in captions.problems(section.with_models(models), is_any_searched=is_searched):
            problems[note].append(_whole(section).name if _group(section) else header)
    notes = [*_rank_notes(found, sections), *_reference_notes(found, comparisons)]
    notes += [
        f"On {captions.in_words([*dict.fromkeys(w)])}: {note}" for note, w in problems.items()
    ]
    if absent := sorted(models - {row.model for row in rows}):
        notes.append(f"Left out, since no grid varied their {by}: {captions.in_words(absent)}.")
    if group := rows[0].group:
        sizes = [f"{row.group.size:,}" for row in (each.rows[0] for each in sections) if row.group]
        caption.append(f"The groups have {captions.in_words(sizes)} test nodes.")
    return Table(
        f"Test scores by {rows[0].style.of(by)}" + (f" and {group.by}" if group else ""),
        " ".join(caption),
        [*names.header, *headers, _RANK],
        [Group([*_lines(each, names, sections, n, with_depth, comparisons)]) for each in found],
        labels=len(names.header),
        notes=notes,
        key=_whole(sections[0]).key if group else "",
    ).without_blanks()


def _gains_by_group(
    found: list[Ranking], kept: list[Section], comparisons: Comparisons
) -> list[Table]:
    sections, names, n = _used(found, comparisons), RowNames(found), cells.usual_n(_rows(found))

    def gain(row: Row | None) -> str:
        contrast = comparisons.at_best.get(row) if row else None
        return cells.gain_with_interval(contrast, n) + mark(contrast)

    groups = [
        Group(
            [[*names.of(r, c, {}), *(gain(c.rows.get(s)) for s in sections)] for c in r.contenders]
        )
        for r in found
    ]
    whole = _whole(kept[0])
    table = Table(
        captions.title(whole, f"gain over {comparisons.reference_name} in each group"),
        f"The gain in {captions.test_score(whole)}, in {captions.gain_unit(whole.scale)}, with its"
        " 95% interval.",
        [*names.header, *_headers(sections)],
        groups,
        labels=len(names.header),
        key=f"{whole.key} gain",
    ).without_blanks()
    return [table] * bool(table.rows)


def _lines(
    ranking: Ranking,
    names: RowNames,
    sections: list[Section],
    n: int,
    with_depth: bool,
    comparisons: Comparisons,
) -> Iterator[list[str]]:
    bold = {row for each in sections for row in ranking.best_means(each, of_at_least=2)}
    averages = _average_ranks(ranking) if _has_ranks(sections) else {}
    leaders = _first_ranked(averages)

    def result(row: Row | None, absent: str) -> str:
        text = cells.score(row, n, with_depth=with_depth) if row else absent
        if row is None or not row.test_scores:
            return text
        return (Bold if row in bold else str)(text + mark(comparisons.at_best.get(row)))

    for each in ranking.contenders:
        rank = f"{averages[each]:.2f}" if each in averages else ""
        scores = [result(each.rows.get(section), NOT_RUN) for section in sections]
        yield [*names.of(ranking, each, {}), *scores, Bold(rank) if each in leaders else rank]
        others: dict[Any, tuple[dict[str, Any], dict[Section, Row]]] = {}
        for section, row in each.others:
            more = {"depth": row.depth} | ({"beside": row.beside} if row.beside else {})
            others.setdefault(frozen(more), (more, {}))[1][section] = row
        for more, rows in others.values():
            yield [*names.of(ranking, each, more), *(result(rows.get(s), "") for s in sections), ""]


def _has_ranks(sections: list[Section]) -> bool:
    """One column has nothing to average, and groups of nodes differ in size."""
    return len(sections) > 1 and not _group(sections[0])


def _first_ranked(averages: Mapping[Contender, float]) -> set[Contender]:
    """Those that print the same as the best. One alone is not the best of anything."""
    rounded = {each: round(rank, 2) for each, rank in averages.items()}
    return {each for each in rounded if len(rounded) > 1 and rounded[each] == min(rounded.values())}


def _average_ranks(ranking: Ranking) -> dict[Contender, float]:
    ranks = list(ranking.ranks.values())
    return {each: mean(own[each] for own in ranks) or 0 for each in (ranks[0] if ranks else ())}


def _headers(sections: list[Section]) -> list[str]:
    """Each data set's name, with its split and metric where the name alone could mislead."""
    if _group(sections[0]):
        return [*map(_group, sections)]
    headers = []
    for section in sections:
        splits = {other.split for other in sections if other.name == section.name}
        details = [section.split] * (len(splits) > 1)
        if len({other.metric for other in sections}) > 1:
            details.append(section.scale.metric.title)
        headers.append(f"{section.name} ({', '.join(details)})" if details else section.name)
    return headers


def _columns(sections: list[Section]) -> str:
    """A sentence that gives each column's metric and split."""
    kinds: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for section in sections:
        name = _whole(section).name if _group(section) else section.style.of(section.dataset)
        kinds[section.scale.name][section.split][name] = None
    parts = (
        f"{metric} "
        + " and ".join(f"on {captions.in_words([*own])} ({s} split)" for s, own in splits.items())
        for metric, splits in kinds.items()
    )
    return f"Scores are {'; '.join(parts)}."


def _rank_notes(found: list[Ranking], sections: list[Section]) -> Iterator[str]:
    if any(row.status == PARTIAL for row in _rows(found)):
        yield "Only cells that have all their seeds are bold or ranked."
    if not _has_ranks(sections):
        return
    if any(ranking.ranks for ranking in found):
        yield "Ranks are within each group of rows, with 1 the best."
    headers = dict(zip(sections, _headers(sections), strict=True))
    for ranking in found:
        name, ranked = ranking.name(), ranking.ranks
        for section in ranked:
            rows = ranking.finished(section)
            if any(row is not each.rows[section] for each, row in rows.items()):
                yield f"On {headers[section]}, {name} is ranked at the depths that all ran."
        if ranked and (others := [text for s, text in headers.items() if s not in ranked]):
            yield (
                f"The ranks of {name} leave out {captions.in_words(others)}, where some rows lack a"
                " full result."
            )
        elif not ranked and len({c for s in sections for c in ranking.finished(s)}) > 1:
            yield f"{name} has no ranks: on no data set do all its rows have a full result."


def _reference_notes(found: list[Ranking], comparisons: Comparisons) -> Iterator[str]:
    reference, untested = comparisons.reference, []
    if any(each.others for ranking in found for each in ranking.contenders):
        yield captions.SHARED_DEPTHS_NOTE
    for ranking in found if reference is not None else ():
        others = [c for c in ranking.contenders if c.value != reference]
        if any(r.n and r not in comparisons.at_best for each in others for r in each.rows.values()):
            untested.append(ranking.name())
        if len(ranking.contenders) - len(others) > 1:
            yield (
                f"{ranking.name()} has several rows of {comparisons.reference_name}. A row is"
                " tested against the one with its own settings, or else the best by validation."
            )
    if untested:
        yield (
            f"Some cells of {captions.in_words(untested)} are not compared:"
            f" {comparisons.reference_name} has no result at the same depth and settings."
        )


def _data(ranking: Ranking, comparisons: Comparisons) -> Iterator[dict[str, Any]]:
    averages = _average_ranks(ranking)
    for each in ranking.contenders:
        for section, row in [*each.rows.items(), *each.others]:
            pool = comparisons.pooled.get(next(side for side in each.sides if row in side.rows))
            ranked = each if row is each.rows[section] else None
            more = {
                "rank": ranked and ranking.ranks.get(section, {}).get(ranked),
                "average_rank": ranked and averages.get(ranked),
                "test_scores": list(row.test_scores.values()),
                **paired("pooled", pool),
                "pooled_cells": pool and pool.result.cells,
                "pooled_verdict": pool and pool.verdict,
            }
            yield flatten(row, comparisons.at_best, more, best=ranking.by != "depth")


def _rows(found: Sequence[Ranking]) -> list[Row]:
    contenders = (each for ranking in found for each in ranking.contenders)
    return [row for each in contenders for _, row in [*each.rows.items(), *each.others]]


def _only(section: Section, rows: set[Row]) -> Section:
    """The section with only these rows, so that the caption counts their seeds and trials."""
    return section.with_lines(
        replace(line, rows={k: row for k, row in line.rows.items() if row in rows})
        for line in section.lines
    )
