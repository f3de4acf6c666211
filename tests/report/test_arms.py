"""Any method is an arm, in every table and in everything else that reads rows."""

import re
from dataclasses import replace

import pytest

from dropedge_lab.records import Experiment
from dropedge_lab.report import FORMATS, TABLES, best_run, choose_table, summarize, tables_of
from dropedge_lab.report.aggregate.merging import merge
from dropedge_lab.report.records_file import read_records, records_csv
from tests.report.builders import (
    advice,
    cell,
    method,
    plain,
    plan,
    repeated,
    rows,
    runs,
    show,
    split,
)
from tests.report.test_formats import NAMES
from tests.report.test_layouts import HIGH, LOW, cells_of
from tests.report.test_page import page, part
from tests.report.test_repeats import SCORES


def three():
    return method("none", LOW) + method("dropedge", LOW) + method("mine", HIGH, val=0.9)


def gains(items):
    return [(r["method"], r["diff_mean"] and round(r["diff_mean"], 2)) for r in rows(items)]


def test_each_method_has_its_gain_and_verdict_against_the_one_reference():
    assert gains(three()) == [("none", None), ("dropedge", 0), ("mine", 0.05)]
    items = repeated("none", LOW) + repeated("dropedge", LOW[::-1]) + repeated("mine", HIGH)
    assert [row["verdict"] for row in rows(items, "best")] == [None, "no evidence", "helps"]
    assert cells_of(show(three(), table="depth"), "mine") == ["86.0 ± 1.0"]
    assert re.findall(r"\n4 +(\w+)", show(three(), table="params")) == [
        "Original",
        "DropEdge",
        "mine",
    ]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("format", FORMATS)
def test_another_method_is_never_called_dropedge_nor_given_its_figures(table, format):
    text = show(method("none", LOW) + method("mine", HIGH), table=table, format=format)
    assert "mine" in text
    assert "DropEdge" not in text and "87.6" not in text and "0.876" not in text


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("format", ["text", "json"])
def test_no_table_depends_on_how_the_arm_was_spelt(table, format):
    items = cell(LOW, HIGH) + runs(LOW) + runs(HIGH, drop_rate=0.5)
    named = [replace(item, table="methods") for item in items]
    assert show(named, table=table, format=format) == show(items, table=table, format=format)


def test_the_spelling_chooses_only_the_default_table():
    items = cell(LOW, HIGH)
    named = [replace(item, table="methods") for item in items]
    other = cell(LOW, HIGH, method="feature")
    assert [choose_table(None, each) for each in (items, named, other)] == [
        "best",
        "methods",
        "best",
    ]
    assert ["methods" in tables_of(each) for each in (items, named, other)] == [False, True, True]
    assert choose_table(None, named, baseline="gcn_b") == "best"


@pytest.mark.parametrize("table", TABLES)
def test_every_object_has_the_same_keys_whatever_was_run(table):
    single, *_ = rows(runs(LOW), table)
    mixed = three() + method("mine", LOW, axes={"method.scale": 2}) + [plan(model="gat")]
    mixed += repeated("none", SCORES[0, 0], depth=8)
    assert {tuple(row) for row in rows(mixed, table)} == {(*single, "method.scale")}


def test_the_arm_and_the_sampler_follow_from_the_method():
    names = ("none", "dropedge", "dropnode", "feature", "mine", "feature+mine")
    found = rows([item for name in names for item in method(name, LOW)])
    assert [row["arm"] for row in found] == ["original", *names[1:]]
    assert [row["sampler"] for row in found] == [
        None,
        "uniform",
        "node",
        "feature",
        None,
        "feature",
    ]


def test_under_paper_each_method_is_set_against_the_rerun_of_its_own_winner():
    items = cell(LOW, HIGH, protocol="paper") + cell(HIGH, LOW, "dropnode", protocol="paper")
    merged = merge(halves(items))
    for each in (items, [*merged.records, *merged.plans]):
        assert gains(each) == [
            ("none", None),
            ("dropedge", 0.05),
            ("none", None),
            ("dropnode", -0.05),
        ]
        assert [row["trials"] for row in rows(each)] == [2] * 4
    assert [row["published"] for row in rows(items)] == [0.855, 0.876, None, None]
    assert "\ngcn_b beside=DropNode\n" in show(items, table="depth")


def halves(items):
    middle = len(items) // 2
    return [Experiment(*split(half)) for half in (items[:middle], items[middle:])]


