"""What a run records of the code and the machine that made it."""

import json
import platform
import shutil
import subprocess
from functools import cache
from importlib.metadata import distributions, version
from pathlib import Path

from dropedge_lab import __version__
from dropedge_lab.ops.device import hardware_name

_LIBRARIES = ("torch", "numba", "numpy", "scipy", "hydra-core", "optuna", "mlflow")


@cache
def provenance(device: str) -> dict[str, str]:
    listed = [f"python {platform.python_version()}"]
    listed += [f"{name} {version(name)}" for name in _LIBRARIES]
    return {
        "device": device,
        "hardware": hardware_name(device),
        "version": __version__,
        "commit": _commit(),
        "libraries": ", ".join(listed),
    }


def _commit() -> str:
    """The git commit of the checkout, with `-dirty` if it was edited, or of pip's git URL."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists():
        origins = (each.read_text("direct_url.json") for each in distributions(name="dropedge-lab"))
        origin = json.loads(next(origins, None) or "{}")
        return str(origin.get("vcs_info", {}).get("commit_id", ""))[:10]
    if not shutil.which("git"):
        return ""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=10", "--exclude=*"]
    return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip()
