"""Turns a record or plan of store format 1 or 2 into today's.

The ledger is migrated once. A shared MLflow and an exported file are not ours to rewrite, so
their records pass through here whenever they are read.
"""

from collections.abc import Mapping
from typing import Any

from dropedge_lab.records import DROPEDGE, FAIR, NO_METHOD, NO_SEARCH, PAPER, with_sampler

# The values that were in force, and were not written down.
_UNWRITTEN = {"train.patience_by": "kept", "train.class_weight": "none"}


def is_old(fields: Mapping[str, Any]) -> bool:
    return "arm" in fields


def upgraded(old: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `Record` or `Plan`. Today's are returned as they are."""
    fields = dict(old)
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
        fields["settings"] = upgraded_settings(fields["settings"], method, has_sampler)
    return fields


def upgraded_settings(old: Mapping[str, Any], method: str, has_sampler: bool) -> dict[str, Any]:
    """Every run used to list a sampler, though it had none."""
    kept = {key: value for key, value in old.items() if has_sampler or key[:7] != "sampler"}
    return _UNWRITTEN | kept | {"method": method}
