"""A class or function named by a YAML's `_target_`, with its arguments."""

import inspect
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from dropedge_lab.errors import InputError
from dropedge_lab.lab.config.signatures import written_arguments
from dropedge_lab.lab.config.user_code import Code, adopt, code_of, locate, running_only

_PLAIN = (bool, int, float, str, type(None))


@dataclass(frozen=True)
class Component:
    """Plain data, which travels to a worker with the user's code behind it, and is built there.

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
        adopt(self.codes)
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
        adopt(self.codes)  # The answer may take an import of the wrapped class.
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
        return " ".join(f"{name}@{code.hash}" for name, code in self.codes.items() if code.hash)

    @cached_property
    def codes(self) -> dict[str, Code]:
        """Not read until needed: a stored run's wrapped class is checked before it is imported."""
        return {name: code_of(name) for name in (self.target, *self.wrapped)}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"codes": self.codes}

    def _arguments_in_effect(self) -> dict[str, Any]:
        ignored = {key.partition(".")[2] for key in self.ignored}
        return {key: value for key, value in self.arguments.items() if key not in ignored}


def running(*parts: Component) -> AbstractContextManager[None]:
    """The block fails if it runs any code of the user's that is not in these parts' hashes."""
    return running_only({name: code for part in parts for name, code in part.codes.items()})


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
    pairs = [(name, each) for name, target in targets.items() for each in argument_names(target)]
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


def argument_names(target: str) -> tuple[str, ...]:
    """One of our own targets is not imported for this, so a misspelt setting is refused at once."""
    written = written_arguments(target)
    return tuple(parameters(target)) if written is None else written


def parameters(target: str) -> dict[str, Any]:
    return parameters_of(locate(target))


@cache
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
