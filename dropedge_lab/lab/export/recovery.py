"""Finds the sources of an experiment's runs: in the store's snapshots, or else on the disk."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from dropedge_lab.errors import InputError
from dropedge_lab.lab.config.sources import Sources, gather
from dropedge_lab.lab.config.sweep_file import sweep_files
from dropedge_lab.lab.config.user_code import fresh_user_code
from dropedge_lab.lab.export.anonymity import words
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.storage.snapshots import Snapshot, snapshots
from dropedge_lab.records import Record

Found = list[tuple[Snapshot, list[Record]]]


def find_sources(
    store: Store,
    name: str,
    records: Sequence[Record],
    keys: Mapping[str, str],
    config_dirs: Sequence[Path],
) -> tuple[Found, list[str]]:
    """Each snapshot with the runs that it made, latest first; and what is missing or unsure.

    keys: the ledger's key of each run id that this store has.
    """
    runs: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        runs[record.study or keys.get(record.run_id, "")].append(record)
    kept = sorted(snapshots(store, {*runs}), key=lambda each: each.time)
    # Another experiment's snapshot counts only for studies that came from there, as by a renaming.
    own = {key for each in kept if each.experiment == name for key in each.keys}
    kept = [each for each in kept if each.experiment == name or each.keys - own]
    made: list[list[Record]] = [[] for _ in kept]
    older = []
    for key, group in runs.items():
        numbers = [number for number, each in enumerate(kept) if key in each.keys]
        for record in group:
            # A single training's snapshot is kept after it ends; a sweep's, before it starts.
            before = [n for n in numbers if kept[n].time <= record.time or not record.study]
            if numbers:
                made[before[-1] if before else numbers[0]].append(record)
            else:
                older.append(record)
    found = [*zip(kept, made, strict=True)][::-1]
    notes: list[str] = []
    if older:
        # Only this store's runs may name folders to read: a server's could be anyone's.
        folders = config_dirs or _recorded_folders([r for r in older if r.run_id in keys])
        sources = _from_disk(name, older, folders)
        notes += _doubts(sources, older, folders)
        found.append((Snapshot(sources, name, frozenset(), [], 0), older))
    for snapshot, group in found:
        sources = snapshot.sources
        notes += [
            f"{file} is left out: it is over 1 MiB, or unreadable." for file in sources.omitted
        ]
        has_code = any(key.endswith("_code") for record in group for key in record.settings)
        if has_code and not any(file.endswith(".py") for file in sources.files):
            notes.append("Some runs' Python code is missing: it is in no --config-dir folder.")
    return found, list(dict.fromkeys(notes))


def _recorded_folders(records: Sequence[Record]) -> list[Path]:
    pairs = (pair for record in records for pair in pairwise(words(record.command)))
    return [*dict.fromkeys(Path(folder) for flag, folder in pairs if flag == "--config-dir")]


def _from_disk(name: str, records: Sequence[Record], folders: Sequence[Path]) -> Sources:
    """Today's files. An experiment is named after its sweep file, unless `name` was given."""
    sweep = None
    if any(record.study for record in records):
        places = [folder / sub for folder in (*folders, Path()) for sub in ("", "sweeps")]
        for candidate in (*(str(place / f"{name}.yaml") for place in places), name):
            with suppress(InputError, OSError):
                sweep = sweep or str(sweep_files(candidate)[0])
    settings = {word for record in records for word in words(record.command) if "=" in word}
    with fresh_user_code(folders):
        sources = gather(folders, sorted(settings), sweep=sweep)
    sources.command = ""
    return sources


def _doubts(sources: Sources, records: Sequence[Record], folders: Sequence[Path]) -> Iterator[str]:
    is_sweep = any(record.study for record in records)
    if not (is_sweep or folders):
        return
    yield (
        f"The store has no copy of the sources of {len(records):,} of the runs, so any that are "
        "given are the files as they were at the export."
    )
    if is_sweep:
        yield "No command here repeats their sweep; the table `params` has those of its winners."
    first = min(record.time for record in records)
    for origin, place in sources.origins.items():
        if not Path(origin).exists():
            yield f"The folder {place} is missing; if it has moved, export with its --config-dir."
        for name in (name for name in sources.files if Path(name).is_relative_to(place)):
            if Path(origin, Path(name).relative_to(place)).stat().st_mtime > first:
                yield f"{name} has changed, or was copied, since the first of those runs."
