"""From files to predictions on a large generated job: wall time, peak memory and score."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.auto import ours
from benchmarks.auto.jobs import EDGES, NODES, read_text
from benchmarks.auto.scores import scorer

EDGES_PER_NODE = 10
RARE_SHARE = 0.03
CATEGORIES = {"plan": 3, "channel": 6, "country": 40, "branch": 300}
LABEL, TRUTH = "is_fraud", "truth.csv"


def _columns(hidden: np.ndarray, random: np.random.Generator) -> dict[str, pa.Array]:
    """Thirty columns. One each of the numbers, amounts, gaps and dates shows a hidden trait."""
    count, columns = hidden.shape[1], {}

    def normal(number: int, trait: int) -> np.ndarray:
        return hidden[trait] if number == 0 else random.normal(size=count)

    for number in range(10):
        columns[f"score_{number}"] = pa.array(normal(number, 0).round(3))
    for number in range(6):
        columns[f"balance_{number}"] = pa.array(np.exp(6 + 2 * normal(number, 1)).round(2))
    for number in range(5):
        gaps = random.random(count) < 0.2
        columns[f"rating_{number}"] = pa.array((50 + 10 * normal(number, 2)).round(1), mask=gaps)
    for number in range(4):
        columns[f"visits_{number}"] = pa.array(random.geometric(0.1, count))
    for name, size in CATEGORIES.items():
        codes = (size * random.random(count) ** 2).astype(int)
        columns[name] = pa.array([f"{name}_{code}" for code in range(size)]).take(codes)
    columns["signup_date"] = pa.array(np.datetime64("2021-01-01") + (300 * hidden[3]).astype(int))
    return columns


def _edges(count: int, random: np.random.Generator) -> np.ndarray:
    """Busy and quiet nodes. Most edges stay within a hundred places of their source."""
    activity = random.pareto(2.2, count) + 1
    size = EDGES_PER_NODE * count
    source, far = random.choice(count, (2, size), p=activity / activity.sum())
    near = (source + random.integers(1, 100, size)) % count
    return np.array([source, np.where(random.random(size) < 0.6, near, far)])


def write(folder: Path, count: int) -> None:
    """The user's two files, and the other half of the labels in a file that no command is given."""
    random = np.random.default_rng(0)
    hidden = random.normal(size=(4, count))
    source, target = _edges(count, random)
    senders = np.bincount(target, hidden[0, source], count)
    senders /= np.sqrt(np.bincount(target, minlength=count).clip(1))
    own = 0.6 * hidden[0] - 0.6 * hidden[1] + 0.5 * hidden[2] * hidden[3] + 0.5 * hidden[3]
    risk = own + senders + 0.7 * random.normal(size=count)
    is_rare = risk > np.quantile(risk, 1 - RARE_SHARE)
    amount = np.exp(random.normal(3.8 + 0.3 * is_rare[target], 1.4)) + 0.01

    ids = pa.array([f"AC{number:08d}" for number in random.choice(50 * count, count, False)])
    labels, removed = np.where(is_rare, "yes", "no"), random.permutation(count) < count // 2
    nodes = {"id": ids, **_columns(hidden, random), LABEL: pa.array(labels, mask=removed)}
    edges = {"source": ids.take(source), "target": ids.take(target), "amount": amount.round(2)}
    tables = {
        NODES: pa.table(nodes).take(random.permutation(count)),
        EDGES: pa.table(edges),
        # Last, so that it marks a finished folder.
        TRUTH: pa.table({"id": ids, LABEL: labels}).filter(removed),
    }
    folder.mkdir(parents=True, exist_ok=True)
    unquoted = pyarrow.csv.WriteOptions(quoting_style="none")
    for name, table in tables.items():
        pyarrow.csv.write_csv(table, folder / name, unquoted)
    pa.default_memory_pool().release_unused()


def report(costs: dict[str, dict[str, float]], truth: pd.Series, predictions: Path) -> None:
    print("| Command | Seconds | Peak GiB, all processes |\n|---|--:|--:|")
    for name, cost in costs.items():
        print(f"| {name} | {cost['seconds']:.0f} | {cost['GiB']:.2f} |")
    score = scorer("average precision", "yes", truth, predictions)(np.arange(len(truth)))
    chance = 100 * (truth == "yes").mean()
    print(f"\nAverage precision on {len(truth):,} unlabelled nodes: {score:.1f}", end=" ")
    print(f"(chance: {chance:.1f})")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.auto.million", description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000, help="each brings ten edges")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--folder", type=Path, help="keeps each size's files; by default a new one")
    parser.add_argument("--write-only", action="store_true", help="write the files, and stop")
    options = parser.parse_args(arguments)
    folder = (options.folder or Path(tempfile.mkdtemp(prefix="million-"))).resolve()
    folder /= str(options.nodes)
    print(f"{options.nodes:,} nodes in {folder}, {os.cpu_count()} CPUs\n", flush=True)
    if not (folder / TRUTH).exists():
        write(folder, options.nodes)
    if options.write_only:
        return
    dataset = {"edges": folder / EDGES, "nodes": folder / NODES, "label": LABEL}
    output = folder / "ours"
    costs = ours.run(dataset, options.minutes, output, ["nodes=unlabelled"], with_memory=True)
    report(costs, read_text(folder / TRUTH).set_index("id")[LABEL], output / ours.PREDICTIONS)


if __name__ == "__main__":
    main()
