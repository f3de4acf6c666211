"""The benchmarks run, and the peers compute what ours does. Nothing here asserts a time."""

import os
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import scipy.sparse as sp
import torch

import dropedge_lab as lab
from benchmarks import dense, epoch, gpu
from benchmarks.cases import Case
from benchmarks.dgl_process import DglProcess
from benchmarks.peer import pyg_epoch, pyg_scores, with_weights_of
from dropedge_lab.training.trainer import class_scores
from tests.graphs import CPU, assert_close, directed_graph, small_graph

GRAPH = small_graph(sparse=True)
TINY = Case(partial(lab.make_sbm, nodes=200, edges=500, features=8), lab.GCNb(depth=2, hidden=8))


def built(kind, **options):
    model = kind(depth=3, hidden=32, **options)
    model.build(GRAPH.num_features, GRAPH.num_classes)
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return model


NORMALISED = partial(lab.GCNb, self_weight=True, batch_norm=True)
KINDS = [lab.GCNb, lab.GraphSAGE, NORMALISED, lab.JKNet, lab.APPNP, lab.GCNII, lab.GAT]
KINDS += [lab.ClassicGNN, partial(lab.ClassicGNN, conv="sage")]


@pytest.mark.parametrize("kind", KINDS)
def test_each_layout_of_pyg_gives_our_scores_with_our_weights(kind):
    ours = built(kind)
    for layout in ["list", "static"] + ["csr", "cached"] * (kind is not lab.GAT):
        scores = pyg_scores(GRAPH, ours, layout=layout, sparse=layout == "list")
        assert_close(scores, class_scores(GRAPH, ours, "aug_norm", CPU))


@pytest.mark.parametrize("layout", ["list", "csr", "cached", "sorted"])
def test_pygs_dirgnn_gives_our_scores_and_learns(layout):
    graph, ours = directed_graph(sparse=True), built(lab.DirGNN, alpha=0.3, unit_rows=True)
    graph.adjacency.data[:] = 1
    scores = pyg_scores(graph, ours, layout=layout, sparse=True)
    assert_close(scores, class_scores(graph, ours, "aug_norm", CPU))
    step = pyg_epoch(graph, ours, 0.5, CPU, layout=layout)
    first, *_, last = (step()[1] for _ in range(10))
    assert last < first


@pytest.mark.slow
@pytest.mark.skipif("DGL_PYTHON" not in os.environ, reason="DGL_PYTHON names no Python with DGL")
def test_each_layout_of_dgl_gives_our_scores_and_learns():
    with closing(DglProcess(os.environ["DGL_PYTHON"])) as dgl:
        directed = directed_graph(sparse=True), built(lab.DirGNN, alpha=0.3, unit_rows=True)
        directed[0].adjacency.data[:] = 1
        for graph, ours in [directed, *((GRAPH, built(kind)) for kind in KINDS)]:
            dgl.load(graph, ours, 0.5)
            for form in (("scaled", True), ("weighted", False)):
                step, scores = dgl.prepare(*form)
                assert_close(scores, class_scores(graph, ours, "aug_norm", CPU))
                losses = [step()[0] for _ in range(40)]
                assert sum(losses[-5:]) < 0.9 * sum(losses[:5])


def test_a_peer_that_computes_something_else_is_not_timed():
    expected = torch.randn(20, 3)
    with pytest.raises(AssertionError, match="not close"):
        epoch.best_forms(lambda *_: (pytest.fail, 1.01 * expected), ["list"], False, expected)


def test_the_lead_is_over_the_faster_peer_and_the_mean_is_of_the_headline(monkeypatch, capsys):
    sides = "Ours", "PyG", "DGL", "Dense"
    peers = iter([(3.0, 2.0), (8.0, 9.0), (70.0, 32.0)])
    monkeypatch.setattr(epoch, "HEADLINE", names := list(epoch.ON_A_CPU)[:2])
    monkeypatch.setattr(
        epoch,
        "time_case",
        lambda *_: {
            side: (took, "") for side, took in zip(sides, [1.0, *next(peers), 0.5], strict=True)
        },
    )
    epoch.run(dict.fromkeys([*names, "other"], TINY), dgl=object(), budget=0, compiled=False)
    rows = capsys.readouterr().out.splitlines()[3:]
    assert [float(row.split("|")[-3]) for row in rows] == [2, 8, 4, 32, 8]
    assert [float(row.split("|")[-2]) for row in rows] == [4, 16, 8, 64, 16]


