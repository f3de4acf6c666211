"""What the store keeps of each study, so that a later command can tell whether it is the same."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

# Left out of a definition, since each rerun may have its own. The data's hash stands for them.
SPLIT_SETTINGS = ("dataset.split_seed", "dataset.split_index")


@dataclass(frozen=True, kw_only=True)
class Definition:
    """All that determines a study's results, and no budget, path or hardware. It holds JSON values.

    settings:   the fixed ones, with the data's hash, the user's code and our revisions.
    space:      each searched dimension or, where that is not known, {"tried": its trials' values}.
    unknown:    the settings that its runs do not show.
    key:        names its first search; each repeat adds a suffix.
    setup:      see `Plan`.
    generation: how often `fresh` had restarted its cell. It seeds the search.
    time:       when it was first asked for. Of two that are the same, the later one counts.
    """

    settings: Mapping[str, Any]
    space: Mapping[str, Mapping[str, Any]]
    unknown: Sequence[str] = ()
    key: str = ""
    setup: str = ""
    generation: int = 0
    time: float = 0.0

    @property
    def knows_space(self) -> bool:
        return not any("tried" in dimension for dimension in self.space.values())


def digest(*parts: object) -> str:
    """A short hash of JSON values, the same in every process."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
