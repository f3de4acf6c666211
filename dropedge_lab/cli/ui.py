"""`dropedge-lab ui`: MLflow's dashboard, on this machine only."""

import socket
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import psutil

from dropedge_lab.cli.main import Call
from dropedge_lab.errors import DropEdgeLabError, InputError, check_choice, check_count
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.storage.dashboard import HOST, dashboard_command, experiment_page
from dropedge_lab.lab.storage.database import StoreError
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.experiments import open_tracker
from dropedge_lab.lab.storage.run_tags import RunSummary
from dropedge_lab.lab.sweep.pages import refresh
from dropedge_lab.remarks import say

if TYPE_CHECKING:
    from dropedge_lab.lab.storage.tracking import Tracker

_PORTS = range(5000, 5020)
# After a look for changes, it rests a few times as long as that took, within these limits.
_LEAST_SECONDS, _MOST_SECONDS, _REST = 2, 30, 5
# A running sweep's runs change all the time, and its reports take cores from it.
_SECONDS_BETWEEN_REPORTS = 60
_WITHOUT_MLFLOW = (
    "The dashboard needs it: start it, or check tracking_uri. Meanwhile, `dropedge-lab report "
    "format=html output=report.html`, with the same store and tracking_uri, makes the report "
    "from the store."
)


def run(call: Call) -> int:
    composer = Composer.create(call.config_dirs)
    values = composer.parse_fixed(call.arguments, "ui takes one")
    for key in values:
        check_choice("A setting of ui", key, ("port", "name", "store", "tracking_uri"))
    port = _free_port(values.pop("port", None))
    options = composer.config(values)
    destination = Destination.of(options)
    try:
        tracker = open_tracker(destination)
    except StoreError as error:
        raise StoreError(f"{error}\n{_WITHOUT_MLFLOW}") from None
    experiment = tracker.experiment(options.name)
    page, keeper = experiment_page(experiment.experiment_id), _Keeper(tracker)
    if destination.uri.startswith("http"):
        keeper.update([experiment.name])
        print(f"{destination.public}/{page}")
        return 0

    command, environment = dashboard_command(destination, port)
    say("Starting the dashboard; Ctrl-C stops it.")
    server = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    try:
        keeper.update([experiment.name])
        while server.poll() is None and not _answers(port):
            time.sleep(0.2)
        if server.poll() is None:
            print(f"http://{HOST}:{port}/{page}", flush=True)
        while server.poll() is None:
            began = time.monotonic()
            keeper.look()
            time.sleep(max(_LEAST_SECONDS, min(_REST * (time.monotonic() - began), _MOST_SECONDS)))
        raise DropEdgeLabError(f"MLflow's server stopped with status {server.wait()}.")
    except KeyboardInterrupt:
        return 0
    finally:
        _stop(server)


class _Keeper:
    """Keeps the dashboard true, whatever is killed, deleted, restored or renamed meanwhile."""

    def __init__(self, tracker: "Tracker") -> None:
        self._tracker = tracker
        self._written: int | None = None
        self._said: set[str] = set()
        self._due: dict[str, float] = {}

    def look(self) -> None:
        """Send what a killed command has left, and update every experiment if any has changed."""
        tracker, destination = self._tracker, self._tracker.destination
        with suppress(StoreError, OSError):  # It is tried again at the next look.
            tracker.delivery.start_over()
            tracker.deliver()
            file = destination.store.mlflow_file
            written = None if destination.remote else file.stat().st_mtime_ns
            if written is None or written != self._written:
                self.update(tracker.experiments())
            self._written = written

    def update(self, names: Iterable[str]) -> None:
        for name in names:
            try:
                refresh(self._tracker, name, self._is_due)
            except (StoreError, OSError) as error:  # It may be read-only, or a colleague's.
                if name not in self._said:
                    self._said.add(name)
                    say(f"The pages of {name} could not be brought up to date: {error}")

    def _is_due(self, sweep: RunSummary) -> bool:
        if sweep.status == "RUNNING" and time.monotonic() < self._due.get(sweep.run_id, 0):
            return False
        self._due[sweep.run_id] = time.monotonic() + _SECONDS_BETWEEN_REPORTS
        return True


def _free_port(wanted: object) -> int:
    ports = _PORTS if wanted is None else [check_count("port", wanted, high=65535)]
    for port in ports:
        with suppress(OSError), socket.create_server((HOST, port)):
            return port
    raise InputError(f"Port {ports[0]} is taken or not allowed; choose another with port=…")


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _stop(server: psutil.Popen) -> None:
    """MLflow serves from a child process, which would otherwise keep the port."""
    with suppress(psutil.NoSuchProcess):
        processes = [*server.children(recursive=True), server]
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        for process in psutil.wait_procs(processes, timeout=5)[1]:
            process.kill()
