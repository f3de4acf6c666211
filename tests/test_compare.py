"""The example in docs/compare.md, taken from the page and run as the page says."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.lab.conftest import _no_tracking_server, empty_store, store  # noqa: F401
from tests.lab.harness import SCRIPT, USER

PAGE = (Path(__file__).parents[1] / "docs" / "compare.md").read_text("utf-8")
FILES = dict(re.findall(r"^`(mine/\S+)`.*\n\n```\w+\n((?s:.*?))```", PAGE, re.MULTILINE))
GRAPHS = {"cora": 90, "citeseer": 93, "chameleon_filtered": 96}
NAMED = """
import dataclasses, toys
def blocks(size, name): return dataclasses.replace(toys.blocks(size=size), name=name)
"""


def test_the_regulariser_is_short_and_uses_only_public_names():
    source = FILES["mine/decorrelate.py"]
    assert len(source.splitlines()) < 25
    assert re.findall(r"dropedge_lab\S*", source) == ["dropedge_lab"]


@pytest.mark.slow
def test_one_command_gives_the_table_and_both_plots(store, tmp_path):  # noqa: F811
    """On three small graphs in place of the page's, which would take minutes."""
    pytest.importorskip("torch_geometric")
    files = FILES | {"mine/named.py": NAMED}
    (line,) = re.findall(r"^dropedge-lab (.*)", PAGE, re.MULTILINE)
    for name, size in GRAPHS.items():
        files[f"mine/dataset/my_{name}.yaml"] = (
            f"_target_: named.blocks\nsize: {size}\nname: {name}"
        )
        line = line.replace(name, f"my_{name}")
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    small = ["depth=3", "trials=1", "repeats=2", "seeds=3", "train.epochs=3", "model.hidden=8"]
    small += ["workers=1"]
    command = [*SCRIPT, *shlex.split(line), *small, f"store={store}", "--config-dir", USER]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    assert "to do 120," in done.stderr

    table = (tmp_path / "paper/methods.tex").read_text("utf-8")
    rows = re.findall(r"^(gcn\\_b|pyg) *& *(\w+) *&(.*)", table, re.MULTILINE)
    assert sorted((model, method) for model, method, _ in rows) == [
        (model, method)
        for model in (r"gcn\_b", "pyg")
        for method in ("decorrelate", "dropedge", "none", "pairnorm")
    ]
    assert all(scores.count(r"\pm") == 3 for *_, scores in rows)
    assert [path.read_bytes()[:4] for path in (tmp_path / "paper").glob("*.pdf")] == [b"%PDF"] * 2
