"""A verdict is earned or withheld, and is the same wherever it is shown."""

import csv
import io
import itertools
import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

from dropedge_lab.errors import InputError
from dropedge_lab.predictions import Predicted, Predictions
from dropedge_lab.report import FORMATS, TABLES, Plan, Record, Reporter, report
from dropedge_lab.report.records_file import read_records
from tests.report.builders import (
    advice,
    cell,
    method,
    plain,
    plan,
    repeated,
    rows,
    run,
    show,
    split,
)
from tests.report.test_layouts import HIGH, LOW

JUDGING = ("methods", "best", "depth")
PRINTED = ("text", "markdown", "latex", "html")
SWEEP = "dropedge-lab sweep methods seeds=3 repeats=1 'name=my sweep'"


def prose(items, **options):
    return " ".join(show(items, **options).split())


def verdicts(items, table="best", **options):
    return [row["verdict"] for row in rows(items, table, **options) if row["verdict"]]


def changed(items, kind, **fields):
    return [replace(item, **fields) if isinstance(item, kind) else item for item in items]


def noisy(mean, spread, n=5, seed=0):
    noise = np.random.default_rng(seed).normal(size=n)
    return (mean + spread * (noise - noise.mean()) / noise.std(ddof=1)).tolist()


def test_methods_that_ran_at_one_depth_are_not_set_against_a_shallower_reference():
    recorded = read_records(Path(__file__).parents[2] / "docs/results.csv")["what_helps_depth"]
    for table in ("methods", "best"):
        found = json.loads(report(*recorded, table=table, format="json"))
        judged = [row for row in found if row["verdict"]]
        assert len(judged) == 30 and "hurts" not in {row["verdict"] for row in judged}
        on_citeseer = [row for row in judged if row["dataset"] == "citeseer"]
        assert {(row["depth"], row["reference_depth"]) for row in on_citeseer} == {(16, 16)}
        alone = [
            r
            for r in found
            if (r["dataset"], r["model"], r["method"]) == ("citeseer", "gcn_b", "none")
        ]
        assert {row["depth"] for row in alone} == {2, 16}


@pytest.mark.parametrize("table", ["methods", "best"])
@pytest.mark.parametrize("lucky", ["none", "mine"])
def test_a_depth_that_one_side_ran_is_shown_and_not_compared(table, lucky):
    items = repeated("none", LOW) + repeated("mine", LOW[::-1])
    items += repeated(lucky, [0.95, 0.96, 0.97], depth=2, val=0.9)
    (judged,) = [row for row in rows(items, table) if row["verdict"]]
    assert (judged["depth"], judged["diff_mean"]) == (4, pytest.approx(0))
    assert "96.0 ± 1.0 (2)" in prose(items, table=table)
    assert "shown, and not compared" in prose(items, table=table)


@pytest.mark.parametrize("table", JUDGING)
def test_with_no_depth_in_common_nothing_is_compared(table):
    items = repeated("none", LOW) + repeated("mine", HIGH, depth=8)
    assert [(row["n"], row["diff_mean"]) for row in rows(items, table)] == [(3, None)] * 2


def test_models_too_choose_among_the_same_depths():
    items = repeated("none", LOW) + repeated("none", LOW[::-1], model="gat")
    items += repeated("none", HIGH, model="gat", depth=2, val=0.9)
    assert verdicts(items, "methods", by="model", reference="gcn_b") == ["no evidence"]
    gaps = [row["baseline_diff_mean"] for row in rows(items, "best", baseline="gcn_b")]
    assert [gap for gap in gaps if gap is not None] == [pytest.approx(0)]


def test_a_width_that_only_the_method_ran_is_not_compared():
    items = changed(repeated("none", LOW), Record, settings={"model.hidden": 16})
    for hidden in (16, 256):
        items += repeated("mine", HIGH, axes={"model.hidden": hidden})
    for table in JUDGING:
        found = {row["model.hidden"]: row["verdict"] for row in rows(items, table)}
        assert found == {None: None, 16: "helps", 256: None}


def survivors(arm=plain):
    """A method that diverges on 7 of 10 seeds, and gains 20.6 points on the others."""
    items = arm("none", noisy(0.6, 0.002, 10)) + arm("mine", noisy(0.806, 0.002, 10, seed=1))
    lost = {"status": "failed", "reason": "No epoch had a finite loss.", "test_score": None}
    return [
        replace(i, **lost) if isinstance(i, Record) and i.method == "mine" and i.seed > 2 else i
        for i in items
    ]


@pytest.mark.parametrize("arm", [plain, repeated])
@pytest.mark.parametrize("table", JUDGING)
def test_survivors_earn_no_verdict_and_the_failures_show_in_every_format(arm, table):
    items = survivors(arm)
    _, mine = rows(items, table)
    assert [mine[key] for key in ("verdict", "n", "failed", "diff_mean")] == [
        "incomplete",
        3,
        7,
        None,
    ]
    _, line = csv.DictReader(io.StringIO(show(items, table=table, format="csv")))
    assert (line["verdict"], line["failed"]) == ("incomplete", "7")
    for format in PRINTED:
        text = prose(items, table=table, format=format)
        assert "7 of 10 seeds failed" in text
        assert "7 failed" in text and "incomplete" in text and "+20." not in text


