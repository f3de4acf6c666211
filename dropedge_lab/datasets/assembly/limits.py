"""Limits on the size of an input graph, set well above what one machine trains in full batch."""

from dropedge_lab.errors import InputError, TooLargeError
from dropedge_lab.tasks.task import MAX_CLASSES

LIMITS = {
    "nodes": 50_000_000,
    "edges": 500_000_000,
    "classes": MAX_CLASSES,
    "one-hot features": 100_000,
    "features": 10_000_000,
}


def check_limit(where: object, what: str, count: int, fix: str = "use a part of the graph") -> None:
    if count > LIMITS[what]:
        raise InputError(f"{where} has more {what} than the limit of {LIMITS[what]:,}; {fix}.")


def too_large(path: object) -> TooLargeError:
    return TooLargeError(f"{path} does not fit in memory; use a part of the graph.")
