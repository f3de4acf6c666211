"""`dropedge-lab ui`: MLflow's dashboard, on this machine only."""

import signal
import socket
import subprocess
import time
from contextlib import suppress

import psutil

from dropedge_lab.cli.main import Call
from dropedge_lab.errors import DropEdgeLabError, InputError, check_choice, check_count
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.storage.dashboard import HOST, dashboard_command, dashboard_page
from dropedge_lab.lab.storage.destination import Destination
from dropedge_lab.lab.storage.experiments import open_tracker
from dropedge_lab.remarks import say

_PORTS = range(5000, 5020)


def run(call: Call) -> int:
    composer = Composer.create(call.config_dirs)
    values = composer.parse_fixed(call.arguments, "ui takes one")
    for key in values:
        check_choice("A setting of ui", key, ("port", "name", "store", "tracking_uri"))
    port = _free_port(values.pop("port", None))
    options = composer.config(values)
    destination = Destination.of(options)
    experiment = open_tracker(destination).experiment(options.name)
    page = dashboard_page(experiment)
    if destination.uri.startswith("http"):
        print(destination.public + page)
        return 0

    command, environment = dashboard_command(destination, port)
    say("Starting the dashboard; Ctrl-C stops it.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    server = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    try:
        while server.poll() is None and not _answers(port):
            time.sleep(0.2)
        if server.poll() is None:
            print(f"http://{HOST}:{port}{page}", flush=True)
        raise DropEdgeLabError(f"MLflow's server stopped with status {server.wait()}.")
    except KeyboardInterrupt:
        return 0
    finally:
        _stop(server)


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
        psutil.wait_procs(processes, timeout=5)
