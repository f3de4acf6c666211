"""A blank MLflow database in the user's cache, since MLflow takes seconds to create its tables."""

import shutil
import sqlite3
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from dropedge_lab.cache import cache_folder, replacing
from dropedge_lab.lab.storage.damage import is_damaged
from dropedge_lab.lab.storage.ledger import Store


def is_sound(database: Path) -> bool:
    return database.exists() and bool(database.stat().st_size) and not is_damaged(database)


def keep_blank(database: Path) -> None:
    """Copy one that MLflow has just created, if the cache can be written."""
    with suppress(OSError):
        _blank().parent.mkdir(parents=True, exist_ok=True)
        with replacing(_blank()) as partial:
            shutil.copyfile(database, partial)


def copy_blank(store: Store) -> bool:
    """Give the store a blank database, whole or not at all; return whether the cache had one."""
    with suppress(OSError, sqlite3.Error):
        if is_sound(_blank()):
            with replacing(store.mlflow_file) as partial:
                shutil.copyfile(_blank(), partial)
                with closing(sqlite3.connect(partial)) as database, database:
                    # MLflow's own experiment, Default, names the folder that it was created in.
                    query = "UPDATE experiments SET artifact_location = ?"
                    database.execute(query, [store.artifacts])
            return True
    return False


def _blank() -> Path:
    return cache_folder() / "mlflow" / f"blank-{version('mlflow')}.db"
