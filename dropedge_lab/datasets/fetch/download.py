"""Download a file by pooch or by pip, and check it against its known hash."""

import hashlib
import io
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from dropedge_lab.errors import DropEdgeLabError

SILENCE_SECONDS = 5.0
MIN_BYTES_PER_SECOND = 2_000
# GitHub takes no larger file.
MAX_BYTES = 100 * 2**20
PIP_SILENCE_SECONDS = 8
PIP_TOTAL_SECONDS = 600
_BLOB_ID_DIGITS = 40


class FetchError(DropEdgeLabError):
    """A download failed, or a file does not have the expected content."""


def checked(content: bytes, pin: str, origin: object) -> bytes:
    """Return `content` if `pin` is its SHA-256 or its git blob id. An error names `origin`.

    pooch cannot do this: it knows no blob ids, and files at hand must load where it is missing.
    """
    is_blob_id = len(pin) == _BLOB_ID_DIGITS
    hashed = hashlib.sha1(b"blob %d\0" % len(content)) if is_blob_id else hashlib.sha256()
    hashed.update(content)
    if hashed.hexdigest() == pin:
        return content
    start = content[:1024].lower()
    if b"<html" in start or b"<!doctype html" in start:
        raise FetchError(f"{origin} is an HTML page, not the data")
    raise FetchError(f"{origin} is not the published file: it is truncated or edited")


def fetch_url(folder_url: str, name: str) -> bytes:
    """Download `<folder_url>/<name>`. Errors omit the URL, which may hold a password."""
    try:
        import pooch
    except ImportError as error:
        raise FetchError("downloading needs pooch, which is not installed") from error
    reply = _Reply()
    try:
        pooch.HTTPDownloader(timeout=SILENCE_SECONDS)(f"{folder_url}/{name}", reply, None)
    except (OSError, ValueError) as error:
        response = getattr(error, "response", None)
        cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
        raise FetchError(f"{cause} on {name}") from None
    return reply.getvalue()


class _Reply(io.BytesIO):
    """Gives up on a reply that is endless or trickles, which a timeout does not notice."""

    def __init__(self) -> None:
        super().__init__()
        self.started = time.monotonic()

    def write(self, chunk: Any) -> int:
        if self.tell() > MAX_BYTES:
            raise FetchError(f"the reply is longer than {MAX_BYTES:,} bytes")
        if time.monotonic() - self.started > SILENCE_SECONDS + self.tell() / MIN_BYTES_PER_SECOND:
            raise FetchError(f"the server sends less than {MIN_BYTES_PER_SECOND:,} bytes a second")
        return super().write(chunk)


def fetch_wheel(requirement: str, *options: str) -> bytes:
    """The wheel that `pip download` gets from the user's configured index."""
    with tempfile.TemporaryDirectory() as folder:
        # Source archives are ruled out because pip would run their build scripts.
        command = [
            *(sys.executable, "-P", "-m", "pip", "download", "--no-deps", "--only-binary=:all:"),
            *("--quiet", "--no-input", "--no-color", "--disable-pip-version-check", "--retries=1"),
            *(f"--timeout={PIP_SILENCE_SECONDS}", f"--dest={folder}", *options, requirement),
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
            raise FetchError(f"pip could not get {requirement} ({last_line})")
        return wheel.read_bytes()
