"""The user's code, held still for the length of a command.

A module of the user's is read when it is first met. From then on it is hashed, imported, sent to
workers and copied to the store from those bytes, whatever becomes of its file or its `.pyc`.
"""

import hashlib
import importlib
import linecache
import pkgutil
import sys
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from dropedge_lab.errors import InputError
from dropedge_lab.lab.config.imports import Module, find_module, modules_under

# For each MessagePassing class, PyG writes modules with these endings, and reuses them by name.
_MADE_BY_PYG = ("_propagate", "_edge_updater")


@dataclass(frozen=True)
class Code:
    """The user's code behind one class or function. Both are empty for this package's own.

    modules: those that travel. A compiled or installed one is in the hash alone.
    """

    hash: str
    modules: Mapping[str, Module]


_held: dict[str, Module] = {}
_codes: dict[str, Code] = {}
# The held modules in the order that they were run, and the caller's own copies of them.
_executed: list[str] = []
_set_aside: dict[str, ModuleType] = {}


@cache
def locate(target: str) -> Callable[..., Any]:
    code_of(target)
    return _import(target)


def code_of(target: str) -> Code:
    if target not in _codes:
        # A first look only sets aside the caller's copies: a module may change sys.path as it runs.
        before, start = {*_held}, len(_executed)
        read_code(target)
        for name in _held.keys() - before:
            del _held[name]
        code = read_code(target, getattr(_import(target), "__module__", ""))
        _check_all_counted(_executed[start:], code.modules)
        _codes[target] = code
    return _codes[target]


def read_code(target: str, home: str = "") -> Code:
    """A target's modules, and all of the user's that they may import. None of them is run.

    home: the module that defines it. Even in an installed library it counts, with its package.
    """
    home = "" if home.partition(".")[0] == "dropedge_lab" else home
    package = getattr(sys.modules.get(home), "__package__", "") or home
    found: dict[str, Module] = {}
    named, waiting = set(), [home, target.replace(":", ".")]
    while waiting:
        named.add(name := waiting.pop())
        parts = name.split(".")
        for each in (".".join(parts[: end + 1]) for end in range(len(parts))):
            if each.endswith("*"):
                waiting += {*_matching(each, found)} - named
            elif each not in found and (module := _read(each, package)):
                found[each] = module
                waiting += [new for new in module.imports() if each in _held or "*" not in new]
    # An empty __init__.py that is only passed through does nothing.
    texts = {n: m.text for n, m in found.items() if m.text or (m.file and n in named)}
    digest = hashlib.sha256(repr(sorted(texts.items())).encode()).hexdigest()[:16]
    return Code(digest if texts else "", {n: m for n, m in found.items() if n in _held})


def held_modules() -> list[Module]:
    return list(_held.values())


def adopt(codes: Mapping[str, Code]) -> None:
    """From now on, import these targets from this code, which another process may have read."""
    modules = [module for code in codes.values() for module in code.modules.values()]
    if any(_held.get(module.name, module).text != module.text for module in modules):
        _forget()
    for module in modules:
        if module.name not in _held:
            _hold(module)
    _codes.update(codes)


@contextmanager
def running_only(codes: Mapping[str, Code]) -> Iterator[None]:
    """Adopt this code for a training, and fail the training if it runs any other of the user's."""
    adopt(codes)
    counted = {name for code in codes.values() for name in code.modules}
    # An import of what an earlier training left loaded would pass unseen.
    others = {name: sys.modules.pop(name) for name in (_held.keys() - counted) & {*sys.modules}}
    start = len(_executed)
    try:
        yield
    finally:
        sys.modules.update(others)
        _check_all_counted(_executed[start:], counted)


@contextmanager
def fresh_user_code(folders: Sequence[Path] = ()) -> Iterator[None]:
    """Read the user's code anew for one command, and then give the caller its own modules back."""
    path = sys.path.copy()
    _forget()
    sys.path += map(str, folders)
    try:
        yield
    finally:
        _forget()
        sys.path[:] = path


