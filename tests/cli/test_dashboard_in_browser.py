"""A sweep's life as Chromium shows it. One story, since a server, a sweep and a page cost a lot."""

import os
import re
import signal

import pytest

from tests.lab.browser import chromium
from tests.lab.harness import TOY, free_port, has_ended, pictured, tracker, wait_until

pytestmark = pytest.mark.slow

# Of each picture that has loaded: its words, whether its end can be scrolled into view, and whether
# its letters, laid out in the page, all take the same room and fit.
PICTURES = """
[...document.querySelectorAll("img[src^=get-artifact]")].filter(i => i.naturalWidth).map(image => {
  const request = new XMLHttpRequest();
  request.open("GET", image.src, false);
  request.send();
  image.scrollIntoView({block: "end"});
  const box = image.getBoundingClientRect();
  const isWhole = document.elementFromPoint(box.left + 5, box.bottom - 5) === image;
  const svg = document.body.appendChild(request.responseXML.documentElement);
  const lines = [...svg.querySelectorAll("text")].filter(line => line.textContent);
  const letters = lines.map(line => line.getComputedTextLength() / line.textContent.length);
  const isAligned = Math.max(...letters) - Math.min(...letters) < 0.1;
  const fits = svg.getBBox().width <= image.naturalWidth;
  svg.remove();
  return {text: svg.textContent.replaceAll("\xa0", " "), isReadable: isWhole && isAligned && fits};
})
"""
EDIT = "document.querySelector('[aria-label=\"Edit description\"]').click()"


def pictures(browser, count):
    wait_until(lambda: len(browser.value(PICTURES) or ()) == count, seconds=60)
    return browser.value(PICTURES)


def sweep_page(browser, url):
    """Its state and its table, once that is unfolded."""
    assert "<!--" not in browser.open(url, until="Open the report")
    browser.click("Show more")
    browser.wait_for("Show less")
    state, table = pictures(browser, 2)
    assert table["isReadable"]
    return state["text"], table["text"]


def test_the_pages_stay_true_whatever_the_user_does(cli, start, store, tmp_path):
    def shown(run_id, picture):
        return pictured(client, run_id, picture)

    cli("train", *TOY, f"store={store}", "name=multirun")
    client = tracker(store)._client
    dashboard = start("ui", f"store={store}", f"port={free_port()}")
    words = ["train", "-m", *TOY, "model=moody", "workers=1", f"store={store}"]
    sweep = start(*words, "model.mood=fine,stuck")
    home = dashboard.stdout.readline().strip()
    assert home.startswith("http://127.0.0.1:")
    wait_until(lambda: client.search_runs(["1"], "tags.progress = '1/2'"))
    first = client.search_runs(["1"], "tags.progress = '1/2'")[0].info.run_id
    wait_until(lambda: "moody" in shown(first, "table"))

    with chromium(tmp_path / "browser") as browser:
        browser.open(home, until="The latest")
        assert pictures(browser, 1)[0]["text"].startswith("1/2 · Running")
        page, every = browser.link("The latest"), browser.link("All sweeps")
        state, table = sweep_page(browser, page)
        assert ("Running" in state, "moody" in table) == (True, True)
        assert browser.text.index("Open the report") < browser.text.index("About this run")

        # The user begins a note while it runs, and saves it once Slurm has stopped it.
        browser.value(EDIT)
        browser.type("textarea.mde-text", "\n\nMy own note.")
        os.killpg(sweep.pid, signal.SIGTERM)
        said = sweep.communicate(timeout=60)[1]
        assert (sweep.returncode, "same command" in said, "killed" in said) == (130, True, False)
        browser.click("Save")
        wait_until(lambda: "My own" in client.get_run(first).data.tags["mlflow.note.content"])

        # A second sweep, whose table is too wide for one panel, and too long for the window.
        depths = ",".join(map(str, range(2, 18)))
        assert cli(*words, f"depth={depths}", "train.epochs=1")[0] == 0
        assert sweep_page(browser, page)[0].startswith("1/2 · Stopped")
        assert "mood" in shown(first, "table") and "My own note." in browser.text
        assert re.search(r"Duration\s+\d", browser.text)

        browser.open(every, until="2 matching runs")
        assert pictures(browser, 1)[0]["text"].startswith("16/16 · Finished in")
        second = re.search(r"runs/(\w+)", browser.link("The latest"))[1]
        _, before = sweep_page(browser, browser.link("The latest"))
        browser.open(browser.link("Open the report"), until="report.html")
        wait_until(lambda: browser.value("!!document.querySelector('iframe.mlflow-html-iframe')"))

    # With no command but `ui`, a deletion reaches the table, the report and the experiment.
    report = store / "artifacts" / second / "artifacts" / "report.html"
    page_before = report.read_text()
    client.delete_run(client.search_runs(["1"], "params.depth = '11'")[0].info.run_id)
    wait_until(lambda: "Not run" in shown(second, "table") and report.read_text() != page_before)
    assert ("Not run" in before, before.count("Depth ")) == (False, 2)
    client.delete_run(second)
    wait_until(lambda: first in client.get_experiment("1").tags["mlflow.note.content"])

    servers = dashboard.children(recursive=True)
    dashboard.send_signal(signal.SIGHUP)
    assert dashboard.wait(60) == 0
    wait_until(lambda: all(map(has_ended, servers)))
