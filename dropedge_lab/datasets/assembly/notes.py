"""What a reader tells its user: what it assumed, and what looks like a misreading."""

from collections.abc import Mapping
from typing import Any

from dropedge_lab.errors import InputError

WARNING = "Warning: "


class MisreadWarning(UserWarning):
    """A graph shows a sign of having been misread. The same text is in its `notes`."""


class Notes(list[str]):
    """A graph's notes, as they are gathered.

    preprocessing: a trained model's, if the graph is read to predict on. If it has no `roles`, the
                   model is from a release with fewer checks. Its files must still be read, so the
                   notes are `lenient`: `refuse` only warns.
    """

    def __init__(self, preprocessing: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self.lenient = bool(preprocessing and "roles" not in preprocessing)

    def warn(self, text: str) -> None:
        self.append(WARNING + text)

    def refuse(self, text: str) -> None:
        """Stop at a reading that is possible, but likely wrong."""
        if not self.lenient:
            raise InputError(text)
        self.warn(text)
