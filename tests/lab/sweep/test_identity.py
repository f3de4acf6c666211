"""Stored sweeps must resume after an upgrade, so a study's hash is frozen as it was released.

Never regenerate identities.json. A new model, method, data set or sweep file adds its own lines.
Only `auto` and `quickstart` may change theirs.
"""

import inspect
import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp

import dropedge_lab
from dropedge_lab.lab.config.folders import shipped
from dropedge_lab.lab.config.sweep_file import shipped_sweeps
from dropedge_lab.lab.execution.trial import attempt
from dropedge_lab.lab.sweep.identity import RELEASED, digest
from dropedge_lab.lab.sweep.sweeper import plan
from tests.datasets.files import EDGES, NODES
from tests.datasets.stand_ins import use_stand_ins, write_ogb
from tests.lab.harness import COMPOSER

FROZEN = json.loads(Path(__file__).with_name("identities.json").read_text())
SEARCH = "train.lr=choice(0.01,0.05) drop_rate=choice(0.2,0.5)"
PROTOCOLS = {
    "none": "drop_rate=0.5",
    "fair": f"protocol=fair {SEARCH}",
    "paper": f"protocol=paper {SEARCH}",
}
NEEDS = {
    "dataset=csv": "dataset.edges=edges.csv dataset.nodes=nodes.csv dataset.name=people",
    "dataset=file": "dataset.path=ring.gml",
    "dataset=npz": "dataset.path=ring.npz",
    "dataset=ogb": "dataset.root=ogbn_tiny",
    "dataset=pyg": "dataset.class_name=KarateClub dataset.split=random",
    "dataset=reddit": "data_dir=.",
    "dataset=reddit_dgl": "data_dir=.",
    "dataset=sbm": "dataset.nodes=200 dataset.edges=300",
}
EXTRAS = ["search=tpe", "prune=true", "fresh=true", "normalization=sym,bingge", "metric=macro_f1"]
EXTRAS += ["metric=average_precision", "train.class_weight=balanced"]
EXTRAS += ["search=guided", "repeats=3"]


def cases():
    """Each case's sweep file, if any, and settings."""
    found = {}
    for group in ("model", "sampler", "dataset"):
        for option in COMPOSER.options(group):
            choice = f"{group}={option}"
            for name, protocol in PROTOCOLS.items():
                settings = f"dataset=toy depth=4 {choice} {NEEDS.get(choice, '')} {protocol}"
                found[f"{choice} {name}"] = None, settings
    for extra in EXTRAS:
        found[extra] = None, f"dataset=toy {SEARCH} {extra}"
    found["vary_split"] = None, "dataset=cora dataset.split=random vary_split=true"
    for file in shipped_sweeps():
        for protocol in ("fair", "paper"):
            found[f"sweep {file} {protocol}"] = file, f"protocol={protocol} repeats=1"
    # Methods have only the fair protocol.
    own = "does_dropedge_help", "what_helps_depth", "input_dropout", "past_grand"
    for file in ("methods", "minesweeper_dropedge", *own):
        del found[f"sweep {file} paper"]
    for method in [*COMPOSER.options("method"), "dropedge+pairnorm"]:
        for name, search in (("none", ""), ("fair", "train.lr=choice(0.01,0.05)")):
            found[f"method={method} {name}"] = None, f"dataset=toy depth=4 method={method} {search}"
    # The hash of a user's model covers its source, which these tests are free to edit.
    return {name: case for name, case in found.items() if "moody" not in name}


CASES = cases()


