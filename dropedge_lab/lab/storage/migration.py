"""Brings a ledger of format 1 or 2 to today's, in one transaction. `old_records` has the rest.

Those formats named a study by a hash alone. Its `Definition` is worked out from its runs.
"""

import atexit
import json
import os
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from filelock import FileLock, Timeout

from dropedge_lab.errors import is_gpu_fault
from dropedge_lab.lab.storage.database import FORMAT_VERSION, SCHEMA, Database, StoreError
from dropedge_lab.lab.storage.definition import SPLIT_SETTINGS, Definition, digest
from dropedge_lab.lab.storage.entry import Entry
from dropedge_lab.lab.storage.old_readings import readable
from dropedge_lab.lab.storage.run_tags import KEY_TAG, ReadRun, RunSummary, read_tags
from dropedge_lab.old_records import upgraded_settings
from dropedge_lab.records import FAIR, NO_METHOD, PRUNED, SEARCH, Record
from dropedge_lab.remarks import say

# Search trials trained on the sweep's seed plus this, plus their repeat.
_TRIAL_SEEDS = 10_000
# A training that the machine failed got a random key, which is longer than any other.
_RANDOM_KEY = 32
# The first release, whose pruning rule was revision 1 of the search.
_FIRST_VERSION = "0.1.0"

_Run = tuple[RunSummary, Record]


