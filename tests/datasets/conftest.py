import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dropedge_lab.datasets.fetch.planetoid_sources import obtain_files
from tests.datasets.sources import any_reader as any_reader
from tests.datasets.sources import table as table


@pytest.fixture(scope="package")
def citeseer_files(closed_url):
    """The real files, which every source gives byte for byte."""
    return obtain_files("citeseer", None, True)


@pytest.fixture
def wheelhouse(tmp_path, monkeypatch):
    """An empty folder, which is all that pip can see."""
    folder = tmp_path / "wheels"
    folder.mkdir()
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    return folder


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        self.server.requests.append(name)
        reply = self.server.files.get(name)
        if reply is None:
            self.send_error(404)
        elif callable(reply):
            reply(self)
        else:
            self.begin(len(reply))
            self.wfile.write(reply)

    def begin(self, length):
        self.send_response(200)
        self.send_header("Content-Length", str(length))
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch):
    """A loopback server in GitHub's place. `files` maps a name to bytes or to a handler."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.closing = {}, [], threading.Event()
        server.handle_error = lambda *_: None  # Clients hang up on bad replies.
        server.url = f"http://127.0.0.1:{server.server_port}/data"
        monkeypatch.setenv("DROPEDGE_LAB_PLANETOID_URL", server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()
