"""A hash of an object: its values, and the code that it can run, as that is now loaded.

The user's code is followed through its classes, globals, closures and imports, so an edit shows in
a notebook as it does in a file. A library counts by its version, and this package by its files.
"""

import dis
import hashlib
import sys
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from torch import Tensor

_PACKAGE = Path(__file__).parents[1]
# Read on import, so that it tells of the code that runs, whatever is edited later.
_OUR_CODE = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(_PACKAGE.rglob("*.py"))))).digest()
_INSTALLED = {"site-packages", "dist-packages"}
_MADE_AT_RUN_TIME = 1 << 9  # Py_TPFLAGS_HEAPTYPE
# What Python keeps in a class or a module for itself.
_BOOKKEEPING = {
    *("__dict__", "__weakref__", "__slotnames__", "__annotations__", "_abc_impl"),
    *("__dataclass_fields__", "__dataclass_params__", "__builtins__", "__loader__", "__spec__"),
}


def digest(*values: object) -> str:
    """Raises if a value cannot be read, such as an open file."""
    hashed = hashlib.sha256(_OUR_CODE + sys.version.encode())
    waiting: list[Any] = [values]
    # It holds each value too, or a later one might get the same id.
    met: dict[int, tuple[int, object]] = {}
    while waiting:
        value = waiting.pop()
        if type(value) in (type(None), bool, int, float, complex, str, bytes):
            hashed.update(f"{value!r},".encode())
        elif type(value) is np.ndarray and value.dtype.kind in "biufc":
            hashed.update(f"{value.dtype}{value.shape}".encode())
            hashed.update(np.ascontiguousarray(value).data)
        elif id(value) in met:
            hashed.update(f"again {met[id(value)][0]},".encode())
        else:
            if not isinstance(value, tuple | frozenset):  # Python shares equal ones as it likes.
                met[id(value)] = len(met), value
            parts = [*_parts(value)]
            hashed.update(f"{type(value).__name__} of {len(parts)}:".encode())
            waiting += parts
    return hashed.hexdigest()[:32]


def _parts(value: Any) -> Iterator[Any]:
    is_named = callable(value) and hasattr(value, "__qualname__")
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    if type(value) in (list, tuple):
        yield from value
    elif type(value) is dict:
        yield from value.items()
    elif type(value) in (set, frozenset):
        yield from sorted(map(digest, value))
    elif isinstance(value, Tensor):
        yield from (str(value.dtype), value.detach().cpu().to_dense().numpy())
    elif isinstance(value, np.ndarray) and value.dtype.kind in "TU":
        yield repr(value.tolist())
    elif isinstance(value, ModuleType):
        yield (home, version) if (version := _version(home)) else _members(vars(value))
    elif is_named and _is_importable(value) and (version := _version(home)):
        yield from (home, value.__qualname__, version)
    elif isinstance(value, type):
        yield from (value.__qualname__, value.__bases__, _members(vars(value)))
    elif isinstance(value, FunctionType):
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__, vars(value))
        yield [cell.cell_contents for cell in value.__closure__ or ()]
        if not _version(value.__globals__.get("__name__")):
            yield from _reached(value.__code__, value.__globals__)
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames)
    elif isinstance(value, property):
        yield from (value.fget, value.fset)
    elif isinstance(value, cached_property):
        yield value.func
    elif hasattr(value, "__wrapped__"):  # Such as a static method, or a function under Numba.
        yield value.__wrapped__
    else:
        yield from _as_pickled(value)


def _as_pickled(value: Any) -> Iterator[Any]:
    reduced = value.__reduce_ex__(4)
    if not isinstance(reduced, str):
        yield from ([*each] if isinstance(each, Iterator) else each for each in reduced)
    elif version := _version(getattr(value, "__module__", type(value).__module__)):
        yield from (reduced, version)
    else:
        raise TypeError(f"cannot read the code of {reduced}")


def _reached(code: CodeType, namespace: Mapping[str, Any]) -> Iterator[Any]:
    """The globals that this code names, and the modules that it imports."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for place, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield namespace.get(step.argval)
        elif step.opname == "IMPORT_NAME":
            level, names = (each.argval for each in steps[place - 2 : place])
            # As the statement itself does, so that `from package import module` loads that too.
            yield __import__(step.argval, dict(namespace), None, names, level)
        elif isinstance(step.argval, CodeType):
            yield from _reached(step.argval, namespace)


def _members(namespace: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [item for item in namespace.items() if item[0] not in _BOOKKEEPING]


def _is_importable(value: Any) -> bool:
    """Whether its name says all: a closure or a bound method may hold something of the user's."""
    if isinstance(value, type) and value.__module__ == "builtins":
        return not value.__flags__ & _MADE_AT_RUN_TIME  # A class made by `exec` says so too.
    return "<locals>" not in value.__qualname__ and not hasattr(value, "__func__")


def _version(module: str | None) -> str | None:
    """None if the module is the user's."""
    top = (module or "").partition(".")[0]
    package = sys.modules.get(top)
    file = Path(getattr(package, "__file__", None) or "")
    if top == _PACKAGE.name or (top in sys.stdlib_module_names and top != "__main__"):
        return top
    if top == "__main__" or not _INSTALLED & {*file.parts}:
        return None
    # The time shows a new install of the user's own package, whose version may have stayed.
    return f"{getattr(package, '__version__', '')} {file.stat().st_mtime_ns}"
