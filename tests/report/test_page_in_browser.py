"""The HTML report as Chromium lays it out: on a phone and a desktop, light and dark, and on A4."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from tests.report.builders import methods_sweep, plain, rows, show
from tests.report.test_page import NINE, rising

pytestmark = pytest.mark.slow
SCREENS, THEMES = {320: 700, 390: 844, 768: 1024, 1440: 900}, ("light", "dark")
# The report runs no script, so a page around it measures it. Each frame is one screen: its width
# and its color-scheme are what the report's media queries see. It is sandboxed, as MLflow's is.
MEASURE = """
onload = () => {
  const screens = [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = query => [...page.querySelectorAll(query)];
    const style = query => frame.contentWindow.getComputedStyle(page.querySelector(query));
    const box = each => each.getBoundingClientRect();
    const middle = each => box(each).x + box(each).width / 2;
    const lines = all(".answer > .forest .line:not(.axis)"), root = page.documentElement;
    const found = {
      lines_in_view: lines.filter(line => box(line).bottom <= frame.clientHeight).length,
      ticks: all(".axis span").map(tick => [parseFloat(tick.textContent), middle(tick)]),
      first_line: [".band", ".range", ".dot"].map(part => box(lines[0].querySelector(part)))
        .flatMap(({left, right}) => [left, right]),
      verdicts_in_view: all(".verdict b").every(each => box(each).right <= root.clientWidth),
      background: style("body").backgroundColor,
      text: ["body", ".note", ".helps b", ".hurts b"].map(query => style(query).color),
      best: [style("td mark").color, style("td mark").backgroundColor],
      strokes: [0, 1, 2, 3].map(arm => style(`figure use[style*="--c${arm}"]`).stroke),
      ticks_text: style("svg text").fill,
    };
    all("summary").forEach(summary => summary.click());
    const scrolled = all(".wide").filter(wide => (wide.scrollLeft = 9999, wide.scrollLeft));
    const isInView = (wide, name) => Math.abs(box(name).left - box(wide).left) < 1
      && box(name).width < 0.6 * box(wide).width;
    return [frame.name, {
      ...found,
      dead_controls: all("a, button, input, details:not([open])").length,
      scrolls_sideways: root.scrollWidth > root.clientWidth,
      names_in_view: scrolled.map(wide =>
        [...wide.querySelectorAll("th[scope=row]")].every(name => isInView(wide, name))),
    }];
  });
  document.body.textContent = JSON.stringify(Object.fromEntries(screens));
};
"""


def chromium(page, text, action):
    browser = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if browser is None:
        pytest.skip("needs Chromium")
    page.write_text(text, "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync no-pdf-header-footer"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"  # Chromium does not start as root without it.
    command = [browser, *(f"--{flag}" for flag in flags.split()), action]
    command += [f"--user-data-dir={page.parent}/data", page.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.fixture(scope="module")
def nine():
    """Nine methods on three graphs."""
    return [item for item in methods_sweep(NINE) if item.model == "gcn_b" and item.depth < 16]


@pytest.fixture(scope="module")
def screens(tmp_path_factory, nine):
    report = html.escape(show(nine, format="html", curves=rising))
    frames = "".join(
        f'<iframe name="{width} {theme}" sandbox="allow-same-origin" srcdoc="{report}"'
        f' style="width:{width}px;height:{height}px;color-scheme:{theme}"></iframe>'
        for width, height in SCREENS.items()
        for theme in THEMES[: 1 + (width == 390)]
    )
    text = f'<meta charset="utf-8"><script>{MEASURE}</script>{frames}'
    done = chromium(tmp_path_factory.mktemp("browser") / "screens.html", text, "--dump-dom")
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


def test_the_first_screen_has_the_answer_and_the_plot(screens):
    assert screens["1440 light"]["lines_in_view"] >= 2 * 8  # The third graph has its own axis.
    assert screens["390 light"]["lines_in_view"] >= 8


@pytest.mark.parametrize("width", [390, 1440])
def test_a_gain_its_interval_and_the_margin_stand_where_the_axis_says(screens, nine, width):
    screen = screens[f"{width} light"]
    (value, place), (other, further) = screen["ticks"][:2]
    scale = (further - place) / (other - value)
    *ends, left, right = screen["first_line"]
    row = next(row for row in rows(nine, "methods") if row["verdict"])
    expected = [-1, 1, *(100 * row[f"diff_{key}"] for key in ("low", "high", "mean"))]
    places = [place + scale * (each - value) for each in expected]
    assert [*ends, (left + right) / 2] == pytest.approx(places, abs=1)


@pytest.mark.parametrize("width", SCREENS)
def test_everything_unfolds_in_a_sandbox_and_only_tables_scroll_sideways(screens, width):
    screen = screens[f"{width} light"]
    assert screen["verdicts_in_view"]
    assert not screen["dead_controls"] and not screen["scrolls_sideways"]


def test_a_table_scrolls_under_the_names_of_its_rows(screens):
    kept = screens["390 light"]["names_in_view"]
    assert len(kept) > 6 and all(kept)
    assert not screens["1440 light"]["names_in_view"]


@pytest.mark.parametrize("theme", THEMES)
def test_text_and_charts_are_legible_in_the_readers_theme(screens, theme):
    screen = screens[f"390 {theme}"]
    background = screen["background"]
    assert (luminance(background) < 0.1) == (theme == "dark")
    assert all(
        contrast(each, background) >= 4.5 for each in (*screen["text"], screen["ticks_text"])
    )
    assert contrast(*screen["best"]) >= 4.5 and screen["best"][1] != background
    assert len({*screen["strokes"]}) == 4
    assert all(contrast(colour, background) >= 3 for colour in screen["strokes"])


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler")
def test_a_table_of_many_graphs_is_whole_on_a4(tmp_path):
    scores = {f"a_graph_with_a_long_name_{number}": 50 + number for number in range(14)}
    items = [
        run
        for dataset, score in scores.items()
        for name, more in (("none", 0), ("mine", 0.5))
        for run in plain(name, [(score + more) / 100] * 2, dataset=dataset)
    ]
    text = show(items, format="html") + "<style>@page { size: A4 }</style>"
    chromium(tmp_path / "report.html", text, f"--print-to-pdf={tmp_path}/report.pdf")
    printed = subprocess.check_output(
        ["pdftotext", "-raw", tmp_path / "report.pdf", "-"], text=True
    )
    assert all(f"{score}.{tenth} ± 0.0" in printed for score in scores.values() for tenth in (0, 5))
