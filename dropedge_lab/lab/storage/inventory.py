"""What the ledger knows of all its entries at once, for `clean` and `export`."""

import json
from typing import NamedTuple

from dropedge_lab.lab.storage.ledger import Store

_PLACES = """
SELECT key, outbox.target, outbox.experiment, CASE WHEN sent = 1 THEN run_id END
FROM outbox LEFT JOIN runs
    ON runs.target = outbox.target AND runs.experiment = outbox.experiment AND run = key
"""
_TAGS = ("weights", "version", "libraries")


class Listing(NamedTuple):
    """One ledger entry in one experiment of one MLflow. `run_id` is empty until it is sent."""

    key: str
    target: str
    experiment: str
    run_id: str
    weights: str
    version: str
    libraries: str


def inventory(store: Store) -> list[Listing]:
    places, tags = store.database.read(_PLACES), {}
    # One query for each, so that a running sweep never waits long to write.
    for key in {place[0] for place in places}:
        rows = store.database.read("SELECT entry FROM entries WHERE key = ?", key)
        own = json.loads(rows[0][0])["tags"] if rows else {}
        tags[key] = [own.get(name, "") for name in _TAGS]
    return [Listing(*(value or "" for value in place), *tags[place[0]]) for place in places]
