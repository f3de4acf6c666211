"""Redo from results.csv the tables of results.md and the README, depth.png and the tuned recipes.

The findings in results.md are written by hand; tests/test_findings.py says which need changing.
`python docs/refresh.py screenshot` makes report.png instead, with Chromium.
"""

import re
import shlex
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from PIL import Image

from dropedge_lab.figures.canvas import save_picture
from dropedge_lab.figures.methods import depth_figure
from dropedge_lab.records import DROPEDGE, NO_METHOD, Experiment
from dropedge_lab.report import Reporter, Row, report
from dropedge_lab.report.aggregate.rows import OK, best_by_validation
from dropedge_lab.report.compare.comparisons import Comparisons, Contrast, score_interval
from dropedge_lab.report.compare.sections import Section
from dropedge_lab.report.formats.markdown import as_markdown
from dropedge_lab.report.layouts.cells import gain_with_interval, score, verdict
from dropedge_lab.report.layouts.marks import VERDICTS
from dropedge_lab.report.layouts.plots import Plot, score_point
from dropedge_lab.report.papers import SWEEPS
from dropedge_lab.report.records_file import read_records
from dropedge_lab.report.table import Report

ROOT = Path(__file__).parents[1]
Experiments = Mapping[str, Experiment]

_MARKED = re.compile(r"^(<!-- report (.*?) -->\n).*?^(?=<!-- end -->)", re.MULTILINE | re.DOTALL)
_HEADLINE = re.compile(r"^\| Model \| Test accuracy.*\n(\|.*\n)+", re.MULTILINE)
_GAINS = re.compile(r"^\| Model \| Cora \| Gain.*\n(\|.*\n)+", re.MULTILINE)
_GRAPHS = {"cora": "Cora", "chameleon_filtered": "Chameleon", "citeseer": "Citeseer"}
_METHOD_NAMES = {
    "consistency": "a consistency loss",
    "diffusion": "diffusion",
    "dropedge": "DropEdge",
    "dropedge_nested": "nested DropEdge",
    "dropmessage": "DropMessage",
    "dropnode": "DropNode",
    "laplacian_pe": "Laplacian encodings",
    "nodenorm": "NodeNorm",
    "pairnorm": "PairNorm",
    "skipnode": "SkipNode",
    "virtual_node": "a virtual node",
}
_BACKBONES = ("gcn", "gcn_b", "resgcn", "jknet", "appnp")
# The candidates all have the defaults of these.
_UNSET = (
    "sampler",
    "dataset.split_seed",
    "dataset.fractions",
    "train.select_by",
    "train.patience_by",
    "train.class_weight",
    *(f"train.{name}" for name in ("optimizer", "schedule", "warmup", "clip", "label_smoothing")),
)
_RECIPE = """\
# @package _global_
# The best by validation of the {count} settings with reruns in docs/results.csv, from `{sweep}`.
# Over {row.n} seeds, its validation accuracy was {val:.1%} and its test accuracy {test:.1%}.
defaults:
  - override /dataset: {row.dataset}
  - override /model: {row.model}

"""


def with_tables(page: str, experiments: Experiments) -> str:
    """The page with a report between each `<!-- report key=value … -->` and `<!-- end -->`."""

    def fill(marked: re.Match[str]) -> str:
        settings = dict(word.split("=") for word in shlex.split(marked[2]))
        return f"{marked[1]}\n{_tables(experiments, **settings)}\n"

    return _GAINS.sub(lambda _: _gains_table(experiments), _MARKED.sub(fill, page))


def _tables(experiments: Experiments, name: str, table: str, start: str = "") -> str:
    """A report of these sweeps, from the first title with this `start`."""
    records, plans = (
        [place for places in kind for place in places]
        for kind in zip(*(experiments[each] for each in name.split(",")), strict=True)
    )
    found = Reporter(records, plans).laid_out(table)
    # The page explains the statistics once, at its top.
    sources = [note for note in found.notes if note.startswith("Published")]
    text = as_markdown(Report(found.tables, sources))
    return text[text.index(f"### {start}") :]


def with_headline_table(readme: str, experiments: Experiments) -> str:
    """The README, with its table of what helps a deep GCN on Cora."""
    lines = [["Model", "Test accuracy (%)", "Gain", "Verdict"]]
    for label, (row, gain) in _against_the_deep_gcn(experiments, "cora").items():
        low, high = score_interval(row)
        accuracy = f"{100 * row.test_mean:.1f} [{100 * low:.1f}, {100 * high:.1f}]"
        lines.append([label, accuracy, gain_with_interval(gain, row.n), verdict(gain)])
    return _HEADLINE.sub(lambda _: _markdown(lines), readme)


def _gains_table(experiments: Experiments) -> str:
    graphs = [_against_the_deep_gcn(experiments, graph) for graph in _GRAPHS]
    lines = [["Model", *(word for name in _GRAPHS.values() for word in (name, "Gain"))]]
    for label in graphs[0]:
        lines.append([label])
        for graph in graphs:
            lines[-1] += _score_and_gain(*graph[label]) if label in graph else ["not run", ""]
    return _markdown(lines)


def _score_and_gain(row: Row, gain: Contrast | None) -> list[str]:
    marked = f"{gain_with_interval(gain, row.n)} {VERDICTS.get(verdict(gain), '')}"
    return [score(row, row.n), marked.strip()]


