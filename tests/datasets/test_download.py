import hashlib
import sys

import pytest

from dropedge_lab.datasets.fetch import download
from dropedge_lab.datasets.fetch.download import FetchError, checked, fetch_url

CONTENT = bytes(range(256)) * 400
PIN = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture(autouse=True)
def needs_pooch():
    pytest.importorskip("pooch")


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        *((each, "truncated or edited") for each in (CONTENT[:5000], b"", CONTENT + b"\n")),
        (b"\n<!DOCTYPE html><title>Sign in</title>", "an HTML page"),
    ],
    ids=["short", "empty", "long", "page"],
)
def test_wrong_content_is_named(content, fault):
    with pytest.raises(FetchError, match=f"part .*{fault}"):
        checked(content, PIN, "part")


def test_a_redirect_is_followed(mirror):
    def redirect(handler):
        handler.send_response(302)
        handler.send_header("Location", "/raw/moved")
        handler.end_headers()

    mirror.files.update(part=redirect, moved=CONTENT)
    assert fetch_url(mirror.url, "part") == CONTENT


def test_refusals_are_named(mirror, closed_url):
    with pytest.raises(FetchError, match="HTTP 404 on part"):
        fetch_url(mirror.url, "part")
    with pytest.raises(FetchError, match="ConnectionError on part"):
        fetch_url(closed_url, "part")


def test_a_connection_that_drops_midway(mirror):
    def drop(handler):
        handler.begin(len(CONTENT))
        handler.wfile.write(CONTENT[:50_000])

    mirror.files["part"] = drop
    with pytest.raises(FetchError, match="Error on part"):
        fetch_url(mirror.url, "part")


def silence(handler):
    handler.server.closing.wait()


def trickle(handler):
    handler.begin(len(CONTENT))
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b"x" * 20)


@pytest.mark.parametrize(("reply", "fault"), [(silence, "Timeout"), (trickle, "sends less than")])
def test_a_stalled_server_is_given_up(reply, fault, mirror, monkeypatch):
    monkeypatch.setattr(download, "SILENCE_SECONDS", 0.3)
    mirror.files["part"] = reply
    with pytest.raises(FetchError, match=fault):
        fetch_url(mirror.url, "part")


def test_an_endless_reply_is_cut_off(mirror, monkeypatch):
    def flood(handler):
        handler.begin(10**12)
        while not handler.server.closing.is_set():
            handler.wfile.write(CONTENT[::-1])

    monkeypatch.setattr(download, "MAX_BYTES", 10**6)
    mirror.files["part"] = flood
    with pytest.raises(FetchError, match="longer than"):
        fetch_url(mirror.url, "part")


def test_a_host_without_pooch_is_told_so(mirror, monkeypatch):
    monkeypatch.setitem(sys.modules, "pooch", None)
    with pytest.raises(FetchError, match="needs pooch"):
        fetch_url(mirror.url, "part")
