"""Made-up records, shaped as a sweep writes them."""

import itertools
import json
from dataclasses import replace

import numpy as np

from dropedge_lab.records import arm_of
from dropedge_lab.report import Plan, Record, report

_clock = itertools.count(1)
CELL = {"dataset": "cora", "split": "full", "model": "gcn_b", "depth": 4}


def run(seed=0, test=0.8, val=0.8, **fields):
    time = next(_clock)
    defaults = {
        "run_id": f"{time:032x}",
        "stage": "single",
        "drop_rate": 0.0,
        "majority_acc": 0.3,
        "seconds": 2.0,
        "epochs": 100,
        "settings": {"train.lr": 0.01, "seed": seed},
        "command": f"dropedge-lab train seed={seed}",
        "data_hash": "aaaa",
        "time": time,
    }
    scores = {"val_score": val, "val_acc": val, "test_score": test}
    return Record(**CELL | defaults | scores | fields, seed=seed)


def runs(tests, **fields):
    return [run(seed, test, **fields) for seed, test in enumerate(tests)]


def plan(**fields):
    return Plan(**CELL | {"time": next(_clock)} | fields)


def searched(tests, *, val=0.8, arm="dropedge", trials=2, winner="0", setup="", **place):
    """The plans and records of one arm of one cell, searched and rerun."""
    place = {"protocol": "fair", "study": f"study-{arm}", "arm": arm} | place
    data = {"data_hash": place.pop("data_hash", "aaaa")}
    rate = 0.5 if arm == "dropedge" else 0.0
    budget = {"trials": trials, "seeds": len(tests), "setup": setup}
    return [
        plan(**place, **budget),
        *(
            run(0, None, 0.99, stage="search", drop_rate=rate, **place, **data)
            for _ in range(trials)
        ),
        plan(**place, **budget, winner=winner),
        *runs(tests, val=val, stage="confirm", drop_rate=rate, winner=winner, **place, **data),
    ]


def cell(original, dropedge, **place):
    return searched(original, arm="original", **place) + searched(dropedge, **place)


def paper_sweep(datasets=("cora",), depths=(2, 4, 8, 16, 32, 64), seeds=10, trials=2, **place):
    """The grid of Huang et al.'s Table 2, with random scores."""
    rng, items = np.random.default_rng(0), []
    models = ("gcn", "gcn_b", "resgcn", "jknet", "appnp")
    for dataset, model, depth in itertools.product(datasets, models, depths):
        where = {"protocol": "fair", "dataset": dataset, "model": model, "depth": depth} | place
        if depth == 2 and model in ("resgcn", "jknet"):
            items += [plan(**where, arm=arm, skipped=True) for arm in ("original", "dropedge")]
            continue
        level = rng.uniform(0.82, 0.87)
        scores = rng.normal([[level], [level + 0.005]], 0.006, (2, seeds)).round(3).tolist()
        items += cell(*scores, val=level, trials=trials, **where)
    return items


def method(name, tests, *, smoothing=(), **place):
    """One arm of a searched cell of a sweep that names its methods."""
    study = f"{name} {place.get('axes')}"
    items = searched(tests, **{"method": name, "arm": arm_of(name), "study": study} | place)
    return [replace(i, smoothing=[*smoothing]) if isinstance(i, Record) else i for i in items]


def plain(name, tests, settings=(), **fields):
    """The runs of a named method in a plain grid."""
    settings = {"train.lr": 0.01, "method": name, **dict(settings)}
    return runs(tests, method=name, arm=arm_of(name), settings=settings, **fields)


def methods_sweep(names=("none", "dropedge", "pairnorm", "mine", "dropedge+pairnorm")):
    """Two backbones on three graphs at three depths, with random scores."""
    rng, items = np.random.default_rng(0), []
    graphs = [
        ({"dataset": "cora"}, 0.85),
        ({"dataset": "actor", "split": "given"}, 0.36),
        ({"dataset": "minesweeper", "split": "given", "metric": "roc_auc"}, 0.9),
    ]
    cells = itertools.product(graphs, ("gcn_b", "gcnii"), (2, 8, 16), enumerate(names))
    for (graph, level), model, depth, (number, name) in cells:
        level += rng.normal(0, 0.012) - 0.004 * depth / (1 + number)
        smoothing = 0.6 * np.exp(-np.arange(depth) / (2 + 5 * number))
        where = {"model": model, "depth": depth, "smoothing": smoothing.tolist(), **graph}
        items += method(name, rng.normal(level, 0.004, 5).tolist(), val=level, **where)
    return items


def split(items):
    return [i for i in items if isinstance(i, Record)], [i for i in items if isinstance(i, Plan)]


def show(items, **options):
    return report(*split(items), **options)


def rows(items, table="depth", **options):
    return json.loads(show(items, table=table, format="json", **options))
