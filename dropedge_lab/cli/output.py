"""Where a command's result goes, and in what form; checked before any work is done."""

import json
import shutil
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.lab.config.schema import Options
from dropedge_lab.lab.storage.ledger import check_writable
from dropedge_lab.remarks import say


class Output:
    """Standard output, or the file `output`; in a folder, the file is named after the result."""

    def __init__(self, options: Options, stem: str, suffixes: dict[str, str] | None = None) -> None:
        suffixes = suffixes or {"text": ".txt", "json": ".json"}
        self.format = check_choice("format", options.format, suffixes)
        self.width = shutil.get_terminal_size((100, 24)).columns
        self.path = None
        if options.output:
            path = Path(options.output).expanduser().resolve()
            is_folder = path.is_dir() or options.output.endswith("/")
            self.path = path / (stem + suffixes[self.format]) if is_folder else path
            check_writable("output", self.path.parent)
            meant = [name for name, suffix in suffixes.items() if suffix == self.path.suffix]
            if meant and self.format == "text" and "text" not in meant:
                say(f"A file's name does not choose its format; for that, add format={meant[0]}.")

    def write(self, text: str) -> None:
        if self.path is None:
            sys.stdout.write(text)
            sys.stdout.flush()
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(text, encoding="utf-8")
        say(f"Wrote {self.path}")

    def write_data(self, data: Any, rows: Sequence[Sequence[object]]) -> None:
        """`data` as JSON, or `rows` as aligned text."""
        self.write(json.dumps(data, indent=2) + "\n" if self.format == "json" else aligned(rows))


def aligned(rows: Sequence[Sequence[object]]) -> str:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, map(str, row), widths)).rstrip() for row in rows)
    return "\n".join(lines) + "\n"


def refuse(values: Collection[str], unread: Collection[str], advice: str) -> None:
    """Refuse a setting that this command would otherwise ignore in silence."""
    for key in values:
        if key in unread:
            raise InputError(f"{key} {advice}.")
