"""What tables call each model, method, data set and setting, and in which order they list them."""

import json
import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from dropedge_lab.errors import InputError
from dropedge_lab.records import DROPEDGE, NO_METHOD
from dropedge_lab.remarks import say

_METHODS = {
    NO_METHOD: "Original",
    DROPEDGE: "DropEdge",
    "dropnode": "DropNode",
    "dropmessage": "DropMessage",
    "nodenorm": "NodeNorm",
    "pairnorm": "PairNorm",
    "skipnode": "SkipNode",
}
_EXAMPLE = "Each line gives a name as it is typed, and then as it is shown, as in `gcn_b: GCN`."


@dataclass(frozen=True, eq=False)
class Style:
    """`names` has each name as it is typed and as it is shown, in the order of the tables."""

    names: Mapping[str, str] = field(default_factory=dict)

    def of(self, name: str) -> str:
        return self._given(name) or name

    def method(self, name: str) -> str:
        parts = (self.names.get(part, _METHODS.get(part, part)) for part in name.split("+"))
        return self.names.get(name, "+".join(parts))

    def value(self, key: str, value: Any) -> str:
        text = _short(value)
        is_method = key in ("method", "beside") or text == NO_METHOD
        return self._given(f"{key}={text}") or (self.method(text) if is_method else self.of(text))

    def setting(self, key: str, value: Any) -> str:
        usual = f"{self.of(key)}={self.value(key, value)}"
        return self._given(f"{key}={_short(value)}") or usual

    def condition(self, key: str, value: Any) -> str:
        """A setting of the data, to stand beside its name, as in `cora (label_share=0.1)`."""
        return self.setting(key, value).removeprefix("dataset.")

    def labelled(self, name: str, settings: Mapping[str, Any]) -> str:
        """A name followed by settings, as in `gcn_b model.hidden=64`."""
        return " ".join([name, *map(self.setting, settings, settings.values())])

    def place(self, name: str) -> int:
        """Sorts those that it does not list after those that it does; but the model alone first."""
        if name in self.names:
            return [*self.names].index(name)
        return -1 if name == NO_METHOD else len(self.names)

    def method_order(self, name: str) -> tuple[Any, ...]:
        """Of those that it does not list, DropEdge is first, and combinations are last."""
        parts = name.split("+")
        return self.place(name), name != DROPEDGE, len(parts), [*map(self.place, parts)], name

    def note_misspelt(self, present: Collection[str]) -> None:
        """One file serves many experiments, so only a near miss is worth a remark."""
        for name in (name for name in self.names if name not in present):
            for near in get_close_matches(name.lower(), {*present} - self.names.keys(), 1, 0.85):
                say(f"The style names {name}, which is not here. Did you mean {near}?")

    def _given(self, name: str) -> str | None:
        """Tables leave `dataset.` out of a setting's name, so a style may too."""
        return self.names.get(name) or self.names.get(name.removeprefix("dataset."))

    def check_distinct(self, key: str, values: Iterable[str]) -> None:
        shown = Counter(self.value(key, value) for value in {*values})
        for name in (name for name, count in shown.items() if count > 1 and self.names):
            raise InputError(f"The style calls two values of {key} {name!r}; give each its own.")


PLAIN = Style()


def read_style(source: Mapping[str, str] | str | os.PathLike[str] | None) -> Style:
    """A name with nothing after it keeps its usual text, and takes its place in the order."""
    names: Any = source or {}
    if isinstance(source, str | os.PathLike):
        try:
            # This loader leaves every value as text, so that `no` or `1e3` can be a name.
            names = yaml.load(Path(source).expanduser().read_bytes(), yaml.BaseLoader) or {}
        except OSError as error:
            raise InputError(f"Cannot read style={source}: {error.strerror}.") from error
        except yaml.YAMLError as error:
            cause = " ".join(str(error).split())
            raise InputError(f"Cannot read style={source}: {cause}. {_EXAMPLE}") from error
    if not (isinstance(names, Mapping) and all(isinstance(v, str) for v in names.values())):
        raise InputError(f"style={source} is no list of names. {_EXAMPLE}")
    return Style({name: shown or PLAIN.method(name) for name, shown in names.items()})


def _short(value: Any) -> str:
    """So that 1 and 1.0 are one name."""
    return setting_text(value).removesuffix(".0" * isinstance(value, float))


def setting_text(value: Any) -> str:
    """A setting as it is typed on the command line."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
