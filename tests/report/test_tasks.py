"""Tables of regression and of several labels: which way is better, and in what units."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from dropedge_lab.errors import InputError
from dropedge_lab.predictions import Predicted, Predictions
from dropedge_lab.report import FORMATS, Record, Reporter, best_run
from dropedge_lab.report.compare.influence import influences
from dropedge_lab.report.layouts.plots import depth_plots
from tests.report.builders import advice, plain, repeated, rows, run, show, split

NOISE = np.array([-2, 1, 0, 2, -1]) / 1000
# Each arm's RMSE, as a share of the trivial predictor's.
ERRORS = {"none": 0.5, "dropedge": 0.4, "pairnorm": 0.6, "mine": 0.497}


def arm(name, error, size=1.0, metric="rmse", **place):
    tests = size * (error + np.roll(NOISE, [*ERRORS].index(name)))
    items = repeated(name, tests.tolist(), val=size * error, metric=metric, **place)
    own = {"majority_acc": None, "majority_score": 0.0 if metric == "r2" else size}
    return [replace(each, **own) if isinstance(each, Record) else each for each in items]


def sweep(size=1.0, depths=(2, 4), **place):
    """Depth 4 has the lower error."""
    return [
        item
        for name, error in ERRORS.items()
        for depth in depths
        for item in arm(name, error + 0.1 * (depth == 2), size, depth=depth, **place)
    ]


def words(items, **options):
    return " ".join(show(items, width=200, **options).split())


@pytest.mark.parametrize("size", [1e-9, 0.3, 2e4, 1e12])
def test_the_lowest_error_is_best_whatever_the_size_of_the_target(size):
    found = {row["method"]: row for row in rows(sweep(size), "methods")}
    assert {row["depth"] for row in found.values()} == {4}
    assert {name: (row["rank"], row["verdict"]) for name, row in found.items()} == {
        "dropedge": (1, "helps"),
        "mine": (2, "equivalent"),
        "none": (3, None),
        "pairnorm": (4, "hurts"),
    }
    assert not any(row["collapsed"] for row in found.values())
    gains = size * (0.1 + NOISE - np.roll(NOISE, 1))
    ours = found["dropedge"]
    expected = stats.ttest_1samp(gains / size, 0).confidence_interval()
    assert [ours["diff_low"] / size, ours["diff_high"] / size] == pytest.approx(expected)
    assert ours["pooled_mean"] / size == pytest.approx(0.1)
    best = best_run(*split(sweep(size)))
    assert (best.method, best.depth) == ("dropedge", 4)


@pytest.mark.parametrize(
    ("size", "bold", "margin"),
    [
        (2e-9, "0.800e-9 ± 0.003e-9", "0.020e-9"),
        (0.3, "0.1200 ± 0.0005", "0.0030"),
        (2e4, "8000 ± 32", "200"),
    ],
)
def test_an_error_has_the_digits_of_its_target(size, bold, margin):
    text = words(sweep(size))
    assert re.findall(r"\*(.+?)\*", text) == [f"{bold} (4) ↑", "Bold"]
    assert (
        f"±1% of the validation RMSE of giving every node the same answer (here ±{margin})" in text
    )


def test_the_margin_is_a_share_of_the_trivial_error():
    def verdict(margin):
        found = rows(sweep(2e4), "methods", margin=margin)
        return next(row["verdict"] for row in found if row["method"] == "dropedge")

    assert (verdict(9), verdict(11)) == ("helps", "equivalent")


def test_no_table_calls_an_error_a_percentage():
    items = sweep(2e4) + sweep(2e4, model="gcn")
    for table in ("best", "depth", "params", "methods"):
        for format in FORMATS.keys() - {"html"}:
            text = show(items, table=table, format=format)
            assert not re.search(r"\(\\?%\)|point", text), (table, format)
    page = show(sweep(2e4), format="html", curves=lambda _: [(1, 19000.0), (2, 9000.0)])
    assert "(%)" not in page
    assert "<td>8000</td>" in page
    assert ">20000</text>" in page
    text = words(items, table="best", baseline="gcn")
    assert "Gain: Original minus each method, in the target's units." in text
    assert "gcn minus each model, in the target's units" in text


def test_an_error_is_plotted_as_it_is_and_r2_may_be_negative():
    def point(items):
        (plot,) = depth_plots(Reporter(*split(items)).sections[0])
        return plot.y_label, plot.series["Original"][0]

    label, found = point(arm("none", 0.5, 2e4))
    assert (label, found.y) == ("test RMSE", pytest.approx(1e4))
    assert 9900 < found.interval[0] < 1e4 < found.interval[1] < 10100
    negative = arm("none", -0.5, metric="r2")
    label, found = point(negative)
    assert label == "test R² (%)"
    assert found.interval[0] < -50 < found.interval[1] < -49
    assert r"R$^2$" in show(negative, format="latex")


@pytest.mark.parametrize(("metric", "bad", "good"), [("rmse", 1.0, 0.9), ("r2", -0.1, 0.1)])
def test_collapse_is_against_the_trivial_predictor(metric, bad, good):
    assert "†" not in words(arm("none", good, metric=metric))
    items = arm("none", bad, metric=metric)
    assert "no better than giving every node the same answer" in words(items)
    for score in (good, bad):
        found = advice(items, trivial=(good + bad) / 2, interval=[score, score]).findings
        assert ("same answer" in found.get("Caution", "")) == (score == bad)


def test_different_targets_are_pooled_as_shares_of_their_trivial_errors():
    items = sweep(0.3, (4,)) + sweep(2e4, (4,), dataset="income", data_hash="bbbb")
    pooled = {row["method"]: row["pooled_mean"] for row in rows(items, "methods")}
    assert pooled["dropedge"] == pytest.approx(0.1)
    assert "A fall in an error counts as a percentage" in words(items)


def test_the_recommendation_has_the_lowest_error():
    findings = advice(sweep(2e4)).findings
    assert findings["DropEdge helped?"].startswith("Yes: +2000 ")
    assert "as a fall in RMSE, for gcn_b-4 with DropEdge against" in findings["DropEdge helped?"]
    assert "oint" not in " ".join(findings.values())


def test_the_best_run_and_the_best_trials_have_the_lowest_error():
    trials = [
        run(seed, val=1 + seed, metric="mae", settings={"train.lr": 1 + seed // 6})
        for seed in range(12)
    ]
    assert best_run(trials[:6]).seed == 0
    random = [replace(trial, searched_by="random") for trial in trials]
    ((low, high),) = (each.levels for each in influences([random]))
    assert low.mean_rank > high.mean_rank


def predicting(name, noise):
    """Runs that were chosen by R². The validation targets' standard deviation is 1,000."""
    labels, nodes = np.tile([4e3, 6e3], 100), np.arange(200)
    records = []
    for record in plain(name, [0] * 4, metric="r2", majority_acc=None, majority_score=0.0):
        errors = np.random.default_rng(record.seed).normal(0, noise, 200)
        part = Predicted(nodes, labels, (labels + errors)[:, None])
        r2 = 1 - float(np.square(errors).mean()) / 1e6
        stored = {"predictions": lambda part=part: Predictions(part, part)}
        records.append(replace(record, val_score=r2, test_score=r2, **stored))
    return records


