"""Download a file by HTTP or pip, and check it against its known size and hash."""

import hashlib
import io
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dropedge_lab.errors import DropEdgeLabError

# A download is abandoned when the server sends fewer than STALL_BYTES in STALL_SECONDS.
STALL_SECONDS = 5.0
STALL_BYTES = 10_000
PIP_SILENCE_SECONDS = 8
PIP_TOTAL_SECONDS = 600
# GitHub takes no larger file, so this bounds one whose size is not known.
MAX_BYTES = 100 * 2**20
_BLOB_ID_DIGITS = 40


class FetchError(DropEdgeLabError):
    """A download failed, or a file does not have the expected content."""


@dataclass(frozen=True)
class Pin:
    """The name, size and hash that a file must have.

    size:   in bytes, if it is known.
    digest: the SHA-256, or the git blob id, which is the SHA-1 of a header and the content.
    """

    name: str
    size: int | None
    digest: str

    @property
    def max_size(self) -> int:
        return MAX_BYTES if self.size is None else self.size

    def check(self, content: bytes, origin: object) -> bytes:
        """Return `content` if its hash is right; otherwise raise an error that names `origin`."""
        if len(self.digest) == _BLOB_ID_DIGITS:
            kind, hashed = "git blob id", hashlib.sha1(b"blob %d\0" % len(content))
        else:
            kind, hashed = "SHA-256", hashlib.sha256()
        hashed.update(content)
        if hashed.hexdigest() == self.digest:
            return content
        start = content[:1024].lower()
        if b"<html" in start or b"<!doctype html" in start:
            raise FetchError(f"{origin} is an HTML page, not the data")
        if self.size is not None and len(content) < self.size:
            raise FetchError(f"{origin} is truncated: {len(content):,} of {self.size:,} bytes")
        raise FetchError(f"{origin} is not the published file: its {kind} differs")

    def read(self, path: Path) -> bytes:
        """The checked content of `path`. Use these bytes: the file may change afterwards."""
        try:
            with path.open("rb") as file:
                return self.check(file.read(self.max_size + 1), path)
        except OSError as error:
            raise FetchError(f"{path} cannot be read: {error.strerror}") from error


def read_pins(name: str) -> dict[str, Pin]:
    """The pins in a text file of this folder: under a header, each line's name, size and hash."""
    rows = map(str.split, Path(__file__).with_name(name).read_text().splitlines()[1:])
    return {file: Pin(file, None if size == "?" else int(size), hash) for file, size, hash in rows}


def fetch_url(folder_url: str, pin: Pin) -> bytes:
    """Download and check `<folder_url>/<pin.name>`. Errors omit the URL and its password."""
    try:
        import pooch
    except ImportError as error:
        raise FetchError("downloading needs pooch, which is not installed") from error

    received = _CappedBuffer(pin.max_size)
    outcome: Future[None] = Future()

    def receive() -> None:
        downloader = pooch.HTTPDownloader(timeout=2 * STALL_SECONDS)
        try:
            outcome.set_result(downloader(f"{folder_url.rstrip('/')}/{pin.name}", received, None))
        except Exception as error:
            outcome.set_exception(error)

    # Download in a thread, and time it from here: a socket's timeout covers neither the DNS look-up
    # nor a very slow reply, and restarts for each of the host's addresses.
    threading.Thread(target=receive, daemon=True).start()
    with received:
        before = 0
        while not wait([outcome], STALL_SECONDS).done:
            if received.tell() - before < STALL_BYTES:
                raise FetchError(f"the server stalled for {STALL_SECONDS:g} s on {pin.name}")
            before = received.tell()
        failure = outcome.exception()
        if failure is None or received.tell():
            return pin.check(received.getvalue(), pin.name)
    response = getattr(failure, "response", None)
    cause = type(failure).__name__ if response is None else f"HTTP {response.status_code}"
    raise FetchError(f"{cause} on {pin.name}")


def fetch_wheel(arguments: Sequence[str], pin: Pin) -> bytes:
    """The checked wheel that `pip download *arguments` gets from the user's configured index."""
    with tempfile.TemporaryDirectory() as folder:
        # Source archives are ruled out because pip would run their build scripts.
        command = [
            *(sys.executable, "-P", "-m", "pip", "download", "--no-deps", "--only-binary=:all:"),
            *("--quiet", "--no-input", "--no-color", "--disable-pip-version-check"),
            *(f"--timeout={PIP_SILENCE_SECONDS}", "--retries=1", f"--dest={folder}", *arguments),
        ]
        try:
            pip = subprocess.run(
                command, capture_output=True, errors="replace", timeout=PIP_TOTAL_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise FetchError(f"pip did not finish in {PIP_TOTAL_SECONDS} s") from None
        wheel = next(Path(folder).glob("*.whl"), None)
        if wheel is None:
            last_line = pip.stderr.strip().rpartition("\n")[2]
            raise FetchError(f"pip could not get {pin.name} ({last_line})")
        return pin.check(wheel.read_bytes(), pin.name)


class _CappedBuffer(io.BytesIO):
    """A buffer that aborts the download once it holds more than the expected size."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def write(self, chunk: Any) -> int:
        if self.tell() > self.size:
            raise FetchError("the reply is longer than the file")
        return super().write(chunk)
