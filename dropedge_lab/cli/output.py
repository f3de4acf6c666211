"""Where a command's result goes, and in what form; checked before any work is done."""

import json
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dropedge_lab.cache import is_stream, replacing
from dropedge_lab.errors import DropEdgeLabError, InputError, check_choice
from dropedge_lab.lab.config.schema import Options, format_of
from dropedge_lab.lab.storage.ledger import check_writable
from dropedge_lab.remarks import say


class Output:
    """Standard output, or the file `output`; in a folder, the file is named after the result."""

    def __init__(self, options: Options, stem: str, suffixes: dict[str, str] | None = None) -> None:
        suffixes = suffixes or {"text": ".txt", "json": ".json"}
        # A command's `text` may be Markdown or CSV already.
        formats = {format_of(stem + suffixes["text"]): "text"} | {key: key for key in suffixes}
        subject = "format, which the suffix of output also gives," if options.output else "format"
        self.format = check_choice(subject, formats.get(options.format, options.format), suffixes)
        self.width = shutil.get_terminal_size((100, 24)).columns
        self.path, self.is_folder = None, False
        if options.output:
            path = Path(options.output).expanduser()
            if is_stream(path):
                self.path = path
                return
            path = Path(os.path.realpath(path))
            self.is_folder = path.is_dir() or options.output.endswith("/")
            self.path = path / (stem + suffixes[self.format]) if self.is_folder else path
            check_writable("output", self.path.parent)
            if self.path.exists() and not os.access(self.path, os.W_OK):
                raise InputError(f"{self.path} is read-only; choose another output.")

    def write(self, text: str) -> None:
        if self.path is None:
            sys.stdout.write(text)
            sys.stdout.flush()
            return
        with self.file() as partial:
            partial.write_bytes(text.encode(errors="backslashreplace"))

    def preface(self, text: str) -> None:
        """Words for the reader. Beside a table for programs they would spoil what those read."""
        print(text, end="", file=sys.stdout if self.format == "text" else sys.stderr, flush=True)

    @contextmanager
    def file(self) -> Iterator[Path]:
        """A temporary path to write to. It becomes `output` only once it is whole."""
        assert self.path is not None
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self.path) as partial:
                yield partial
        except BrokenPipeError:
            raise
        except OSError as error:
            raise DropEdgeLabError(
                f"Cannot write {self.path}: {error.strerror}. No file was changed; make room, or "
                "choose another output."
            ) from error
        say(f"Wrote {self.path}")

    def write_data(self, data: Any, rows: Sequence[Sequence[object]]) -> None:
        """`data` as JSON, or `rows` as aligned text."""
        self.write(json.dumps(data, indent=2) + "\n" if self.format == "json" else aligned(rows))


def aligned(rows: Sequence[Sequence[object]]) -> str:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, map(str, row), widths)).rstrip() for row in rows)
    return "\n".join(lines) + "\n"


def size_text(size: float) -> str:
    """Such as `312 B` or `2.9 GiB`."""
    for unit in ("B", "KiB", "MiB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1024
    return f"{size:,.1f} GiB"
