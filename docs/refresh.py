"""Regenerate results.md, the README's first table and the tuned recipes from results.csv."""

import re
from pathlib import Path
from typing import Any

import yaml

from dropedge_lab.records import DROPEDGE
from dropedge_lab.report.aggregate.rows import OK, Row
from dropedge_lab.report.papers import results_page
from dropedge_lab.report.papers.evidence import Evidence
from dropedge_lab.report.records_file import read_records

ROOT = Path(__file__).parents[1]
_TABLE = re.compile(r"(^\|.*\n)+", re.MULTILINE)
_README_SECTION = "## Does DropEdge help?"
# No sweep of the page searches or sets these.
_UNSET = ("sampler.", "dataset.split_seed", "train.patience", "train.select_by")
_RECIPE = """\
# @package _global_
# Our winner by validation, from the `backbones` records in docs/results.csv.
defaults:
  - override /dataset: {row.dataset}
  - override /model: {row.model}

"""


def recipe(row: Row) -> str:
    """The YAML recipe that repeats a row's winning hyper-parameters."""
    tree: dict[str, Any] = {"depth": row.depth, "drop_rate": row.runs[0].drop_rate}
    for key, value in row.settings.items():
        if not key.startswith(_UNSET):
            group, _, name = key.rpartition(".")
            (tree.setdefault(group, {}) if group else tree)[name] = value
    return _RECIPE.format(row=row) + yaml.safe_dump(tree)


def main() -> None:
    experiments = read_records(ROOT / "docs/results.csv")
    page = results_page(experiments)
    (ROOT / "docs/results.md").write_text(page, "utf-8")

    table, readme = next(_TABLE.finditer(page, page.index(_README_SECTION))), ROOT / "README.md"
    readme.write_text(_TABLE.sub(lambda _: table[0], readme.read_text("utf-8"), 1), "utf-8")

    for section in Evidence(experiments).sections("backbones"):
        for row in section.at_best_depth().rows:
            if (row.arm, row.status) == (DROPEDGE, OK):
                name = f"{row.dataset}_{row.split}_{row.model}_tuned.yaml"
                (ROOT / "conf/recipe" / name).write_text(recipe(row), "utf-8")


if __name__ == "__main__":
    main()
