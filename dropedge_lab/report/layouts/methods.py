"""`table=methods`: a row for each backbone and method, and a column for each data set."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from dropedge_lab.records import FAIR, NO_METHOD, NO_SEARCH, PAPER
from dropedge_lab.report.aggregate.rows import NOT_RUN, SKIPPED, Row, mean
from dropedge_lab.report.compare.comparisons import Comparisons
from dropedge_lab.report.compare.contenders import Contender, Ranking, rankings
from dropedge_lab.report.compare.gain import EQUIVALENT, HELPS, HURTS
from dropedge_lab.report.compare.sections import Section, labelled, setting_text
from dropedge_lab.report.layouts import captions, cells
from dropedge_lab.report.layouts.flat import flatten, paired
from dropedge_lab.report.layouts.pooled import pooled_table, pools_in
from dropedge_lab.report.layouts.verdicts import explained
from dropedge_lab.report.table import Group, Report, Result, Table

_MARKS = {HELPS: " ↑", HURTS: " ↓", EQUIVALENT: " ≈"}
_NAMES = {"method": "Method", "model": "Model", "depth": "Depth", "sampler": "Sampler"}
_RULES = {
    FAIR: "each row is tuned separately on each data set",
    PAPER: "none is not tuned, but reuses the hyper-parameters chosen with edges dropped, which"
    " favours dropping them",
    NO_SEARCH: "every row runs fixed settings",
}


def methods_report(sections: list[Section], comparisons: Comparisons) -> Report:
    """A table for each protocol. Its rows are the values of `by`, tested against the reference."""
    found, by = rankings(sections, comparisons), comparisons.by
    against = f"{by}={setting_text(comparisons.reference)}"
    shown = [comparisons.at_best[row] for row in _rows(found) if row in comparisons.at_best]
    if comparisons.reference is None:
        names = ", ".join(dict.fromkeys(side.settings[by] for side in comparisons.sides))
        notes = [f"Nothing is tested, as {by}=none did not run. Set reference= to one of {names}."]
    elif any(each.verdict in _MARKS for each in shown):
        notes = [f"Against {against}: ↑ helps, ↓ hurts, ≈ equivalent."]
    else:
        notes = [f"No row is shown to be better than, worse than or equivalent to {against}."]
    notes += captions.stand_ins(shown, comparisons.reference) * (by == "model")
    tables = []
    for protocol, same_protocol in groupby(found, key=lambda ranking: ranking.protocol):
        own = [section for section in sections if section.protocol == protocol]
        tables.append(_table(list(same_protocol), own, comparisons))
        if pools := pools_in(own, comparisons):
            tables.append(pooled_table(pools, _NAMES.get(by, by), against))
            shown += pools
    data = [item for ranking in found for item in _data(ranking, comparisons)]
    return explained(Report(tables, notes + captions.symbols(_rows(found)), data), shown)


def _table(found: list[Ranking], kept: list[Section], comparisons: Comparisons) -> Table:
    rows, by = _rows(found), comparisons.by
    used = {section for ranking in found for each in ranking.contenders for section in each.rows}
    models = {row.model for section in kept for row in section.rows}
    sections = [section for section in comparisons.sections if section in used]
    shown = [_only(section, set(rows)) for section in sections]
    n = cells.usual_n(rows)
    depths = sorted({row.depth for s in kept for row in s.rows if row.status != SKIPPED})
    with_depth = by != "depth" and len(depths) > 1
    caption = [_columns(sections), captions.method(*shown, rule=_RULES[sections[0].protocol])]
    if with_depth:
        caption.append(captions.DEPTH_NOTE)
    elif len(depths) == 1:
        caption.append(f"The depth is {depths[0]}.")
    notes = [*_rank_notes(found, sections), *_reference_notes(found, comparisons)]
    headers, problems = _headers(sections), defaultdict(list)
    for section, header in zip(sections, headers, strict=True):
        for note in captions.problems(section.with_models(models)):
            problems[note].append(header)
    notes += [f"On {captions.in_words(where)}: {note}" for note, where in problems.items()]
    if absent := sorted(models - {row.model for row in rows}):
        notes.append(f"Left out, since no grid varied their {by}: {captions.in_words(absent)}.")
    return Table(
        f"Test scores by {by}",
        " ".join(caption),
        ["Method" if by == "model" else "Model", _NAMES.get(by, by), *headers, "Average rank"],
        [Group([*_lines(each, sections, n, with_depth, comparisons)]) for each in found],
        labels=2,
        notes=notes,
    ).without_blanks()


def _lines(
    ranking: Ranking, sections: list[Section], n: int, with_depth: bool, comparisons: Comparisons
) -> Iterator[list[str]]:
    bold = set()
    for section in sections:
        finished = ranking.finished(section).values()
        means = {row: row.scale.metric.sign * (row.test_mean or 0) for row in finished}
        bold |= _best(means, max, digits=section.scale.decimals)
    averages = _average_ranks(ranking)
    leaders = _best(averages, min, digits=2)

    def result(row: Row | None, absent: str) -> str:
        text = cells.score(row, n, with_depth=with_depth) if row else absent
        if row is None or not row.test_scores:
            return text
        mark = _MARKS.get(cells.verdict(comparisons.at_best.get(row)), "")
        return Result(text + mark, row, bold=row in bold)

    for each in ranking.contenders:
        rank = Result(f"{averages[each]:.2f}", bold=each in leaders) if each in averages else ""
        scores = [result(each.rows.get(section), NOT_RUN) for section in sections]
        yield [_name(ranking), each.label, *scores, rank]
        others: dict[str, dict[Section, Row]] = defaultdict(dict)
        for section, row in each.others:
            beside = {"beside": row.beside} if row.beside else {}
            others[labelled(each.label, {"depth": row.depth} | beside)][section] = row
        for label, rows in others.items():
            yield [_name(ranking), label, *(result(rows.get(s), "") for s in sections), ""]


def _best(values: Mapping[Any, float], pick: Any, digits: int) -> set[Any]:
    """Those that print the same as the best. One alone is not the best of anything."""
    rounded = {each: round(value, digits) for each, value in values.items()}
    return {
        each for each in rounded if len(rounded) > 1 and rounded[each] == pick(rounded.values())
    }


def _average_ranks(ranking: Ranking) -> dict[Contender, float]:
    ranks = list(ranking.ranks.values())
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
            details.append(section.scale.metric.title)
        headers.append(f"{section.name} ({', '.join(details)})" if details else section.name)
    return headers


def _columns(sections: list[Section]) -> str:
    """A sentence that gives each column's metric and split."""
    metrics: dict[str, list[str]] = defaultdict(list)
    for section in sections:
        metrics[section.scale.name].append(f"{section.name} ({section.split} split)")
    parts = (f"{metric} on {captions.in_words(names)}" for metric, names in metrics.items())
    return f"Scores are {'; '.join(parts)}."


def _rank_notes(found: list[Ranking], sections: list[Section]) -> Iterator[str]:
    if any(len(ranking.finished(section)) > 1 for ranking in found for section in sections):
        yield (
            "Bold marks the best mean in each group of rows. Ranks are within the group too, with 1"
            " the best. Only cells that have all their seeds take part."
        )
    headers = dict(zip(sections, _headers(sections), strict=True))
    for ranking in found:
        name, ranked = _name(ranking), ranking.ranks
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
        others = [c for c in ranking.contenders if c.sides[0].settings[ranking.by] != reference]
        if any(r.n and r not in comparisons.at_best for each in others for r in each.rows.values()):
            untested.append(_name(ranking))
        if len(ranking.contenders) - len(others) > 1:
            yield (
                f"{_name(ranking)} has several rows of {setting_text(reference)}. A row is tested"
                " against the one with its own settings, or else the best by validation."
            )
    if untested:
        yield (
            f"Some cells of {captions.in_words(untested)} are not compared:"
            f" {setting_text(reference)} has no result at the same depth and settings."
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
