"""Find a named graph's files: in data_dir, in the user's cache, or by download."""

import os
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from dropedge_lab.cache import locked, write_atomically
from dropedge_lab.datasets.fetch.download import FetchError, Pin, fetch_url
from dropedge_lab.datasets.fetch.folders import data_folders
from dropedge_lab.errors import InputError
from dropedge_lab.remarks import say

LOCK = ".lock"
# The checked content of each file, by its name.
Files = dict[str, bytes]


@dataclass(frozen=True)
class Collection:
    """Files that are published together.

    folder:  where they are kept, under data_dir or the cache.
    url:     the folder that they are published in, at a fixed commit.
    bundles: sources to try after the URL, by description. Each gives many files at once.
    """

    folder: str
    url: str
    pins: Mapping[str, Pin]
    bundles: Mapping[str, Callable[[], Files]] = field(default_factory=dict)

    @property
    def mirror_variable(self) -> str:
        return f"DROPEDGE_LAB_{self.folder.upper()}_URL"


@dataclass(frozen=True)
class Wanted:
    """A graph, and the sets of files of which any one gives it. The URL has the first set."""

    name: str
    collection: Collection
    file_sets: Sequence[Sequence[str]]

    def is_in(self, files: Files) -> bool:
        return any(files.keys() >= set(file_set) for file_set in self.file_sets)

    def missing(self, files: Files) -> list[str]:
        return [file for file in self.file_sets[0] if file not in files]


def obtain(wanted: Wanted, data_dir: str | Path | None, download: bool) -> Files:
    """Find or download a graph's files, and check them."""
    folders = data_folders(data_dir, wanted.collection.folder)
    files, damaged = _read_local(wanted, folders)
    if not wanted.is_in(files) and not download:
        problems = [f"{fault}." for fault in damaged.values()] or ["Its files are missing."]
        raise InputError(
            f"{wanted.name} cannot be loaded with download=false. {' '.join(problems)}\n"
            f"{_advice(wanted, files, folders[0])}"
        )
    for fault in damaged.values():
        say(f"Warning: {fault}; it is not used.")
    if wanted.is_in(files):
        return files

    # Never overwrite a file in the user's data_dir, even a damaged one: use the cache instead.
    spoiled = {path.parent for path in damaged}
    target = _first_writable([*(f for f in folders[:-1] if f not in spoiled), folders[-1]])

    with locked(target / LOCK, f"fetching into {target}"):
        files, _ = _read_local(wanted, folders)  # Another process may have fetched them meanwhile.
        if wanted.is_in(files):
            return files
        failures = _fetch(wanted, files, target)
    if wanted.is_in(files):
        return files
    causes = "".join(f"  {cause}\n" for cause in (*damaged.values(), *failures))
    advice = _advice(wanted, files, folders[0])
    raise FetchError(f"No source could give {wanted.name}:\n{causes}{advice}")


def _read_local(wanted: Wanted, folders: list[Path]) -> tuple[Files, dict[Path, str]]:
    """The contents of the valid files in `folders`, and what is wrong with each of the others."""
    files: Files = {}
    damaged: dict[Path, str] = {}
    for folder in folders:
        for file_set in wanted.file_sets:
            for path in (folder / file for file in file_set if file not in files):
                if os.path.lexists(path):
                    try:
                        files[path.name] = wanted.collection.pins[path.name].read(path)
                    except FetchError as fault:
                        damaged[path] = str(fault)
            if wanted.is_in(files):
                return files, damaged
    return files, damaged


def _first_writable(folders: list[Path]) -> Path:
    for folder in folders:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            (folder / LOCK).open("a").close()  # In a shared folder it may be someone else's.
            return folder
    raise InputError(
        f"Downloads cannot be saved in {' or '.join(map(str, folders))}; "
        "set data_dir to an empty folder that you can write to."
    )


def _fetch(wanted: Wanted, files: Files, target: Path) -> list[str]:
    """Add to `files` and `target` from each source in turn; return why sources failed."""
    collection = wanted.collection
    url = os.environ.get(collection.mirror_variable) or collection.url

    def from_url() -> None:
        for file in wanted.missing(files):
            files[file] = fetch_url(url, collection.pins[file])
            _save(target / file, files[file])

    def from_bundle(unpack: Callable[[], Files]) -> None:
        contents = unpack()
        needed = next(each for each in wanted.file_sets if contents.keys() >= set(each))
        files.update({file: contents[file] for file in needed})
        # Keep the other graphs' files too, to save fetching the bundle again.
        for file, content in contents.items():
            if file in needed or not os.path.lexists(target / file):
                _save(target / file, content)

    sources: dict[str, Callable[[], None]] = {
        re.sub(r"[^/]*@", "", url): from_url,  # Named without any user and password.
        **{name: partial(from_bundle, unpack) for name, unpack in collection.bundles.items()},
    }
    failures = []
    for source, fetch in sources.items():
        say(f"Fetching {wanted.name} from {source}")
        try:
            fetch()
        except FetchError as error:
            say(f"  Failed: {error}")
            failures.append(f"{source}: {error}")
        else:
            say(f"  Saved in {target}")
            break
    return failures


def _save(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except OSError as error:
        raise InputError(
            f"{path} cannot be saved: {error.strerror}. Make room, or set data_dir elsewhere."
        ) from error


def _advice(wanted: Wanted, files: Files, folder: Path) -> str:
    missing, url = wanted.missing(files), wanted.collection.url
    if len(wanted.file_sets[0]) == 1:
        return f"Get {url}/{missing[0]} and put it in {folder}"
    return f"Get {', '.join(missing)} from {url}/<file> and put them in {folder}"
