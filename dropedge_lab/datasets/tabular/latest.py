"""Keep the latest reading, so that a sweep over splits parses its files once."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

from dropedge_lab.datasets.assembly.source import Source
from dropedge_lab.datasets.tabular.formats import parts_of

_latest: dict[str, Source] = {}


def remembered(paths: Iterable[Path], settings: object, read: Callable[[], Source]) -> Source:
    """Call `read`, unless the last call had the same files and settings."""
    key = repr(settings)
    for path in (part for each in paths for part in parts_of(each)):
        # By content, since a file's time and size can stay the same through an edit.
        with path.open("rb") as file:
            key += f"{path}{hashlib.file_digest(file, 'sha256').hexdigest()}"
    if key not in _latest:
        _latest.clear()
        _latest[key] = read()
    return _latest[key]
