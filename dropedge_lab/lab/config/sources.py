"""The sweep file, configs and code that a command rests on, found without running any of it."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from dropedge_lab.lab.config.component import LIBRARY_FOLDERS
from dropedge_lab.lab.config.sweep_file import sweep_files

MAX_FILE_BYTES = 2**20
_SUFFIXES = (".py", ".yaml", ".yml")
# They say where a command ran, not what it did, and may hold a password.
_PLACES = ("store", "tracking_uri", "cluster", "output", "data_dir")
_TRACKING_URI = re.compile(rb"""(tracking_uri['"]?: *)['"]?\w[\w+]*://[^\s}]*""")


@dataclass
class Sources:
    """A command and its files, under names that are relative to one imaginary folder.

    origins: for the absolute path of each config folder and sweep file, its name here.
    omitted: the files that were too large, or unreadable.
    """

    command: str = ""
    files: dict[str, bytes] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    omitted: list[str] = field(default_factory=list)

    def add(self, name: str, path: Path) -> str:
        """Read a file, and return its text."""
        try:
            if path.stat().st_size <= MAX_FILE_BYTES:
                self.files[name] = _TRACKING_URI.sub(rb"\1null", path.read_bytes())
                return self.files[name].decode(errors="replace")
        except OSError:
            pass
        self.omitted.append(name)
        return ""


def gather(
    folders: Sequence[Path],
    arguments: Sequence[str],
    choices: Iterable[Mapping[str, str]] = (),
    sweep: str | None = None,
    multirun: bool = False,
) -> Sources:
    """The sources of a command. `choices` give the config file that each cell has in each group.

    A file in a config folder is taken if the command names it, or a file that was taken does.
    That follows `_target_`, `defaults` and imports alike, and leaves unrelated work out.
    """
    sources = Sources()
    kept = [word for word in arguments if word.lstrip("+").partition("=")[0] not in _PLACES]
    text = " ".join([*kept, *{" ".join(pair) for names in choices for pair in names.items()}])
    words = ["train", "-m"] if multirun else ["train"]
    if sweep:
        paths = sweep_files(sweep)
        text += _add_sweeps(sources, paths)
        words = ["sweep", str(paths[0])]
    for folder in folders:
        name = folder.name or "configs"
        while name in sources.origins.values() or name == "sweeps":
            name += "_"
        sources.origins.setdefault(str(folder), name)
        kept += ["--config-dir", str(folder)]
    sources.command = shlex.join(["dropedge-lab", *words, *kept])

    seen: set[Path] = set()
    while new := [(f, path) for f in folders for path in _named(f, text) if path not in seen]:
        for folder, path in new:
            seen.add(path)
            name = f"{sources.origins[str(folder)]}/{path.relative_to(folder).as_posix()}"
            text += "\n" + sources.add(name, path)
    return sources


def _add_sweeps(sources: Sources, paths: Sequence[Path]) -> str:
    """Files that extend each other by a relative path keep their relative places."""
    near = [paths[0]]
    for child, parent in pairwise(paths):
        relative = re.escape(os.path.relpath(parent, child.parent))
        if child in near and re.search(rf"[ '\"](\./)?{relative}", child.read_text("utf-8")):
            near.append(parent)
    top, text = os.path.commonpath([path.parent for path in near]), ""
    for number, path in enumerate(paths):
        name = path.relative_to(top).as_posix() if path in near else f"base-{number}/{path.name}"
        sources.origins[str(path)] = f"sweeps/{name}"
        text += "\n" + sources.add(f"sweeps/{name}", path)
    return text


def _named(folder: Path, text: str, depth: int = 8) -> Iterator[Path]:
    """The source files whose names are in the text, as are the names of the folders above them."""
    with suppress(OSError):
        for path in sorted(folder.iterdir()):
            is_source = path.suffix in _SUFFIXES
            name = path.stem if is_source else path.name
            is_named = name in text and re.search(rf"\b{re.escape(name)}(?!\w)", text)
            is_foreign = name in LIBRARY_FOLDERS or name.startswith(".")
            if is_foreign or not (is_named or name == "__init__"):
                continue
            if is_source and path.is_file():
                yield path
            elif depth and path.is_dir():
                yield from _named(path, text, depth - 1)
