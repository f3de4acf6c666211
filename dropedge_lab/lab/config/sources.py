"""The sweep file, configs and code that a command rests on, found without running any of it."""

import os
import posixpath
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from dropedge_lab.lab.config.sweep_file import shipped_sweeps, sweep_files
from dropedge_lab.lab.config.user_code import held_modules, read_code

MAX_FILE_BYTES = 2**20
# One may hold a password, and the other would start again what the command is to go on with.
_NEVER_REPEATED = ("tracking_uri", "fresh")
# They say where a command ran, not what it did.
PLACES = ("store", "tracking_uri", "cluster", "output", "data_dir")
# The folders for sweep files, and for the user's modules that are in no config folder.
SWEEPS, IMPORTED = "sweeps", "imported"
CLASS_NAME = re.compile(r"""(?:_target_|class_name)['"]? *[:=] *['"]?([\w.:]+)""")
_TRACKING_URI = re.compile(rb"""(tracking_uri['"]?: *)['"]?\w[\w+]*://[^\s}]*""")


@dataclass
class Sources:
    """A command and its files, under names that are relative to one imaginary folder.

    origins: for the absolute path of each config folder and sweep file, its name here. Each
             sweep file is followed by the one that it extends.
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

    A config file is taken if a cell has it, a search may draw it, or a file that was taken lists
    it among its `defaults`. The code is that which the command hashes and runs.
    """
    kept = _without((*_NEVER_REPEATED, *PLACES), arguments)
    paths = sweep_files(sweep) if sweep else []
    ours = {path.resolve(): name for name, path in shipped_sweeps().items()}
    top = ours.get(paths[0], str(paths[0])) if paths else None
    sources = Sources(command_line(folders, kept, top, multirun))
    for number, path in enumerate(path for path in paths if path not in ours):
        name = f"{SWEEPS}/base-{number}/{path.name}" if number else f"{SWEEPS}/{path.name}"
        sources.origins[str(path)] = name
        sources.add(name, path)
    for folder in folders:
        name = folder.name or "configs"
        while name in sources.origins.values() or name in (SWEEPS, IMPORTED):
            name += "_"
        sources.origins.setdefault(str(folder), name)

    chosen = {pair for names in choices for pair in names.items()}
    pairs = [word.lstrip("+").partition("=")[::2] for word in kept]
    typed = {key for key, _ in pairs}
    spaces = (content["space"] for p in paths if "space" in (content := _read(p.read_bytes())))
    named = [*chosen, *pairs, *_without_typed(next(spaces, None), typed)]
    _add_configs(sources, folders, named, {group for group, _ in chosen}, typed)
    text = b"\n".join(sources.files.values()).decode(errors="replace")
    for target in CLASS_NAME.findall(f"{' '.join(kept)} {text}") if not chosen else ():
        read_code(target)  # An export of old runs has imported none of them.
    _add_code(sources, folders)
    return sources


def _without(keys: Sequence[str], arguments: Sequence[str]) -> list[str]:
    return [word for word in arguments if word.lstrip("+").partition("=")[0] not in keys]


def _add_code(sources: Sources, folders: Sequence[Path]) -> None:
    for module in sorted(held_modules(), key=lambda each: each.name):
        if module.file:
            file = Path(module.file)
            folder = next(filter(file.is_relative_to, folders), module.root)
            place = sources.origins.get(str(folder), IMPORTED)
            sources.add(f"{place}/{file.relative_to(folder).as_posix()}", module.text)


def _add_configs(
    sources: Sources,
    folders: Sequence[Path],
    named: Iterable[tuple[str, Any]],
    settled: Collection[str],
    typed: Collection[str],
) -> None:
    """named: groups, each with a file or several. No `defaults` can change a `settled` one."""
    waiting, seen = ["config", *_configs(named)], set()
    while waiting:
        file = posixpath.normpath(waiting.pop().removesuffix(".yaml")) + ".yaml"
        # Unlike pathlib, os.path accepts text that cannot be a file's name.
        folder = next((each for each in folders if os.path.isfile(each / file)), None)  # noqa: PTH113
        if file in seen or not folder or file.startswith(("/", "..")):
            continue
        seen.add(file)
        content = _read(sources.add(f"{sources.origins[str(folder)]}/{file}", folder / file))
        waiting += _configs(_without_typed(content.get("space"), typed))
        for entry in content.get("defaults") or ():
            pairs = entry.items() if isinstance(entry, dict) else [("", entry)]
            for group, names in pairs:
                # As in `override /model@copy: gcn`. With no slash first, it is from this group.
                group = str(group).rpartition(" ")[2]
                for config in _configs(
                    [(group, names)] if group.lstrip("/") not in settled else []
                ):
                    waiting.append(posixpath.join("/", posixpath.dirname(file), config)[1:])


def _configs(named: Iterable[tuple[str, Any]]) -> Iterator[str]:
    """The path of each file that a value such as `a+b` or `choice(a, b)` may name in its group."""
    for group, value in named:
        for name in re.findall(r"(?<![@\w./-])[\w./-]+", str(value)):
            yield posixpath.join(group.partition("@")[0], name)


def _without_typed(space: Any, typed: Collection[str]) -> list[tuple[str, Any]]:
    pairs = space.items() if isinstance(space, dict) else ()
    return [(str(key), value) for key, value in pairs if key not in typed]


def _read(text: str | bytes) -> dict[str, Any]:
    with suppress(yaml.YAMLError):
        if isinstance(content := yaml.safe_load(text), dict):
            return content
    return {}
