"""Hydra's `key=value` overrides, sorted into fixed values, grid axes and searched dimensions."""

import json
import math
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override, RangeSweep, ValueType
from hydra.errors import HydraException

from dropedge_lab.errors import InputError

MAX_AXIS = 10_000

# Paths, URIs and names, which Hydra's grammar would refuse or read as sweeps.
_DATASET_PATHS = "edges nodes features path root time_file"
_DATASET_TEXT = (
    "name id label columns categorical source target weight split_column separator decimal "
    "unlabelled task time"
)
PATHS = frozenset(["data_dir", *(f"dataset.{key}" for key in _DATASET_PATHS.split())])
LITERAL = PATHS | frozenset(
    ["store", "tracking_uri", "cluster", "output", "name", "style"]
    + [f"dataset.{key}" for key in _DATASET_TEXT.split()]
)
# These three are files for dataset=csv, but sizes for dataset=sbm.
_SIZES = re.compile(r"\+*dataset\.(edges|nodes|features)=(\d[\d_,]*|range\([\d_, ]+\))")


@dataclass(frozen=True)
class Axis:
    """A comma list or `range()`: each value makes a cell."""

    values: tuple[Any, ...]


@dataclass(frozen=True)
class Choice:
    """`choice(a, b)`: searched."""

    values: tuple[Any, ...]


@dataclass(frozen=True)
class Interval:
    """`interval(a, b)`, `tag(log, interval(a, b))` or `int(interval(a, b))`: searched."""

    low: float
    high: float
    log: bool

    @property
    def values(self) -> tuple[float, float]:
        return self.low, self.high


Dimension = Choice | Interval


def identity_of(value: object) -> str:
    """Tells values apart as a search does, to which 0, 0.0 and false all differ."""
    return json.dumps(value, sort_keys=True)


def values_of(value: Any) -> tuple[Any, ...]:
    """An axis's values, or else the one value."""
    return value.values if isinstance(value, Axis) else (value,)


@dataclass
class Overrides:
    fixed: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    space: dict[str, Dimension] = field(default_factory=dict)

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Overrides":
        result = cls()
        for key, value in values.items():
            if isinstance(value, Axis):
                result.grid[key] = value.values
            elif isinstance(value, Dimension):
                result.space[key] = value
            else:
                result.fixed[key] = value
        return result


def parse(arguments: Iterable[str], options_of: Callable[[str], list[str]]) -> dict[str, Any]:
    """Each key's value, `Axis` or `Dimension`; the last mention of a key wins."""
    values = {}
    for argument in arguments:
        key, equals, text = argument.partition("=")
        key = key.lstrip("+")
        if not equals or not key:
            raise InputError(f"Settings are written key=value, with no spaces; got {argument!r}.")
        if not text.strip() and key != "dataset.separator":
            raise InputError(f"{key}= has no value.")
        is_literal = key in LITERAL and not _SIZES.fullmatch(argument)
        values[key] = _literal(text) if is_literal else parse_value(key, text, options_of)
    return values


def parse_value(key: str, text: str, options_of: Callable[[str], list[str]] | None = None) -> Any:
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
    except HydraException as error:
        raise InputError(
            f"Cannot read {key}={text}. Write a value, a list a,b, range(a,b), choice(a,b) or "
            "interval(a,b); put other text in quotes."
        ) from error
    value: Any = override.value()
    if not override.is_sweep_override():
        return value
    if isinstance(value, IntervalSweep):
        return _interval(key, value)
    if override.value_type is ValueType.GLOB_CHOICE_SWEEP:
        return Axis(distinct(key, value.filter(options_of(key) if options_of else [])))
    values = distinct(key, _elements(key, override))
    return Choice(values) if override.value_type is ValueType.CHOICE_SWEEP else Axis(values)


def distinct(key: str, values: Iterable[Any]) -> tuple[Any, ...]:
    first = list(islice(values, MAX_AXIS + 1))
    if not 0 < len(first) <= MAX_AXIS:
        raise InputError(f"{key} must have between 1 and {MAX_AXIS:,} values.")
    return tuple({repr(value): value for value in first}.values())


def as_argument(key: str, value: Any) -> str:
    """The shell word that `parse` reads back as this value."""
    return shlex.quote(f"{key}={value if key in LITERAL and value else _grammar(value)}")


def store_argument(store: str) -> str:
    """` store=…`, to append to a suggested command; empty for the default store."""
    return "" if store == "runs" else f" {as_argument('store', store)}"


def places_argument(store: str, config_dirs: Iterable[object]) -> str:
    """The same, with the user's folders."""
    return store_argument(store) + "".join(
        f" --config-dir {shlex.quote(str(f))}" for f in config_dirs
    )


def _grammar(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_grammar, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_grammar(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str) and not value.isidentifier():
        return '"' + value.replace('"', '\\"') + '"'
    return str(value)


def _literal(text: str) -> str | None:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    return None if text == "null" else text


def _elements(key: str, override: Override) -> Iterable[Any]:
    sweep = override.value()
    try:
        for value in override.sweep_iterator():
            if isinstance(sweep, RangeSweep) and isinstance(value, float):
                # Binary error would show in tables, and let range(0, 0.4, 0.1) reach 0.4.
                if (rounded := round(value, 12)) != sweep.stop:
                    yield rounded
            else:
                yield Override._convert_value(value)
    except (ValueError, HydraException) as error:
        raise InputError(f"Cannot list the values of {key}: {error}.") from error


def _interval(key: str, sweep: IntervalSweep) -> Interval:
    low, high, log = sweep.start, sweep.end, "log" in sweep.tags
    assert low is not None and high is not None
    if not (math.isfinite(high - low) and low < high) or (log and low <= 0):
        raise InputError(
            f"{key} needs a finite interval from low to high, above 0 on a log scale; "
            f"got {low:g} to {high:g}."
        )
    return Interval(low, high, log)