def migrated(database: Database) -> Database:
    """The ledger in today's format. If it is read-only, that is a temporary copy."""
    file = database.file
    if not (os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)):
        folder = mkdtemp(prefix="dropedge-lab-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        _copy(file, Path(folder, file.name))
        copy = Database(Path(folder, file.name))
        _migrate(copy)
        return copy
    with FileLock(file.with_name("mlflow.lock")):
        if (version := database.version()) < FORMAT_VERSION:
            _check_idle(file.parent)
            kept = file.with_name(f"ledger.format-{version}.db")
            say(f"Migrating the store to format {FORMAT_VERSION}; the old ledger stays as {kept}.")
            _copy(file, kept)
            _migrate(database)
    return database


def definitions_of(
    runs: Iterable[ReadRun], summaries: Mapping[str, Mapping[str, Any]]
) -> Iterator[Definition]:
    """What these runs show of their studies. The ledger's `summaries`, by key, show more."""
    studies: dict[str, list[_Run]] = defaultdict(list)
    setups: dict[str, str] = {}
    for run, record, plans in runs:
        setups |= {plan.first_study: plan.setup for plan in plans}
        if record and record.study:
            studies[record.first_study].append((run, record))
    for key, own in studies.items():
        # Under `paper`, the model alone only reruns what the method's search found.
        searched = [(run, record) for run, record in own if record.method != NO_METHOD] or own
        yield _definition(key, setups.get(key, ""), searched, summaries)


def _check_idle(store: Path) -> None:
    for lock in (store / "locks").glob("*"):
        try:
            with FileLock(lock, timeout=0):
                continue
        except Timeout:
            raise StoreError(
                f"An earlier version is running a sweep in {store}, and could not go on once the "
                "store is migrated. Let it end or stop it first."
            ) from None


def _copy(source: Path, target: Path) -> None:
    """The copy gets its name only when it is whole."""
    draft = target.with_name(f"{target.name}.partial")
    draft.unlink(missing_ok=True)
    with Database(source).transaction() as old, closing(sqlite3.connect(draft)) as new:
        old.backup(new)
    draft.replace(target)


def _migrate(database: Database) -> None:
    with database.transaction() as ledger:
        ledger.execute("BEGIN IMMEDIATE")
        for statement in SCHEMA:
            ledger.execute(statement)
        runs, summaries = [], {}
        for (row,) in ledger.execute("SELECT rowid FROM entries ORDER BY rowid").fetchall():
            query = "SELECT entry, summary FROM entries WHERE rowid = ?"
            fields, summary = map(json.loads, ledger.execute(query, [row]).fetchone())
            entry = Entry(**fields)
            tags = {KEY_TAG: entry.run, **entry.tags}
            runs.append(read_tags(RunSummary(entry.run, entry.state, tags, entry.metrics)))
            if record := runs[-1].record:
                summaries[entry.key] = summary = summary and summary | _whose(entry, record)
                texts = json.dumps(fields | {"saved": _saved(entry, record)}), json.dumps(summary)
                query = "UPDATE entries SET entry = ?, summary = ? WHERE rowid = ?"
                ledger.execute(query, [*texts, row])
        generations = dict(ledger.execute("SELECT study, generation FROM generations"))
        for each in definitions_of(runs, summaries):
            cell = digest(each.setup, each.settings["depth"])
            text = json.dumps(vars(each) | {"generation": generations.get(cell, 0)})
            ledger.execute("INSERT INTO studies VALUES (?, ?)", [each.key, text])
        ledger.execute("DROP TABLE generations")


def _whose(entry: Entry, record: Record) -> dict[str, Any]:
    """What a training's key used to stand for."""
    transient = len(entry.key) == _RANDOM_KEY or is_gpu_fault(record.reason)
    return {
        "winner": record.winner,
        "method": record.method,
        "seed": record.seed,
        "transient": transient,
    }


def _saved(entry: Entry, record: Record) -> dict[str, Any]:
    if not entry.saved:
        return {}
    has_sampler = "sampler" in record.settings
    settings = upgraded_settings(entry.saved["settings"], record.method, has_sampler)
    return readable(entry.saved | {"settings": settings, "is_from_0_2": True})


def _definition(
    key: str, setup: str, runs: Sequence[_Run], summaries: Mapping[str, Mapping[str, Any]]
) -> Definition:
    trials = [(run, record) for run, record in runs if record.stage == SEARCH]
    run, first = (trials or runs)[0]
    values: dict[str, dict[str, Any]] = defaultdict(dict)
    for _, record in trials or runs:
        for name, value in record.settings.items():
            values[name][repr(value)] = value
    for name in ("seed", *SPLIT_SETTINGS):
        values.pop(name, None)
    varied = {name for name, seen in values.items() if len(seen) > 1}
    known = [summaries[run.key] for run, _ in trials if run.key in summaries]
    searched = {*known[0]["point"]} if known else varied
    points = [each["point"] for each in known] or [record.settings for _, record in trials]
    space = {name: {"tried": [point.get(name) for point in points]} for name in searched}

    # From any run that has it, since a trial at rate 0 lists no sampler.
    settings = {name: values[name].popitem()[1] for name in values.keys() - varied - searched}
    settings |= {name: getattr(first, name) for name in ("dataset", "split", "protocol", "method")}
    settings |= {"model": first.model, "depth": first.depth, "data": first.data_hash}
    settings |= {"search": "random", "prune": False}
    unknown = ["model_class", "method_classes", *(varied - searched)]
    if searched:
        search = run.tags.get("search", "random")
        was_judged = any(each["progress"] for each in known)
        prune = search == "guided" or was_judged or any(r.status == PRUNED for _, r in trials)
        seed = first.seed - _TRIAL_SEEDS - first.repeat
        settings |= {"search": search, "prune": prune, "seed": seed}
        if prune and any(
            run.tags.get("version", _FIRST_VERSION) != _FIRST_VERSION for run, _ in runs
        ):
            settings["search_revision"] = "search@2"
    if reruns := [record for _, record in runs if record.stage != SEARCH]:
        settings["vary_split"] = reruns[0].varied_split
    else:
        unknown.append("vary_split")
    # A reference that was searched for one sampler serves the others only if there is no other.
    is_spare = first.protocol == FAIR and first.beside
    time = 0.0 if is_spare else min(record.time for _, record in runs)
    return Definition(
        settings=settings, space=space, unknown=unknown, key=key, setup=setup, time=time
    )