def test_runs_chosen_by_r2_are_scored_again_by_an_error():
    items = predicting("none", 500) + predicting("mine", 300)
    _, ours = rows(items, "methods", metric="rmse")
    expected = np.mean([1000 * (1 - each.test_score) ** 0.5 for each in items[4:]])
    assert ours["test_mean"] == pytest.approx(expected)
    assert (ours["verdict"], ours["collapsed"], ours["val_metric"]) == ("helps", 0, "r2")
    text = words(items, metric="rmse")
    assert "(here ±10" in text
    assert "the test nodes" in text
    assert re.search(
        r"Validation Test \(%\) \(RMSE\) .* 7\d\.\d 4\d\d",
        words(items, metric="rmse", table="params"),
    )


def test_the_curves_stay_in_the_metric_that_made_the_choices():
    def curves(record):
        return [(1, -0.5), (2, 0.7)] if record.metric == "r2" else []

    page = show(predicting("none", 500), format="html", metric="rmse", curves=curves)
    assert "validation R² (%) by epoch" in page


def test_long_ticks_leave_their_power_of_ten_to_the_label():
    page = show(sweep(2e7), format="html")
    assert ">test RMSE (×1e7)</text>" in page
    assert ">1.2</text>" in page


def test_a_metric_must_fit_the_task_of_what_is_shown():
    items = predicting("none", 500)
    with pytest.raises(InputError, match="which is regression; choose one of r2, rmse, mae"):
        show(items, metric="accuracy")
    mixed = [*items, run(dataset="other")]
    with pytest.raises(InputError, match=r"task of other, which is classes.*dataset="):
        show(mixed, metric="mae")
    assert "MAE" in show(mixed, metric="mae", dataset="cora")
    part = Predicted(np.arange(2), np.eye(2, dtype=np.int8), np.eye(2))
    labels = run(metric="macro_f1", predictions=lambda: Predictions(part, part))
    with pytest.raises(InputError, match="which is multilabel"):
        show([labels], metric="accuracy")