def test_a_failure_reaches_the_pool_and_the_recommendation():
    items = survivors(repeated)
    for depth in (2, 8):
        items += repeated("none", LOW, depth=depth, val=0.5)
        items += repeated("mine", HIGH, depth=depth, val=0.5)
    mine = rows(items, "methods")[1]
    assert (mine["pooled_cells"], mine["pooled_verdict"]) == (3, "incomplete")
    found = advice(items).findings
    assert found["mine helped?"].startswith("No verdict, since a run failed")


def test_a_method_that_always_fails_is_incomplete():
    assert verdicts(plain("none", LOW) + plain("mine", [float("nan")] * 3)) == ["incomplete"]


def test_a_run_that_diverged_late_is_shown_and_earns_its_side_no_verdict():
    first, *others = plain("mine", HIGH)
    items = [*plain("none", LOW), replace(first, diverged=True), *others]
    mine = rows(items)[1]
    assert (mine["n"], mine["diverged"], mine["verdict"]) == (3, 1, "incomplete")
    assert mine["diff_mean"] > 0
    worse = [replace(run, diverged=True) for run in plain("mine", LOW)]
    assert verdicts([*plain("none", HIGH), *worse]) == ["hurts"]
    for table, format in itertools.product(JUDGING, PRINTED):
        assert "1 diverged" in prose(items, table=table, format=format)


@pytest.mark.parametrize("table", JUDGING)
def test_one_search_gives_the_command_that_would_give_a_verdict(table):
    items = method("none", LOW) + method("mine", HIGH)
    assert verdicts(items, table) == ["one search"]
    assert "run it again with repeats=5 seeds=5." in prose(items, table=table)
    items = changed(items, Plan, command=SWEEP)
    better = "dropedge-lab sweep methods 'name=my sweep' repeats=5 seeds=5"
    assert f"\n  {better}\n" in show(items, table=table)
    assert all("repeats=5 seeds=5" in show(items, table=table, format=each) for each in PRINTED)


@pytest.mark.parametrize("table", JUDGING)
def test_the_papers_protocol_has_a_gain_and_no_verdict_in_any_table(table):
    items = cell(LOW, HIGH, protocol="paper")
    assert (rows(items, table)[1]["diff_mean"], verdicts(items, table)) == (pytest.approx(0.05), [])
    assert "protocol=fair repeats=5" in prose(items, table=table)


def test_a_caption_claims_no_tuning_where_there_was_none():
    for table in TABLES:
        assert "tuned" not in prose(cell(LOW, HIGH, trials=0), table=table)


@pytest.mark.parametrize("table", JUDGING)
def test_a_gain_within_the_margin_is_equivalent(table):
    items = plain("none", [0.8] * 5) + plain("mine", noisy(0.804, 0.002))
    assert verdicts(items, table) == ["equivalent"]
    assert verdicts(items, table, margin=0.2) == ["helps"]
    assert "within ±0.2 points" in prose(items, table=table, margin=0.2)
    with pytest.raises(InputError, match="margin must be a number"):
        show(items, margin=-1)


def test_the_advised_number_of_seeds_settles_it():
    def experiment(n):
        items = plain("none", [0.8] * n) + plain("mine", noisy(0.815, 0.02, n))
        asked = {"drop_rate": 0.0, "seeds": n, "command": "dropedge-lab train -m 'seed=range(5)'"}
        return items + [plan(method=name, **asked) for name in ("none", "mine")]

    mine = rows(experiment(5))[1]
    assert (mine["verdict"], mine["test_set_too_small"]) == ("no evidence", False)
    command = shlex.split(show(experiment(5)).splitlines()[-1])
    assert command == ["dropedge-lab", "train", "-m", f"seeds={mine['needed']}"]
    assert verdicts(experiment(mine["needed"])) == ["helps"]
    assert verdicts(experiment(mine["needed"] - 1)) == ["no evidence"]


