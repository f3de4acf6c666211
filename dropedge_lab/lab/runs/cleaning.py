"""Finds the saved weights that no table uses, and removes them.

Each row of a table uses the weights of one run: its best by validation, which is the run that
`predict run=best` can choose. So does each member of a recommended ensemble. Scores,
curves and settings are never removed.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dropedge_lab.errors import DropEdgeLabError
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.experiments import open_tracker
from dropedge_lab.lab.storage.inventory import Listing, inventory
from dropedge_lab.report.aggregate.selection import best_ensembles, best_of_row, summarize

USED, UNKNOWN, UNUSED = "used", "unknown", "unused"


@dataclass(frozen=True)
class Weights:
    """One file. It is named by its content, so several runs and experiments may share it."""

    path: Path
    size: int
    written: int
    verdict: str
    experiments: tuple[str, ...]


@dataclass
class Audit:
    """Every weights file of a store. `doubts` say why some verdicts are `unknown`."""

    files: list[Weights] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def unused(self) -> list[Weights]:
        return [file for file in self.files if file.verdict == UNUSED]


def audit(destination: Destination) -> Audit:
    """Judge each file. The disk is read first, so that later work is left alone."""
    store, result = destination.store, Audit()
    found = {}
    for path in sorted((store.folder / "weights").glob("*.safetensors")):
        with suppress(FileNotFoundError):
            found[path] = path.stat()
    verdicts: dict[Path, set[str]] = defaultdict(set)
    experiments: dict[Path, set[str]] = defaultdict(set)
    for listing, verdict in _judge(destination, result.doubts):
        verdicts[store.folder / listing.weights].add(verdict)
        experiments[store.folder / listing.weights].add(listing.experiment)
    for path, status in found.items():
        verdict = min(verdicts[path], key=(USED, UNKNOWN, UNUSED).index, default=UNKNOWN)
        names = tuple(sorted(experiments[path]))
        result.files.append(Weights(path, status.st_size, status.st_mtime_ns, verdict, names))
    if not all(file.experiments for file in result.files):
        result.doubts.append("Weights that the ledger does not list are kept.")
    return result


def remove(destination: Destination, confirmed: list[Weights]) -> list[Weights]:
    """Remove those files that are still unused: a sweep may have run while the user decided."""
    removed = []
    for file in {*confirmed} & {*audit(destination).unused}:
        with suppress(FileNotFoundError):
            if file.path.stat().st_mtime_ns == file.written:
                file.path.unlink()
                removed.append(file)
    return removed


def _judge(destination: Destination, doubts: list[str]) -> Iterator[tuple[Listing, str]]:
    """A verdict on each run that has weights, from the MLflow that it was sent to."""
    store = destination.store
    reachable = {each.target: each for each in (Destination(store, None), destination)}
    by_target: dict[str, list[Listing]] = defaultdict(list)
    for listing in inventory(store):
        if listing.weights:
            by_target[listing.target].append(listing)
    for target, listings in by_target.items():
        verdicts = [UNKNOWN] * len(listings)
        if target not in reachable:
            doubts.append(f"The runs sent to {target} are kept; to judge them, add tracking_uri.")
        else:
            try:
                verdicts = _verdicts(reachable[target], listings)
                if UNKNOWN in verdicts:
                    doubts.append("Experiments that MLflow does not have in full are kept.")
            except DropEdgeLabError as error:
                doubts.append(f"{error}\nThe weights of its runs are kept; clean again later.")
        yield from zip(listings, verdicts, strict=True)


def _verdicts(destination: Destination, listings: list[Listing]) -> list[str]:
    tracker = open_tracker(destination)
    unsettled = {
        address.experiment for address, _ in destination.store.outbox.unsent(destination.target)
    }
    seen, used = set(), set()
    for name in tracker.experiments():
        records, plans = tracker.read(name)
        seen |= {record.run_id for record in records}
        used |= {best_of_row(row).run_id for row in summarize(records, plans) if row.n}
        used |= {key for each in best_ensembles(records).values() for key in each.ensemble["runs"]}
    if destination.remote:
        # A server that shows none of an experiment's runs may only be hiding them from this user.
        visible = {each.experiment for each in listings if each.run_id in seen}
        unsettled |= {each.experiment for each in listings} - visible

    def verdict(listing: Listing) -> str:
        if used & {listing.run_id, listing.key}:
            return USED
        return UNUSED if listing.run_id and listing.experiment not in unsettled else UNKNOWN

    return [*map(verdict, listings)]
