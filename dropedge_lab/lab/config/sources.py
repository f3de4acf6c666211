"""The sweep file, configs and code that a command rests on, found without running any of it."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from dropedge_lab.lab.config.sweep_file import sweep_files
from dropedge_lab.lab.config.user_code import held_modules, read_code

MAX_FILE_BYTES = 2**20
_SUFFIXES = (".yaml", ".yml")
# One may hold a password, and the other would start again what the command is to go on with.
_NEVER_REPEATED = ("tracking_uri", "fresh")
# They say where a command ran, not what it did.
_PLACES = ("store", "cluster", "output", "data_dir")
# The folder for the user's modules that are in no config folder, such as those on PYTHONPATH.
_IMPORTED = "imported"
_CLASS_NAME = re.compile(r"""(?:_target_|class_name)['"]? *[:=] *['"]?([\w.:]+)""")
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

    def add(self, name: str, content: Path | bytes) -> str:
        """Take a file, or what was read from one, and return its text."""
        with suppress(OSError):
            if isinstance(content, Path):
                with content.open("rb") as file:
                    content = file.read(MAX_FILE_BYTES + 1)
            if len(content) <= MAX_FILE_BYTES:
                self.files[name] = _TRACKING_URI.sub(rb"\1null", content)
                return self.files[name].decode(errors="replace")
        self.omitted.append(name)
        return ""


def command_line(
    folders: Sequence[Path], arguments: Sequence[str], sweep: str | None, multirun: bool
) -> str:
    """The command that goes on with a sweep, or repeats a training."""
    words = ["sweep", sweep] if sweep else ["train", "-m"] if multirun else ["train"]
    words += _without(_NEVER_REPEATED, arguments)
    words += [word for folder in folders for word in ("--config-dir", str(folder))]
    return shlex.join(["dropedge-lab", *words])


def gather(
    folders: Sequence[Path],
    arguments: Sequence[str],
    choices: Iterable[Mapping[str, str]] = (),
    sweep: str | None = None,
    multirun: bool = False,
) -> Sources:
    """The sources of a command. `choices` give the config file that each cell has in each group.

    A config file is taken if the command names it, or a file that was taken does. That follows
    `defaults`, and leaves unrelated work out. The code is that which the command hashes and runs.
    """
    kept = _without((*_NEVER_REPEATED, *_PLACES), arguments)
    paths = sweep_files(sweep) if sweep else []
    sources = Sources(command_line(folders, kept, str(paths[0]) if paths else None, multirun))
    text = " ".join([*kept, *{" ".join(pair) for names in choices for pair in names.items()}])
    if paths:
        text += _add_sweeps(sources, paths)
    for folder in folders:
        name = folder.name or "configs"
        while name in sources.origins.values() or name in ("sweeps", _IMPORTED):
            name += "_"
        sources.origins.setdefault(str(folder), name)

    seen: set[Path] = set()
    while new := [(f, path) for f in folders for path in _named(f, text) if path not in seen]:
        for folder, path in new:
            seen.add(path)
            name = f"{sources.origins[str(folder)]}/{path.relative_to(folder).as_posix()}"
            text += "\n" + sources.add(name, path)
    for target in _CLASS_NAME.findall(text):  # An export of old runs has imported none of them.
        read_code(target)
    _add_code(sources, folders)
    return sources


def _without(keys: Sequence[str], arguments: Sequence[str]) -> list[str]:
    return [word for word in arguments if word.lstrip("+").partition("=")[0] not in keys]


def _add_code(sources: Sources, folders: Sequence[Path]) -> None:
    for module in sorted(held_modules(), key=lambda each: each.name):
        if module.file:
            file = Path(module.file)
            folder = next(filter(file.is_relative_to, folders), module.root)
            place = sources.origins.get(str(folder), _IMPORTED)
            sources.add(f"{place}/{file.relative_to(folder).as_posix()}", module.text)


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
    """The config files whose names are in the text, as are the names of the folders above them."""
    with suppress(OSError):
        for path in sorted(folder.iterdir()):
            is_config = path.suffix in _SUFFIXES
            name = path.stem if is_config else path.name
            is_named = name in text and re.search(rf"\b{re.escape(name)}(?!\w)", text)
            # A user's folder may hold a virtual environment, or a checkout of this package.
            if not is_named or name in ("site-packages", "dropedge_lab") or name.startswith("."):
                continue
            if is_config and path.is_file():
                yield path
            elif depth and path.is_dir():
                yield from _named(path, text, depth - 1)
