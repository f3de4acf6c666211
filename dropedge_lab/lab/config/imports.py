"""Where a module is, whose it is and what it imports, all found without running it."""

import ast
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path

# Never the user's, even in a checkout: this process runs on them, so they cannot be loaded twice.
_HOSTS = ("__main__", "dropedge_lab", "hydra_plugins", "torch", "torch_geometric")
_STANDARD_LIBRARY = Path(os.__file__).parent


@dataclass(frozen=True)
class Module:
    """A module as it was found.

    file:    None for a folder with no `__init__.py`.
    folders: where its submodules are, if it is a package.
    """

    name: str
    file: str | None
    folders: tuple[str, ...]

    @cached_property
    def text(self) -> bytes:
        """Read once, and pickled with it."""
        return Path(self.file).read_bytes() if self.file else b""

    @property
    def root(self) -> Path:
        """The folder that its dotted name starts from."""
        parents = Path(self.folders[0] if self.folders else self.file or "").parents
        return parents[min(self.name.count("."), len(parents) - 1)]

    @property
    def is_source(self) -> bool:
        return not self.file or self.file.endswith(".py")

    @property
    def is_library(self) -> bool:
        place, top = Path(self.file or self.folders[0]), self.name.partition(".")[0]
        if top in _HOSTS or place.is_relative_to(_STANDARD_LIBRARY):
            return True
        if {"site-packages", "dist-packages"} & {*place.parts}:
            return True
        # `pip install --target` can put a library in any folder, even among the user's files.
        records = self.root.glob("*.dist-info/RECORD")
        line = re.compile(rf"^{re.escape(top)}[/.]", re.MULTILINE)
        return any(line.search(each.read_text("utf-8")) for each in records)

    def imports(self) -> Iterator[str]:
        return imports_in(self.text, self.name if self.folders else self.name.rpartition(".")[0])


def imports_in(code: bytes, package: str = "") -> Iterator[str]:
    """The names that it may import, anywhere in its text. Not all of them are modules.

    A name that is computed, or a star, is given as its known beginning and then `*`.
    """
    # Python reports a wrong file or a wrong relative import itself, if it ever comes to it.
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(code)):
            with suppress(ImportError):
                yield from _imported_by(node, package)


def find_module(name: str, skipping: object) -> Module | None:
    """What an import would find now, by any finder but one. None if it is built in, or missing."""
    parent, _, last = name.rpartition(".")
    path = getattr(sys.modules.get(parent), "__path__", None)
    if parent and not path:
        above = find_module(parent, skipping)
        if not (above and (path := list(above.folders))):
            return None
    for finder in [each for each in sys.meta_path if each is not skipping]:
        # Given the whole name of a folder with no __init__.py, it needs the parent imported.
        if last and (spec := finder.find_spec(last if finder is PathFinder else name, path)):
            file = spec.origin if spec.has_location else None
            folders = tuple(spec.submodule_search_locations or ())
            return Module(name, file, folders) if file or folders else None
    return None


def modules_under(folder: str | Path) -> Iterator[str]:
    """The dotted name of each Python file in a folder, and in the possible packages below it."""
    for place, folders, files in os.walk(folder):
        folders[:] = sorted(filter(str.isidentifier, folders))
        for file in sorted(files):
            if file.endswith(".py") and file != "__init__.py":
                yield ".".join(Path(place, file[:-3]).relative_to(folder).parts)


def _imported_by(node: ast.AST, package: str) -> Iterator[str]:
    match node:
        case ast.Import(names=names):
            for each in names:
                yield each.name
                yield each.name if each.asname else each.name.partition(".")[0]
        case ast.ImportFrom(module=module, names=names, level=level):
            base = resolve_name("." * level + (module or ""), package)
            yield from [base] if module else []
            yield from (f"{base}.{each.name}" for each in names)
        case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called)):
            if called in ("import_module", "__import__"):
                name, anchor, *_ = [*node.args, *(each.value for each in node.keywords), None, None]
                given = _beginning(anchor)
                yield resolve_name(_beginning(name), package if "*" in given else given)
            elif called in ("spec_from_file_location", "run_path"):
                yield "*"


def _beginning(node: ast.AST | None) -> str:
    """The text that an expression gives, with `*` from where it is no longer known."""
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=[first, *_]) | ast.BinOp(left=first, op=ast.Add()):
            return _beginning(first).rstrip("*") + "*"
    return "*"
