"""The user's own data files, and where in a supplement's folder its commands look for them."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from dropedge_lab.lab.config.overrides import PATHS
from dropedge_lab.lab.export.anonymity import Scrubber, words
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.records import Record


class DataFiles:
    """`origins` has, for each place in the supplement, the file or folder that belongs there."""

    def __init__(self, store: Store, records: Sequence[Record], scrubber: Scrubber) -> None:
        self.origins: dict[str, Path] = {}
        self._places: dict[tuple[str, str], str] = {}
        graphs = {record.dataset for record in records}
        # Only a run with a test score knows its files' absolute paths.
        ordered = sorted(records, key=lambda record: record.test_score is not None)
        for record in {(r.dataset, r.data_hash, *_typed(r).items()): r for r in ordered}.values():
            for key, typed, path in _paths(store, record):
                # A graph may be named after its folder, and its name seeds its searches.
                folder = path.parent.name if path.parent.name in graphs else record.dataset
                place = self._place_for(path, scrubber.text(f"{folder}/{path.name}"))
                self._places[key.removeprefix("dataset."), typed] = place

    def place(self, key: str, value: str) -> str | None:
        """The new value of a data set's setting, if it names one of these files."""
        key = key.removeprefix("dataset.")
        if not (ending := re.fullmatch(r".*\$\{.*\}(.*)", value)):
            return self._places.get((key, value))
        fitting = (pair for pair in self._places if pair[0] == key and pair[1].endswith(ending[1]))
        return next(map(self._places.get, fitting), None)

    def listing(self) -> Iterator[str]:
        """A line for each, by which a reader can tell that a copy is the right one."""
        for place, path in self.origins.items():
            about = ""
            if path.is_file():
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                about = f": {path.stat().st_size:,} bytes, SHA-256 {digest}"
            yield f"`{place}`{about}"

    def _place_for(self, path: Path, name: str) -> str:
        for place, origin in self.origins.items():
            if origin == path:
                return place
        twins = sum(place.endswith(f"/{name}") for place in self.origins)
        place = f"data/{twins + 1}/{name}" if twins else f"data/{name}"
        self.origins[place] = path
        return place


def _typed(record: Record) -> dict[str, str]:
    pairs = (word.partition("=")[::2] for word in words(record.command))
    return {key: value for key, value in pairs if key in PATHS}


def _paths(store: Store, record: Record) -> Iterator[tuple[str, str, Path]]:
    """Each setting that names a file, with its value as it was typed and the path that it meant."""
    entry = store.entry_of_run(record.run_id)
    meant = entry.saved.get("settings", {}) if entry else {}
    for key, typed in (entry.params if entry else _typed(record)).items():
        # A generated graph's `nodes` and `edges` are sizes, and so among the record's settings.
        is_path = key in PATHS - record.settings.keys() or Path(typed).is_absolute()
        if key.startswith("dataset.") and is_path and typed != "null":
            yield key, typed, Path(meant.get(key, typed)).expanduser()
