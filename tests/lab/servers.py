"""Real servers on loopback: MLflow, with or without accounts, and PostgreSQL."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from tests.lab.harness import answers, free_port, kill_tree, wait_until

ADMIN = "admin:a-long-password"
_ACCOUNTS = """\
[mlflow]
default_permission = READ
database_uri = sqlite:///{folder}/accounts.db
admin_username = admin
admin_password = a-long-password
"""


@contextmanager
def mlflow_server(folder, port, *, accounts=False):
    """Serves the database of the store in `folder`."""
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--workers", "1", "--backend-store-uri", f"sqlite:///{folder}/mlflow.db"]
    command += ["--artifacts-destination", str(folder)]
    settings = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}
    if accounts:
        (folder / "accounts.ini").write_text(_ACCOUNTS.format(folder=folder))
        settings["MLFLOW_AUTH_CONFIG_PATH"] = str(folder / "accounts.ini")
        settings["MLFLOW_FLASK_SERVER_SECRET_KEY"] = "for tests"
        command += ["--app-name", "basic-auth"]
    with (folder / "server.log").open("a") as log:
        server = psutil.Popen(
            command, cwd=folder, env=os.environ | settings, stdout=log, stderr=log
        )
    try:
        wait_until(lambda: answers(port) or server.poll() is not None)
        assert server.poll() is None, (folder / "server.log").read_text()
        yield server
    finally:
        kill_tree(server)


@contextmanager
def postgresql():
    """Gives the address of an empty database."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if not found[0]:
        pytest.skip("PostgreSQL is not installed")
    programs, port = Path(found[0]).resolve().parent, free_port()
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        how = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        create = [programs / "initdb", "-D", folder, "-U", "ada", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run(create, check=True, **how)
        serve = [programs / "postgres", "-D", folder, "-h", "127.0.0.1", "-p", str(port)]
        server = psutil.Popen([*serve, "-k", folder, "-F"], stderr=subprocess.DEVNULL, **how)
        try:
            ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
            wait_until(lambda: subprocess.run(ready).returncode == 0)
            yield f"postgresql+psycopg2://ada@127.0.0.1:{port}/postgres"
        finally:
            server.terminate()
            kill_tree(server)
