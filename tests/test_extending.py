"""The example in docs/models.md, taken from the page and run as the page says."""

import json
import re
import runpy
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

import dropedge_lab
from dropedge_lab import TrainSettings, fit
from tests.graphs import small_graph
from tests.lab.conftest import _no_tracking_server, empty_store, store  # noqa: F401
from tests.lab.harness import SCRIPT, TOY, USER

MODELS = (Path(__file__).parents[1] / "docs" / "models.md").read_text("utf-8")
PAGE = MODELS[MODELS.index("### Your own backbone") :]
FILES = dict(re.findall(r"^`(mine/\S+)`.*\n\n```\w+\n((?s:.*?))```", PAGE, re.MULTILINE))


@pytest.fixture
def mine(tmp_path):
    assert len(FILES) == 4
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    return tmp_path / "mine"


def test_the_example_imports_only_public_names():
    imports = re.findall(r"^from (dropedge_lab\S*) import (.*)", PAGE, re.MULTILINE)
    assert [module for module, _ in imports] == ["dropedge_lab"] * 2
    assert {name for _, names in imports for name in names.split(", ")} <= {*dropedge_lab.__all__}


@pytest.mark.parametrize("drop_rate", [0.4, 1])
def test_the_example_keeps_the_contract(mine, path, drop_rate):
    model = runpy.run_path(mine / "pairnorm.py")["PairNormGCN"](depth=3, hidden=8)
    sampler = runpy.run_path(mine / "hubs.py")["DropHubs"](drop_rate=drop_rate)
    graph, settings = small_graph(sparse=True), TrainSettings(epochs=3)
    first, again, whole = (
        fit(graph, model, sampler=each, settings=settings, device="cpu").history
        for each in (sampler, sampler, None)
    )
    assert np.isfinite([epoch.train_loss for epoch in first]).all()
    assert first == again != whole


@pytest.mark.slow
def test_the_example_runs_on_workers_and_an_edit_trains_anew(mine, store):  # noqa: F811
    (line,) = re.findall(r"^dropedge-lab (.*)", PAGE, re.MULTILINE)
    small = [*TOY, "trials=2", "seeds=1", "workers=2", "format=json", "--config-dir", USER]

    def sweep():
        command = [*SCRIPT, *shlex.split(line), *small, f"store={store}"]
        done = subprocess.run(command, cwd=mine.parent, capture_output=True, timeout=600)
        assert done.returncode == 0, done.stderr.decode()
        rows = json.loads(done.stdout)
        found = sorted((r["model"], r["method"], r["n"]) for r in rows)
        assert found == [("pairnorm", method, 1) for method in ("hubs", "hubs", "none", "none")]
        return {run_id for row in rows for run_id in row["run_ids"]}, [r["val_mean"] for r in rows]

    ids, scores = sweep()
    assert sweep() == (ids, scores)

    source = mine / "pairnorm.py"
    source.write_text(source.read_text().replace("return self.output(", "return 0 * self.output("))
    edited_ids, edited_scores = sweep()
    assert not edited_ids & ids
    # Every class now scores 0, so every cell gives the same answer.
    assert len(set(edited_scores)) == 1
    assert edited_scores != scores

    source = mine / "hubs.py"
    source.write_text(source.read_text().replace("1 / degree", "1.0 * degree"))
    assert not sweep()[0] & (ids | edited_ids)
