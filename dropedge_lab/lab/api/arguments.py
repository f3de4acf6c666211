"""From Python's keyword arguments and folders to what the command line would have been given."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from dropedge_lab.errors import InputError
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.overrides import LITERAL
from dropedge_lab.lab.config.user_code import fresh_user_code


def arguments(settings: Mapping[str, Any], prefix: str = "") -> list[str]:
    """A `key=value` word for each setting. The keys of a dictionary are joined by dots."""
    words = []
    for name, value in settings.items():
        key = prefix + name
        if isinstance(value, Mapping):
            words += arguments(value, f"{key}.")
        elif isinstance(value, list | tuple | range | np.ndarray):
            words.append(f"{key}={','.join(_text(key, each) for each in value)}")
        else:
            words.append(f"{key}={_text(key, value)}")
    return words


@contextmanager
def own_folders(folders: Sequence[str]) -> Iterator[Composer]:
    """A composer that reads the user's code afresh: in a notebook, it is edited between calls."""
    with fresh_user_code():
        yield Composer.create(folders)


def _text(key: str, value: Any) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if value is None or isinstance(value, bool | int | float):
        return json.dumps(value)
    if isinstance(value, list | tuple) and key not in LITERAL:
        return f"[{','.join(_text(key, each) for each in value)}]"
    raise InputError(
        f"{key} takes names and numbers; got {value!r}. Workers load a class by name, so put it "
        "in a Python file in config_dir, and name it in a YAML file there."
    )
