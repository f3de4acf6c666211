"""`table=curve`, and the axes that change the data."""

import pytest

from dropedge_lab.errors import InputError
from dropedge_lab.report import Reporter, best_run
from dropedge_lab.report.layouts.plots import curve_plots
from tests.report.builders import cell, method, paper_sweep, plain, rows, runs, show, split
from tests.report.test_layouts import HIGH, LOW
from tests.report.test_methods import MIDDLE, table

SHARE = "dataset.label_share"


def shares():
    """At a share of 1 a sweep writes no axis."""
    items = []
    for axes, alone in (({SHARE: 0.5}, MIDDLE), ({}, HIGH), ({SHARE: 0.1}, LOW)):
        items += method("none", alone, axes=axes) + method("mine", HIGH, axes=axes)
    return items


def lines(items, **options):
    text = show(items, format="markdown", **options).replace("\\", "")
    found = [line.strip("|").split("|") for line in text.splitlines() if line[:2] == "| "]
    return {line[0].strip(): [each.strip() for each in line[1:]] for line in found}


def series(items, along):
    (curve,) = Reporter(*split(items), along=along).curves()
    (plot,) = curve_plots(curve)
    return {name: [(p.x, round(p.y, 1)) for p in points] for name, points in plot.series.items()}


def test_a_column_for_each_value_in_order():
    found = lines(shares(), along=SHARE)
    assert found[SHARE] == ["0.1", "0.5", "1", "Average gain"]
    assert found["Original"][:3] == ["81.0 ± 1.0", "83.2 ± 1.0", "86.0 ± 1.0"]
    assert found["Gain"][:3] == ["+5.0", "+2.8", "+0.0"]
    assert [row[SHARE] for row in rows(shares(), "curve") if row["method"] == "mine"] == [
        0.1,
        0.5,
        1,
    ]
    assert series(shares(), SHARE)["Original"] == [(0.1, 81.0), (0.5, 83.2), (1, 86.0)]


def test_along_depth_it_is_the_depth_table():
    items = paper_sweep(depths=(2, 4), seeds=3)
    assert show(items, table="curve", along="depth") == show(items, table="depth")


def test_an_axis_that_changes_the_data_names_the_columns():
    def arm(name, value, scores):
        return method(name, scores, axes={"dataset.homophily": value}, data_hash=f"hash{value}")

    items = arm("none", 0.8, HIGH) + arm("mine", 0.8, HIGH) + arm("none", 0.2, LOW)
    items += arm("mine", 0.2, MIDDLE)[:1] + arm("none", 0.5, LOW)[:1]  # These have only a plan.
    header, alone, mine = table(items)
    assert header[2:5] == [f"cora (homophily={value})" for value in (0.2, 0.5, 0.8)]
    assert alone[2:4] == ["81.0 ± 1.0", "not run"]
    assert mine[2:4] == ["not run"] * 2 and "86.0" in mine[4]
    assert lines(items, along="dataset.homophily")["mine"][0] == "not run"


def test_a_plain_grid_of_shares_keeps_the_whole_data_apart():
    items = plain("none", HIGH) + plain("none", LOW, {SHARE: 0.1})
    assert table(items)[1][2:4] == ["81.0 ± 1.0", "86.0 ± 1.0"]


def test_perturbed_runs_are_not_the_best_run_and_have_no_published_figure():
    items = cell(LOW, LOW) + cell(HIGH, HIGH, val=0.9, axes={SHARE: 0.5}, study="half")
    assert best_run(*split(items)).axes == {}
    assert [bool(row["published"]) for row in rows(items)] == [False, False, True, True]


def test_each_points_depth_is_chosen_by_validation():
    items = []
    for hidden, vals in ((16, (0.9, 0.7)), (64, (0.7, 0.9))):
        for depth, val, scores in zip((2, 8), vals, (LOW, HIGH), strict=True):
            items += method("none", scores, val=val, depth=depth, axes={"model.hidden": hidden})
    assert lines(items, along="model.hidden")["Original"] == ["81.0 ± 1.0 (2)", "86.0 ± 1.0 (8)"]


def test_the_model_alone_stands_at_every_value_of_a_methods_setting():
    items = runs(LOW) + runs(MIDDLE, drop_rate=0.2) + runs(HIGH, drop_rate=0.6)
    assert series(items, "drop_rate") == {
        "Original": [(0.2, 81.0), (0.6, 81.0)],
        "DropEdge": [(0.2, 83.2), (0.6, 86.0)],
    }


def test_values_that_are_no_numbers_are_evenly_spaced():
    items = runs(LOW, settings={"k": "sym"}) + runs(HIGH, settings={"k": "bingge"})
    assert series(items, "k") == {"Original": [(0, 86.0), (1, 81.0)]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"along": "label_share"}, f"Did you mean {SHARE}"),
        ({"table": "curve"}, "needs along=, with one of depth, dataset.label_share, k"),
        ({"table": "best", "along": SHARE}, "use along= with curve"),
        ({"by": SHARE}, "see table=curve"),
    ],
)
def test_a_wrong_request_names_the_fix(options, message):
    with pytest.raises(InputError, match=message):
        show(shares() + method("none", LOW, axes={"k": 1}), **options)


def test_a_style_names_the_axis_and_its_values_with_or_without_the_prefix():
    style = {"label_share": "Labels", f"{SHARE}=0.1": "10%", "label_share=1": "all"}
    assert lines(shares(), along=SHARE, style=style)["Labels"][:3] == ["10%", "0.5", "all"]


def test_a_model_is_tested_against_a_baseline_at_each_value():
    items = shares() + method("none", HIGH, model="net", axes={SHARE: 0.1})
    (row,) = (r for r in rows(items, "curve", baseline="gcn_b") if r["model"] == "net")
    assert row["baseline_diff_mean"] == pytest.approx(0.05)
    assert lines(items, along=SHARE, baseline="gcn_b")["net"][1].startswith("+5.0")
