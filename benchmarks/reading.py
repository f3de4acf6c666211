"""Time and peak memory of reading a graph from CSV, each reading in a process of its own."""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import dropedge_lab as lab

EDGES_PER_NODE = 10
IDS = {"numeric": "{}", "text": "user-{:012x}"}


def write(folder: Path, edges: int, ids: str) -> None:
    """Random weighted edges, and a shuffled table of two numbers, a category and a label."""
    random, nodes = np.random.default_rng(0), edges // EDGES_PER_NODE
    names = np.array([IDS[ids].format(n) for n in random.permutation(nodes)], object)
    table = {
        "id": names,
        "views": random.integers(10**6, size=nodes),
        "score": random.random(nodes).round(4),
        "region": random.choice(list("abcdefghij"), nodes),
        "label": random.choice(["art", "law", "math"], nodes),
    }
    pd.DataFrame(table).to_csv(folder / "nodes.csv", index=False)
    source, target = names[random.integers(nodes, size=(2, edges))]
    table = {"source": source, "target": target, "weight": random.integers(1, 100, edges)}
    pd.DataFrame(table).to_csv(folder / "edges.csv", index=False)


def measure(folder: Path, with_nodes: bool) -> tuple[float, float]:
    """Seconds and peak GiB, of a process that has not imported PyTorch."""
    load, started = lab.load_csv, time.perf_counter()
    load(folder / "edges.csv", folder / "nodes.csv" if with_nodes else None)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30
    return time.perf_counter() - started, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", nargs="+", type=int, default=[1_000_000, 10_000_000])
    parser.add_argument("--ids", nargs="+", choices=IDS, default=list(IDS))
    options = parser.parse_args()
    print("| Ids | Edges | Node table | Seconds | Peak GiB |\n|---|--:|---|--:|--:|")
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with pool, tempfile.TemporaryDirectory() as folder:
        for ids in options.ids:
            for edges in options.edges:
                pool.submit(write, Path(folder), edges, ids).result()
                for table in ("yes", "no"):
                    seconds, peak = pool.submit(measure, Path(folder), table == "yes").result()
                    print(
                        f"| {ids} | {edges:,} | {table} | {seconds:.1f} | {peak:.2f} |", flush=True
                    )


if __name__ == "__main__":
    main()
