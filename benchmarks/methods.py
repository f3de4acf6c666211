"""What each method adds to an epoch of a 16-layer GCN-b on Cora.

python -m benchmarks.methods [--device cuda] [--seconds 30]
"""

import argparse
import statistics
import time
from contextlib import nullcontext

import torch

import dropedge_lab as lab
from benchmarks.timing import Step, print_hardware, print_header, print_row
from dropedge_lab.methods import attach
from dropedge_lab.ops.device import resolve_device, tuned_cpu
from dropedge_lab.training.trainer import Trainer

CASES: dict[str, lab.Method | None] = {
    "none": None,
    "dropedge": lab.DropEdge(drop_rate=0.5),
    "dropnode": lab.DropNode(drop_rate=0.3),
    "dropedge_nested": lab.NestedDropEdge(drop_rate=0.5),
    "dropmessage": lab.DropMessage(),
    "skipnode": lab.SkipNode(),
    "skipnode, by degree": lab.SkipNode(by_degree=True),
    "pairnorm": lab.PairNorm(),
    "pairnorm, individually": lab.PairNorm(individually=True),
    "nodenorm": lab.NodeNorm(),
    "consistency": lab.Consistency(),
}
EPOCHS_IN_A_TURN = 4


def epoch_with(graph: lab.Graph, case: lab.Method | None, device: torch.device) -> Step:
    torch.manual_seed(0)
    model = lab.GCNb(depth=16)
    model.build(graph.num_features, graph.num_classes)
    attach(model, case)
    # The kernels skip zeros, so a model whose units die in training would look fast. At this
    # learning rate every case keeps about half of them alive.
    trainer = Trainer(graph, model, "aug_norm", lab.TrainSettings(lr=1e-6), 0, device)
    return lambda: trainer.epoch().tolist()


def milliseconds(steps: dict[str, Step], budget: float, device: torch.device) -> dict[str, float]:
    """The median epoch of each case. They take turns, and a CPU counts only this thread's time."""
    clock = time.thread_time if device.type == "cpu" else time.perf_counter
    for step in steps.values():
        for _ in range(EPOCHS_IN_A_TURN):
            step()
    times: dict[str, list[float]] = {name: [] for name in steps}
    deadline = time.perf_counter() + budget
    while not times["none"] or time.perf_counter() < deadline:
        for name, step in steps.items():
            started = clock()
            for _ in range(EPOCHS_IN_A_TURN):
                step()
            times[name].append((clock() - started) / EPOCHS_IN_A_TURN)
    return {name: 1000 * statistics.median(values) for name, values in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--generated", action="store_true", help="use a graph of Cora's size")
    options = parser.parse_args()
    device = resolve_device(options.device)
    torch.set_num_threads(1)
    if options.generated:
        graph = lab.make_sbm(nodes=2708, edges=5278, features=1433, classes=7)
    else:
        graph = lab.load_planetoid("cora")
    print_hardware(device)
    with tuned_cpu() if device.type == "cpu" else nullcontext():
        steps = {name: epoch_with(graph, case, device) for name, case in CASES.items()}
        found = milliseconds(steps, options.seconds, device)
    print_header("Method", "Epoch, ms", "÷ none")
    for name, value in found.items():
        print_row([name, f"{value:.2f}", f"{value / found['none']:.2f}"])


if __name__ == "__main__":
    main()
