"""The HTML report as Chromium lays it out: on a phone and a desktop, in light and in dark."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from tests.report.builders import cell, paper_sweep, show
from tests.report.test_page import rising, trials

pytestmark = pytest.mark.slow
WIDTHS, THEMES = (320, 375, 768, 1200), ("light", "dark")
# The report runs no script, so a page around it measures it. Each frame is one screen: its width
# and its color-scheme are what the report's media queries see.
MEASURE = """
onload = () => {
  const screens = [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = query => [...page.querySelectorAll(query)];
    const style = query => frame.contentWindow.getComputedStyle(page.querySelector(query));
    const isInView = cell => {
      const box = cell.getBoundingClientRect();
      return box.width > 0 && box.right <= cell.closest(".wide").getBoundingClientRect().right + 1;
    };
    const root = page.documentElement;
    return [frame.name, {
      verdicts_in_view: all("td[data-label=Verdict]").map(isInView),
      scrolls_sideways: root.scrollWidth > root.clientWidth,
      background: style("body").backgroundColor,
      navigation: style("nav").backgroundColor,
      text: [style("body").color, style(".note").color, style("a").color, style("svg text").fill],
      lines: [0, 1].map(arm => style(`figure use[style*="--c${arm}"]`).stroke),
    }];
  });
  document.body.textContent = JSON.stringify(Object.fromEntries(screens));
};
"""


@pytest.fixture(scope="module")
def screens(tmp_path_factory):
    browser = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if browser is None:
        pytest.skip("needs Chromium")
    items = paper_sweep(depths=(2, 4), seeds=3) + trials(12, "train.weight_decay")
    items += cell([0.8, 0.81], [0.82, 0.84], model="mine", axes={"normalization": "first_order"})
    report = html.escape(show(items, format="html", curves=rising))
    frames = "".join(
        f'<iframe name="{width} {theme}" style="width:{width}px;color-scheme:{theme}"'
        f' srcdoc="{report}"></iframe>'
        for width in WIDTHS
        for theme in THEMES
    )
    folder = tmp_path_factory.mktemp("browser")
    page = folder / "screens.html"
    page.write_text(f'<meta charset="utf-8"><script>{MEASURE}</script>{frames}', "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"  # Chromium does not start as root without it.
    command = [browser, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={folder}/data"]
    done = subprocess.run([*command, page.as_uri()], capture_output=True, text=True, timeout=120)
    measured = re.search(r"<body>(\{.*\})</body>", done.stdout)
    assert measured, done.stderr[-2000:]
    return json.loads(measured[1])


def luminance(colour):
    """Relative luminance, as WCAG defines it."""
    channels = [int(value) / 255 for value in re.findall(r"\d+", colour)[:3]]
    red, green, blue = (
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(*colours):
    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("width", WIDTHS)
def test_every_verdict_shows_without_scrolling_sideways(screens, width):
    screen = screens[f"{width} light"]
    assert len(screen["verdicts_in_view"]) > 6 and all(screen["verdicts_in_view"])
    assert not screen["scrolls_sideways"]


@pytest.mark.parametrize("theme", THEMES)
def test_text_and_charts_are_legible_in_the_readers_theme(screens, theme):
    screen = screens[f"375 {theme}"]
    background = screen["background"]
    assert (luminance(background) < 0.1) == (theme == "dark")
    assert screen["navigation"] == background
    assert all(contrast(colour, background) >= 4.5 for colour in screen["text"])
    assert all(contrast(colour, background) >= 3 for colour in screen["lines"])
