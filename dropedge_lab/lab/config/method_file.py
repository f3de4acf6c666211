"""What `method=a+b` stands for: the classes, fixed settings and search space in its YAML files."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import yaml
from hydra.core.config_loader import ConfigLoader
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.lab.config.component import Component, argument_keys, component
from dropedge_lab.lab.config.overrides import Dimension
from dropedge_lab.lab.config.schema import OPTIONS
from dropedge_lab.lab.config.sweep_file import flatten, read_space
from dropedge_lab.records import DROPEDGE, NO_METHOD, with_sampler

# All the arms of a comparison must agree on these.
_SHARED = ("dataset", "model", "recipe", "seed", "metric", *OPTIONS)


@dataclass(frozen=True)
class MethodFile:
    """One method's file, or several joined.

    nodes:    for each method that has a class, its `_target_` and arguments.
    settings: what it fixes, such as {"sampler": "node", "drop_rate": 0.5}.
    space:    what is searched in its arm alone.
    """

    name: str
    nodes: Mapping[str, Mapping[str, Any]]
    settings: Mapping[str, Any]
    space: Mapping[str, Dimension]

    @property
    def drops(self) -> bool:
        """Whether it drops edges through a sampler, at the rate `drop_rate`."""
        return "drop_rate" in self.settings or "drop_rate" in self.space

    @property
    def only_drops(self) -> bool:
        return self.drops and not self.nodes and all(map(is_sampler_setting, self.settings))

    @property
    def arguments(self) -> dict[str, tuple[str, str]]:
        return argument_keys({name: node["_target_"] for name, node in self.nodes.items()})

    def ignores(self, key: str) -> bool:
        """Whether a sweep's setting is meant for its other arms."""
        if key == "sampler" and key in self.settings:
            return True
        return not self.drops and is_sampler_setting(key)

    def arm(
        self,
        values: Mapping[str, Any],
        space: Mapping[str, Dimension],
        given: Collection[str],
        *,
        tuned: bool,
    ) -> tuple[dict[str, Any], dict[str, Dimension]]:
        """A sweep's values and space, as they are in this method's arm.

        What the method fixes wins over the sweep file, except its drop rate, which is a default.
        The settings `given` on the command line win over both. Its own space is searched only in
        a `tuned` cell, where the other arms are searched too.
        """
        fixed = self.settings.keys() - {"drop_rate", *given}
        values = {k: v for k, v in values.items() if not (k in fixed or self.ignores(k))}
        space = {k: v for k, v in space.items() if not (k in fixed or self.ignores(k))}
        own = {key: each for key, each in self.space.items() if tuned and key not in values}
        return values, own | space

    def components(self, values: Mapping[str, Any]) -> dict[str, Component]:
        """Its classes, with the `method.*` among `values` in place of the files' own."""
        nodes = {name: dict(node) for name, node in self.nodes.items()}
        for key, (name, argument) in self.arguments.items():
            if key in values:
                nodes[name][argument] = values[key]
        return {name: component("method", name, node, set()) for name, node in nodes.items()}

    def refusal(self, key: str) -> InputError:
        """The error for a sampler's setting, in a method that does not read it."""
        if self.drops:
            return InputError(f"method={self.name} has its own sampler; use method=dropedge.")
        meant = DROPEDGE if self.name == NO_METHOD else f"{DROPEDGE}+{self.name}"
        return InputError(
            f"method={self.name} does not read {key}; to drop edges, use method={meant}."
        )


def is_sampler_setting(key: str) -> bool:
    return key.partition(".")[0] in ("drop_rate", "sampler")


def method_names(loader: ConfigLoader) -> list[str]:
    """Each method's file, and each sampler that has none."""
    return [*dict.fromkeys([*loader.get_group_options("method"), *_samplers(loader)])]


def read_method(loader: ConfigLoader, name: str) -> MethodFile:
    options, names = method_names(loader), name.split("+")
    files = [_one(loader, check_choice("method", part, options)) for part in names]
    if len({*names}) < len(names):
        raise InputError(f"method={name} names a method twice.")
    return files[0] if len(files) == 1 else _join(name, files)


def _samplers(loader: ConfigLoader) -> dict[str, str]:
    """Each sampler, by the name of the method that drops edges with it."""
    return {with_sampler(DROPEDGE, name): name for name in loader.get_group_options("sampler")}


def _one(loader: ConfigLoader, name: str) -> MethodFile:
    if name in loader.get_group_options("method"):
        return _read(loader, name)
    dropedge = _read(loader, DROPEDGE)
    settings = {**dropedge.settings, "sampler": _samplers(loader)[name]}
    return replace(dropedge, name=name, settings=settings)


def _read(loader: ConfigLoader, name: str) -> MethodFile:
    try:
        loaded = loader.repository.load_config(f"method/{name}")  # type: ignore[attr-defined]
        content = OmegaConf.to_container(loaded.config)
        if not isinstance(content, dict):
            raise InputError("it must hold `key: value` lines.")
        content |= {
            each.group.lstrip("/"): each.value
            for each in loaded.defaults_list
            if hasattr(each, "value")
        }
        return _method(name, {str(key): value for key, value in content.items()})
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        raise InputError(f"method/{name}.yaml: {' '.join(str(error).split())}") from error


def _method(name: str, content: dict[str, Any]) -> MethodFile:
    space = read_space(content.pop("space", None))
    # The class and its arguments stand under `method:`, or are the whole file.
    node, content = (content, {}) if "_target_" in content else (content.pop("method", {}), content)
    if node and not (isinstance(node, dict) and isinstance(node.get("_target_"), str)):
        raise InputError("method needs a line `_target_: module.Name`.")
    file = MethodFile(name, {name: node} if node else {}, flatten("the file", content), space)
    for key in (*file.settings, *space):
        if key in _SHARED or key.startswith("dataset."):
            raise InputError(f"a method cannot set {key}; a class's arguments go under `method:`.")
        if key.startswith("method.") and key not in file.arguments:
            raise InputError(f"space has {key}, which is not an argument of the class.")
    if not file.drops and any(key.partition(".")[0] == "sampler" for key in file.settings):
        raise InputError("a sampler runs only at a drop_rate above 0; add one.")
    return file


def _join(name: str, files: Sequence[MethodFile]) -> MethodFile:
    if sum(file.drops for file in files) > 1:
        raise InputError(f"method={name} has two samplers for one drop_rate; keep one of them.")
    nodes = {part: node for file in files for part, node in file.nodes.items()}
    keys = {owner: key for key, owner in MethodFile(name, nodes, {}, {}).arguments.items()}
    settings: dict[str, Any] = {}
    space: dict[str, Dimension] = {}
    for file in files:
        for key, value in file.settings.items():
            if settings.setdefault(key, value) != value:
                raise InputError(f"The methods of {name} set {key} to different values.")
        own = file.arguments
        space |= {keys[own[key]] if key in own else key: each for key, each in file.space.items()}
    return MethodFile(name, nodes, settings, space)
