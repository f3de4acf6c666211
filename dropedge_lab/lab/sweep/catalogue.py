"""Finds each study of a sweep among the stored ones, or says why it must be trained again."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from dropedge_lab.lab.storage.definition import Definition, digest
from dropedge_lab.lab.sweep.cell import Cell
from dropedge_lab.lab.sweep.identity import define, differences
from dropedge_lab.lab.sweep.revisions import reasons
from dropedge_lab.records import NO_METHOD, PAPER

# What may differ among the studies of one setup, with whatever begins like it.
_OF_ONE_STUDY = ("depth", "protocol", "search", "prune", "method", "sampler", "drop_rate")
_BACKBONE = ("dataset", "split", "model")
_POSITION = ("depth", "method", "protocol")


class Catalogue:
    """The store's studies. They are compared setting by setting, so no hash need ever be kept."""

    def __init__(self, stored: Iterable[Definition]) -> None:
        self._stored: dict[str, list[Definition]] = defaultdict(list)
        for each in sorted(stored, key=lambda each: -each.time):
            self._stored[_backbone(each)].append(each)
        self._setups: dict[str, str] = {}
        self._by_key = {each.key: each for own in self._stored.values() for each in own}

    def find(self, cell: Cell, protocol: str) -> Definition:
        """The cell's study, under its stored key or else a new one."""
        asked, fresh = define(cell, protocol), cell.config.fresh
        asked = replace(asked, setup=self._setup(cell.shared, protocol))
        for each in () if fresh else self._at_position(asked):
            if not differences(each, asked, cell):
                return replace(asked, key=each.key, generation=each.generation, time=each.time)
        # A cell's arms draw the same trials only if they have the same generation.
        generations = [
            each.generation
            for each in self._stored[_backbone(asked)]
            if (each.setup, each.settings["depth"]) == (asked.setup, cell.config.depth)
        ]
        generation = max(generations, default=0) + fresh
        key = digest(asked.settings, asked.space, generation)
        return replace(asked, key=key, generation=generation, time=time.time())

    def stored(self, key: str) -> Definition | None:
        return self._by_key.get(key)

    def why_again(self, asked: Definition, cell: Cell, replaced: Collection[str]) -> str:
        """How a new study differs from the one whose place it takes; empty if there is none.

        That is one of the `replaced` keys, or any that was asked for with the very same settings.
        """
        for each in self._at_position(asked):
            changed = differences(each, asked, cell)
            is_same_request = all(
                k == "data" or k.endswith(("_code", "_revision")) for k in changed
            )
            if changed and (is_same_request or each.key in replaced):
                return "; ".join(text for key in changed for text in _explained(key, each, asked))
        return ""

    def _at_position(self, asked: Definition) -> Iterator[Definition]:
        for each in self._stored[_backbone(asked)]:
            if all(each.settings[key] == asked.settings[key] for key in _POSITION):
                yield each

    def _setup(self, alone: Cell, protocol: str) -> str:
        """Names what all depths and arms of a backbone share, as the store does if it has one."""
        asked = _shared(define(alone, protocol))
        if (new := digest(asked.settings, asked.space, protocol)) not in self._setups:
            same = (
                each.setup
                for each in self._stored[_backbone(asked)]
                if each.setup and each.settings["protocol"] == protocol
                # Another arm may fix settings of its own.
                if each.settings["method"] == NO_METHOD or protocol == PAPER
                if not differences(_shared(each), asked, alone)
            )
            self._setups[new] = next(same, new)
        return self._setups[new]


def _backbone(study: Definition) -> str:
    return repr([study.settings[key] for key in _BACKBONE])


def _shared(study: Definition) -> Definition:
    def common(values: Mapping[str, Any]) -> dict[str, Any]:
        return {key: each for key, each in values.items() if not key.startswith(_OF_ONE_STUDY)}

    settings, space = common(study.settings), common(study.space)
    if not space:
        settings.pop("seed", None)
    return replace(study, settings=settings, space=space)


def _explained(key: str, stored: Definition, asked: Definition) -> list[str]:
    before, now = stored.settings.get(key), asked.settings.get(key)
    if key.endswith("_revision"):
        return reasons(before or "", now or "")
    if key.endswith("_code"):
        return [f"the {key.removesuffix('_code')}'s code has changed, or a file that it imports"]
    if key == "data":
        return ["the data has changed"]
    if key in stored.space or key in asked.space:
        return [f"{key} is searched differently"]
    return [f"{key} was {'not set' if before is None else before}"]