@pytest.mark.parametrize("seed", range(4))
def test_no_filter_table_or_format_changes_a_verdict(seed):
    rng, items = np.random.default_rng(seed), []
    cells = itertools.product("abc", ("gcn", "gat"), (2, 4), ("none", "x", "y"))
    for dataset, model, depth, name in cells:
        if rng.random() < 0.9:
            scores = rng.normal(0.8 + 0.015 * rng.integers(3), 0.006, 4)
            place = {"dataset": dataset, "model": model, "depth": depth, "val": rng.uniform(0.5, 1)}
            items += repeated(name, scores, **place)
    seen = {}
    filters = [{}, {"dataset": "a"}, {"model": "gat"}, {"dataset": "b,c", "model": "gcn"}]
    for shown, table in itertools.product(filters, TABLES):
        reporter = Reporter(*split(items), **shown)
        lines = csv.DictReader(io.StringIO(reporter.render(table, "csv")))
        for row, line in zip(json.loads(reporter.render(table, "json")), lines, strict=True):
            assert (row["verdict"] or "") == line["verdict"]
            if row["verdict"]:
                key = tuple(
                    row[k] for k in ("dataset", "model", "method", "depth", "reference_depth")
                )
                assert seen.setdefault(key, row["verdict"]) == row["verdict"]
            if pool := row.get("pooled_verdict"):
                pooled = pool, row["pooled_low"], row["pooled_high"]
                assert None not in pooled and seen.setdefault(row["method"], pooled) == pooled
    assert {"helps", "hurts"} & {*seen.values()} and "no evidence" in seen.values()


def test_a_baseline_has_the_verdict_of_the_table_by_model():
    items = [i for m, s in (("gcn_b", LOW), ("gat", HIGH)) for i in repeated("none", s, model=m)]
    assert verdicts(items, "methods", by="model", reference="gcn_b") == ["helps"]
    assert [row["baseline_verdict"] for row in rows(items, "best", baseline="gcn_b")] == [
        None,
        "helps",
    ]


def test_a_pooled_verdict_that_a_collapsed_cell_drives_is_withheld():
    items = repeated("none", noisy(0.3, 0.002), depth=32, val=0.3)
    items += repeated("mine", noisy(0.8, 0.002, seed=1), depth=32)
    for depth in (2, 4):
        items += repeated("none", noisy(0.8, 0.01, seed=depth), depth=depth)
        items += repeated("mine", noisy(0.8, 0.01, seed=depth + 1), depth=depth)
    mine = rows(items, "methods")[1]
    assert mine["pooled_low"] > 0.1 and mine["pooled_verdict"] == "no evidence"
    assert "withheld: collapsed runs drive it" in prose(items)


LABELS = np.random.default_rng(0).choice(3, 200, p=[0.7, 0.2, 0.1])


def predicting(seed, skill, **fields):
    """A run that is right on the commonest class, and on this share of the other nodes."""
    answers = np.where(np.random.default_rng(seed).random(200) < skill, LABELS, 0)
    nodes = Predicted(np.arange(200), LABELS, np.log(0.1 + 0.7 * np.eye(3)[answers]))
    stored = Predictions(nodes, nodes)
    return run(seed, float(np.mean(answers == LABELS)), predictions=lambda: stored, **fields)


def test_another_metric_scores_the_same_choices_from_their_predictions():
    items = [predicting(seed, 0.2) for seed in range(3)]
    items += [predicting(seed, 0.8, drop_rate=0.5, val=0.9) for seed in range(3)]
    items += [
        predicting(seed, skill, depth=8, drop_rate=rate, val=0.7)
        for seed in range(3)
        for skill, rate in ((0.9, 0), (1, 0.5))
    ]
    before, after = (rows(items, "methods", **each)[1] for each in ({}, {"metric": "macro_f1"}))
    answers = [each.predictions().test.scores.argmax(1) for each in items[3:6]]
    assert after["test_scores"] == pytest.approx(
        [f1_score(LABELS, a, average="macro") for a in answers]
    )
    assert (after["metric"], after["val_metric"], after["verdict"]) == (
        "macro_f1",
        "accuracy",
        "helps",
    )
    assert (after["run_ids"], after["val_mean"]) == (before["run_ids"], before["val_mean"])
    assert before["published"] and not after["published"]
    text = prose(items, metric="macro_f1")
    assert "test macro-F1" in text and "choice was made by validation accuracy" in text
    assert "the test nodes" in text and "no stored predictions" not in text


@pytest.mark.parametrize("format", FORMATS)
def test_runs_without_predictions_are_marked_and_keep_their_place(format):
    items = [predicting(seed, 0.2, val=0.7) for seed in range(3)]
    items += [predicting(0, 0.2, depth=8), run(1, depth=8), *plain("mine", HIGH)]
    found = rows(items, "depth", metric="macro_f1")
    assert [row["status"] for row in found] == ["ok", "no predictions", "no predictions"]
    assert [(row["test_mean"], row["verdict"]) for row in found[1:]] == [(None, None)] * 2
    for table in ("best", "methods", "depth", "params"):
        assert "no predictions" in prose(items, table=table, format=format, metric="macro_f1")


def test_another_metric_without_any_predictions_is_an_error():
    with pytest.raises(InputError, match="needs the runs' predictions"):
        show(plain("none", LOW), metric="roc_auc")
    with pytest.raises(InputError, match="metric must be one of"):
        show(plain("none", LOW), metric="f1")
    assert show(plain("none", LOW), metric="accuracy") == show(plain("none", LOW))
