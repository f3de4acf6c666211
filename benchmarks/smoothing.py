"""The time of the over-smoothing measures on Pubmed, and on a graph of Reddit's size."""

import argparse

import numpy as np
import torch

import dropedge_lab as lab
from benchmarks.scale import GRAPHS, peak_gib
from benchmarks.timing import DROP_RATE, print_hardware, print_header, print_row, seconds

NAMES = {"pubmed": "Pubmed", "reddit": "Reddit's size"}
WIDTH = 128


def measure(graph: lab.Graph) -> list[float]:
    smoothing = lab.Smoothing(graph)
    h = np.random.default_rng(0).standard_normal((graph.num_nodes, WIDTH), np.float32)
    steps = [
        lambda: smoothing.lambda_,
        lambda: smoothing.bounds(DROP_RATE),
        lambda: smoothing.expected(DROP_RATE).lambda_,
        lambda: smoothing.sampled(DROP_RATE).lambda_,
        lambda: smoothing.measure(h),
    ]
    return [seconds(step) for step in steps]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", choices=NAMES, default=list(NAMES))
    cpu = torch.device("cpu")
    graphs = parser.parse_args().graphs
    print_hardware(cpu)
    print_header("Seconds", "λ", "Bounds", "Expected λ", "A sample's λ", "Measures", "Peak GiB")
    for name in (NAMES[key] for key in graphs):
        figures = [*measure(GRAPHS[name]()), peak_gib(cpu)]
        print_row([name, *(f"{value:.2f}" for value in figures)])


if __name__ == "__main__":
    main()
