"""Where our own config and sweep files are. `--help` reads them too, so this imports no Hydra."""

from pathlib import Path


def shipped(folder: str) -> Path:
    """`conf` or `sweeps`: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).parents[2]
    return package / folder if (package / folder).is_dir() else package.parent / folder
