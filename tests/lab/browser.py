"""Chromium, driven through the DevTools protocol on a pipe. It can reach loopback alone."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import psutil
import pytest

from tests.lab.harness import kill_tree, wait_until

_FLAGS = [
    *["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "no-proxy-server"],
    *["disable-background-networking", "disable-component-update", "remote-debugging-pipe"],
    "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "window-size=1440,600",
    *["no-sandbox"] * (os.geteuid() == 0),  # Chromium does not start as root without it.
]


class Browser:
    """One tab."""

    def __init__(self, process):
        self._process, self._calls, self._tab, self._unread = process, 0, {}, b""
        target = self.call("Target.createTarget", url="about:blank")
        self._tab = self.call("Target.attachToTarget", **target, flatten=True)

    def call(self, method, **params):
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params, **self._tab}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while True:
            while b"\0" not in self._unread:
                received = self._process.stdout.read(2**20)
                assert received, "Chromium has gone."
                self._unread += received
            message, _, self._unread = self._unread.partition(b"\0")
            if (reply := json.loads(message)).get("id") == self._calls:
                return reply.get("result", {})

    def value(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        return reply.get("result", {}).get("value")

    @property
    def text(self):
        return self.value("document.body.innerText") or ""

    def open(self, url, until):
        """Load the page afresh, and wait for these words. Returns its text."""
        self.call("Page.navigate", url="about:blank")
        self.call("Page.navigate", url=url)
        return self.wait_for(until)

    def wait_for(self, words):
        wait_until(lambda: words in self.text, seconds=90)
        return self.text

    def link(self, words):
        return self.value(f"{self._control(words)}.href")

    def click(self, words):
        self.value(f"{self._control(words)}.click()")

    def type(self, selector, text):
        """Add text at the end of a field."""
        field = f"document.querySelector({json.dumps(selector)})"
        wait_until(lambda: self.value(f"!!{field}"), seconds=90)
        self.value(f"{field}.focus(); {field}.setSelectionRange(1e6, 1e6)")
        self.call("Input.insertText", text=text)

    def _control(self, words):
        """Wait for the link or button that has these words, and give the script that finds it."""
        found = "[...document.querySelectorAll('a, button')]"
        found += f".find(each => each.innerText.includes({json.dumps(words)}))"
        wait_until(lambda: self.value(f"!!{found}"), seconds=90)
        return found


@contextmanager
def chromium(folder):
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if program is None:
        pytest.skip("needs Chromium")
    # It reads the protocol from descriptor 3, and writes it to 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program]
    command += [f"--{flag}" for flag in (*_FLAGS, f"user-data-dir={folder}")]
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            yield Browser(process)
        finally:
            kill_tree(process)