def _import(target: str) -> Callable[..., Any]:
    _Finder.install()
    try:
        found = pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(
            f"Cannot import {target}: {error}. Your own Python files go in the --config-dir folder."
        ) from error
    if getattr(found, "__module__", "") == "__main__":
        raise InputError(f"Workers cannot import {target}; move it to a Python file of its own.")
    if not callable(found):
        raise InputError(f"_target_ must name a class or function; {target} is neither.")
    return found


def _read(name: str, package: str = "") -> Module | None:
    """The module if it is the user's, or else if it is in `package`."""
    module = _held.get(name) or find_module(name, skipping=_Finder)
    if not module or name in _held:
        return module
    if module.is_library:
        return module if f"{name}.".startswith(f"{package}.") else None
    if module.is_source:
        _hold(module)
    return module


def _matching(pattern: str, found: Mapping[str, Module]) -> Iterator[str]:
    """Every module that `beginning*` may stand for, among the folders of those found so far."""
    package, dot, beginning = pattern.removesuffix("*").rpartition(".")
    roots = {module.root for name, module in found.items() if name in _held}
    for folder in (_held[package].folders if package in _held else ()) if dot else roots:
        names = modules_under(folder)
        yield from (package + dot + name for name in names if name.startswith(beginning))


def _hold(module: Module) -> None:
    _Finder.install()
    _set_aside.update(_unload(module.name))
    _held[module.name] = module
    module.text  # noqa: B018  # Read it now.


def _unload(name: str) -> dict[str, ModuleType]:
    made = [n for n in [*sys.modules] if n.endswith(_MADE_BY_PYG) and n.startswith(f"{name}_")]
    return {each: sys.modules.pop(each) for each in (name, *made) if each in sys.modules}


def _forget() -> None:
    for module in _held.values():
        _unload(module.name)
        linecache.cache.pop(module.file or "", None)
    sys.modules.update(_set_aside)
    for state in (_held, _codes, _executed, _set_aside):
        state.clear()
    if _Finder in sys.meta_path:
        sys.meta_path.remove(_Finder)
    locate.cache_clear()
    importlib.invalidate_caches()


def _check_all_counted(executed: Sequence[str], counted: Collection[str]) -> None:
    for name in executed:
        if name not in counted:
            _forget()  # Or the next training would find it loaded, and pass.
            raise InputError(
                f"Your module {name} is imported in a way that cannot be read from your code, so "
                f"an edit to it would go unnoticed. Add `import {name}` at the top of the file "
                "that uses it."
            )


class _Finder:
    """Comes first among Python's finders, and answers for the user's modules."""

    @classmethod
    def install(cls) -> None:
        if cls not in sys.meta_path:
            sys.meta_path.insert(0, cls)

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        parent = name.rpartition(".")[0]
        if name not in _held and (parent in _held or (not parent and cls._is_for_user(name))):
            _read(name)
        if not (module := _held.get(name)):
            return None
        place = module
        # On another machine, its data files and compiled parts are beside that machine's copy.
        if not Path(module.file or module.folders[0]).exists():
            copy = find_module(name, skipping=cls)
            place = copy if copy and bool(copy.folders) == bool(module.folders) else module
        if module.file:
            file = place.file or module.file
            spec = spec_from_file_location(name, file, loader=_Loader(name, file))
        else:
            spec = ModuleSpec(name, None)
        assert spec
        spec.submodule_search_locations = list(place.folders) or None
        return spec

    @classmethod
    def _is_for_user(cls, name: str) -> bool:
        """Libraries, too, import from outside site-packages: PyTorch from a temporary folder."""
        frames = traceback.walk_stack(sys._getframe(2))
        callers = (frame.f_globals.get("__name__", "") for frame, _ in frames)
        caller = next((c for c in callers if c.split(".")[0] not in sys.stdlib_module_names), "")
        if caller == __name__ or caller in _held:
            return True
        module = find_module(name, skipping=cls)
        return bool(module and any(module.root == each.root for each in _held.values()))


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str | None) -> CodeType:
        text = _held[self.name].text
        code = self.source_to_code(text, self.path)
        _executed.append(self.name)
        # For tracebacks and inspect.getsource. With no time stamp, it is never read from the disk.
        lines = [f"{line}\n" for line in decode_source(text).split("\n")]
        linecache.cache[self.path] = (len(text), None, lines, self.path)
        return code
