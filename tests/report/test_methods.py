"""`table=methods`, and ablations with `by=`."""

import re

import numpy as np
import pytest
from scipy import stats

from dropedge_lab.errors import InputError
from tests.report.builders import (
    cell,
    method,
    methods_sweep,
    plain,
    plan,
    repeated,
    rows,
    runs,
    show,
)
from tests.report.test_formats import NAMES, compile_latex
from tests.report.test_layouts import HIGH, LOW

MIDDLE = [0.82, 0.835, 0.84]


def table(items, **options):
    """The cells of the Markdown table, from its header on."""
    text = show(items, table="methods", format="markdown", **options)
    lines = text.partition("Gain pooled")[0].splitlines()
    found = [line.replace("\\", "").strip("|").split("|") for line in lines if line[:2] == "| "]
    return [[text.strip() for text in line] for line in found if line[0] != " :--- "]


def prose(items, **options):
    return " ".join(show(items, table="methods", **options).split())


def test_a_row_for_each_method_and_a_column_for_each_data_set():
    other = {"dataset": "mines", "split": "given", "metric": "roc_auc"}
    items = repeated("none", LOW) + repeated("mine", HIGH)
    items += repeated("none", HIGH, **other) + repeated("mine", LOW, **other)
    assert table(items) == [
        ["Model", "Method", "cora (accuracy)", "mines (ROC AUC)", "Average rank"],
        ["gcn_b", "Original", "81.0 ± 1.0", "**86.0 ± 1.0**", "**1.50**"],
        ["gcn_b", "mine", "**86.0 ± 1.0 ↑**", "81.0 ± 1.0 ↓", "**1.50**"],
    ]
    assert "ROC AUC (%) on mines (given split)" in prose(items)
    assert show(items) == show(items, table="methods")


def test_tests_and_ranks_agree_with_scipy():
    found = rows(methods_sweep(), "methods")
    cells = {(r["dataset"], r["model"], r["method"]): r for r in found}
    assert len(cells) == len(found) == 3 * 2 * 5
    tested = sorted((r for r in found if r["method"] != "none"), key=lambda r: r["diff_p"])
    rejecting = True
    for index, row in enumerate(tested):
        reference = cells[row["dataset"], row["model"], "none"]
        test = stats.ttest_rel(row["test_scores"], reference["test_scores"])
        assert row["diff_p"] == pytest.approx(test.pvalue)
        assert (row["diff_low"], row["diff_high"]) == pytest.approx(test.confidence_interval())
        rejecting &= test.pvalue < 0.05 / (len(tested) - index)
        direction = "helps" if test.statistic > 0 else "hurts"
        is_small = max(map(abs, test.confidence_interval(0.9))) < 0.01
        expected = "equivalent" if is_small else direction if rejecting else "no evidence"
        assert row["verdict"] == expected
    assert {row["verdict"] for row in tested} == {"helps", "hurts", "equivalent", "no evidence"}
    own = [row for row in found if row["model"] == "gcnii"]
    means, ranks = (np.reshape([r[key] for r in own], (5, 3)) for key in ("test_mean", "rank"))
    assert ranks.tolist() == stats.rankdata(-means, axis=0).tolist()
    assert [row["average_rank"] for row in own[::3]] == pytest.approx(ranks.mean(axis=1))


def test_equal_scores_share_a_rank():
    items = method("none", LOW) + method("a", LOW[::-1]) + method("b", HIGH)
    assert [row["rank"] for row in rows(items, "methods")] == [2.5, 2.5, 1]


def test_depth_is_chosen_by_validation_alone():
    items = method("none", LOW, depth=2) + method("none", LOW, depth=8)
    items += method("mine", HIGH, val=0.7, depth=2)
    items += method("mine", MIDDLE, val=0.9, depth=8)
    assert [row["depth"] for row in rows(items, "methods")] == [2, 8]
    assert table(items)[2][2].startswith("**83.2 ± 1.0 (8)")


@pytest.mark.parametrize("state", ["missing", "not run", "failed", "partial"])
def test_ranks_come_only_from_data_sets_that_every_row_finished(state):
    items = method("none", LOW) + method("a", MIDDLE) + method("b", HIGH)
    items += method("none", HIGH, dataset="x") + method("a", LOW, dataset="x")
    begun = method("b", [0.99] * 3, dataset="x")
    items += {
        "missing": [],
        "not run": begun[:1],
        "failed": method("b", [float("nan")] * 3, dataset="x"),
        "partial": begun[:-2],
    }[state]
    none, a, b = table(items)[1:]
    assert [none[-1], a[-1], b[-1]] == ["3.00", "2.00", "**1.00**"]
    assert b[3] == {"missing": "not run", "partial": "99.0 n=1"}.get(state, state)
    assert none[3].startswith("**")
    assert "The ranks of gcn_b leave out x" in prose(items)


def test_a_pair_that_makes_no_sense_is_a_dash_and_costs_no_ranks():
    skipped = plan(protocol="fair", method="a", skipped=True)
    items = [*method("none", LOW), *method("b", HIGH), skipped]
    assert table(items)[2] == ["gcn_b", "a", "–"]
    assert [row["rank"] for row in rows(items, "methods")] == [2, None, 1]