def test_the_dense_products_are_those_of_both_passes_and_of_validation():
    n, classes = GRAPH.num_nodes, GRAPH.num_classes
    # The features are sparse enough that the first layer has none.
    graph = replace(GRAPH, features=sp.eye_array(n, format="csr", dtype="float32"))
    shapes = dense.product_shapes(graph, lab.GCNb(depth=2, hidden=32))
    assert shapes == {(n, 32, classes): 2, (n, classes, 32): 1, (32, n, classes): 1}


def test_pygs_own_gcn_gives_the_scores_of_its_twin():
    graph, twin = small_graph(), built(lab.GCNb)
    wrapped = with_weights_of(lab.PyGModel("GCN", depth=3, hidden=32), twin, graph)
    assert_close(*(class_scores(graph, model, "aug_norm", CPU) for model in (wrapped, twin)))


@pytest.mark.slow
def test_the_epoch_benchmark_runs_without_dgl(monkeypatch, capsys):
    monkeypatch.setitem(epoch.ON_A_CPU, "tiny", TINY)
    epoch.main(["--cases", "tiny", "--seconds", "0"])
    printed = capsys.readouterr().out
    assert "over PyG alone" in printed and printed.splitlines()[-1].count("|") == 7


@pytest.mark.parametrize("kind", [lab.GCNII, lab.APPNP, lab.JKNet, lab.GAT])
def test_pyg_learns_in_each_eager_form(kind):
    for form in [{"layout": "static"}] if kind is lab.GAT else gpu.EAGER.values():
        torch.manual_seed(0)
        step = pyg_epoch(GRAPH, kind(depth=3), 0.5, CPU, **form)
        first, *_, last = (step()[1] for _ in range(10))
        assert last < first


@pytest.mark.slow
def test_the_gpu_benchmark_prints_both_tables_on_a_cpu(monkeypatch, capsys):
    monkeypatch.setitem(gpu.CASES, "tiny", TINY)
    epochs = "--cases tiny --seconds 0 --compile-seconds 0"
    trainings = "--sharing-cases tiny --sharing-seconds 0 --processes 1 --epochs 2"
    gpu.main(f"--device cpu {epochs} {trainings}".split())
    lines = capsys.readouterr().out.splitlines()
    times, sharing = (line.split("|")[2:-1] for line in lines if line.startswith("| tiny"))
    # The features are dense, and nothing was compiled.
    assert [cell == " – " for cell in times] == [False] * 4 + [True] * 2 + [False] * 2
    assert float(sharing[0].replace(",", "")) > 0


@pytest.mark.slow
def test_a_late_compilation_and_a_missing_graph_cost_only_their_own_figures(capsys):
    cases = {"tiny": TINY, "absent": TINY._replace(load=partial(lab.load_npz, "absent.npz"))}
    times = gpu.time_epochs(cases, CPU, 0, compile_seconds=1e-9)
    assert list(times) == ["tiny"]
    assert list(times["tiny"]) == ["Ours", "Edge list", "CSR", "Cached CSR"]
    said = capsys.readouterr().err
    assert "tiny: PyG did not compile" in said and "absent is left out" in said


@pytest.mark.slow
def test_the_gpu_benchmark_needs_none_of_the_experiment_stack():
    script = (
        "import sys; sys.modules |= dict.fromkeys(['hydra', 'optuna', 'mlflow', 'pooch']); "
        "import benchmarks.gpu, benchmarks.peer, dropedge_lab.training.fit"
    )
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[1], check=True)