@pytest.mark.parametrize("own", [{}, {"trials": 0}, {"axes": {"method.scale": 2}}])
def test_a_method_from_an_earlier_setup_is_not_compared(own):
    items = method("none", LOW, setup="old") + method("mine", HIGH, setup="old", **own)
    assert gains(items) == [("none", None), ("mine", 0.05)]
    items += method("none", LOW, setup="new", study="new")
    for table in ("depth", "methods"):
        assert [row["diff_mean"] for row in rows(items, table)] == [None, None]


def test_in_a_plain_grid_only_what_the_grid_varied_labels_a_row():
    items = []
    for lr, scores in ((0.01, LOW), (0.1, HIGH)):
        common = {"train.lr": lr, "model.batch_norm": False}
        items += plain("none", scores, common)
        items += plain("bn", HIGH, common | {"model.batch_norm": True, "method_code": "x"})
        items += plain("dropedge", HIGH, common | {"sampler.layerwise": False}, drop_rate=0.5)
        items += plain("dropedge", HIGH, common | {"sampler.layerwise": True}, drop_rate=0.5)
    assert [gain for _, gain in gains(items)] == [None, 0.05, 0.05, 0.05, None, 0, 0, 0]
    text = show(items, table="best", width=200)
    assert cells_of(text, "gcn_b train.lr=0.01 + bn")[-1] == "helps"
    assert cells_of(text, "gcn_b train.lr=0.1 + DropEdge sampler.layerwise=true")


def test_a_run_at_drop_rate_zero_can_be_the_reference():
    assert gains(runs(LOW) + plain("mine", HIGH)) == [("none", None), ("mine", 0.05)]


def test_a_plain_grids_plans_stay_with_their_method():
    plans = [plan(method=m, drop_rate=0.0, seeds=3, skipped=m == "a") for m in "ab"]
    found = rows(plain("none", LOW) + plans)
    assert [row["status"] for row in found] == ["ok", "skipped", "not run"]


def test_a_baseline_is_compared_method_by_method_and_the_caption_says_so():
    items = three() + method("none", LOW, model="gcn") + method("mine", HIGH, model="gcn")
    found = [row for row in rows(items, baseline="gcn") if row["model"] == "gcn_b"]
    assert [row["baseline_arm"] for row in found] == ["original", "original", "mine"]
    text = " ".join(show(items, baseline="gcn").split())
    assert "both with the same method or both without. Like is set against like" in text


def test_the_recommendation_and_the_best_run_know_each_method():
    found = advice(three()).findings
    assert best_run(*split(three())).method == "mine"
    assert "gcn_b-4 with mine against gcn_b-4" in found["mine helped?"]
    assert "DropEdge helped?" in found


def test_files_of_records_keep_methods_apart_and_keep_their_smoothing(tmp_path):
    sources = []
    for name in ("none", "a", "b"):
        items = method(name, LOW, smoothing=[0.5, 0]) + plain(name, LOW)
        (tmp_path / name).write_text(records_csv({"e": Experiment(*split(items))}))
        sources.append(read_records(tmp_path / name)["e"])
    found = summarize(*merge(sources))
    assert sorted((row.method, row.n) for row in found) == sorted(
        [("none", 3), ("a", 3), ("b", 3)] * 2
    )
    assert {tuple(row.runs[0].smoothing) for row in found} == {(), (0.5, 0)}


@pytest.mark.parametrize("name", ["mine", *NAMES, '"><script>x</script>'])
def test_the_page_overlays_the_methods_under_their_names(name):
    items = method("none", LOW, smoothing=[0.4, float("nan"), 0.0])
    items += method(name, HIGH, smoothing=[0.5, 0.4, 0.3])
    items += [replace(i, depth=8, run_id=f"8{i.run_id}") for i in split(items)[0]]
    root = page(items)
    for section in ("methods", "smoothing", "curves"):
        keys = part(root, section).all("figure")[0].all("span", **{"class": "key"})
        assert [key.text.strip() for key in keys] == ["Original", name]
        paths = part(root, section).all("figure")[0].all("path")
        styles = " ".join(path.attributes.get("style", "") for path in paths)
        assert "stroke: var(--c0)" in styles and "stroke: var(--c1)" in styles
    (chart,) = part(root, "smoothing").all("figure")
    assert chart.all("figcaption")[0].text == "cora: gcn_b, depth 8"
    assert f"{name}, layer 3: 0.3" in chart.text
    assert not root.all("script")
