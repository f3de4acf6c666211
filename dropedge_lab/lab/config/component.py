"""A class or function named by a YAML's `_target_`, with its arguments."""

import hashlib
import importlib
import inspect
import pkgutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from dropedge_lab.errors import InputError

# A user's folder may hold a virtual environment, or a checkout of this package.
LIBRARY_FOLDERS = frozenset(["site-packages", "dropedge_lab"])
_PLAIN = (bool, int, float, str, type(None))


@dataclass(frozen=True)
class Component:
    """Plain data, so that it can travel to a worker and be built there.

    A target that wraps someone else's class says so by three optional members, as `PyGModel` does:

    nested_arguments:            the names of arguments whose every key is a setting of its own.
    wrapped_classes(arguments):  the dotted names of the user's classes that it imports.
    ignored_settings(arguments): the settings that have no effect on it, each with the reason.
    """

    name: str
    target: str
    arguments: Mapping[str, Any]

    def build(self, **offered: Any) -> Any:
        """Call the target, adding those of the `offered` arguments that it takes."""
        known = parameters(self.target).keys() - self.ignored.keys()
        taken = {key: value for key, value in offered.items() if key in known}
        return locate(self.target)(**self._arguments_in_effect(), **taken)

    @property
    def nested(self) -> tuple[str, ...]:
        return getattr(locate(self.target), "nested_arguments", ())

    @property
    def wrapped(self) -> list[str]:
        declared = getattr(locate(self.target), "wrapped_classes", None)
        return declared(self.arguments) if declared else []

    @property
    def ignored(self) -> dict[str, str]:
        declared = getattr(locate(self.target), "ignored_settings", None)
        return declared(self.arguments) if declared else {}

    def settings(self, group: str) -> dict[str, Any]:
        """The arguments that have an effect, under the names that the command line takes."""
        settings: dict[str, Any] = {}
        for key, value in self._arguments_in_effect().items():
            if key not in self.nested:
                settings[f"{group}.{key}"] = value
            elif value:
                settings |= _dotted(f"{group}.{key}", value)
        return settings

    def code(self) -> str:
        """Names the user's source files behind it by their hash; empty if there are none."""
        hashes = {self.target: source_hash(self.target)}
        hashes |= {name: source_hash(name, whole_tree=True) for name in self.wrapped}
        return " ".join(f"{name}@{code}" for name, code in hashes.items() if code)

    def _arguments_in_effect(self) -> dict[str, Any]:
        ignored = {key.partition(".")[2] for key in self.ignored}
        return {key: value for key, value in self.arguments.items() if key not in ignored}


def _dotted(name: str, value: Any) -> dict[str, Any]:
    if not (isinstance(value, Mapping) and value):
        return {name: value}
    return {k: v for key, item in value.items() for k, v in _dotted(f"{name}.{key}", item).items()}


def component(group: str, name: str, node: Mapping[str, Any], offered: set[str]) -> Component:
    """The component of a config node, with its defaults written out so that they are recorded."""
    arguments = dict(node)
    target = target_of(group, name, arguments)
    del arguments["_target_"]
    known = parameters(target)
    for key in arguments:
        if key in offered:
            raise InputError(f"Set {key} at the top level, not as {group}.{key}.")
        if key not in known:
            has = ", ".join(sorted(known.keys() - offered)) or "none"
            raise InputError(
                f"{group}={name} has no setting {group}.{key}, which a recipe or config file "
                f"sets; it has {has}."
            )
    for key, default in known.items():
        if key in offered:
            continue
        if key not in arguments and default is inspect.Parameter.empty:
            raise InputError(f"{group}={name} needs a value for {group}.{key}.")
        if isinstance(default, _PLAIN):
            value = arguments.setdefault(key, default)
            if type(default) is float and type(value) is int:
                arguments[key] = float(value)  # So that 0 and 0.0 name the same study.
    return Component(name, target, arguments)


