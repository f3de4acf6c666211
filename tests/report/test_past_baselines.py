"""The results page on improving settings that are known to be strong."""

import re

import numpy as np

from tests.report.builders import method, runs
from tests.report.test_deep_gcn import NOISE, gain
from tests.report.test_repeats import repeated
from tests.report.test_results import page

GRAND = 0.85 + NOISE[0, 0]
BEHIND, AHEAD = 0.83 + NOISE[1], 0.88 + NOISE[2]


def with_grand(best_by_validation, other, **place):
    place = {"split": "public", "depth": 16, **place}
    both = "dropedge+consistency"
    items = repeated(both, other, model="appnp", val=0.8, **place)
    items += repeated(both, best_by_validation, model="gcnii", val=0.9, **place)
    grand = runs(GRAND.tolist(), split="public", model="grand", depth=8)
    return page(past_grand=items, feng_grand=grand)


def table(text, heading):
    part = text.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [line.split(" | ") for line in re.findall(r"^\| (.*) \|$", part, re.M)[2:]]


def test_the_combination_that_validation_chose_is_the_one_set_against_grand():
    text = with_grand(BEHIND, AHEAD)
    opening, behind = text.split("\n## ")[0], gain(BEHIND[:1], GRAND[np.newaxis])
    assert "does not clearly beat GRAND" in opening and f"{behind} points for GCNII on" in opening
    assert [(row[0], row[3]) for row in table(text, "Can a combination beat GRAND?")] == [
        ("GRAND, 8 layers", ""),
        ("GCNII, 16 layers, with DropEdge and a consistency loss", "hurts"),
        ("APPNP, 16 layers, with DropEdge and a consistency loss", "helps"),
    ]
    assert "can beat GRAND" in with_grand(AHEAD, BEHIND)


def test_grand_on_another_graph_is_no_reference():
    assert "beat GRAND" not in with_grand(AHEAD, BEHIND, dataset="citeseer")


def test_a_recipe_with_dropedge_is_tested_against_the_recipe():
    place = {"model": "classic_gcn", "depth": 12, "trials": 0}
    items = method("dropedge", BEHIND[0].tolist(), **place) + method(
        "none", GRAND.tolist(), **place
    )
    text = page(minesweeper_dropedge=items)
    assert "**DropEdge hurts a strong recipe on Cora.** At rate 0.5," in text
    rows = table(text, "DropEdge where depth is needed")
    assert [(row[0], row[2]) for row in rows] == [
        ("Classic GCN, 12 layers", ""),
        ("Classic GCN, 12 layers, with DropEdge at rate 0.5", gain(BEHIND[:1], GRAND[np.newaxis])),
    ]


def test_a_search_is_tested_against_the_fixed_settings():
    place = {"model": "appnp", "depth": 8}
    items = repeated("none", AHEAD, **place)
    items += method("none", GRAND.tolist(), trials=0, axes={"model.teleport": 0.1}, **place)
    rows = table(page(input_dropout=items), "APPNP with input dropout")
    assert [(row[0], row[3]) for row in rows] == [
        ("APPNP, 8 layers, with fixed settings", ""),
        ("APPNP, 8 layers, searched", "helps"),
    ]
