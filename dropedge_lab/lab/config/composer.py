"""From overrides to a typed `Config`: Hydra composes the groups, then values are merged in."""

import copy
import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, cast

import yaml
from hydra.core.config_loader import ConfigLoader
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import ConfigKeyError, MissingMandatoryValue, OmegaConfBaseException

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.lab.config.component import argument_names, target_of
from dropedge_lab.lab.config.folders import config_loader, shipped, user_folders
from dropedge_lab.lab.config.method_file import (
    MethodFile,
    is_sampler_setting,
    method_names,
    read_method,
)
from dropedge_lab.lab.config.overrides import LITERAL, Overrides, parse, values_of
from dropedge_lab.lab.config.schema import COMPONENTS, SETTINGS, Config, format_of
from dropedge_lab.records import DROPEDGE, NO_METHOD, NOISE_SEED, PERTURBATIONS, with_sampler

# Groups that also take a plain number.
_NUMERIC = ("depth", "drop_rate")
# Hydra's settings for itself are dropped unread, and would take most of a composition's time.
_WITHOUT_HYDRAS_OWN = [
    f"~hydra/{group}"
    for group in ("help", "hydra_help", "hydra_logging", "job_logging", "launcher", "output", "env")
]
_EXPECTED = {"Integer": "a whole number", "Float": "a number", "bool": "true or false"}


