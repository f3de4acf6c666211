"""`dropedge-lab clean`: show what takes a store's space, and remove weights that no table uses."""

import sys
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from dropedge_lab.cli.main import Call
from dropedge_lab.cli.output import Output, aligned, size_text
from dropedge_lab.cli.settings import read_settings
from dropedge_lab.errors import InputError, check_flag
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.runs.cleaning import UNKNOWN, UNUSED, USED, Weights, audit, remove
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.remarks import say

_SETTINGS = ("dry_run", "confirm", "store", "tracking_uri", "format", "output")
_COLUMNS = {USED: "used", UNKNOWN: "not judged", UNUSED: "unused"}
_RULE = "Each row of a table keeps its best run's weights. No score, curve or setting is removed."


def run(call: Call) -> int:
    composer = Composer.create(call.config_dirs)
    values = read_settings(composer, "clean", call.arguments, _SETTINGS)
    confirmed = check_flag("confirm", values.pop("confirm", False))
    options = composer.config(values)
    output, destination = Output(options, "clean"), Destination.of(options)
    folder = destination.store.folder
    if not (destination.store.exists or (folder / "weights").is_dir()):
        raise InputError(f"There are no runs in {folder}; set store.")

    found = audit(destination)
    _show(output, folder, found.files)
    for doubt in found.doubts:
        say(doubt)
    if not (unused := found.unused):
        say("There is nothing to remove.")
    elif options.dry_run:
        say(f"{_RULE}\nWithout dry_run=true, clean offers to remove {_amount(unused)}.")
    elif confirmed or _agrees(f"{_RULE}\nRemove {_amount(unused)}?"):
        say(f"Removed {_amount(remove(destination, unused))}.")
    else:
        say("Nothing was removed.")
    return 0


def _show(output: Output, folder: Path, files: list[Weights]) -> None:
    parts = Counter({path.name: _size(path) for path in sorted(folder.iterdir())})
    weights: dict[str, Counter[str]] = defaultdict(lambda: Counter(dict.fromkeys(_COLUMNS, 0)))
    for file in files:
        weights[" + ".join(file.experiments) or "(none)"][file.verdict] += file.size
    if output.format == "json":
        output.write_data({"parts": parts, "weights": weights}, [])
        return
    sizes = [(name, size_text(size)) for name, size in parts.most_common() if size]
    text = aligned([("store", size_text(parts.total())), *((f"  {n}", s) for n, s in sizes)])
    if weights:
        rows = [[name, *map(size_text, weights[name].values())] for name in sorted(weights)]
        text += "\n" + aligned([["weights of", *_COLUMNS.values()], *rows])
    output.write(text)


def _size(path: Path) -> int:
    with suppress(OSError):  # A running sweep's temporary files come and go.
        if path.is_dir() and (not path.is_symlink() or path.name == "weights"):
            return sum(map(_size, path.iterdir()))
        return path.lstat().st_size
    return 0


def _amount(files: list[Weights]) -> str:
    size = size_text(sum(file.size for file in files))
    return f"{len(files):,} unused weights file{'s' * (len(files) != 1)} ({size})"


def _agrees(question: str) -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        raise InputError("Nothing was removed: there is no terminal to ask on. Add confirm=true.")
    print(question, "[y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
