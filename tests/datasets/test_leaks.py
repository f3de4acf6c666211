"""Columns that give the label away, and columns that only seem to."""

from dataclasses import replace

import numpy as np
import pytest

from tests.datasets.files import read
from tests.datasets.test_encoders import built, names, numbers, tags

SIZE = 1000
RANDOM = np.random.default_rng(0)
NOISE, CHANCE = RANDOM.normal(size=SIZE), RANDOM.random(SIZE)
FRAUD, THREE = RANDOM.random(SIZE) < 0.1, RANDOM.integers(3, size=SIZE)
PRICE = RANDOM.lognormal(12, 0.6, SIZE).round(2)
SEVERAL = np.array(["a", "a;b", "b;c", "c"])[RANDOM.integers(4, size=SIZE)]
IS_FIRST, IS_TRAINED = np.arange(SIZE) == 0, np.arange(SIZE) < 600
OTHER = numbers(RANDOM.normal(size=SIZE), name="other")

LEAKS = {
    "recoded": (FRAUD, names(np.where(FRAUD, "closed", "open"))),
    "finer": (FRAUD, names([*map(str, FRAUD * 3 + THREE)])),
    "numeric": (THREE, numbers(THREE * -2.5)),
    "with a slip": (THREE, numbers((THREE + IS_FIRST) % 3)),
    "one class of three": (THREE, numbers(THREE == 1)),
    "one-hot": (THREE, numbers(np.eye(3)[THREE], "vector")),
    "partly hidden": (THREE, names(np.where(CHANCE < 0.3, "unknown", THREE.astype(str)))),
    "in training only": (THREE, numbers(np.where(IS_TRAINED, THREE, NOISE))),
    "filled for a class": (FRAUD, numbers(np.where(FRAUD, 1.7e9 + NOISE, np.nan), "date")),
    "filled for most of it": (
        FRAUD,
        names(np.where(FRAUD & (CHANCE < 0.7), "was banned", ""), "text"),
    ),
    "empty for a class": (THREE, numbers(np.where(THREE == 2, np.nan, NOISE))),
    "zero for the others": (FRAUD, numbers(FRAUD * PRICE)),
    "other units": (PRICE, numbers(PRICE * 0.92 + 3)),
    "rounded and turned": (PRICE, numbers(-np.log(PRICE).round(1))),
    "one of several labels": (SEVERAL, numbers(np.strings.find(SEVERAL, "b") >= 0)),
    "as tags": (SEVERAL, tags(np.strings.replace(SEVERAL, ";", "|"))),
}
HONEST = {
    "a perfect threshold": (FRAUD, numbers(FRAUD * 20 + NOISE)),
    "97% right": (THREE, numbers((THREE + (CHANCE < 0.03)) % 3)),
    "sure at both ends": (FRAUD, numbers(np.where(CHANCE < 0.2, 2, 1 + 2 * FRAUD))),
    "households": (THREE, names([*map(str, np.arange(SIZE) // 6 * 3 + THREE)])),
    "a rare sign of a class": (FRAUD, numbers(np.where(FRAUD & (CHANCE < 0.2), 1, np.nan))),
    "an estimate": (PRICE, numbers(PRICE * np.exp(0.05 * NOISE))),
    "in testing only": (THREE, numbers(np.where(IS_TRAINED, NOISE, THREE))),
}


@pytest.mark.parametrize("case", LEAKS)
def test_a_leak_is_left_out_unless_it_is_asked_for(case):
    labels, feature = LEAKS[case]
    graph = built(feature, OTHER, labels=labels)
    assert graph.fingerprint == built(OTHER, labels=labels).fingerprint
    assert "'v'; dataset.columns" in graph.notes[-1]
    assert built(replace(feature, is_asked_for=True), OTHER, labels=labels).num_features > 1


@pytest.mark.parametrize("case", HONEST)
def test_a_good_predictor_stays(case):
    labels, feature = HONEST[case]
    assert built(feature, OTHER, labels=labels).preprocessing["left_out"] == {}


@pytest.mark.parametrize("size", [5, 10, 16])
def test_tiny_tables_seldom_lose_a_column_by_chance(size):
    rng, lost = np.random.default_rng(size), 0
    for _ in range(30):
        values = rng.choice([0, 1, np.nan], (5, size), p=[0.45, 0.45, 0.1])
        features = [numbers(each, name=str(at)) for at, each in enumerate(values)]
        lost += len(built(*features, labels=np.arange(size) % 2).preprocessing["left_out"])
    assert lost <= 1


def test_a_status_column_in_a_small_file(tmp_path):
    edges = "source,target\n" + "".join(f"{n},{n + 1}\n" for n in range(23))
    rows = [f"{n},{n * 7 % 11}.5,{'open,ok' if n < 16 else 'closed,fraud'}" for n in range(24)]
    nodes = "\n".join(["id,x,status,label", *rows])
    assert [*read(tmp_path, edges, nodes).preprocessing["left_out"]] == ["status"]
    assert read(tmp_path, edges, nodes, columns="x,status").num_features == 3


@pytest.mark.parametrize("labels", [["art", "law"] * 4, [2.5, 1, 7, 3, 9, 4, 0.5, 6]])
def test_an_exact_copy_is_left_out_of_a_tiny_table(tmp_path, labels):
    rows = [f"n{n},{n * 7 % 11},{label},{label}" for n, label in enumerate(labels)]
    edges = "source,target\n" + "".join(f"n{n},n{n + 1}\n" for n in range(7))
    graph = read(tmp_path, edges, "\n".join(["id,x,again,label", *rows]))
    assert graph.preprocessing["left_out"] == {"again": "it gives the label away"}
