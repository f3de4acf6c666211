"""Turns a record or plan of store format 1 or 2 into today's.

The ledger is migrated once. A shared MLflow and an exported file are not ours to rewrite, so
their records pass through here whenever they are read.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from dropedge_lab.records import (
    DROPEDGE,
    FAIR,
    NO_METHOD,
    NO_SEARCH,
    PAPER,
    Experiment,
    Plan,
    Record,
    sampler_of,
    with_sampler,
)

FORMER_FIELDS = {"arm": str, "sampler": str}
# The values that were in force, and were not written down.
_UNWRITTEN = {"train.patience_by": "kept", "train.class_weight": "none"}
# The same of a neural network. The first records of format 3 lack these too.
_UNWRITTEN_STEPS = {
    "train.optimizer": "adam",
    "train.schedule": "constant",
    "train.warmup": 0,
    "train.clip": 0.0,
    "train.label_smoothing": 0.0,
}
_Item = TypeVar("_Item", Record, Plan)


def is_old(fields: Mapping[str, Any]) -> bool:
    return "arm" in fields


def upgraded(old: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `Record` or `Plan`. Today's gain only the settings added since."""
    fields = dict(old)
    if fields.get("majority_acc") is not None and fields.get("majority_score") is None:
        fields["majority_score"] = _majority_score(fields)
    settings = fields.get("settings", {})
    if "train.lr" in settings and (is_old(fields) or _UNWRITTEN.keys() <= settings.keys()):
        fields["settings"] = _UNWRITTEN_STEPS | dict(settings)
    if not is_old(fields):
        return fields
    arm, sampler = fields.pop("arm"), fields.pop("sampler", "uniform")
    protocol, named = fields.get("protocol", NO_SEARCH), fields.get("method", "")
    dropping = with_sampler(DROPEDGE, sampler)
    if named:
        method, fields["table"] = with_sampler(named, sampler), "methods"
        if sampler != "uniform" and method == named != NO_METHOD and protocol != NO_SEARCH:
            fields["axes"] = {**fields.get("axes", {}), "sampler": sampler}
    else:
        drops = fields.get("drop_rate") if protocol == NO_SEARCH else arm != "original"
        method = dropping if drops else NO_METHOD
        if not drops and (protocol == PAPER or (protocol == FAIR and sampler != "uniform")):
            fields["beside"] = dropping
    fields["method"] = method
    if "settings" in fields:
        has_sampler = fields["drop_rate"] or (not named and method != NO_METHOD)
        # A file of records has no sampler among its settings, and a method may bring its own.
        settings = {"sampler": sampler_of(method) or sampler, **fields["settings"]}
        fields["settings"] = upgraded_settings(settings, method, has_sampler)
    return fields


def upgraded_settings(old: Mapping[str, Any], method: str, has_sampler: bool) -> dict[str, Any]:
    """Every run used to list a sampler, though it had none."""
    kept = {key: value for key, value in old.items() if has_sampler or key[:7] != "sampler"}
    return _UNWRITTEN | kept | {"method": method}


def untangled(experiment: Experiment) -> Experiment:
    """Under `paper`, `upgraded` puts the model beside DropEdge even in a cell that drops nothing.

    One record cannot show that, but its study does: no method ran in it.
    """
    records, plans = experiment
    shared = {each.study for each in (*records, *plans) if each.method != NO_METHOD}

    def placed(item: _Item) -> _Item:
        is_alone = item.protocol == PAPER and item.beside and item.study not in shared
        return replace(item, beside="") if is_alone else item

    return Experiment([*map(placed, records)], [*map(placed, plans)])


def _majority_score(run: Mapping[str, Any]) -> float | None:
    """The first release measured only the accuracy of always answering the commonest class."""
    metric, accuracy = run.get("metric", "accuracy"), run.get("val_acc")
    if metric in ("accuracy", "roc_auc"):
        return float(run["majority_acc"]) if metric == "accuracy" else 0.5
    # In other metrics it is known only for a run that did no better than that answer.
    is_trivial = accuracy is not None and accuracy <= run["majority_acc"] + 1e-7
    return run.get("val_score") if is_trivial else None