def argument_keys(targets: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """Name methods' arguments: `method.rate`, or `method.a.rate` if both of `a+b` have one."""
    pairs = [(name, each) for name, target in targets.items() for each in parameters(target)]
    uses = Counter(argument for _, argument in pairs)
    return {
        f"method.{argument}" if uses[argument] == 1 else f"method.{name}.{argument}": (
            name,
            argument,
        )
        for name, argument in pairs
    }


def target_of(group: str, name: str, node: Mapping[str, Any]) -> str:
    target = node.get("_target_")
    if not isinstance(target, str):
        raise InputError(f"{group}/{name}.yaml needs a line `_target_: module.Name`.")
    return target


@cache
def locate(target: str) -> Callable[..., Any]:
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


@cache
def parameters(target: str) -> dict[str, Any]:
    return parameters_of(locate(target))


def parameters_of(found: Callable[..., Any]) -> dict[str, Any]:
    """Each argument's default, following `**kwargs` up through the base classes."""
    callables = [found]
    if inspect.isclass(found):
        callables = [vars(base)["__init__"] for base in found.__mro__ if "__init__" in vars(base)]
    defaults: dict[str, Any] = {}
    for function in callables:
        listed = inspect.signature(function).parameters.values()
        for parameter in listed:
            named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            if named and parameter.name != "self":
                defaults.setdefault(parameter.name, parameter.default)
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in listed):
            break
    return defaults


@cache
def source_hash(target: str, *, whole_tree: bool = False) -> str:
    """A hash of a user's module and the neighbours it imports; empty for this package's own.

    whole_tree: for a module in a subfolder, the files in the folders above are neighbours too.
    """
    module = sys.modules[locate(target).__module__]
    if module.__name__.partition(".")[0] == "dropedge_lab":
        return ""
    folder = Path(inspect.getfile(module)).parent
    if whole_tree and module.__package__ and "site-packages" not in folder.parts:
        folder = folder.parents[module.__package__.count(".")]
    sources: dict[str, bytes] = {}

    def visit(current: ModuleType | None) -> None:
        file = getattr(current, "__file__", None)
        if current is None or not file or current.__name__ in sources:
            return
        if current is not module and not _is_neighbour(Path(file), folder):
            return
        sources[current.__name__] = source = Path(file).read_bytes()
        for value in list(vars(current).values()):
            visit(inspect.getmodule(value))
        # `from neighbour import CONSTANT` leaves no trace among the values.
        for name in list(sys.modules):
            if f"from {name} import".encode() in source:
                visit(sys.modules[name])

    visit(module)
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:16]


def user_sources(folders: Sequence[Path]) -> dict[str, bytes]:
    """The Python files in the user's folders, and in each subfolder that has been imported from."""
    files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    loaded = [Path(file) for file in files if isinstance(file, str)]
    sources = {}
    for folder in reversed(folders):
        for parent in {folder, *(file.parent for file in loaded if _is_neighbour(file, folder))}:
            for file in parent.glob("*.py"):
                sources[file.relative_to(folder).as_posix()] = file.read_bytes()
    return sources


@contextmanager
def fresh_user_code(folders: Sequence[Path]) -> Iterator[None]:
    """Within the block, the modules in these folders are imported and hashed as they are now."""

    def is_own(name: str) -> bool:
        file, top = getattr(sys.modules[name], "__file__", None), name.partition(".")[0]
        places = [folder / each for folder in folders for each in (top, f"{top}.py")]
        is_inside = isinstance(file, str) and any(map(Path(file).is_relative_to, places))
        return is_inside and top != "dropedge_lab"

    def unload() -> dict[str, ModuleType]:
        for cached in (locate, parameters, source_hash):
            cached.cache_clear()
        importlib.invalidate_caches()
        return {name: sys.modules.pop(name) for name in [*sys.modules] if is_own(name)}

    callers = unload()
    try:
        yield
    finally:
        unload()
        sys.modules.update(callers)


def _is_neighbour(file: Path, folder: Path) -> bool:
    return file.is_relative_to(folder) and not LIBRARY_FOLDERS & {*file.relative_to(folder).parts}
