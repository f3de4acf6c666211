"""Rewrite results.md, the README's table and picture, and the tuned recipes from results.csv."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml

from dropedge_lab.figures.canvas import save_picture
from dropedge_lab.figures.methods import depth_figure
from dropedge_lab.records import DROPEDGE, NO_METHOD
from dropedge_lab.report.aggregate.rows import OK, Row, best_by_validation
from dropedge_lab.report.layouts.plots import Plot, score_point
from dropedge_lab.report.papers import SWEEPS, results_page
from dropedge_lab.report.papers.deep_gcn import at_several_depths
from dropedge_lab.report.papers.evidence import DEEP_GCN_SWEEP, Evidence
from dropedge_lab.report.records_file import read_records

ROOT = Path(__file__).parents[1]
_TABLE = re.compile(r"(^\|.*\n)+", re.MULTILINE)
_README_SECTION = "## What helps a deep GCN?"
_BACKBONES = ("gcn", "gcn_b", "resgcn", "jknet", "appnp")
# The candidates all have the defaults of these.
_UNSET = (
    "sampler",
    "dataset.split_seed",
    "train.patience_by",
    "train.class_weight",
    "train.select_by",
)
_RECIPE = """\
# @package _global_
# The best by validation of the {count} settings with reruns in docs/results.csv, from `{sweep}`.
# Over {row.n} seeds, its validation accuracy was {val:.1%} and its test accuracy {test:.1%}.
defaults:
  - override /dataset: {row.dataset}
  - override /model: {row.model}

"""


def candidates(evidence: Evidence) -> dict[str, dict[Row, str]]:
    """For each tuned recipe, every row of that backbone alone or with DropEdge, and its sweep."""
    found: dict[str, dict[Row, str]] = defaultdict(dict)
    for sweep in SWEEPS:
        rows = (row for section in evidence.sections(sweep) for row in section.rows)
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


def draw(evidence: Evidence) -> None:
    cora = next(section for section in evidence.sections(DEEP_GCN_SWEEP) if section.name == "cora")
    series = {
        name: [score_point(name, row) for row in rows.values()]
        for name, rows in at_several_depths(cora).items()
    }
    plot = Plot("A GCN on Cora: mean and 95% interval", "depth", "test accuracy (%)", series)
    save_picture(depth_figure(plot), ROOT / "docs/depth.png")


def main() -> None:
    experiments = read_records(ROOT / "docs/results.csv")
    page, evidence = results_page(experiments), Evidence(experiments)
    (ROOT / "docs/results.md").write_text(page, "utf-8")

    table, readme = next(_TABLE.finditer(page, page.index(_README_SECTION))), ROOT / "README.md"
    readme.write_text(_TABLE.sub(lambda _: table[0], readme.read_text("utf-8"), 1), "utf-8")
    draw(evidence)
    for name, rows in candidates(evidence).items():
        (ROOT / f"conf/recipe/{name}.yaml").write_text(recipe(rows), "utf-8")


if __name__ == "__main__":
    main()
