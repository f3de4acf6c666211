"""The names of a target's arguments, read from our source: importing a model takes seconds."""

import ast
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[2]


@cache
def written_arguments(target: str) -> tuple[str, ...] | None:
    """As `parameters` lists them. None if it is not ours, or if only an import can tell."""
    module, _, name = target.rpartition(".")
    package, *parts = module.split(".")
    file = _PACKAGE.joinpath(*parts).with_suffix(".py")
    if package != _PACKAGE.name or not file.is_file():
        return None
    for node in _statements(file):
        if isinstance(node, ast.ImportFrom) and name in (each.name for each in node.names):
            return written_arguments(f"{node.module}.{name}")
        if isinstance(node, ast.FunctionDef) and node.name == name:
            return _named(node)
        if isinstance(node, ast.ClassDef) and node.name == name and not node.decorator_list:
            return _of_class(node, module)
    return None


@cache
def _statements(file: Path) -> list[ast.stmt]:
    return ast.parse(file.read_bytes()).body


def _of_class(node: ast.ClassDef, module: str) -> tuple[str, ...] | None:
    functions = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
    init = functions.get("__init__")
    if init and not init.args.kwarg:
        return _named(init)
    if len(node.bases) != 1:
        return None
    inherited = written_arguments(f"{module}.{ast.unparse(node.bases[0])}")
    own = _named(init) if init else ()
    return None if inherited is None else tuple(dict.fromkeys(own + inherited))


def _named(function: ast.FunctionDef) -> tuple[str, ...]:
    listed = (*function.args.args, *function.args.kwonlyargs)
    return tuple(each.arg for each in listed if each.arg != "self")
