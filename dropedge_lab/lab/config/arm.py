"""An arm is a list of methods. `drop_rate=` and `sampler=` are spellings, which end here."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from dropedge_lab.errors import InputError, check_number
from dropedge_lab.lab.config.component import Component, component, parameters
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.method_file import is_sampler_setting
from dropedge_lab.lab.config.overrides import Dimension, values_of
from dropedge_lab.lab.config.schema import Config
from dropedge_lab.records import FAIR, NO_METHOD, PAPER
from dropedge_lab.remarks import say

# Top-level settings that a model or a sampler is given if it has such an argument.
OFFERED = {"depth", "drop_rate"}


@dataclass(frozen=True)
class Arm:
    """The methods of one training.

    name:     such as `none` or `dropedge+pairnorm`.
    methods:  their classes, in the order in which they apply. A method may have none.
    settings: all of theirs, under the names that the command line takes.
    """

    name: str
    methods: tuple[Component, ...]
    settings: Mapping[str, Any]

    @property
    def drop_rate(self) -> float:
        return float(self.settings["drop_rate"])


def arm_of(composer: Composer, values: Mapping[str, Any], config: Config) -> Arm:
    """The arm of these settings, whose typed form is `config`."""
    file = composer.method(values)
    rate = check_number("drop_rate", config.drop_rate, 0, 1)
    classes = file.components(values)
    settings: dict[str, Any] = {"method": file.name, "drop_rate": rate}
    for key, (name, argument) in file.arguments.items():
        if argument in classes[name].arguments:
            settings[key] = classes[name].arguments[argument]
    methods = [*classes.values()]
    settings["method_code"] = " ".join(filter(None, (each.code() for each in methods)))
    if file.drops:
        sampler = component("sampler", composer.choices(values)["sampler"], config.sampler, OFFERED)
        settings |= {"sampler": sampler.name, "sampler_code": sampler.code()}
        settings |= sampler.settings("sampler")
        offered = {key: getattr(config, key) for key in OFFERED & parameters(sampler.target).keys()}
        if rate:
            methods.append(replace(sampler, arguments={**sampler.arguments, **offered}))
    kept = {key: value for key, value in settings.items() if value or not key.endswith("_code")}
    return Arm(file.name, tuple(methods), kept)


def usual_table(values: Mapping[str, Any]) -> str:
    """Whoever names methods is asking for the table that compares them."""
    return "methods" if values.get("method") is not None else ""


def in_sweep(
    composer: Composer,
    values: Mapping[str, Any],
    space: Mapping[str, Dimension],
    *,
    tuned: bool,
    rates_vary: bool,
) -> list[dict[str, Any]]:
    """The settings of each arm that one point of a grid asks for, with its `method` named.

    `method=` lists every arm that it wants. A drop rate asks for the model alone too, except in a
    plain grid, and under `paper`, where the method's own study reruns it.
    """
    named = {**values, "method": composer.method(values, space).name}
    preset = composer.preset(values)
    splits = values.get("dataset.split_index", preset.dataset.get("split_index"))
    varies_split = str(splits).lower() == "all" or values.get("vary_split", preset.vary_split)
    is_plain = not (tuned or varies_split)
    if values.get("method") is not None or (is_plain and rates_vary and "drop_rate" in values):
        return [named | {"protocol": FAIR}]
    if preset.drop_rate and "drop_rate" not in space:  # A recipe's rate is not searched again.
        named.setdefault("drop_rate", preset.drop_rate)
    if is_plain or values.get("protocol", preset.protocol) == PAPER:
        return [named]
    return [named | {"method": name} for name in dict.fromkeys([named["method"], NO_METHOD])]


def check_all_read(composer: Composer, given: Mapping[str, Any], names: Collection[str]) -> None:
    """A setting that some of these arms ignore is for the others. If all do, it is refused."""
    files = [*map(composer.method_file, names)]
    if given.get("method") is not None and given.get("protocol") == PAPER:
        raise InputError("With method=, every arm is tuned alike; leave out protocol=paper.")
    for key in (key for key in given if given[key] and is_sampler_setting(key)):
        # `sampler=node` has been read by the method that it stands for, though that fixes it.
        ignoring = [
            file
            for file in files
            if file.ignores(key) and file.settings.get(key, "") not in values_of(given[key])
        ]
        if ignoring == files and given.get("drop_rate") != 0:
            raise files[-1].refusal(key)
        if named := [file.name for file in ignoring if file.name != NO_METHOD]:
            say(f"{key} does not apply to {', '.join(named)}.")
