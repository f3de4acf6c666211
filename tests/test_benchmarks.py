"""The benchmarks run, and PyG's forms compute what ours does. Nothing here asserts a time."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch

import dropedge_lab as lab
from benchmarks import gpu
from benchmarks.cases import Case
from benchmarks.peer import Inputs, pyg_epoch, pyg_model
from dropedge_lab.training.trainer import class_scores
from tests.graphs import CPU, assert_close, small_graph

GRAPH = small_graph(sparse=True)
TINY = Case(partial(lab.make_sbm, nodes=200, edges=500, features=8), lab.GCNb(depth=2, hidden=8))


@pytest.mark.parametrize("layout", ["list", "static", "csr", "cached"])
@pytest.mark.parametrize("kind", [lab.GCNb, lab.GraphSAGE])
def test_each_layout_of_pyg_gives_our_scores_with_our_weights(kind, layout):
    ours = kind(depth=3, hidden=32)
    ours.build(GRAPH.num_features, GRAPH.num_classes)
    peer = pyg_model(GRAPH, ours, layout).eval()
    for theirs, layer in zip([*peer.layers, peer.output], [*ours.layers, ours.output], strict=True):
        theirs.conv.lin.weight.data, theirs.conv.bias.data = layer.weight.T, layer.bias
        if ours.self_weight:
            theirs.own.weight.data = layer.self_weight.T
    inputs = Inputs(GRAPH, ours, layout, False, CPU)
    assert_close(peer(inputs.x, *inputs.normalized(0)), class_scores(GRAPH, ours, "aug_norm", CPU))


@pytest.mark.parametrize("kind", [lab.GCNII, lab.APPNP, lab.JKNet, lab.GAT])
def test_pyg_learns_in_each_eager_form(kind):
    for form in [{"layout": "static"}] if kind is lab.GAT else gpu.EAGER.values():
        torch.manual_seed(0)
        epoch = pyg_epoch(GRAPH, kind(depth=3), 0.5, CPU, **form)
        first, *_, last = (epoch()[1] for _ in range(10))
        assert last < first


@pytest.mark.slow
def test_the_gpu_benchmark_prints_both_tables_on_a_cpu(monkeypatch, capsys):
    monkeypatch.setitem(gpu.CASES, "tiny", TINY)
    epochs = "--cases tiny --seconds 0 --compile-seconds 0"
    trainings = "--sharing-cases tiny --sharing-seconds 0 --processes 1 --epochs 2"
    gpu.main(f"--device cpu {epochs} {trainings}".split())
    lines = capsys.readouterr().out.splitlines()
    epoch, sharing = (line.split("|")[2:-1] for line in lines if line.startswith("| tiny"))
    # The features are dense, and nothing was compiled.
    assert [cell == " – " for cell in epoch] == [False] * 4 + [True] * 2 + [False] * 2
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
