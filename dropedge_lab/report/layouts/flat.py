"""Turns rows into dictionaries, for JSON and CSV. Scores are unrounded, and never times 100."""

from collections.abc import Iterable, Mapping
from typing import Any

from dropedge_lab.report.aggregate.rows import Row, mean
from dropedge_lab.report.compare.comparisons import Contrast
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.published import published


def rows_of(sections: Iterable[Section]) -> list[Row]:
    return [row for section in sections for row in section.rows]


def flatten(
    row: Row, contrasts: Mapping[Row, Contrast], more: Mapping[str, Any], *, best: bool = False
) -> dict[str, Any]:
    """One row's dictionary, with the keys in `more`. `best` says that its depth was chosen."""
    figure, each = published(row, best=best), contrasts.get(row)
    item = _summary(row) | paired("diff", each)
    item["verdict"] = each and each.verdict
    item["reference_depth"] = each and each.reference.depth
    item["needed"] = each.result.needed if each and each.verdict else None
    item["test_set_too_small"] = each.result.test_set_too_small if each and each.verdict else None
    item |= more
    item["published"] = figure and figure.fraction
    item["published_source"] = figure and figure.source
    item["run_ids"] = [run.run_id for run in row.runs]
    axes = {"setup": None, **row.axes, **row.data}
    if row.group:
        axes |= {"group": row.group.name, "group_nodes": row.group.size}
    return item | {name: value for name, value in axes.items() if name not in item}


def against_baseline(each: Contrast | None) -> dict[str, Any]:
    names = ("model", "depth", "arm")
    place = {f"baseline_{name}": each and getattr(each.reference, name) for name in names}
    return place | paired("baseline_diff", each) | {"baseline_verdict": each and each.verdict}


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
    return found | {"seeds": [run.seed for run in part.runs], "command": part.runs[0].command}


def _summary(row: Row) -> dict[str, Any]:
    names = "dataset split model depth method arm drop_rate sampler protocol metric status n"
    names += " val_mean test_mean test_std trials searches data_hash"
    return {name: getattr(row, name) for name in names.split()} | {
        "beside": row.beside or None,
        "reason": row.reason or None,
        "val_metric": row.val_metric,
        "failed": len(row.failures),
        "diverged": row.diverged,
        "collapsed": row.collapsed,
        "seconds_mean": mean(run.seconds for run in row.runs),
        "rewire_seconds_mean": mean(run.rewire_seconds for run in row.runs),
        "epochs_mean": mean(run.epochs for run in row.runs),
        "seeds": [run.seed for run in row.runs],
    }


def paired(prefix: str, each: Contrast | None) -> dict[str, Any]:
    gap = each.result if each and each.result.gain is not None else None
    low, high = gap.interval if gap and gap.interval else (None, None)
    values = {"mean": gap and gap.gain, "low": low, "high": high}
    values |= {"n": gap and gap.n, "p": gap and gap.p_value}
    return {f"{prefix}_{name}": value for name, value in values.items()}
