from dataclasses import replace

import numpy as np
import pytest

from dropedge_lab.report import Record, best_run, summarize
from dropedge_lab.report.recommendation import recommend
from tests.report.builders import plan, repeated, show, split

GRAPH, DROPPING = "The graph helped?", "DropEdge helped?"
BASE = np.array([0.70, 0.76, 0.73, 0.79, 0.72])
NOISE = np.array([0.01, -0.01, 0.0, 0.02, -0.02])


def arm(model, depth, name, vals, *, varied=False, **place):
    """An arm whose test scores rank the other way round from its validation scores."""
    tests = [1 - val for val in vals]
    items = repeated(name, tests, model=model, depth=depth, trials=8, **place)
    return [
        replace(item, val_score=vals[item.seed], varied_split=varied)
        if isinstance(item, Record) and item.stage == "confirm"
        else item
        for item in items
    ]


def graph_model(original, dropedge, model="gcn_b", depth=2, **place):
    arms = {"none": original, "dropedge": dropedge}
    return [item for name in arms for item in arm(model, depth, name, arms[name], **place)]


def control(vals, **place):
    return arm("mlp", 2, "none", vals, **place)


def advice(items):
    return recommend(summarize(*split(items)))


def test_it_names_the_best_by_validation_and_the_run_that_best_means():
    items = control(BASE - 0.2 + NOISE) + graph_model(BASE, BASE + 0.01)
    items += graph_model(BASE + NOISE / 9, BASE + 0.05, "resgcn", 8)
    found = advice(items)
    assert (
        found.findings["Use"]
        == "resgcn at depth 8, with method=dropedge at drop rate 0.5: validation accuracy"
        " 79.0%, the mean over 5 searches."
    )
    assert found.run is best_run(*split(items))
    assert found.run.seed == 3
    assert found.findings["Other depths"].startswith(
        "Points against the recommended model: -4.0 at depth 2 (gcn_b,"
    )
    assert max(map(len, found.text(60).splitlines()[1:])) <= 60


def test_no_test_score_is_read():
    items = control(BASE - 0.1 + NOISE) + graph_model(BASE, BASE + NOISE + 0.01)
    blind = [replace(i, test_score=0.5) if isinstance(i, Record) else i for i in items]
    assert advice(blind).text() == advice(items).text()


@pytest.mark.parametrize(
    ("gap", "verdict"),
    [(0.1, "Yes."), (0.021, "Probably."), (0.005, "No clear difference."), (-0.1, "No, it hurt.")],
)
def test_each_verdict_on_the_graph(gap, verdict):
    items = control(BASE - gap + NOISE) + graph_model(BASE, BASE - 0.2)
    assert advice(items).findings[GRAPH].startswith(verdict)


def test_dropedge_is_set_against_the_best_without_it_and_not_its_own_cells_collapse():
    items = graph_model(BASE - 0.3, BASE + 0.001, depth=16) + graph_model(BASE + NOISE, BASE - 0.1)
    assert advice(items).findings[DROPPING].startswith("No clear difference.")


@pytest.mark.slow
def test_noise_is_rarely_called_a_sure_gain_though_the_best_of_many_is_taken():
    rng, claims = np.random.default_rng(0), 0
    for _ in range(150):
        items = control(rng.normal(0.7, 0.02, 5))
        for depth in range(2, 10):
            items += graph_model(*rng.normal(0.7, 0.02, (2, 5)), depth=depth)
        claims += advice(items).findings[GRAPH].startswith("Yes.")
    assert claims <= 0.05 * 150


def test_what_was_not_measured_is_not_claimed():
    few = advice(control(BASE[:2] - 0.3) + graph_model(BASE[:2], BASE[:2] + 0.1)).findings
    assert few[GRAPH].startswith("Too little evidence")
    assert few[DROPPING].startswith("Too little evidence")
    assert "thin" in few["Evidence"]
    waiting = plan(model="mlp", protocol="fair", method="none", trials=8, seeds=5)
    paper = advice([*graph_model(BASE, BASE + 0.1 + NOISE, protocol="paper"), waiting]).findings
    assert paper[GRAPH].startswith("Not known")
    assert paper[DROPPING].startswith("Not known")
    assert "Of 3 candidates: 1 not run" in paper["Evidence"]
    assert advice(control(BASE)).findings[GRAPH].startswith("Not known")


def test_a_tie_goes_to_the_simpler():
    assert advice(graph_model(BASE, BASE)).row.method == "none"
    assert advice(graph_model(BASE, BASE) + control(BASE)).row.model == "mlp"


def test_a_row_does_not_win_by_having_missed_the_hard_splits():
    whole = control([0.9, 0.6, 0.6], varied=True)
    items = whole + arm("gcn_b", 2, "none", [0.8], varied=True)
    assert advice(items).row.model == best_run(*split(items)).model == "mlp"
    assert "own random split" in " ".join(show(items).split())
    assert advice(whole + arm("gcn_b", 2, "none", [0.95], varied=True)).row.model == "gcn_b"


@pytest.mark.parametrize(("majority", "words"), [(0.9, "no better"), (0.8, "metric=roc_auc")])
def test_an_accuracy_that_says_little_gets_a_caution(majority, words):
    items = control([0.85] * 3)
    assert "Caution" not in advice(items).findings
    commonest = {"majority_acc": majority, "majority_score": majority}
    items = [replace(i, **commonest) if isinstance(i, Record) else i for i in items]
    assert words in advice(items).findings["Caution"]
