"""The paper of docs/compare.md: its files and commands, taken from the page and run as it says."""

import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from tests.cli.conftest import cli  # noqa: F401
from tests.cli.test_docs import commands
from tests.graphs import small_graph
from tests.lab.conftest import _no_tracking_server, empty_store, store  # noqa: F401

PAGE = Path(__file__).parents[1] / "docs" / "compare.md"
FILES = dict(re.findall(r"^`(mine/\S+)`.*\n\n```\w+\n((?s:.*?))```", PAGE.read_text("utf-8"), re.M))
SMALL = ["trials=1", "repeats=2", "seeds=3", "train.epochs=3", "model.hidden=8", "workers=1"]


def test_the_regulariser_is_short_and_uses_only_public_names():
    source = FILES["mine/decorrelate.py"]
    assert len(source.splitlines()) < 25
    assert re.findall(r"dropedge_lab\S*", source) == ["dropedge_lab"]


def lay_out_files():
    """The page's own, and a small graph for `shop` and in place of Cora."""
    cora = FILES["mine/dataset/shop.yaml"].replace("name: shop", "name: cora\nsplit_seed: 1")
    for name, text in (FILES | {"mine/dataset/cora.yaml": cora}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")
    graph = small_graph()
    source, target = graph.adjacency.nonzero()
    nodes = {"views": graph.features[:, 0], "topic": ["abc"[label] for label in graph.labels]}
    Path("shop").mkdir()
    pd.DataFrame({"source": source, "target": target}).to_csv("shop/edges.csv", index=False)
    pd.DataFrame(nodes).to_csv("shop/nodes.csv", index_label="id")


@pytest.mark.slow
def test_the_commands_make_a_paper_that_compiles(cli, store):  # noqa: F811
    pytest.importorskip("torch_geometric")
    shutil.copytree(store, "runs")
    lay_out_files()
    to_do = []
    for words in commands(PAGE, everywhere=True):
        if words[0] == "sweep":
            words += SMALL + ["depth=2,4"] * ("name=main" in words)
        status, _, error = cli(*words)
        assert status == 0, f"{words}: {error}"
        to_do += map(int, re.findall(r"to do (\d+),", error))
    # An arm has two trials and three reruns. The later sweeps reuse what the first has trained.
    assert to_do == [5 * arms for arms in (2 * 2 * 2 * 3, 1, 2 * 2)]

    tables = {path.stem: path.read_text("utf-8") for path in Path("paper").glob("*.tex")}
    names = "methods models ablation curve_depth curve_label_share methods_degree cost"
    assert tables.keys() == {*names.split()}
    assert not re.findall(r"gcn\\_b|not run|failed|Original", " ".join(tables.values()))
    assert tables["methods"].count(r"$\pm$") >= 12 and "Cora & Shop" in tables["methods"]
    assert tables["ablation"].count(r"$\times$ & $\times$") == 1
    assert "0.1 & 0.3 & 1" in tables["curve_label_share"]
    for plot in ("curve_depth", "curve_label_share"):
        assert Path(f"paper/{plot}.pdf").read_bytes().startswith(b"%PDF")
    assert any(
        name.endswith("decorrelate.py") for name in zipfile.ZipFile("supplement.zip").namelist()
    )

    if shutil.which("pdflatex"):
        inputs = "".join(rf"\input{{paper/{name}}}" for name in tables)
        Path("paper.tex").write_text(
            r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
            rf"See Table~\ref{{tab:main-methods}}.{inputs}\end{{document}}"
        )
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
        logs = [subprocess.run(command, capture_output=True, check=True).stdout for _ in range(2)]
        assert not re.findall(rb"Overfull|undefined|multiply", logs[-1])
