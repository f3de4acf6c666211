"""A user's PyG model, through the commands."""

import json
import zipfile
from pathlib import Path

import pytest

pytest.importorskip("torch_geometric")
pytestmark = pytest.mark.slow

SOURCE = """
import torch
from torch_geometric.nn import GATConv

class Net(torch.nn.Module):
    def __init__(self, in_channels, hidden_channels, out_channels, heads):
        super().__init__()
        self.first = GATConv(-1, hidden_channels, heads)
        self.last = GATConv(hidden_channels * heads, out_channels)

    def forward(self, x, edge_index):
        return self.last(self.first(x, edge_index).relu(), edge_index).log_softmax(1)

class Edgeless(torch.nn.Linear):
    def forward(self, x, edge_index):
        return super().forward(x)
"""
TOY = ["dataset=toy", "model=pyg", "train.epochs=3", "threads=1", "device=cpu"]


@pytest.fixture
def run(start, store, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/mygnn.py").write_text(SOURCE)

    def command(*words, own=True, status=0):
        process = start(*words, f"store={store}", *["--config-dir", "mine"] * own)
        output, error = process.communicate()
        assert process.returncode == status, error
        return output, error

    return command


def test_a_search_in_workers_then_predict_diagnose_and_export(run, tmp_path):
    search = "model.args.heads=choice(1,2) drop_rate=0.3 seeds=1 workers=2 name=own"
    run("train", "-m", *TOY, "model.class_name=mygnn.Net", *search.split())
    assert len(run("predict", "name=own")[0].splitlines()) == 91
    assert len(json.loads(run("diagnose", "run=best", "name=own", "format=json")[0])["layers"]) == 2
    run("export", "name=own", "output=own.zip")
    assert "mygnn.py" in {Path(n).name for n in zipfile.ZipFile(tmp_path / "own.zip").namelist()}
    # A store never brings in code by itself, even from the current folder.
    (tmp_path / "mygnn.py").write_text("open('imported', 'w')")
    assert "add its --config-dir" in run("predict", "name=own", own=False, status=2)[1]
    assert not (tmp_path / "imported").exists()


def test_the_class_travels_to_a_cluster(run, spawn, tmp_path):
    from tests.cli.test_cluster import Cluster

    cluster = Cluster(spawn, tmp_path / "dask")
    cluster.add_worker("--nthreads", 1, "--no-nanny")
    words = f"model.class_name=mygnn.Net model.args.heads=2 cluster={cluster.address} format=json"
    (row,) = json.loads(run("train", "-m", *TOY, *words.split())[0])
    assert row["n"] == 1


def test_an_opaque_model_gets_no_verdict(run):
    sizes = "model.args.in_features=in_channels model.args.out_features=out_channels"
    words = f"model.class_name=mygnn.Edgeless {sizes} seeds=2 name=own"
    run("train", "-m", *TOY, *words.split())
    assert run("diagnose", "run=best", "name=own")[0].endswith("Verdict: none\n")
