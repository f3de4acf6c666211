"""Peak memory and epoch time of deep models and large graphs, each in a process of its own."""

import argparse
import multiprocessing
import pickle
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

import dropedge_lab as lab
from benchmarks.cases import REDDIT, pubmed, reddit_size
from benchmarks.timing import (
    DROP_RATE,
    our_epoch,
    print_hardware,
    print_header,
    print_row,
    seconds,
)
from dropedge_lab.ops.compiling import clock
from dropedge_lab.ops.device import resolve_device, tuned_cpu
from dropedge_lab.training.memory import estimate_bytes
from dropedge_lab.training.rehearsal import rehearse

TENTH = REDDIT | {"nodes": 23_297, "edges": 1_160_692}
GRAPHS = {
    "Pubmed": pubmed,
    "Reddit's size": reddit_size,
    "A tenth of Reddit's size": lambda: lab.make_sbm(**TENTH),
}
# (graph, model, whose epoch). PyG's edge lists need a message for every edge: 12 GB at this size.
RUNS = {
    "peer": [
        ("Pubmed", lab.GCNb(depth=64), "ours"),
        ("Pubmed", lab.GCNb(depth=64), "PyG"),
        ("Reddit's size", lab.GCNb(depth=4), "ours"),
        ("Reddit's size", lab.GCNb(depth=4), "PyG"),
    ],
    "deep": [
        ("Pubmed", lab.IncepGCN(depth=32), "ours"),
        ("Reddit's size", lab.DAGNN(depth=16), "ours"),
        ("Reddit's size", lab.GCNb(depth=64), "ours"),
    ],
    "growth": [
        ("A tenth of Reddit's size", lab.GCNb(depth=4), "ours"),
        ("A tenth of Reddit's size", lab.GCNb(depth=40), "ours"),
    ],
}
# Later epochs are timed, unless the first takes so long that paging memory in hardly counts.
LONG_EPOCH_SECONDS = 20


def peak_gib(device: torch.device) -> float:
    if device.type == "cuda":
        return torch.cuda.max_memory_reserved(device) / 2**30
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30


def save(name: str, file: Path) -> None:
    file.write_bytes(pickle.dumps(GRAPHS[name]()))
    print(f"{name}: loading or generating it peaked at {peak_gib(torch.device('cpu')):.2f} GiB")


def measure(file: Path, model: lab.Backbone, side: str, device: torch.device) -> list[str]:
    with file.open("rb") as stream:
        graph = pickle.load(stream)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    with tuned_cpu():
        if side == "ours":
            run = graph, model, [lab.DropEdge(drop_rate=DROP_RATE)], device
            needed = estimate_bytes(*run, rehearse(*run)) / 2**30
            before, step = peak_gib(device), our_epoch(graph, model, DROP_RATE, device)
        else:
            from benchmarks.peer import pyg_epoch

            needed, before = 0, peak_gib(device)
            step = pyg_epoch(graph, model, DROP_RATE, device, layout="csr")
        started = clock()  # The first epoch may compile kernels.
        step()
        took = clock() - started
        if took < LONG_EPOCH_SECONDS:
            # A GPU replays a recording from the fourth epoch on.
            took = min(seconds(step) for _ in range(4 if device.type == "cuda" else 2))
    peak = peak_gib(device)
    sizes = [f"{value:.2f}" if value else "" for value in (peak, peak - before, needed)]
    return [f"{took:.3g}", *sizes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    options = parser.parse_args()
    device, runs = resolve_device(options.device), [r for key in options.runs for r in RUNS[key]]
    print_hardware(device)
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with pool, tempfile.TemporaryDirectory() as folder:
        for name in dict.fromkeys(name for name, _, _ in runs):
            pool.submit(save, name, Path(folder, name)).result()
        print_header("Run", "s an epoch", "Peak GiB", "Beyond the graph", "Estimated")
        for name, model, side in runs:
            figures = pool.submit(measure, Path(folder, name), model, side, device).result()
            print_row([f"{name}, {type(model).__name__}-{model.depth}, {side}", *figures])


if __name__ == "__main__":
    main()
