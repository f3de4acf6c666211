"""Reads a command's settings, and refuses those that it does not take."""

from collections.abc import Collection, Iterable
from typing import Any

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.lab.config.composer import Composer

# Run ids and the names in a store need not be words of Hydra's grammar.
AS_TYPED = ("run", "dataset", "model", "method")


def read_settings(
    composer: Composer,
    command: str,
    arguments: Iterable[str],
    known: Collection[str],
    as_typed: Collection[str] = AS_TYPED,
) -> dict[str, Any]:
    """One value for each argument, which must be `known`. With `dataset`, so is any `dataset.*`."""
    takes_data = "dataset" in known
    subject = f"A setting of {command}" + ", besides dataset.*," * takes_data
    typed, rest = {}, []
    for argument in arguments:
        key, _, value = argument.partition("=")
        if value and not (takes_data and key.lstrip("+").startswith("dataset.")):
            check_choice(subject, key, known)
        if value and key in as_typed:
            typed[key] = value
        else:
            rest.append(argument)
    return typed | composer.parse_fixed(rest, f"{command} takes one")


def refuse(values: Collection[str], unread: Collection[str], advice: str) -> None:
    """Refuse a setting that this command would otherwise ignore in silence."""
    for key in values:
        if key in unread:
            raise InputError(f"{key} {advice}.")
