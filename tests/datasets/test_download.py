import hashlib
import sys

import pytest

from dropedge_lab.datasets.fetch import download
from dropedge_lab.datasets.fetch.download import FetchError, Pin, fetch_url

CONTENT = bytes(range(256)) * 400
PIN = Pin("part", len(CONTENT), hashlib.sha256(CONTENT).hexdigest())
FAULTS = {
    "is truncated: 5,000 of 102,400 bytes": CONTENT[:5000],
    "is truncated: 0 of": b"",
    "is an HTML page": b"\n<!DOCTYPE html><title>Sign in</title>",
    "SHA-256 differs": CONTENT[::-1],
    "is not the published file": CONTENT + b"\n",
}


@pytest.fixture(autouse=True)
def needs_pooch():
    pytest.importorskip("pooch")


@pytest.mark.parametrize("fault", FAULTS)
def test_wrong_content_is_named_on_disk_and_from_a_server(fault, mirror, tmp_path):
    (tmp_path / "part").write_bytes(FAULTS[fault])
    mirror.files["part"] = FAULTS[fault]
    with pytest.raises(FetchError, match=f"part .*{fault}"):
        PIN.read(tmp_path / "part")
    with pytest.raises(FetchError, match=f"part .*{fault}"):
        fetch_url(mirror.url, PIN)


def test_a_folder_in_place_of_a_file(tmp_path):
    with pytest.raises(FetchError, match="cannot be read"):
        PIN.read(tmp_path)


def test_a_redirect_is_followed(mirror):
    def redirect(handler):
        handler.send_response(302)
        handler.send_header("Location", "/raw/moved")
        handler.end_headers()

    mirror.files.update(part=redirect, moved=CONTENT)
    assert fetch_url(mirror.url + "/", PIN) == CONTENT


def test_refusals_are_named(mirror, closed_url):
    with pytest.raises(FetchError, match="HTTP 404 on part"):
        fetch_url(mirror.url, PIN)
    with pytest.raises(FetchError, match="ConnectionError on part"):
        fetch_url(closed_url, PIN)


def test_a_connection_that_drops_midway(mirror):
    def drop(handler):
        handler.begin(len(CONTENT))
        handler.wfile.write(CONTENT[:50_000])

    mirror.files["part"] = drop
    with pytest.raises(FetchError, match="truncated"):
        fetch_url(mirror.url, PIN)


def silence(handler):
    handler.server.closing.wait()


def trickle(handler):
    handler.begin(len(CONTENT))
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b"x")


@pytest.mark.parametrize("reply", [silence, trickle])
def test_a_stalled_server_is_given_up(reply, mirror, monkeypatch):
    monkeypatch.setattr(download, "STALL_SECONDS", 0.3)
    mirror.files["part"] = reply
    with pytest.raises(FetchError, match="stalled"):
        fetch_url(mirror.url, PIN)


def test_an_endless_reply_is_cut_off(mirror):
    def flood(handler):
        handler.begin(10**12)
        while not handler.server.closing.is_set():
            handler.wfile.write(CONTENT[::-1])

    mirror.files["part"] = flood
    with pytest.raises(FetchError, match="not the published file"):
        fetch_url(mirror.url, PIN)


def test_a_host_without_pooch_is_told_so(mirror, monkeypatch):
    monkeypatch.setitem(sys.modules, "pooch", None)
    with pytest.raises(FetchError, match="needs pooch"):
        fetch_url(mirror.url, PIN)