class Composer:
    """Turns settings into a `Config`. Hydra is slow, so each choice of groups is composed once."""

    def __init__(self, loader: ConfigLoader) -> None:
        self.loader = loader
        self.config_dirs = user_folders(loader)
        self.groups = {*loader.list_groups("")} - {"hydra"}
        self._composed: dict[tuple[str, ...], tuple[DictConfig, dict[str, str]]] = {}
        self._methods: dict[str, MethodFile] = {}
        self._options: dict[str, list[str]] = {}

    @classmethod
    def create(cls, config_dirs: Sequence[str] = ()) -> "Composer":
        """A composer over the shipped groups and the user's, whose modules become importable."""
        folders = [Path(given).expanduser().resolve() for given in config_dirs]
        for given, folder in zip(config_dirs, folders, strict=True):
            if not folder.is_dir():
                raise InputError(f"--config-dir must name a folder; {given} is not one.")
            sys.path.append(str(folder))
        return cls(config_loader(folders))

    def options(self, group: str) -> list[str]:
        if group == "method":
            return method_names(self.loader)
        if group in self.groups and group not in self._options:
            self._options[group] = self.loader.get_group_options(group)
        return [*self._options.get(group, [])]

    def parse(self, arguments: Iterable[str]) -> dict[str, Any]:
        return parse(arguments, self.options)

    def parse_fixed(self, arguments: Iterable[str], advice: str) -> dict[str, Any]:
        """The overrides of a command that takes one value for each setting."""
        overrides = Overrides.of(self.parse(arguments))
        for key in (*overrides.grid, *overrides.space):
            raise InputError(f"{key} has several values; {advice}.")
        return overrides.fixed

    def choices(self, values: Mapping[str, Any]) -> dict[str, str]:
        """The file chosen in each group, such as {"model": "gcn_b"}."""
        return self._compose(values)[1] | {"method": self.method(values).name}

    def method(self, values: Mapping[str, Any], searched: Collection[str] = ()) -> MethodFile:
        """The arm that these settings ask for, by `method` or by a drop rate and a sampler."""
        parts = self._named_method(values, searched).name.split("+")
        if values.get("drop_rate") == 0 and "drop_rate" not in searched:
            parts = [part for part in parts if not self.method_file(part).only_drops]
        return self.method_file("+".join(parts) or NO_METHOD)

    def preset(self, values: Mapping[str, Any]) -> DictConfig:
        """What the chosen files say, before the method and the other values."""
        return self._compose_groups(values)[0]

    def takes(self, values: Mapping[str, Any], key: str) -> bool:
        """False if `key` is an argument that the data set, model, sampler or method lacks."""
        group, dot, rest = key.partition(".")
        if dot and group == "method":
            return key in self._arguments(values, group)
        if not dot or group not in COMPONENTS:
            return True
        return f"{group}.{rest.partition('.')[0]}" in self._arguments(values, group)

    def takers(self, key: str) -> list[str]:
        """The files of its group that have this argument."""
        group = key.partition(".")[0]
        return [option for option in self.options(group) if self._file_takes(group, option, key)]

    def check_spelling(self, values: Mapping[str, Any], others: Mapping[str, Any]) -> None:
        """Refuse, before a sweep is planned, a name that none of its cells could know.

        others: its settings beside `values`, which tell whose arguments to suggest.
        """
        chosen = {key: values_of(each) for key, each in {**others, **values}.items()}
        for key in (key for key in values if key in self.groups):
            for name in (name for name in chosen[key] if isinstance(name, str)):
                self.method_file(name) if key == "method" else self._selection(key, name)
        first = {key: each[0] for key, each in chosen.items() if key in self.groups}
        first = {key: name for key, name in first.items() if isinstance(name, str)}
        for key in (key for key in values if key not in (*SETTINGS, *self.groups)):
            if key.partition(".")[0] not in (*COMPONENTS, "method"):
                raise self.unknown(first, key)
            # The user's classes would all have to be imported, even those that are not used.
            is_ours = not self.config_dirs and key.startswith(("dataset.", "model."))
            if is_ours and not (self.takes(first, key) or self.takers(key)):
                raise self.unknown(first, key)

    def unknown(self, values: Mapping[str, Any], key: str) -> InputError:
        """The error for a setting that does not exist, with the nearest that does."""
        known = [*SETTINGS, *sorted(self.groups)]
        for group in (*COMPONENTS, "method"):
            known += self._arguments(values, group)
        leaf = key.rpartition(".")[2]
        nearest = [name for name in known if name.rpartition(".")[2] == leaf]
        nearest += get_close_matches(key.lower(), known, n=1, cutoff=0.7)
        group, dot, _ = key.partition(".")
        owner = ""
        if dot and group in (*COMPONENTS, "method") and group in self.choices(values):
            owner = f" for {group}={self.choices(values)[group]}"
            known = self._arguments(values, group)
        listing = f"It has {', '.join(known) or 'none'}." if owner else "See dropedge-lab --help."
        hint = f"Did you mean {nearest[0]}?" if nearest else listing
        if dot and group in ("dataset", "method") and (takers := self.takers(key)):
            hint = f"It goes with {group}={' or '.join(takers)}."
        if group == "method" and (joined := [k for k in known if k.endswith(f".{leaf}")]):
            hint = f"Did you mean {' or '.join(joined)}?"
        return InputError(f"There is no setting {key}{owner}. {hint}")

    def config(self, values: Mapping[str, Any]) -> Config:
        """The typed settings: defaults, then groups, then the recipe, the method and `values`."""
        config = copy.deepcopy(self._compose(values)[0])
        values = self._with_method(self.method(values), values, config)
        if implied := format_of(str(values.get("output"))):
            values.setdefault("format", implied)
        try:
            for key, value in values.items():
                if key.partition(".")[0] == "method" and not self.takes(values, key):
                    raise self.unknown(values, key)
                if self._selects(key, value) or key.partition(".")[0] == "method":
                    continue
                is_argument = key.partition(".")[0] in COMPONENTS
                if not (self.takes(values, key) if is_argument else key in SETTINGS):
                    raise self.unknown(values, key)
                if key in LITERAL and isinstance(value, str):
                    value = re.sub(r"(\\*)\$\{", r"\1\1\\${", value)  # Not an interpolation.
                OmegaConf.update(config, key, value, force_add=is_argument)
            return cast(Config, OmegaConf.to_object(config))
        except OmegaConfBaseException as error:
            raise _explained(error) from error

    def _with_method(
        self, method: MethodFile, values: Mapping[str, Any], composed: DictConfig
    ) -> dict[str, Any]:
        """The method's own settings that apply to this model, overridden by `values`."""
        if not method.drops and values.get("drop_rate"):
            raise method.refusal("drop_rate")
        sampler = method.settings.get("sampler")
        if sampler and values.get("sampler", sampler) != sampler:
            raise method.refusal("sampler")
        fixed = {key: value for key, value in method.settings.items() if self.takes(values, key)}
        if not method.drops:
            fixed["drop_rate"] = 0.0
        elif composed.drop_rate:  # A recipe's rate was tuned, and the method's is only a default.
            fixed.pop("drop_rate", None)
        return fixed | dict(values)

    def _named_method(
        self, values: Mapping[str, Any], searched: Collection[str] = ()
    ) -> MethodFile:
        """With its sampler even at rate 0, which a search may draw beside its settings."""
        composed, choices = self._compose_groups(values)
        name, sampler = values.get("method"), choices["sampler"]
        if name is None:
            drops = composed.drop_rate or any(map(is_sampler_setting, (*values, *searched)))
            name = DROPEDGE if drops else NO_METHOD
        file = self.method_file(with_sampler(str(name), sampler))
        if DROPEDGE in str(name).split("+") and not file.drops:
            raise InputError(f"sampler={sampler} and a method have the same name; rename one.")
        return file

    def method_file(self, name: str) -> MethodFile:
        if name not in self._methods:
            self._methods[name] = read_method(self.loader, name)
        return self._methods[name]

    def _selects(self, key: str, value: Any) -> bool:
        """Whether Hydra composes this choice. Methods can be joined, so they are read apart."""
        return key in self.groups - {"method"} and (key not in _NUMERIC or isinstance(value, str))

    def _file_takes(self, group: str, option: str, key: str) -> bool:
        """A shipped file that names its target need not be composed, which is slow."""
        node = {}
        if group in COMPONENTS and not self.config_dirs:
            node = yaml.safe_load((shipped("conf") / group / f"{option}.yaml").read_bytes())
        if not (target := node.get(group, node).get("_target_")):
            return self.takes({group: option}, key)
        return ".".join(key.split(".")[:2]) in _settings_of(group, target)

    def _arguments(self, values: Mapping[str, Any], group: str) -> list[str]:
        if group == "method":
            return [*self.method(values).arguments]
        config, choices = self._compose(values)
        return _settings_of(group, target_of(group, choices[group], config[group]))

    def _compose(self, values: Mapping[str, Any]) -> tuple[DictConfig, dict[str, str]]:
        return self._compose_groups({**self._named_method(values).settings, **values})

    def _compose_groups(self, values: Mapping[str, Any]) -> tuple[DictConfig, dict[str, str]]:
        selected = {key: value for key, value in values.items() if self._selects(key, value)}
        signature = tuple(sorted(map(repr, selected.items())))
        if signature not in self._composed:
            chosen = [pair for pair in selected.items() if pair != ("recipe", None)]
            overrides = [self._selection(key, value) for key, value in chosen]
            self._composed[signature] = self._load(overrides)
        return self._composed[signature]

    def _selection(self, group: str, value: Any) -> str:
        options = self.options(group)
        if group in _NUMERIC and value not in options:
            raise InputError(f"{group} must be a number, or {' or '.join(options)}; got {value!r}.")
        check_choice(group, str(value), options)
        added = "" if (shipped("conf") / group).is_dir() else "+"
        return f"{added}{group}='{value}'"

    def _load(self, overrides: list[str]) -> tuple[DictConfig, dict[str, str]]:
        try:
            trimmed = [*overrides, *_WITHOUT_HYDRAS_OWN]
            composed = self.loader.load_configuration("config", trimmed, RunMode.RUN)
            choices = {key: name for key, name in composed.hydra.runtime.choices.items() if name}
            with open_dict(composed):
                del composed["hydra"]
            OmegaConf.set_struct(composed, False)
            typed = OmegaConf.merge(OmegaConf.structured(Config), composed)
        except OmegaConfBaseException as error:
            raise _explained(error) from error
        except (HydraException, yaml.YAMLError, ValueError) as error:
            cause = " ".join(str(error).split("\n\n")[0].split())
            raise InputError(f"Cannot compose {' '.join(overrides)}: {cause}") from error
        return cast(DictConfig, typed), choices


def _settings_of(group: str, target: str) -> list[str]:
    # An argument named like a top-level setting is that setting; but a graph has its own name.
    own = (name for name in argument_names(target) if name not in SETTINGS or name == "name")
    common = [*PERTURBATIONS, NOISE_SEED] * (group == "dataset")
    return [*(f"{group}.{name}" for name in own), *common]


def _explained(error: OmegaConfBaseException) -> InputError:
    key, cause = error.full_key, str(error).splitlines()[0]
    if isinstance(error, MissingMandatoryValue):
        return InputError(f"{key} needs a value: add {key}=…")
    if isinstance(error, ConfigKeyError):
        nearest = get_close_matches(str(key), SETTINGS, n=1)
        hint = f" Did you mean {nearest[0]}?" if nearest else ""
        return InputError(f"A config file sets {key}, which is not a setting.{hint}")
    for word, expected in _EXPECTED.items():
        if cause.endswith(word) or f"is not a valid {word}" in cause:
            return InputError(f"{key} must be {expected}; got {error.value!r}.")
    return InputError(f"Cannot set {key}: {cause}.")