def write_graphs():
    Path("edges.csv").write_text(EDGES, "utf-8")
    Path("nodes.csv").write_text(NODES, "utf-8")
    nodes = np.arange(12)
    ring = sp.coo_matrix((np.ones(12), (nodes, np.roll(nodes, 1))))
    features, labels = np.eye(2)[nodes % 2], nodes % 2
    edges = np.column_stack([ring.row, ring.col])
    np.savez("ring.npz", edges=edges, node_features=features, node_labels=labels)
    drawn = nx.cycle_graph(12)
    nx.set_node_attributes(drawn, dict(enumerate("ab" * 6)), "class")
    nx.write_gml(drawn, "ring.gml")
    write_ogb(Path("ogbn_tiny"))
    Path("reddit").mkdir()
    parts = dict(zip(("train", "val", "test"), np.split(nodes, 3), strict=True))
    indices = {f"{part}_index": members for part, members in parts.items()}
    answers = {f"y_{part}": labels[members] for part, members in parts.items()}
    np.savez("reddit/reddit.npz", feats=features, **indices, **answers)
    np.savez("reddit/reddit_data.npz", feature=features, label=labels, node_types=1 + nodes // 4)
    sp.save_npz("reddit/reddit_adj.npz", ring.tocsr())
    sp.save_npz("reddit/reddit_graph.npz", ring)


def identity(file, settings):
    """One hash of what names the studies, their first trainings and their places in a table."""
    sweep = plan(COMPOSER, attempt, file, [*settings.split(), "device=cpu", "store=absent"])
    names = [
        (study.key, study.plans()[0].setup, study.has_job and study.next_job().key)
        for study in sweep.studies
    ]
    return digest(sweep.key, names)


def defaults():
    """The default of every setting, and of every argument of the Python API."""
    found = {f"setting {key}": value for key, value in asdict(COMPOSER.config({})).items()}
    found |= {f"setting train.{key}": value for key, value in found["setting train"].items()}
    for name in dropedge_lab.__all__:
        if not name.endswith("Error"):
            for parameter in inspect.signature(getattr(dropedge_lab, name)).parameters.values():
                found[f"{name} {parameter.name}"] = parameter.default
    plain = bool | int | float | str | tuple | None
    return {key: repr(value) for key, value in found.items() if isinstance(value, plain)}


@pytest.fixture
def _among_graphs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_graphs()
    use_stand_ins(monkeypatch)


@pytest.mark.usefixtures("_among_graphs")
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * name.startswith("sweep "))
        for name in sorted(CASES.keys() | FROZEN["studies"].keys())
    ],
)
def test_a_study_keeps_its_hash(name):
    assert identity(*CASES[name]) == FROZEN["studies"].get(name)


def test_released_settings_keep_their_defaults():
    assert FROZEN["defaults"].items() <= defaults().items()


def test_every_shipped_class_lists_the_arguments_that_it_was_released_with():
    for group in ("model", "sampler", "dataset"):
        for option in COMPOSER.options(group):
            target = COMPOSER._compose({group: option})[0][group]["_target_"]
            assert not target.startswith("dropedge_lab.") or target.split(".")[-1] in RELEASED


@pytest.fixture
def upgraded(tmp_path):
    """Runs a case in a copy of the package where GCN-b has moved, and has a new argument."""
    for folder in ("dropedge_lab", "conf", "sweeps"):
        skipped = shutil.ignore_patterns("*.nbc", "*.nbi")
        shutil.copytree(shipped("conf").parent / folder, tmp_path / folder, ignore=skipped)
    models = tmp_path / "dropedge_lab/models"
    (models / "gcn.py").rename(models / "stacks.py")
    (models / "gcn.py").write_text("from dropedge_lab.models.stacks import GCN, GCNb\n")
    for file, old, new in [
        (tmp_path / "conf/model/gcn_b.yaml", "models.gcn.", "models.stacks."),
        (models / "convolutional.py", "depth: int,", "depth: int, novelty: str | None = None,"),
    ]:
        text = file.read_text("utf-8")
        assert old in text
        file.write_text(text.replace(old, new), "utf-8")

    def identities(*settings):
        code = f"from {__name__} import identity as i\nfor each in {settings}: print(i(None, each))"
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
        done = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
        return done.decode().split()

    return identities


@pytest.mark.slow
def test_moving_a_class_and_adding_an_argument_keep_the_hash(upgraded):
    ours, subclass = (f"dataset=toy model={name} {SEARCH}" for name in ("gcn_b", "moody"))
    *kept, changed = upgraded(ours, subclass, f"{ours} model.novelty=yes")
    assert kept == [identity(None, ours), identity(None, subclass)]
    assert changed not in kept
