"""The results page on what helps a deep GCN."""

import re

import numpy as np
from scipy import stats

from dropedge_lab.records import Experiment
from dropedge_lab.report.papers import results_page
from tests.report.builders import method, split
from tests.report.test_repeats import repeated

# By row, seed and search.
NOISE = np.random.default_rng(1).normal(0, 0.004, (8, 2, 5))
ALONE, SKIPPING, SHALLOW = 0.70 + NOISE[0], 0.80 + NOISE[1], 0.86 + NOISE[2]


def contest(**place):
    deep = {"depth": 16, **place}
    return [
        *repeated("none", ALONE, val=0.7, **deep),
        *repeated("skipnode", SKIPPING, val=0.9, **deep),
        *repeated("pairnorm", 0.95 + NOISE[3], val=0.8, **deep),  # The best on the test set.
        *repeated("dropnode", 0.60 + NOISE[4], val=0.6, **deep),
        *repeated("dropedge", ALONE[:, ::-1], val=0.7, **deep),
        *repeated("none", SHALLOW, depth=2, **place),
        *repeated("none", SHALLOW[:, ::-1], model="gcnii", **deep),
    ]


def page(items):
    return results_page({"what_helps_depth": Experiment(*split(items))})


def gain(ours, theirs):
    by_search = 100 * (ours - theirs).mean(0)
    low, high = stats.ttest_1samp(by_search, 0).confidence_interval()
    return f"{by_search.mean():+.1f} [{low:+.1f}, {high:+.1f}]"


def test_each_row_is_tested_against_the_deep_gcn_in_order_of_validation():
    rows = [line.split(" | ") for line in re.findall(r"^\| (GCN.*) \|$", page(contest()), re.M)]
    assert [(row[0].split()[-1], row[3]) for row in rows] == [
        ("layers", ""),
        ("SkipNode", "helps"),
        ("PairNorm", "helps"),
        ("DropEdge", "no evidence"),
        ("DropNode", "hurts"),
        ("layers", "helps"),
        ("layers", "helps"),
    ]
    assert rows[1][2] == gain(SKIPPING, ALONE) and rows[5][0] == "GCN, 2 layers"


def test_the_opening_names_what_helps_and_takes_the_best_method_by_validation():
    opening = page(contest()).split("\n## ")[0]
    assert "**Of 4 methods, 2 clearly help a GCN of 16 layers.**" in opening
    assert f"{gain(SKIPPING, ALONE)} points for SkipNode" in opening
    assert "DropNode clearly hurts" in opening and "Graph by graph" not in opening
    assert "does not clearly beat" in opening and gain(SKIPPING, SHALLOW) in opening


def test_the_opening_pools_the_graphs():
    other = {"depth": 16, "dataset": "citeseer"}
    items = repeated("none", ALONE, **other) + repeated("skipnode", 0.74 + NOISE[5], **other)
    both = (SKIPPING + 0.74 + NOISE[5]) / 2
    assert f"{gain(both, ALONE)} points for SkipNode" in page(contest() + items)


def test_the_opening_gives_the_largest_gain_if_none_is_clear():
    items = repeated("none", ALONE, depth=16) + repeated("dropnode", 0.6 + NOISE[4], depth=16)
    text = page(items + repeated("pairnorm", 0.7 + NOISE[6], depth=16))
    assert "none clearly helps" in text
    assert f"largest mean gain is {gain(0.7 + NOISE[6], ALONE)} points for PairNorm" in text


def test_the_opening_names_a_graph_whose_clear_difference_the_mean_hides():
    other = {"dataset": "wiki_cs"}
    items = repeated("none", ALONE, depth=16, **other) + repeated("none", SHALLOW, depth=2, **other)
    ahead = 2 * SHALLOW - SKIPPING + NOISE[6]
    text = page(contest() + items + repeated("skipnode", ahead, depth=16, **other))
    assert "does not clearly beat" in text
    assert "GCN is clearly behind on Cora; the deep GCN is clearly ahead on wiki\\_cs." in text


def test_one_search_makes_no_headline():
    items = method("none", [0.3, 0.31, 0.33], depth=16)
    text = page(items + method("skipnode", [0.8, 0.82, 0.81], depth=16))
    assert "a GCN of 16 layers" not in text and "holds for the chosen settings only" in text


def test_a_method_that_ran_at_other_depths_has_a_line_by_depth():
    assert "| Layers |" not in page(contest())
    text = page(contest() + repeated("skipnode", np.full((2, 5), 0.5), depth=32))
    assert "| Layers | 2 | 16 | 32 |" in text and "With PairNorm" not in text
    assert (
        f"| With SkipNode |  | {100 * SKIPPING.mean():.1f} ± " in text and "| 50.0 ± 0.0 |" in text
    )


def test_an_interval_stays_between_0_and_100():
    some_failed = np.array([0.1, 0.1, 0.9, 0.9, 0.9]) + NOISE[0]
    assert re.search(r" \[\d+\.\d, 100\.0\] ", page(repeated("none", some_failed, depth=16)))
