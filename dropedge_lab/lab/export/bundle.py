"""Fills a supplement's folder. All text is scrubbed first, and the tables are made from that."""

import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from dropedge_lab.errors import InputError
from dropedge_lab.lab.config.schema import COMPARISONS
from dropedge_lab.lab.config.sources import Sources
from dropedge_lab.lab.export import environment
from dropedge_lab.lab.export.anonymity import Scrubber, words
from dropedge_lab.lab.export.data_files import DataFiles
from dropedge_lab.lab.export.portable import Portable, settings_of
from dropedge_lab.lab.export.readme import readme
from dropedge_lab.lab.export.recovery import Found, find_sources
from dropedge_lab.lab.export.tables import Exhibit, Tables, Typed
from dropedge_lab.lab.progress import duration
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.inventory import inventory
from dropedge_lab.lab.storage.recorded import Recorded
from dropedge_lab.lab.storage.snapshots import identities
from dropedge_lab.predictions import as_file
from dropedge_lab.records import Experiment, Plan, Record
from dropedge_lab.report.records_file import RECORDS_MEMBER, predictions_member, records_csv

_Item = TypeVar("_Item", Record, Plan)
# The fields that hold a user's own text. The rest are numbers, hashes and fixed words.
_FREE_TEXT = "dataset split model method beside axes settings reason dropped importance ensemble"


