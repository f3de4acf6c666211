"""Turns rows into dictionaries, for JSON and CSV. Scores are unrounded fractions."""

from collections.abc import Callable, Sequence
from typing import Any

from dropedge_lab.report.aggregate.rows import Row, mean
from dropedge_lab.report.aggregate.statistics import Difference
from dropedge_lab.report.compare.sections import BEST, Line, Section, difference
from dropedge_lab.report.published import published


def export(
    sections: Sequence[Section], more: Callable[[Line, Row], dict[str, Any]] = lambda *_: {}
) -> list[dict[str, Any]]:
    """A dictionary for each row of the sections. `more` gives the table's own keys."""
    items = []
    for line, depth, row in (each for section in sections for each in section.shown()):
        gain = None if row.is_original else line.gain(depth)
        items.append(flatten(row, gain, more(line, row), best=depth == BEST))
    return items


def flatten(
    row: Row, gain: Difference | None, more: dict[str, Any], *, best: bool
) -> dict[str, Any]:
    """One row's dictionary, with the keys in `more`. `best` says that its depth was chosen."""
    figure = published(row, best=best)
    item = _summary(row) | paired("diff", gain) | more
    item["published"] = figure and figure.fraction
    item["published_source"] = figure and figure.source
    item["run_ids"] = [run.run_id for run in row.runs]
    axes = {"setup": None, **row.axes}
    return item | {name: value for name, value in axes.items() if name not in item}


def against_baseline(row: Row, baseline_row: Row | None) -> dict[str, Any]:
    names = ("model", "depth", "arm")
    place = {f"baseline_{name}": getattr(baseline_row, name, None) for name in names}
    return place | paired("baseline_diff", difference(row, baseline_row))


def settings(row: Row) -> dict[str, Any]:
    """What repeats the row, and each of its winners if it was searched several times."""
    return {
        "settings": row.settings,
        "command": row.runs[0].command if row.runs else None,
        "winners": [_winner(part) for part in row.parts if part.n] or None,
    }


def _winner(part: Row) -> dict[str, Any]:
    names = ("repeat", "drop_rate", "val_mean", "test_mean", "settings")
    found = {name: getattr(part, name) for name in names}
    return found | {"seeds": list(part.test_scores), "command": part.runs[0].command}


def _summary(row: Row) -> dict[str, Any]:
    names = "dataset split model depth method arm drop_rate sampler protocol metric status n"
    names += " val_mean test_mean test_std trials searches data_hash"
    return {name: getattr(row, name) for name in names.split()} | {
        "beside": row.beside or None,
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
