"""Keeps the sweep file, configs and code of each command in the store, for `export`.

`sources/` has a small JSON file for each snapshot. `sources/files/` has each distinct file once.
"""

import getpass
import hashlib
import json
import os
import socket
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dropedge_lab.cache import write_atomically
from dropedge_lab.lab.config.sources import Sources
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.remarks import say


@dataclass(frozen=True)
class Snapshot:
    """The sources of one command.

    keys:       its studies, or the ledger's key of a single training.
    identities: who ran it and where, so that an export made elsewhere can hide them too.
    """

    sources: Sources
    experiment: str
    keys: frozenset[str]
    identities: list[str]
    time: float


def keep_snapshot(store: Store, sources: Sources, experiment: str, keys: Iterable[str]) -> None:
    """Copy a command's sources to the store. A failure is reported, and stops no training."""
    folder = store.folder / "sources"
    listing = vars(sources) | {
        "files": {name: _digest(content) for name, content in sources.files.items()},
        "experiment": experiment,
        "keys": sorted(keys),
        "identities": identities(),
    }
    name = _digest(json.dumps(listing).encode())
    writes = {folder / "files" / _digest(content): content for content in sources.files.values()}
    writes[folder / f"{name}.json"] = json.dumps(listing | {"time": time.time()}).encode()
    try:
        (folder / "files").mkdir(parents=True, exist_ok=True)
        for path, content in writes.items():
            if not path.exists():
                write_atomically(path, content)
    except OSError as error:
        say(f"Cannot copy your configs and code to {folder}: {error.strerror}. Training goes on.")


def snapshots(store: Store, keys: set[str]) -> Iterator[Snapshot]:
    """Those that have any of these keys. A damaged one is passed over, as if never kept."""
    folder = store.folder / "sources"
    for path in folder.glob("*.json"):
        with suppress(OSError, ValueError, KeyError):
            listing = json.loads(path.read_bytes())
            if own := frozenset(listing["keys"]) & keys:
                files = {name: _read(folder, digest) for name, digest in listing["files"].items()}
                sources = Sources(listing["command"], files, listing["origins"], listing["omitted"])
                names, when = listing["identities"], listing["time"]
                yield Snapshot(sources, listing["experiment"], own, names, when)


def identities() -> list[str]:
    """The names of this user and this machine."""
    names = [socket.gethostname(), socket.gethostname().partition(".")[0]]
    with suppress(OSError, KeyError, RuntimeError, ImportError):  # An account may have no entry.
        names += [getpass.getuser()]
        import pwd

        account = pwd.getpwuid(os.getuid())
        names += [account.pw_name, account.pw_gecos.partition(",")[0]]
    return sorted(set(filter(None, names)))


def _read(folder: Path, digest: str) -> bytes:
    content = (folder / "files" / Path(digest).name).read_bytes()
    if _digest(content) != digest:
        raise ValueError(digest)
    return content


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
