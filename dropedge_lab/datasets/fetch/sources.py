"""Find a named graph's files: in data_dir, in the user's cache, or by download."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path

from dropedge_lab.cache import locked, write_atomically
from dropedge_lab.datasets.fetch.download import MAX_BYTES, FetchError, checked, fetch_url
from dropedge_lab.datasets.fetch.folders import data_folders
from dropedge_lab.errors import InputError
from dropedge_lab.remarks import say

LOCK = ".lock"
# The checked content of each file, by its name.
Files = dict[str, bytes]
# The names and contents of a source's files. It fetches nothing until it is iterated.
Downloads = Iterator[tuple[str, bytes]]


@dataclass(frozen=True)
class Collection:
    """Files that are published together.

    folder:  where they are kept, under data_dir or the cache.
    url:     the folder that they are published in, at a fixed commit.
    bundles: sources to try after the URL, by description. Each gives many files at once.
    """

    folder: str
    url: str
    bundles: Mapping[str, Callable[[], Downloads]] = field(default_factory=dict)

    @cached_property
    def pins(self) -> dict[str, str]:
        """Each file's hash, by its name."""
        lines = Path(__file__).with_name(f"{self.folder}_pins.txt").read_text().splitlines()
        return dict(line.split() for line in lines[1:])

    @property
    def mirror_variable(self) -> str:
        return f"DROPEDGE_LAB_{self.folder.upper()}_URL"

    def obtain(
        self, name: str, forms: Sequence[Sequence[str]], data_dir: str | Path | None, download: bool
    ) -> Files:
        """Find or download a graph's files, and check them.

        forms: the sets of files of which any one gives the graph. The URL has the first.
        """
        *given, cache = folders = data_folders(data_dir, self.folder)
        files, damaged = self._read(forms, folders)
        if download or _whole(forms, files):
            for fault in damaged.values():
                say(f"Warning: {fault}; it is not used.")
        failures = list(damaged.values())
        if download and not _whole(forms, files):
            # Never overwrite a file in the user's data_dir, even a damaged one: use the cache.
            spoiled = {path.parent for path in damaged}
            target = _first_writable([*(each for each in given if each not in spoiled), cache])
            with locked(target / LOCK, f"fetching into {target}"):
                files, _ = self._read(forms, folders)  # Another process may have fetched them.
                failures += self._fetch(name, forms, files, target)
        if whole := _whole(forms, files):
            return whole
        missing = [file for file in forms[0] if file not in files]
        advice = f"Get {', '.join(missing)} from {self.url}/<file> and put them in {folders[0]}"
        if len(missing) == 1:
            advice = f"Get {self.url}/{missing[0]} and put it in {folders[0]}"
        causes = "".join(f"  {cause}\n" for cause in failures or ["Its files are missing."])
        if not download:
            raise InputError(f"{name} cannot be loaded with download=false:\n{causes}{advice}")
        raise FetchError(f"No source could give {name}:\n{causes}{advice}")

    def _read(
        self, forms: Sequence[Sequence[str]], folders: list[Path]
    ) -> tuple[Files, dict[Path, str]]:
        """The valid files in `folders`, and what is wrong with each of the others."""
        files: Files = {}
        damaged: dict[Path, str] = {}
        for path in (folder / file for folder, form in product(folders, forms) for file in form):
            if path.name in files or _whole(forms, files) or not os.path.lexists(path):
                continue
            try:
                with path.open("rb") as file:
                    files[path.name] = checked(file.read(MAX_BYTES), self.pins[path.name], path)
            except OSError as error:
                damaged[path] = f"{path} cannot be read: {error.strerror}"
            except FetchError as fault:
                damaged[path] = str(fault)
        return files, damaged

    def _fetch(
        self, name: str, forms: Sequence[Sequence[str]], files: Files, target: Path
    ) -> list[str]:
        """Add to `files` and `target` from each source in turn; return why sources failed."""
        url = (os.environ.get(self.mirror_variable) or self.url).rstrip("/")
        from_url = ((file, fetch_url(url, file)) for file in forms[0] if file not in files)
        sources: dict[str, Downloads] = {re.sub(r"[^/]*@", "", url): from_url}  # No password.
        sources |= {about: unpack() for about, unpack in self.bundles.items()}
        failures = []
        for source, downloads in sources.items():
            if _whole(forms, files):
                break
            say(f"Fetching {name} from {source}")
            try:
                for file, content in downloads:
                    files[file] = checked(content, self.pins[file], file)
                    # Keep the other graphs' files too, to save fetching a bundle again.
                    if any(file in form for form in forms) or not os.path.lexists(target / file):
                        _save(target / file, content)
                say(f"  Saved in {target}")
            except FetchError as error:
                say(f"  Failed: {error}")
                failures.append(f"{source}: {error}")
        return failures


def _whole(forms: Sequence[Sequence[str]], files: Files) -> Files:
    """The files of the first form that is complete, or none."""
    form = next((form for form in forms if files.keys() >= {*form}), ())
    return {file: files[file] for file in form}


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


def _save(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except OSError as error:
        raise InputError(
            f"{path} cannot be saved: {error.strerror}. Make room, or set data_dir elsewhere."
        ) from error
