"""What a run from a store of format 1 or 2 needs, to read its graph again as it was trained on."""

from collections.abc import Mapping
from itertools import product
from typing import Any

_ONCE_RAW = ("amazon_computers", "amazon_photo", "coauthor_cs", "coauthor_physics")


def readable(saved: Mapping[str, Any]) -> dict[str, Any]:
    """A run's saved values, as format 3 has them. It reads no file."""
    settings, preprocessing = saved["settings"], saved.get("preprocessing")
    if preprocessing and "roles" not in preprocessing:
        return {**saved, "readings": _readings(settings)}
    # Of the loaders with a name and fractions, only that of the benchmarks saves no preprocessing.
    is_benchmark = not preprocessing and "dataset.fractions" in settings
    if is_benchmark and str(settings.get("dataset.name")).lower() in _ONCE_RAW:
        return {**saved, "settings": {**settings, "dataset.raw_features": True}}
    return dict(saved)


def _readings(settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Settings that spell out each guess that version 0.1.0 may have made, and did not save.

    Today's readers may guess otherwise, or refuse. The run's data hash tells which one is right.
    """
    if "dataset.class_name" in settings:
        return [{}, {"dataset.weight": False}]  # Of PyG's attributes, only edge_weight was read.
    if "dataset.edges" not in settings:
        return [{}]
    ids: list[dict[str, Any]] = [{}]
    if settings.get("dataset.id") is None:
        ids += ({"dataset.id": column} for column in (1, "id", "node_id", "node"))
    edges: list[dict[str, Any]] = [{}]
    if settings.get("dataset.source") is None and settings.get("dataset.target") is None:
        edges.append({"dataset.source": 1, "dataset.target": 2})
    elif settings.get("dataset.weight") is None:
        edges.append({"dataset.weight": 1})  # A first column that numbers the edges.
    return [of_nodes | of_edges for of_nodes, of_edges in product(ids, edges)]