def _against_the_deep_gcn(
    experiments: Experiments, graph: str
) -> dict[str, tuple[Row, Contrast | None]]:
    """GCN-16, then its methods by validation score, GCN-2 and GCNII; each with its gain."""
    sections = Reporter(*experiments["what_helps_depth"]).sections
    rows = _on(graph, sections)
    alone = rows["gcn_b", 16, NO_METHOD]
    methods = filter(None, (rows.get(("gcn_b", 16, method)) for method in _METHOD_NAMES))
    shown = {"GCN, 16 layers": alone}
    for row in sorted(methods, key=lambda row: -row.val_mean):
        shown[f"… with {_METHOD_NAMES[row.method]}"] = row
    shown["GCN, 2 layers"] = rows["gcn_b", 2, NO_METHOD]
    shown["GCNII, 16 layers"] = rows["gcnii", 16, NO_METHOD]
    gains = {
        row: gain
        for by, reference in (("depth", 16), ("model", "gcn_b"), ("method", NO_METHOD))
        for row, gain in Comparisons(sections, by, reference).at_depth.items()
        if gain.reference is alone
    }
    return {label: (row, gains.get(row)) for label, row in shown.items()}


def _markdown(lines: list[list[str]]) -> str:
    header, *body = lines
    return "".join(f"| {' | '.join(line)} |\n" for line in (header, [":---"] * len(header), *body))


def _on(graph: str, sections: list[Section]) -> dict[tuple[str, int, str], Row]:
    rows = (row for section in sections for row in section.rows)
    return {(row.model, row.depth, row.method): row for row in rows if row.dataset == graph}


def depth_plot(experiments: Experiments) -> Plot:
    """The GCN on Cora, alone and with each method that ran at several depths."""
    rows, series = _on("cora", Reporter(*experiments["what_helps_depth"]).sections), {}
    names = {NO_METHOD: "GCN alone"} | {key: f"With {name}" for key, name in _METHOD_NAMES.items()}
    for method, name in names.items():
        own = [rows[key] for key in sorted(rows) if key[::2] == ("gcn_b", method)]
        if len(own) > 1:
            series[name] = [score_point(name, row, row.depth, "") for row in own]
    ticks = {point.x: str(point.x) for points in series.values() for point in points}
    labels = "A GCN on Cora: mean and 95% interval", "depth", "test accuracy (%)"
    return Plot(*labels, series, ticks=ticks, is_log=True)


def candidates(experiments: Experiments) -> dict[str, dict[Row, str]]:
    """For each tuned recipe, every row of that backbone alone or with DropEdge, and its sweep."""
    found: dict[str, dict[Row, str]] = defaultdict(dict)
    for sweep in SWEEPS:
        rows = (row for section in Reporter(*experiments[sweep]).sections for row in section.rows)
        for row in (part for whole in rows for part in whole.parts or [whole]):
            is_plain = not row.settings.get("sampler.layerwise")
            is_backbone = row.model in _BACKBONES and row.method in (NO_METHOD, DROPEDGE)
            if is_plain and is_backbone and (row.split, row.status) == ("full", OK):
                found[f"{row.dataset}_full_{row.model}_tuned"][row] = sweep
    return found


def recipe(rows: dict[Row, str]) -> str:
    """The YAML recipe that repeats the best of these rows."""
    row = best_by_validation(rows)
    tree: dict[str, Any] = {"depth": row.depth, "drop_rate": row.runs[0].drop_rate}
    for key, value in row.settings.items():
        if value is not None and not key.startswith(_UNSET):
            group, _, name = key.rpartition(".")
            (tree.setdefault(group, {}) if group else tree)[name] = value
    scores = {"val": row.val_mean, "test": row.test_mean}
    return _RECIPE.format(row=row, count=len(rows), sweep=rows[row], **scores) + yaml.safe_dump(
        tree
    )


def screenshot(experiments: Experiments, file: Path) -> None:
    """The first screen of a report."""
    name = "does_dropedge_help"
    models = {
        "gcn": "GCN",
        "gcn_b": "GCN-b",
        "resgcn": "ResGCN",
        "jknet": "JKNet",
        "appnp": "APPNP",
    }
    style = models | {graph: graph.title() for graph in ("cora", "citeseer", "pubmed")}
    page = report(*experiments[name], format="html", name=name, style=style)
    flags = "headless no-sandbox hide-scrollbars no-first-run disable-background-networking"
    flags += " disable-component-update window-size=1140,830 force-device-scale-factor=1.5"
    with TemporaryDirectory() as folder:
        Path(folder, "report.html").write_text(page, "utf-8")
        places = f"--user-data-dir={folder}/data", f"--screenshot={file}", f"{folder}/report.html"
        subprocess.run(["chromium", *(f"--{flag}" for flag in flags.split()), *places], check=True)
    Image.open(file).quantize(128).save(file, optimize=True)


def main() -> None:
    experiments = read_records(ROOT / "docs/results.csv")
    if sys.argv[1:] == ["screenshot"]:
        screenshot(experiments, ROOT / "docs/report.png")
        return
    for name, fill in (("docs/results.md", with_tables), ("README.md", with_headline_table)):
        page = ROOT / name
        page.write_text(fill(page.read_text("utf-8"), experiments), "utf-8")
    save_picture(depth_figure(depth_plot(experiments)), ROOT / "docs/depth.png")
    for name, rows in candidates(experiments).items():
        (ROOT / f"conf/recipe/{name}.yaml").write_text(recipe(rows), "utf-8")


if __name__ == "__main__":
    main()
