"""The files of an export. All text is scrubbed first, and the tables are made from the result."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from dropedge_lab import __version__
from dropedge_lab.errors import InputError
from dropedge_lab.lab.config.sources import Sources
from dropedge_lab.lab.export.anonymity import Scrubber, words
from dropedge_lab.lab.export.recovery import find_sources
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.inventory import Listing, inventory
from dropedge_lab.lab.storage.recorded import Recorded
from dropedge_lab.lab.storage.snapshots import Snapshot, identities
from dropedge_lab.lab.sweep.reports import report_files
from dropedge_lab.predictions import as_file
from dropedge_lab.records import Experiment, Plan, Record
from dropedge_lab.report import Reporter
from dropedge_lab.report.records_file import RECORDS_MEMBER, predictions_member, records_csv

_Item = TypeVar("_Item", Record, Plan)
# The fields that hold a user's own text. The rest are numbers, hashes and fixed words.
_FREE_TEXT = (
    "dataset",
    "split",
    "model",
    "method",
    "beside",
    "axes",
    "settings",
    "reason",
    "importance",
    "ensemble",
)
_README = """\
# {name}

Trainings: {count:,}. Exported by dropedge-lab {version}.

| File | Holds |
|---|---|
| `report.html` | Every table, with charts |
| `tables/` | Each table in each format and, if methods were compared, their plots as PDF |
| `records.csv` | A line for each training. Lines of stage `plan` say what a sweep asked for |
| `predictions/` | Each rerun's answers and the true labels, by the nodes' positions alone |
| `versions.txt` | The libraries that the trainings ran on |
| `sources/` | The sweep file, configs and code, if there were any |

To make the tables again: `dropedge-lab report records=records.csv`.

No ids, features or edges are included.
Paths are cut to their last part, and login and host names replaced.
"""


@dataclass
class Bundle:
    """`notes` go into the zip's README too. `advice` is only for the person who exports."""

    name: str
    trainings: int
    files: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)

    def add(self, name: str, text: str) -> None:
        self.files[name] = text.encode(errors="backslashreplace")


def bundle(
    destination: Destination,
    recorded: Recorded,
    name: str,
    config_dirs: Sequence[Path] = (),
    **comparisons: Any,
) -> Bundle:
    records, plans = recorded.read(name)
    if not records:
        raise InputError(f"No training of {name} has ended, so there is nothing to export.")
    listings = {each.run_id: each for each in inventory(destination.store)}
    keys = {run_id: each.key for run_id, each in listings.items()}
    found, notes = find_sources(destination.store, name, records, keys, config_dirs)
    scrubber = _scrubber(destination, records, [snapshot for snapshot, _ in found])
    result = Bundle(scrubber.text(name), len(records), notes=[*map(scrubber.text, notes)])

    commands, clean = [], []
    folders: dict[str, dict[str, bytes]] = {}
    for snapshot, runs in found:
        folder = _folder_for(snapshot.sources, folders)
        places = {path: f"{folder}/{own}" for path, own in snapshot.sources.origins.items()}
        _add_sources(result, snapshot.sources, folder, scrubber, places)
        commands.append(scrubber.command(snapshot.sources.command, places))
        clean += [_scrubbed(record, scrubber, places) for record in runs]
    experiment = Experiment(clean, [_scrubbed(plan, scrubber, {}) for plan in plans])
    if len(folders) > 1:
        result.notes.append("The sources changed between runs; each command names its own folder.")

    result.add(RECORDS_MEMBER, records_csv({result.name: experiment}, commands=True))
    for record in clean:
        if predictions := record.predictions and record.predictions():
            result.files[predictions_member(record)] = as_file(predictions, exact=True)
    given = {key: scrubber.value(value) for key, value in comparisons.items()}
    reporter = Reporter(*experiment, name=result.name, curves=recorded.curves, **given)
    for file, content in report_files(reporter):
        result.files[file if file == "report.html" else f"tables/{file}"] = content
    result.add("versions.txt", "\n".join(_versions(records, listings)))
    result.add("README.md", _readme(result, commands))
    return result


def _scrubber(
    destination: Destination, records: Sequence[Record], snapshots: Sequence[Snapshot]
) -> Scrubber:
    sources = [snapshot.sources for snapshot in snapshots]
    commands = {record.command for record in records} | {each.command for each in sources}
    values = {word.partition("=")[2] or word for command in commands for word in words(command)}
    values |= {str(Path.home()), str(destination.store.folder)}
    return Scrubber(
        names=[*identities(), *(who for each in snapshots for who in each.identities)],
        texts=[
            *values,
            *(record.reason for record in records),
            *(_decoded(content) for each in sources for content in each.files.values()),
        ],
        paths=[value for value in values if value.startswith("/")],
    )


def _scrubbed(item: _Item, scrubber: Scrubber, places: Mapping[str, str]) -> _Item:
    changes = {k: scrubber.value(getattr(item, k)) for k in _FREE_TEXT if hasattr(item, k)}
    # A sweep's own command also names its store and its cluster.
    changes["command"] = scrubber.command(item.command, places) if isinstance(item, Record) else ""
    return replace(item, **changes)


def _folder_for(sources: Sources, folders: dict[str, dict[str, bytes]]) -> str:
    """The first of `sources`, `sources-2`… that has no other version of any of these files."""
    number = 1
    while True:
        folder = "sources" if number == 1 else f"sources-{number}"
        taken = folders.setdefault(folder, {})
        if all(taken.get(name, content) == content for name, content in sources.files.items()):
            taken |= sources.files
            return folder
        number += 1


def _add_sources(
    result: Bundle, sources: Sources, folder: str, scrubber: Scrubber, places: Mapping[str, str]
) -> None:
    for place in sources.origins.values():
        if not any(Path(name).is_relative_to(place) for name in sources.files):
            result.add(_member(folder, scrubber.text(place)) + "/", "")  # Commands still name it.
    for name, content in sources.files.items():
        member = _member(folder, scrubber.text(name))
        if member in result.files:
            continue
        text = scrubber.text(_decoded(content), places)
        result.files[member] = text.encode(errors="surrogateescape")
        if result.files[member] != content:
            result.notes.append(f"Paths or names were replaced in {member}.")
        if scrubber.suspects(text):
            result.advice.append(f"Read {member}: it has a web address, or what may be your name.")


def _member(folder: str, name: str) -> str:
    """A name in the zip: valid UTF-8, and within `folder`."""
    parts = [part for part in Path(name).parts if part not in ("/", "..")]
    return "/".join([folder, *parts]).encode(errors="replace").decode()


def _decoded(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def _versions(records: Sequence[Record], listings: Mapping[str, Listing]) -> Iterator[str]:
    counts: Counter[str] = Counter()
    for record in records:
        libraries = "No versions: they failed, or were trained from another store."
        if (listing := listings.get(record.run_id)) and listing.libraries:
            commit = f" ({record.commit})" if record.commit else ""
            libraries = f"dropedge-lab {listing.version}{commit}, {listing.libraries}"
        counts[f"{record.hardware or 'unknown hardware'}\n" + libraries.replace(", ", "\n")] += 1
    for environment, count in counts.most_common():
        yield f"# {count:,} of the trainings, on {environment}\n"


def _readme(result: Bundle, commands: Sequence[str]) -> str:
    text = _README.format(name=result.name, count=result.trainings, version=__version__)
    if lines := [*dict.fromkeys(filter(None, reversed(commands)))]:
        text += "\n## Commands\n\n" + "".join(f"    {line}\n" for line in lines)
    if result.notes:
        text += "\n## Notes\n\n" + "".join(f"- {note}\n" for note in result.notes)
    return text
