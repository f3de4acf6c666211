"""Made-up records, shaped as a sweep writes them."""

import itertools
import json
from dataclasses import replace

import numpy as np

from dropedge_lab.records import repeat_suffix, with_sampler
from dropedge_lab.report import Plan, Record, report, summarize
from dropedge_lab.report.recommendation import recommend

_clock = itertools.count(1)
CELL = {"dataset": "cora", "split": "full", "model": "gcn_b", "depth": 4}
SAMPLERS = {"dropedge": "uniform", "dropnode": "node", "feature": "feature"}


def run(seed=0, test=0.8, val=0.8, **fields):
    time = next(_clock)
    defaults = {
        "run_id": f"{time:032x}",
        "stage": "single",
        "drop_rate": 0.0,
        "majority_acc": 0.3,
        "majority_score": 0.3,
        "seconds": 2.0,
        "epochs": 100,
        "settings": {"train.lr": 0.01, "seed": seed},
        "command": f"dropedge-lab train seed={seed}",
        "data_hash": "aaaa",
        "time": time,
    }
    scores = {"val_score": val, "val_acc": val, "test_score": test}
    fields = CELL | defaults | scores | fields
    if fields["drop_rate"]:
        sampler = fields.pop("sampler", "uniform")
        fields.setdefault("method", with_sampler("dropedge", sampler))
        fields["settings"] = {**fields["settings"], "sampler": sampler}
    return Record(**fields, seed=seed)


def runs(tests, **fields):
    return [run(seed, test, **fields) for seed, test in enumerate(tests)]


def plan(**fields):
    drops = fields.get("drop_rate") or fields.get("protocol", "none") != "none"
    usual = {"time": next(_clock), "method": "dropedge" if drops else "none"}
    return Plan(**CELL | usual | fields)


def searched(tests, *, val=0.8, method="dropedge", trials=2, winner="0", setup="", **place):
    """The plans and records of one arm of one cell, searched and rerun."""
    place = {"protocol": "fair", "study": f"study-{method}", "method": method} | place
    data = {"data_hash": place.pop("data_hash", "aaaa")}
    sampler = SAMPLERS.get(method.split("+")[0])
    rate = 0.5 if sampler else 0.0
    data |= {"sampler": sampler} if sampler else {}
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


def cell(original, treated, method="dropedge", **place):
    """Both arms. Under `paper` the model alone reruns the method's winner, with no trials."""
    if place.get("protocol") != "paper":
        return searched(original, method="none", **place) + searched(
            treated, method=method, **place
        )
    alone = searched(original, method="none", beside=method, study=f"study-{method}", **place)
    reruns = [item for item in alone if isinstance(item, Plan) or item.stage == "confirm"]
    return reruns + searched(treated, method=method, **place)


def paper_sweep(datasets=("cora",), depths=(2, 4, 8, 16, 32, 64), seeds=10, trials=2, **place):
    """The grid of Huang et al.'s Table 2, with random scores."""
    rng, items = np.random.default_rng(0), []
    models = ("gcn", "gcn_b", "resgcn", "jknet", "appnp")
    for dataset, model, depth in itertools.product(datasets, models, depths):
        where = {"protocol": "fair", "dataset": dataset, "model": model, "depth": depth} | place
        if depth == 2 and model in ("resgcn", "jknet"):
            items += [plan(**where, method=m, skipped=True) for m in ("none", "dropedge")]
            continue
        level = rng.uniform(0.82, 0.87)
        scores = rng.normal([[level], [level + 0.005]], 0.006, (2, seeds)).round(3).tolist()
        items += cell(*scores, val=level, trials=trials, **where)
    return items


def method(name, tests, *, smoothing=(), **place):
    """One arm of a searched cell of a sweep that names its methods."""
    study = f"{name} {place.get('axes')}"
    items = searched(tests, **{"method": name, "table": "methods", "study": study} | place)
    return [replace(i, smoothing=[*smoothing]) if isinstance(i, Record) else i for i in items]


def repeated(name, scores, **place):
    """An arm that was searched several times. `scores` has a column for each search."""
    scores = np.atleast_2d(scores)
    items, repeats = [], scores.shape[1]
    for repeat in range(repeats):
        study = name + repeat_suffix(repeat)
        for item in method(name, scores[:, repeat].tolist(), study=study, repeat=repeat, **place):
            is_plan = isinstance(item, Plan)
            seeds = list(range(repeat, scores.size, repeats))
            change = (
                {"repeats": repeats, "own_seeds": seeds} if is_plan else {"seed": seeds[item.seed]}
            )
            items.append(replace(item, **change))
    return items


def plain(name, tests, settings=(), **fields):
    """The runs of a named method in a plain grid."""
    settings = {"train.lr": 0.01, "method": name, **dict(settings)}
    return runs(tests, method=name, table="methods", settings=settings, **fields)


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
        items += repeated(name, rng.normal(level, 0.004, 5).tolist(), val=level, **where)
    return items


def ensemble(like, val=0.8, **about):
    """The record of an ensemble, on the graph and by the metric of another record."""
    members = [
        {"study": name, "name": name, "weight": weight, "is_refitted": True}
        for name, weight in (("trees", 0.75), ("mlp-2", 0.25))
    ]
    usual = {"sweep": "auto", "members": members, "runs": [], "folds": 1, "interval": [0.75, 0.85]}
    usual |= {"trivial": 0.3, "tested": 200, "labelled": 900, "unlabelled": 0}
    place = {"model": "ensemble", "depth": 0, "metric": like.metric, "protocol": "fair"}
    return run(val=val, stage="ensemble", ensemble=usual | about, settings={}, **place)


def advice(items, **about):
    """The recommendation, had a sweep of these items ended with an ensemble."""
    records, plans = split(items)
    return recommend(ensemble(records[0], **about), summarize(records, plans))


def split(items):
    return [i for i in items if isinstance(i, Record)], [i for i in items if isinstance(i, Plan)]


def show(items, **options):
    return report(*split(items), **options)


def rows(items, table="depth", **options):
    return json.loads(show(items, table=table, format="json", **options))
