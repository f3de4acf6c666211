"""Time and peak memory of reading a graph from tables, each in a process of its own."""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import dropedge_lab as lab

EDGES_PER_NODE = 10
IDS = {"numeric": "{}", "text": "user-{:012x}"}
WRITERS = {"csv": pd.DataFrame.to_csv, "parquet": pd.DataFrame.to_parquet}


def write(folder: Path, edges: int, ids: str, form: str) -> None:
    """Random weighted edges, and a shuffled table of two numbers, a category and a label."""
    random, nodes = np.random.default_rng(0), edges // EDGES_PER_NODE
    names = np.array([IDS[ids].format(n) for n in random.permutation(nodes)], object)
    if ids == "numeric":
        names = names.astype(np.int64)
    table = {
        "id": names,
        "views": random.integers(10**6, size=nodes),
        "score": random.random(nodes).round(4),
        "region": random.choice(list("abcdefghij"), nodes),
        "label": random.choice(["art", "law", "math"], nodes),
    }
    WRITERS[form](pd.DataFrame(table), folder / f"nodes.{form}", index=False)
    source, target = names[random.integers(nodes, size=(2, edges))]
    table = {"source": source, "target": target, "weight": random.integers(1, 100, edges)}
    WRITERS[form](pd.DataFrame(table), folder / f"edges.{form}", index=False)


def measure(folder: Path, form: str, with_nodes: bool) -> tuple[float, float]:
    """CPU seconds and peak GiB, of a process that has not imported PyTorch."""
    load, started = lab.load_csv, time.process_time()
    load(folder / f"edges.{form}", folder / f"nodes.{form}" if with_nodes else None)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30
    return time.process_time() - started, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", nargs="+", type=int, default=[1_000_000, 10_000_000])
    parser.add_argument("--ids", nargs="+", choices=IDS, default=list(IDS))
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    options = parser.parse_args()
    print("| Format | Ids | Edges | Node table | CPU seconds | Peak GiB |")
    print("|---|---|--:|---|--:|--:|")
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with pool, tempfile.TemporaryDirectory() as folder:
        for form, ids, edges in product(options.formats, options.ids, options.edges):
            pool.submit(write, Path(folder), edges, ids, form).result()
            for table in ("yes", "no"):
                seconds, peak = pool.submit(measure, Path(folder), form, table == "yes").result()
                cells = f"{form} | {ids} | {edges:,} | {table} | {seconds:.1f} | {peak:.2f}"
                print(f"| {cells} |", flush=True)


if __name__ == "__main__":
    main()
