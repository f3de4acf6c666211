"""Turns rows into dictionaries, for JSON and CSV. Scores are unrounded fractions."""

from collections.abc import Mapping, Sequence
from typing import Any

from dropedge_lab.records import ORIGINAL
from dropedge_lab.report.aggregate.rows import Row, mean
from dropedge_lab.report.aggregate.statistics import Difference
from dropedge_lab.report.compare.contenders import method_of
from dropedge_lab.report.compare.sections import BEST, Line, Section, difference
from dropedge_lab.report.published import published


def export(
    sections: Sequence[Section],
    *,
    verdicts: Mapping[Line, str] | None = None,
    baseline_rows: Mapping[Row, Row] | None = None,
    settings: bool = False,
) -> list[dict[str, Any]]:
    """A dictionary for each row of the sections. Each option adds its keys to all of them."""
    items, has_methods = [], any(section.has_methods for section in sections)
    repeats = any(row.parts for section in sections for row in section.rows)
    for section in sections:
        for line, depth, row in section.shown():
            is_treated = row.arm != ORIGINAL
            more: dict[str, Any] = {"method": method_of(row)} if has_methods else {}
            if repeats:
                more["searches"] = row.searches
            if verdicts is not None:
                more["verdict"] = verdicts.get(line) if is_treated else None
            if baseline_rows is not None:
                baseline_row = baseline_rows.get(row)
                for name in ("model", "depth", "arm"):
                    more[f"baseline_{name}"] = getattr(baseline_row, name, None)
                more |= paired("baseline_diff", difference(row, baseline_row))
            gain = line.gain(depth) if is_treated else None
            items.append(flatten(row, gain, more, best=depth == BEST, settings=settings))
    return items


def flatten(
    row: Row, gain: Difference | None, more: dict[str, Any], *, best: bool, settings: bool = False
) -> dict[str, Any]:
    """One row's dictionary, with the keys in `more`. `best` says that its depth was chosen."""
    figure = published(row, best=best)
    item = _summary(row) | paired("diff", gain) | more
    item["published"] = figure and figure.fraction
    item["published_source"] = figure and figure.source
    item["run_ids"] = [run.run_id for run in row.runs]
    if settings:
        item["settings"] = row.settings
        item["command"] = row.runs[0].command if row.runs else None
        if row.parts:
            item["winners"] = [_winner(part) for part in row.parts if part.n]
    return item | {name: value for name, value in row.axes.items() if name not in item}


def _winner(part: Row) -> dict[str, Any]:
    names = ("repeat", "drop_rate", "val_mean", "test_mean", "settings")
    found = {name: getattr(part, name) for name in names}
    return found | {"seeds": list(part.test_scores), "command": part.runs[0].command}


def _summary(row: Row) -> dict[str, Any]:
    names = "dataset split model depth arm drop_rate sampler protocol metric status n"
    names += " val_mean test_mean test_std trials data_hash"
    return {name: getattr(row, name) for name in names.split()} | {
        "reason": row.reason or None,
        "collapsed": row.collapsed,
        "seconds_mean": mean(run.seconds for run in row.runs),
        "rewire_seconds_mean": mean(run.rewire_seconds for run in row.runs),
        "epochs_mean": mean(run.epochs for run in row.runs),
        "seeds": [run.seed for run in row.runs],
    }


def paired(prefix: str, gap: Difference | None) -> dict[str, Any]:
    low, high = gap.interval if gap and gap.interval else (None, None)
    values = {"mean": gap and gap.mean, "low": low, "high": high}
    values |= {"n": gap and gap.n, "p": gap and gap.p_value}
    return {f"{prefix}_{name}": value for name, value in values.items()}