def test_any_method_can_be_the_reference():
    items = repeated("a", LOW) + repeated("b", HIGH)
    assert "Set reference= to one of a, b." in prose(items)
    assert [row["verdict"] for row in rows(items, "methods", reference="b")] == ["hurts", None]
    with pytest.raises(InputError, match="reference must be one of a, b; got 'none'"):
        show(items, reference="none")


def test_a_methods_own_axes_are_rows_against_the_reference_of_its_shared_axes():
    items = []
    for hidden, scores in ((16, LOW), (64, HIGH)):
        items += method("none", scores, axes={"model.hidden": hidden})
        for scale in (1, 2):
            items += method("mine", MIDDLE, axes={"model.hidden": hidden, "method.scale": scale})
    assert [line[:2] for line in table(items)[4:]] == [
        ["gcn_b model.hidden=64", name]
        for name in ("Original", "mine method.scale=1", "mine method.scale=2")
    ]
    gains = [row["diff_mean"] for row in rows(items, "methods") if row["method"] == "mine"]
    assert [gain > 0 for gain in gains] == [True, True, False, False]
    assert [line[1] for line in table(items, by="method.scale")[1:4]] == [
        "Original",
        "1 method=mine",
        "2 method=mine",
    ]


@pytest.mark.parametrize(
    ("values", "reference"),
    [((128, 64), 64), ((128, 64), "64"), ((0.01, 0.0005), "5e-4"), ((True, False), "False")],
)
def test_an_ablation_takes_its_reference_as_text_or_as_a_value(values, reference):
    items = runs(HIGH, settings={"k": values[0]}) + runs(LOW, settings={"k": values[1]})
    found = rows(items, "methods", by="k", reference=reference)
    assert [(row["k"], row["verdict"]) for row in found] == [
        (values[1], None),
        (values[0], "helps"),
    ]


@pytest.mark.parametrize(
    ("by", "changed", "reference", "names"),
    [
        ("depth", {"depth": 16}, 4, ["4", "16"]),
        ("model", {"model": "gcnii"}, "gcn_b", ["gcn_b", "gcnii"]),
        ("sampler", {"sampler": "node", "drop_rate": 0.5}, None, ["Original", "node"]),
        ("drop_rate", {"drop_rate": 0.5}, None, ["0", "0.5 method=DropEdge"]),
    ],
)
def test_the_settings_of_a_cell_make_ablations_too(by, changed, reference, names):
    items = runs(LOW) + runs(HIGH, **changed)
    _, first, second = table(items, by=by, reference=reference)
    assert second[1].startswith(names[1]) and first[1] == names[0]
    assert second[2] == "**86.0 ± 1.0 ↑**"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "model.hidden"}, "add reference= with one of 16, 64"),
        ({"by": "model.hidden", "reference": 32}, "reference must be one of 16, 64"),
        ({"by": "model.hiden"}, "Did you mean model.hidden"),
        ({"by": "sampler"}, "No grid varied sampler"),
        ({"by": "depth", "table": "best"}, "use by= with methods"),
        (
            {"baseline": "gcn_b", "table": "methods"},
            "use baseline= with depth or best or cost or curve",
        ),
    ],
)
def test_a_wrong_request_names_the_fix(options, message):
    items = [run for size in (16, 64) for run in runs(LOW, settings={"model.hidden": size})]
    with pytest.raises(InputError, match=message):
        show(items, **options)


def test_a_sweep_can_check_by_sampler_before_it_trains():
    names = ("none", "dropedge", "feature")
    plans = [plan(protocol="fair", method=name) for name in names]
    items = [item for name in (*names, "mine") for item in method(name, LOW)]
    for each in (plans, items):
        found = table(each, by="sampler", reference="feature")
        assert [line[1].split()[0] for line in found[1:]] == ["Original", "feature", "uniform"]


def test_the_caption_warns_where_none_is_not_tuned():
    items = cell(LOW, HIGH)
    assert "not tuned" not in prose(items)
    assert "2 trials per search: the model alone is not tuned" in prose(
        cell(LOW, HIGH, protocol="paper")
    )


def test_a_plain_grid_says_what_else_a_method_changed():
    items = plain("none", LOW, {"model.batch_norm": False})
    items += plain("bn", HIGH, {"model.batch_norm": True})
    assert [line[:2] for line in table(items)[1:]] == [["gcn_b", "Original"], ["gcn_b", "bn"]]
    assert "gcn_b + bn differs from gcn_b in model.batch_norm." in prose(items)


def test_bold_and_marks_in_each_format():
    items = repeated("none", LOW) + repeated("mine", HIGH)
    assert "*86.0 ± 1.0 ↑*" in show(items)
    assert r"mine & \textbf{86.0$\pm$1.0$^\uparrow$} \\" in show(items, format="latex")
    assert "<mark>86.0 ± 1.0 ↑</mark>" in show(items, format="html")


@pytest.mark.slow
def test_latex_compiles_and_fits_whatever_the_methods_names(tmp_path):
    log = compile_latex(methods_sweep(("none", *NAMES)), "methods", tmp_path)
    assert max(map(float, re.findall(r"\(([\d.]+)pt too wide", log)), default=0) < 10
