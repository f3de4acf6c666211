"""`groups=`: a comparison on each group of test nodes."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import recall_score

from dropedge_lab.errors import InputError
from dropedge_lab.predictions import Predicted, Predictions, as_file, from_file
from tests.report.builders import rows, run, runs, show
from tests.report.test_layouts import LOW

NODES = np.arange(1200)
LABELS, DEGREE = NODES % 3, NODES // 100 + 1
HOMOPHILY = np.where(NODES < 4, np.nan, NODES % 5 / 4).astype(np.float32)


def arm(method, chance, labels=LABELS, **fields):
    """Five runs that answer each node rightly with its `chance`, and their answers."""
    rng, found, answers = np.random.default_rng(len(method)), [], []
    for seed in range(5):
        answers.append(np.where(rng.random(len(NODES)) < chance, labels, (labels + 1) % 3))
        scores = np.eye(3, dtype=np.float32)[answers[-1]]
        traits = {"degree": DEGREE, "homophily": HOMOPHILY}
        test = Predicted(NODES, labels, scores, traits=traits, names=("ant", "bee", "cat"))
        stored = from_file(as_file(Predictions(test, test), exact=False))
        score = float((answers[-1] == labels).mean())
        fields |= {"method": method, "table": "methods"}
        found.append(run(seed, score, predictions=lambda stored=stored: stored, **fields))
    return found, np.array(answers)


ALONE, _ = arm("none", 0.6)
MINE, ANSWERS = arm("a", np.where(DEGREE <= 3, 0.9, 0.6))


def mine(groups, items=(*ALONE, *MINE), table="methods"):
    found = rows(items, table, groups=groups)
    return {row["group"]: row for row in found if row["method"] == "a"}


@pytest.mark.parametrize("table", ["methods", "best", "depth"])
def test_a_gain_on_nodes_of_low_degree_is_found_there_and_nowhere_else(table):
    found = mine("degree", table=table)
    assert {group: row["verdict"] for group, row in found.items()} == {
        "degree 1–3": "helps",
        "degree 4–6": "no evidence",
        "degree 7–9": "no evidence",
        "degree 10+": "no evidence",
    }
    right = ANSWERS == LABELS
    assert found["degree 4–6"]["test_mean"] == pytest.approx(right[:, 300:600].mean())


@pytest.mark.parametrize("groups", ["degree", "homophily", "class"])
def test_the_groups_divide_the_test_nodes(groups):
    found = mine(groups).values()
    assert sum(row["group_nodes"] for row in found) == len(NODES)
    whole = sum(row["group_nodes"] * row["test_mean"] for row in found) / len(NODES)
    assert whole == pytest.approx((ANSWERS == LABELS).mean())


def test_a_class_is_scored_by_its_recall_whatever_the_metric():
    items = [replace(each, metric="roc_auc") for each in (*ALONE, *MINE)]
    recalls = np.mean([recall_score(LABELS, each, average=None) for each in ANSWERS], 0)
    found = mine("class", items)
    assert [*found] == ["class ant", "class bee", "class cat"]
    assert [row["test_mean"] for row in found.values()] == pytest.approx(recalls)


def test_a_group_of_a_few_nodes_gets_no_interval():
    row = mine("homophily")["homophily unknown"]
    assert (row["group_nodes"], row["diff_low"], row["verdict"]) == (4, None, "no evidence")


def test_the_groups_are_one_family_and_are_not_pooled():
    text = " ".join(show([*ALONE, *MINE], groups="degree").split())
    assert "Holm's correction for making 4 comparisons" in text
    assert "300, 300, 300 and 300 test nodes" in text
    assert "pooled" not in text and "rank" not in text


def test_the_depth_stays_as_validation_chose_it():
    better = arm("a", 0.99, depth=8, val=0.1)[0] + arm("none", 0.6, depth=8, val=0.1)[0]
    assert {row["depth"] for row in mine("degree", [*ALONE, *MINE, *better]).values()} == {4}


def test_a_group_with_no_score_is_left_out_by_name():
    labels = np.where(DEGREE <= 3, 0, LABELS)
    items = [r for name in ("none", "a") for r in arm(name, 0.6, labels, metric="roc_auc")[0]]
    assert "degree 1–3" not in mine("degree", items)
    assert "no score in some run: degree 1–3 of cora" in show(items, groups="degree")


@pytest.mark.parametrize(
    ("items", "options", "message"),
    [
        (runs(LOW), {"groups": "degree"}, "needs the runs' predictions"),
        (ALONE, {"groups": "class", "metric": "macro_f1"}, "each one's recall"),
        (ALONE, {"groups": "degrees"}, "Did you mean degree"),
        (ALONE, {"groups": "class", "table": "cost"}, "takes no groups"),
    ],
)
def test_a_wrong_request_names_the_fix(items, options, message):
    with pytest.raises(InputError, match=message):
        show(items, **options)
