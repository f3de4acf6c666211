"""What the tests of the lab and of the commands share."""

import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import psutil

from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.execution.trial import attempt
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.storage.tracking import Tracker
from dropedge_lab.lab.sweep.sweeper import plan

USER = str(Path(__file__).parent / "user")
COMPOSER = Composer.create([USER])
TOY = ["dataset=toy", "train.epochs=4", "model.hidden=8", "device=cpu", "threads=1"]
SCRIPT = [sys.executable, "-m", "dropedge_lab"]


def planned(store, *arguments, file=None):
    return plan(COMPOSER, attempt, file, [*TOY, f"store={store}", *arguments])


def tracker(store):
    return Tracker(Destination(Store(str(store)), None))


def mlflow_runs(store, name):
    """Every run of an experiment, as MLflow's own client gives them."""
    client = tracker(store)._client
    return client.search_runs([client.get_experiment_by_name(name).experiment_id])


def pictured(client, run_id, picture):
    """The words of a sweep's `state` or `table`, as its page shows them."""
    if f"page/{picture}.svg" not in (each.path for each in client.list_artifacts(run_id, "page")):
        return ""
    with TemporaryDirectory() as folder:
        path = client.download_artifacts(run_id, f"page/{picture}.svg", folder)
        return "".join(ElementTree.parse(path).getroot().itertext()).replace("\xa0", " ")


def scores(records):
    """What two runs of one sweep must agree on."""
    return sorted(
        (r.model, r.depth, r.method, r.stage, r.seed, r.val_score, r.test_score, repr(r.settings))
        for r in records
    )


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        return reserved.getsockname()[1]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
