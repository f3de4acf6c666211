"""Rewrites commands and YAML files, so that they work in a supplement's folder on any machine."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import yaml

from dropedge_lab.lab.config.sources import IMPORTED, PLACES, SWEEPS, Sources
from dropedge_lab.lab.export.anonymity import Scrubber, words
from dropedge_lab.lab.export.data_files import DataFiles

# With `download=false`, a reader would never get a built-in graph. `style` goes with the tables.
_LOCAL = (*PLACES, "download", "style")


@dataclass
class Portable:
    """The `sources` of one command, as they are once they lie in `folder`."""

    sources: Sources
    folder: str
    data: DataFiles
    scrubber: Scrubber

    @property
    def _places(self) -> dict[str, str]:
        return {path: f"{self.folder}/{own}" for path, own in self.sources.origins.items()}

    def command(self, command: str, name: str | None = None) -> str:
        """`name` is the experiment that it is to record in."""
        kept, given = [], iter(words(command))
        for word in given:
            key, _, value = word.lstrip("+").partition("=")
            if word == "--config-dir":
                folder = next(given, "")
                if self._has_files(self.sources.origins.get(folder, "")):
                    kept += [word, folder]
            elif place := key.startswith("dataset.") and self.data.place(key, value):
                kept.append(f"{key}={place}")
            elif not _is_local(key, value) and key != "name":
                kept.append(word)
        if kept and self._has_files(IMPORTED):
            kept += ["--config-dir", f"{self.folder}/{IMPORTED}"]
        kept += [f"name={name}"] * bool(kept and name)
        return shlex.join(self.scrubber.text(word, self._places) for word in kept)

    def text(self, name: str) -> str:
        """The file of this name."""
        text = self.sources.files[name].decode(errors="surrogateescape")
        if Path(name).suffix != ".py":
            with suppress(yaml.YAMLError):
                text = self._with_new_places(name, text)
        return self.scrubber.text(text, self._places)

    def _with_new_places(self, name: str, text: str) -> str:
        """Only the lines concerned change, so the user's comments stay."""
        sweeps = [own for own in self.sources.origins.values() if own.startswith(f"{SWEEPS}/")]
        base, is_sweep = dict(pairwise(sweeps)).get(name), name in sweeps
        root = yaml.compose(text, yaml.SafeLoader)
        entries = dict(_entries(root))
        # Any other file holds a class's arguments, and `output` may well be one.
        has_settings = is_sweep or (
            ("@package _global_" in text or Path(name).stem == "config")
            and all(path != ("_target_",) for path in entries.values())
        )
        for (key, value), path in reversed(entries.items()):
            setting = ".".join(path[is_sweep:])
            start, end, new = value.start_mark.index, value.end_mark.index, None
            if key and has_settings and _is_local(setting, value.value):
                text = _without(text, key.start_mark.index, end)
            elif base and path == ("extends",):
                new = json.dumps(os.path.relpath(base, Path(name).parent), ensure_ascii=False)
            elif place := path and self.data.place(path[-1], value.value):
                new = json.dumps(place, ensure_ascii=False)
            if new is not None:
                text = text[:start] + new + text[end:]
        return text

    def _has_files(self, place: str) -> bool:
        return any(name.startswith(f"{place}/") for name in self.sources.files)


def settings_of(sources: Sources) -> Mapping[str, str]:
    """What a command's sweep files fix, and then its own words, as they would be typed."""
    found = {}
    for name in reversed(sources.origins.values()):
        if name.startswith(f"{SWEEPS}/") and name in sources.files:
            for (_, value), path in _entries(yaml.compose(sources.files[name], yaml.SafeLoader)):
                if path[:1] == ("settings",):
                    found[".".join(path[1:])] = value.value
    return found | dict(word.lstrip("+").partition("=")[::2] for word in words(sources.command))


def _without(text: str, start: int, end: int) -> str:
    """The YAML less one entry, with its comma or, if it has one to itself, its line."""
    before, after = text[:start], re.sub(r"\A\s*,", "", text[end:])
    indented, rest = re.search(r"(\A|\n) *\Z", before), re.match(r" *(#.*)?\r?\n", after)
    if indented and rest:
        return before.rstrip(" ") + after[rest.end() :]
    return before + after


def _is_local(key: str, value: str) -> bool:
    """Whether a setting says where things were, or asks for a GPU that a reader may lack."""
    return key in _LOCAL or (key == "device" and value != "cpu")


def _entries(
    node: yaml.Node | None, path: tuple[str, ...] = (), key: yaml.Node | None = None
) -> Iterator[tuple[tuple[yaml.Node | None, yaml.ScalarNode], tuple[str, ...]]]:
    """Each plain value in order, with its key unless it is in a list, and the keys above it."""
    if isinstance(node, yaml.ScalarNode):
        yield (key, node), path
    elif isinstance(node, yaml.MappingNode):
        for own, value in node.value:
            if value.start_mark.index >= own.end_mark.index:  # An alias points back at its anchor.
                yield from _entries(value, (*path, str(own.value)), own)
    elif node:
        for value in node.value:
            if value.start_mark.index > node.start_mark.index:
                yield from _entries(value, path)
