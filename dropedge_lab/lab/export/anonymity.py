"""Takes absolute paths, user names, host names and addresses out of text."""

import builtins
import keyword
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch

from dropedge_lab.lab.config.shipped import shipped

PLACEHOLDER = "anonymous"
# These identify nobody, and are ordinary words in code.
_GENERIC = {"root", "user", "admin", "test", "runner", "ubuntu", "localhost", "main", "data", "gpu"}
_HOME = re.compile(r"[/\\](?:home|Users)[/\\]+(\w[\w.-]*\w)")
_WORD = r"""[^\s/\\'"`,;:()\[\]{}<>|=]+"""
_FOLDERS = rf"(?:{_WORD}(?: {_WORD}){{0,3}}[/\\]+)*"
# Not after a name, a bracket or `+ "`: there a slash divides, or continues a relative path.
_START = r"""(?<![\w./)\]}*~<])(?<!\+ ["'])"""
_ADDRESS = re.compile(
    r"""(?<![\w+])(?!https?:)[a-z][a-z0-9+]{1,30}://[^\s'"]+"""  # A database or a scheduler.
    r"""|\bhttps?://[^\s'"/]*(?:@|:\d)[^\s'"]*"""  # A server with a login or a port.
    r"""|(?:(?<=\btracking_uri: )|(?<=\bcluster: ))[\w.-]+:[\d/]\S*"""
    r"|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.(?:com|org|net|edu|gov|[a-z]{2})\b(?![.(]\w)"
    r"|(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}:\d+"
)
_HASH = r"\b[0-9a-f]{10,}\b"


class Scrubber:
    """Replaces a path with its last part, and a name or an address with `anonymous`.

    names: of users and hosts. The owners of the home folders in `texts` are added to them.
    paths: known absolute paths. These and their folders are found whatever characters they have.
    """

    def __init__(
        self, names: Iterable[str], texts: Iterable[str] = (), paths: Iterable[str] = ()
    ) -> None:
        owners = (name for text in texts for name in _HOME.findall(text))
        self._names = {name.lower() for name in (*names, *owners) if len(name) > 1} - _GENERIC
        # To replace `max` or `adam` would break the code, so they go only from comments and paths.
        self._ordinary = self._names & _vocabulary()
        self._name, self._any_name = _whole(self._names - self._ordinary), _whole(self._names)
        known = _any_of({str(p) for path in paths for p in (path, *Path(path).parents[:-1])})
        rest = _FOLDERS + _WORD
        self._path = re.compile(
            rf"{_START}(?:(?:{known})(?:/{rest}|(?![\w.-]))|(?:/|[A-Z]:\\+){rest})"
        )
        self._groups = {path.name for path in shipped("conf").iterdir()}
        self._shortened: dict[str, str] = {}

    def text(self, text: str, places: Mapping[str, str] | None = None) -> str:
        """`places` gives some absolute paths their new names."""
        if places:
            known = rf"(?<![\w./])(?:{_any_of(places)})(?![\w.-])"
            text = re.sub(known, lambda match: places[match[0]], text)
        text = self._path.sub(self._shorten, _ADDRESS.sub(PLACEHOLDER, text))
        text = re.sub(r"(?<!\S)#.*", lambda comment: _hidden(self._any_name, comment[0]), text)
        return _hidden(self._name, text)

    def value(self, value: Any) -> Any:
        """Scrub each string in a JSON value."""
        if isinstance(value, Mapping):
            return {self.value(key): self.value(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [*map(self.value, value)]
        return self.text(value) if isinstance(value, str) else value

    def suspects(self, text: str) -> bool:
        """Whether scrubbed text has a web address, or a name that could not be replaced safely."""
        is_within = any(len(name) > 3 and name in text.lower() for name in self._names)
        return "://" in text or is_within or _hidden(self._any_name, text) != text

    def finds_name(self, text: str) -> bool:
        """Whether it has a name that is too long to be there by chance."""
        return any(len(found[0]) > 3 and not found[1] for found in self._name.finditer(text))

    def _shorten(self, match: re.Match[str]) -> str:
        path = match[0]
        _, *parts = re.split(r"[/\\]+", path)
        # Hydra writes `/model/gcn` for a config, and `a /b` is a division.
        if path[0] == "/" and not os.path.lexists(f"/{parts[0]}"):
            is_quoted = match.string[match.start() - 1 : match.start()] in "'\"="
            if parts[0] in self._groups or (len(parts) == 1 and not is_quoted):
                return path
        if path not in self._shortened:
            parts[-1] = PLACEHOLDER if parts[-1].lower() in self._ordinary else parts[-1]
            # Two files of one name must stay two, or their runs would be pooled.
            twins = sum(new.rpartition("/")[2] == parts[-1] for new in self._shortened.values())
            self._shortened[path] = f"{twins + 1}/{parts[-1]}" if twins else parts[-1]
        return self._shortened[path]


def words(command: str) -> list[str]:
    """The words of a shell command; none if MLflow cut it short within a quote."""
    try:
        return shlex.split(command)
    except ValueError:
        return []


def _whole(names: Iterable[str]) -> re.Pattern[str]:
    """A whole word, also within snake_case or CamelCase; or else a hash, to be passed over."""
    start, end = r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))", "(?![a-z])"
    return re.compile(rf"({_HASH})|{start}(?i:{_any_of(names)}){end}")


def _hidden(names: re.Pattern[str], text: str) -> str:
    return names.sub(lambda match: match[1] or PLACEHOLDER, text)


def _vocabulary() -> set[str]:
    """The words of Python, of PyTorch and of our settings."""
    libraries = (builtins, torch, torch.Tensor, torch.nn, torch.optim)
    texts = [*keyword.kwlist, *(name for each in libraries for name in dir(each))]
    for path in shipped("conf").rglob("*.yaml"):
        texts += [path.stem, re.sub("#.*", "", path.read_text("utf-8"))]
    return {*re.findall("[a-z]+", " ".join(texts).lower())}


def _any_of(texts: Iterable[str]) -> str:
    """A pattern that matches the longest of these."""
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"
