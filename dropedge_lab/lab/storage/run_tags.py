"""Reads records and plans back from the tags and metrics of MLflow runs."""

import json
from collections.abc import Mapping

from dropedge_lab.records import FAILED, FINISHED, PRUNED, Plan, Record

RECORD_TAG, PLAN_TAG, SEARCH_DATA_TAG = "record", "plan.", "search_data_hash"


def read_record(
    run_id: str, tags: Mapping[str, str], metrics: Mapping[str, float], failed: bool
) -> Record | None:
    """The record of a run, or None if it is not one of our trainings."""
    if not {RECORD_TAG, "stage", "data_hash"} <= tags.keys():
        return None
    return Record(
        **json.loads(tags[RECORD_TAG]),
        run_id=run_id,
        stage=tags["stage"],
        status=FAILED if failed else PRUNED if "pruned" in tags else FINISHED,
        reason=tags.get("reason", ""),
        val_score=metrics.get("val_score"),
        test_score=metrics.get("test_score"),
        val_acc=metrics.get("val_acc"),
        majority_acc=metrics.get("majority_val_acc"),
        seconds=metrics.get("seconds"),
        rewire_seconds=metrics.get("rewire_seconds"),
        epochs=int(metrics["epochs"]) if "epochs" in metrics else None,
        command=tags.get("command", ""),
        data_hash=tags.get(SEARCH_DATA_TAG, tags["data_hash"]),
        varied_split=SEARCH_DATA_TAG in tags,
        commit=tags.get("commit", ""),
        hardware=tags.get("hardware", ""),
    )


def read_plans(tags: Mapping[str, str]) -> list[Plan]:
    return [Plan(**json.loads(value)) for key, value in tags.items() if key.startswith(PLAN_TAG)]