class Bundle:
    """`notes` go into the README too. `advice` is only for the person who exports."""

    def __init__(
        self,
        destination: Destination,
        recorded: Recorded,
        names: Sequence[str],
        config_dirs: Sequence[Path],
    ) -> None:
        self._store, self._curves = destination.store, recorded.curves
        self._experiments = {name: recorded.read(name) for name in names}
        self._listings = {each.run_id: each for each in inventory(self._store)}
        keys = {run_id: each.key for run_id, each in self._listings.items()}
        self.records, self.notes, self.advice = list[Record](), list[str](), list[str]()
        self._found: dict[str, Found] = {}
        for name, (records, _) in self._experiments.items():
            if not records:
                raise InputError(f"No training of {name} has ended, so there is nothing to export.")
            self._found[name], notes = find_sources(self._store, name, records, keys, config_dirs)
            self.records += records
            self.notes += notes
        self._snapshots = [snapshot for found in self._found.values() for snapshot, _ in found]
        self._scrubber = self._new_scrubber(destination)
        self._data = DataFiles(self._store, self.records, self._scrubber)
        self._folders: dict[str, dict[str, str]] = {}
        self._styles: dict[Path, str] = {}
        self.name = self._scrubber.text(" + ".join(names))

    def write(self, folder: Path, given: Typed, *, with_data: bool) -> None:
        """given: the tables' settings."""
        self._folder, trainings, clean, swept = folder, list[str](), {}, {}
        for name in self._experiments:
            shown = self._scrubber.text(name)
            clean[shown] = self._add_experiment(name, trainings)
            swept[shown] = self._table_settings(self._as_swept(name))
        self._add(RECORDS_MEMBER, records_csv(clean, commands=True))
        exhibits = self._add_tables(swept, self._table_settings(given))
        self._add_environment()
        self._add_data(with_data)
        self._note_changes()
        self.notes = [*dict.fromkeys(map(self._scrubber.text, self.notes))]
        commands = {
            "from_records": _reports(exhibits, "from_records", f"records={RECORDS_MEMBER}"),
            "trainings": [*dict.fromkeys(filter(None, trainings))],
            "from_training": _reports(exhibits, "from_training"),
        }
        text = readme(
            name=self.name,
            count=len(self.records),
            duration=duration(sum(record.seconds or 0 for record in self.records)),
            data=[*self._data.listing()],
            has_data=with_data,
            commands=commands,
            notes=self.notes,
        )
        self._add("README.md", text)

    def _add(self, name: str, content: str | bytes) -> None:
        if isinstance(content, str):
            content = content.encode(errors="backslashreplace")
        self._path(name).write_bytes(content)

    def _path(self, name: str) -> Path:
        """Valid UTF-8, and within the folder."""
        parts = Path(name.encode(errors="replace").decode()).parts
        path = self._folder.joinpath(*(part for part in parts if part not in ("/", "..")))
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _new_scrubber(self, destination: Destination) -> Scrubber:
        sources = [snapshot.sources for snapshot in self._snapshots]
        commands = {each.command for each in self.records} | {each.command for each in sources}
        values = {word.partition("=")[2] or word for each in commands for word in words(each)}
        values |= {str(Path.home()), str(self._store.folder)}
        names = [*identities(), *(who for each in self._snapshots for who in each.identities)]
        names.append(urlsplit(destination.public).hostname or "")
        with suppress(OSError):
            asked = subprocess.run(["git", "config", "user.name"], capture_output=True)
            names.append(asked.stdout.decode(errors="replace").strip())
        files = (content for each in sources for content in each.files.values())
        return Scrubber(
            names,
            texts=[
                *values,
                *(record.reason for record in self.records),
                *(content.decode(errors="replace") for content in files),
            ],
            paths=[value for value in values if value.startswith("/")],
        )

    def _add_experiment(self, name: str, trainings: list[str]) -> Experiment:
        """Add its sources and predictions, and its commands to `trainings`; return it scrubbed."""
        records, commands = [], list[str]()
        for snapshot, runs in self._found[name]:
            portable = self._add_sources(snapshot.sources)
            # With no snapshot, only a single run's own command is sure to repeat it.
            own = (
                [snapshot.sources.command]
                if snapshot.keys
                else [r.command for r in runs if not r.study]
            )
            commands[:0] = (portable.command(each, name) for each in own)
            records += [
                replace(self._scrubbed(run), command=portable.command(run.command), commit="")
                for run in runs
            ]
        trainings += commands
        for record in records:
            if predictions := record.predictions and record.predictions():
                self._add(predictions_member(record), as_file(predictions, exact=True))
        # A sweep's own command also names its store and its cluster.
        plans = [replace(self._scrubbed(p), command="") for p in self._experiments[name].plans]
        return Experiment(records, plans)

    def _scrubbed(self, item: _Item) -> _Item:
        fields = (key for key in _FREE_TEXT.split() if hasattr(item, key))
        return replace(item, **{key: self._scrubber.value(getattr(item, key)) for key in fields})

    def _add_sources(self, sources: Sources) -> Portable:
        """In the first of `sources`, `sources-2`… that has no other version of any of its files."""
        for number in count(1):
            folder = "sources" if number == 1 else f"sources-{number}"
            portable = Portable(sources, folder, self._data, self._scrubber)
            texts = {name: portable.text(name) for name in sources.files}
            taken = self._folders.setdefault(folder, {})
            if all(taken.get(name, text) == text for name, text in texts.items()):
                break
        for name in sorted(texts.keys() - taken.keys()):
            member = f"{folder}/{self._scrubber.text(name)}"
            self._add_text(member, texts[name], sources.files[name])
        taken |= texts
        return portable

    def _add_text(self, member: str, text: str, original: bytes) -> None:
        self._add(member, content := text.encode(errors="surrogateescape"))
        if content != original:
            self.notes.append(f"Paths or names were replaced in {member}.")
        if self._scrubber.suspects(text):
            self.advice.append(f"Read {member}: it has a web address, or what may be your name.")

    def _as_swept(self, name: str) -> Typed:
        """The table settings of its latest command that had any."""
        for snapshot, _ in self._found[name]:
            settings = settings_of(snapshot.sources)
            own = {
                k: settings[k] for k in (*COMPARISONS, "table") if settings.get(k, "null") != "null"
            }
            if "style" in own and not Path(own["style"]).expanduser().is_file():
                self.advice.append(f"Cannot find {own.pop('style')}; give it as style=.")
            if own:
                return own
        return {}

    def _table_settings(self, typed: Typed) -> Typed:
        settings = {key: self._scrubber.text(typed[key]) for key in typed if key != "style"}
        if "style" not in typed:
            return settings
        if (path := Path(typed["style"]).expanduser().resolve()) not in self._styles:
            if not path.is_file():
                raise InputError(f"There is no style file {typed['style']}.")
            number, content = len(self._styles) + 1, path.read_bytes()
            name = self._styles[path] = "style.yaml" if number == 1 else f"style-{number}.yaml"
            text = self._scrubber.text(content.decode(errors="surrogateescape"))
            self._add_text(name, text, content)
        return settings | {"style": self._styles[path]}

    def _add_tables(self, swept: Mapping[str, Typed], given: Typed) -> list[Exhibit]:
        tables = Tables(self._folder, self._curves)
        exhibits = [*tables.exhibits(swept, given)]
        for exhibit in exhibits:
            for file, content in exhibit.files.items():
                self._add(f"tables/{_subfolder(exhibit, exhibits)}{file}", content)
        for names in dict.fromkeys(exhibit.names for exhibit in exhibits):
            own = [exhibit for exhibit in exhibits if exhibit.names == names]
            folder = _subfolder(own[0], exhibits)
            self._add(f"{folder and f'tables/{folder}'}report.html", tables.page(own))
        return exhibits

    def _add_environment(self) -> None:
        sources = [snapshot.sources for snapshot in self._snapshots]
        listed, notes = environment.requirements(sources, self.records, self._listings)
        self.notes += notes
        self._add("requirements.txt", listed)
        self._add("versions.txt", environment.versions(self.records, self._listings))
        self._add(environment.WHEEL, environment.wheel(files := environment.package_files()))
        for name, content in files.items():
            if self._scrubber.finds_name(content.decode(errors="replace")):
                self.advice.append(f"Read {name} in the wheel: it has what may be your name.")

    def _add_data(self, with_data: bool) -> None:
        for place, path in self._data.origins.items() if with_data else ():
            (shutil.copytree if path.is_dir() else shutil.copyfile)(path, self._path(place))
        if self._data.origins:
            self.advice.append(
                "Your own data is included as it is; no name in it was replaced."
                if with_data
                else "Your own data is left out, but for the true labels in predictions/. The "
                "README says what a reader needs to train again; data=true includes it."
            )

    def _note_changes(self) -> None:
        if len(self._folders) > 1:
            self.notes.append("The sources changed between runs; each command names its own.")
        studies = {record.first_study for record in self.records}
        was_restarted = any(d.generation for d in self._store.definitions() if d.key in studies)
        names = " ".join({name for each in self.records for name in (each.dataset, each.model)})
        if any(studies) and (was_restarted or self._scrubber.text(names) != names):
            self.notes.append(
                "Some searches were restarted or renamed, so to train again draws other trials. "
                "The commands in the table `params` repeat their winners."
            )


def _subfolder(exhibit: Exhibit, exhibits: Sequence[Exhibit]) -> str:
    """Empty for the tables that have all the experiments."""
    if {*exhibit.names} == {name for each in exhibits for name in each.names}:
        return ""
    return re.sub(r"[^\w+-]", "_", exhibit.names[0])[:60] + "/"


def _reports(exhibits: Sequence[Exhibit], folder: str, *source: str) -> list[str]:
    """The command that makes each table."""
    return [
        shlex.join(
            [
                *("dropedge-lab", "report", *source, f"name={','.join(each.names)}"),
                *(f"{k}={v}" for k, v in {"table": each.table, **each.settings}.items()),
                *("format=latex", f"output={folder}/{_subfolder(each, exhibits)}"),
            ]
        )
        for each in exhibits
    ]
