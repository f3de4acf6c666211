"""Where data sets are looked for."""

import os
from pathlib import Path

from dropedge_lab.cache import cache_folder
from dropedge_lab.errors import InputError

# Every folder that a loader keeps under data_dir or the cache.
FOLDER_NAMES = ("planetoid", "heterophilous", "gnn_benchmark", "reddit", "pyg")


def data_folders(data_dir: str | Path | None, name: str) -> list[Path]:
    """The folders called `name` to look in, in order. The user's cache comes last."""
    given = data_dir or os.environ.get("DROPEDGE_LAB_DATA")
    roots = [Path(given).expanduser()] if given else []
    if roots and os.path.isfile(roots[0]):  # noqa: PTH113 - Path's raises on a forbidden folder.
        raise InputError(f"data_dir must be a folder; {roots[0]} is a file.")
    roots.append(cache_folder())
    return list(dict.fromkeys(root.absolute() / name for root in roots))
