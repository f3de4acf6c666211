import re

import pytest

from dropedge_lab.report import FORMATS, TABLES
from tests.report.builders import cell, paper_sweep, plan, rows, run, runs, searched, show

LOW, HIGH = [0.80, 0.81, 0.82], [0.85, 0.861, 0.869]
MARGINAL = [0.816, 0.83, 0.847]  # Against LOW, p = 0.023.


def recipes(*scores, **place):
    """A cell that is not searched, so that its seeds can earn a verdict."""
    return cell(*scores, trials=0, **place)


def cells_of(text, label):
    line = next(line for line in text.splitlines() if line.startswith(label + "  "))
    return re.split(r" {2,}", line)[1:]


def test_depth_table_has_both_arms_the_gain_and_the_papers_figures():
    skipped = [plan(protocol="fair", depth=1, method=m, skipped=True) for m in ("none", "dropedge")]
    items = cell(LOW, HIGH) + cell(LOW, [0.81, 0.83, 0.82], depth=8) + skipped
    text = show(items, table="depth")
    assert cells_of(text, "Original") == ["–", "81.0 ± 1.0", "81.0 ± 1.0"]
    assert cells_of(text, "DropEdge") == ["–", "86.0 ± 1.0", "82.0 ± 1.0"]
    assert cells_of(text, "Gain") == ["+5.0", "+1.0", "+3.0"]
    assert cells_of(text, "95% interval") == ["[+4.8, +5.2]", "[-1.5, +3.5]"]
    assert cells_of(text, "Published") == ["85.5 → 87.6", "78.7 → 85.8", "+4.6"]


def test_the_published_average_improvements_are_the_papers():
    text = show(paper_sweep(seeds=1), table="depth", width=200)
    found = re.findall(r"^Published .* (\+\S+)$", text, re.MULTILINE)
    # APPNP has none: ours includes depth 2, which the paper's leaves out.
    assert found == ["+2.8", "+2.7", "+2.2", "+1.2"]


def test_each_arms_best_depth_is_chosen_by_validation_alone():
    items = (
        searched([0.9], val=0.7, depth=2)
        + searched([0.6], val=0.8, depth=4)
        + searched([0.9], val=0.8, depth=8)
        + searched([0.5], val=0.8, depth=2, method="none")
        + searched([0.9], val=0.7, depth=4, method="none")
    )
    original, dropedge = rows(items, "best")
    assert (original["depth"], dropedge["depth"]) == (2, 4)
    assert dropedge["diff_mean"] == pytest.approx(0.1)
    assert cells_of(show(items), "gcn_b") == [
        "50.0 (2)",
        "60.0 (4)",
        "+10.0",
        "too few seeds",
        "87.6 (4)",
    ]


def test_several_data_sets_stand_side_by_side():
    text = show(searched([0.8]) + searched([0.9], dataset="pubmed", depth=8))
    assert cells_of(text, "gcn_b + DropEdge") == ["80.0 (4)", "90.0 (8)"]
    assert cells_of(text, "gcn_b + DropEdge, published") == ["87.6 (4)", "91.3 (4)"]


def test_every_protocol_but_the_papers_gets_a_verdict():
    items = (
        recipes(LOW, HIGH) + recipes(HIGH, LOW, model="gcn") + recipes(LOW, HIGH, protocol="paper")
    )
    items += runs(LOW) + runs(HIGH, drop_rate=0.5)
    found = {(r["protocol"], r["model"]): r["verdict"] for r in rows(items, "best") if r["verdict"]}
    assert found == {
        ("fair", "gcn_b"): "helps",
        ("fair", "gcn"): "hurts",
        ("none", "gcn_b"): "helps",
    }
    assert "Verdict" not in show(cell(LOW, HIGH, protocol="paper"))


def test_verdicts_are_corrected_across_data_sets():
    items = [i for name in ("a", "b", "c") for i in recipes(LOW, MARGINAL, dataset=name)]
    assert rows(recipes(LOW, MARGINAL), "best")[1]["verdict"] == "helps"
    assert rows(items, "best")[1]["verdict"] == "no evidence"


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "html"])
def test_an_interval_that_excludes_zero_beside_no_evidence_is_explained(format):
    items = recipes(LOW, MARGINAL, model="up") + recipes(MARGINAL, LOW, model="down")
    items += recipes(LOW, HIGH, model="clear") + recipes(LOW, LOW[::-1], model="unclear")
    text = " ".join(show(items, format=format).split())
    assert "Where an interval excludes zero the verdict can still be no evidence" in text
    assert "correction for making 4 comparisons at once" in text
    assert "excludes zero" not in show(items, format=format, model="clear")


def test_a_note_parts_names_that_hold_commas_with_semicolons():
    items = [plan(protocol="fair", model=model) for model in ("a, deep", "b")]
    assert "Not run (a, deep depth 4 DropEdge; b depth 4 DropEdge)" in show(items)


@pytest.mark.parametrize("table", ["depth", "best"])
def test_a_baseline_is_compared_arm_by_arm_and_survives_the_filter(table):
    items = cell(LOW, HIGH) + cell([0.7] * 3, [0.8] * 3, model="gcn") + cell(LOW, LOW, model="gat")
    found = rows(items, table, baseline="gcn", model="gcn_b")
    gaps = [row["baseline_diff_mean"] for row in found]
    assert gaps == [None, None, pytest.approx(0.11), pytest.approx(0.06)]
    assert "+11.0 [+8.5, +13.5]" in show(items, table=table, baseline="gcn")


def test_a_control_with_one_depth_and_arm_serves_for_all():
    items = cell(LOW, HIGH) + searched([0.6] * 3, model="mlp", depth=2, method="none")
    gaps = [row["baseline_diff_mean"] for row in rows(items, baseline="mlp")]
    assert gaps == [pytest.approx(0.21), pytest.approx(0.26), None]


def test_a_baseline_matches_shared_axes_and_takes_its_own_by_validation():
    items = [run(0, 0.9, settings={"lr": lr}) for lr in (1, 2)] + [
        run(0, test, val, model="gcn", settings={"lr": lr, "alpha": alpha})
        for lr, alpha, test, val in [(1, 1, 0.8, 0.5), (1, 2, 0.7, 0.6), (2, 1, 0.6, 0.9)]
    ]
    gaps = [row["baseline_diff_mean"] for row in rows(items, baseline="gcn")]
    assert gaps[-2:] == pytest.approx([0.2, 0.3])


def test_a_baseline_on_another_split_is_not_compared():
    items = [run(), run(model="gcn", split="public")]
    assert [row["baseline_diff_mean"] for row in rows(items, baseline="gcn")] == [None, None]
    assert "Nothing to compare" in show(items, baseline="gcn")


@pytest.mark.parametrize(
    ("change", "figure"),
    [
        ({}, 0.876),
        ({"split": "public"}, 0.82),
        ({"split": "random"}, None),
        ({"metric": "macro_f1"}, None),
        ({"dataset": "mine"}, None),
        ({"depth": 6}, None),
        ({"sampler": "node"}, None),
        ({"settings": {"sampler.layerwise": True}}, None),
    ],
)
def test_a_published_figure_needs_the_same_footing(change, figure):
    assert rows([run(drop_rate=0.5, **change)])[0]["published"] == figure


def test_a_published_oom_is_shown_and_is_no_number():
    items = [run(dataset="pubmed", model="incepgcn", depth=32)]
    assert cells_of(show(items, table="depth"), "Published") == ["OOM"]
    assert rows(items)[0]["published"] is None


@pytest.mark.parametrize(
    ("fields", "collapsed"),
    [
        ({"val": 0.3}, 1),
        ({"val": 0.302}, 0),
        ({"metric": "macro_f1", "val": 0.2, "majority_score": 0.1}, 0),
        ({"metric": "roc_auc", "val": 0.5, "majority_score": 0.5}, 1),
    ],
)
def test_a_run_no_better_than_the_majority_class_is_flagged(fields, collapsed):
    assert rows([run(**fields)])[0]["collapsed"] == collapsed
    assert ("80.0†" in show([run(**fields)])) == bool(collapsed)


def test_a_cell_with_other_seeds_shows_its_n():
    text = show(runs(LOW) + runs(LOW, depth=8) + runs(LOW[:2], depth=16), table="depth")
    assert "n=3 seeds, unless another n is shown" in " ".join(text.split())
    assert cells_of(text, "Original")[2] == "80.5 ± 0.7 n=2"


def test_params_give_the_settings_command_and_run_ids():
    items = searched(LOW)
    text = show(items, table="params")
    assert "Every row has train.lr=0.01.\nDropEdge has drop_rate=0.5 sampler=uniform." in text
    assert "\n  dropedge-lab train seed=0\n" in text
    assert all(item.run_id in text for item in items[-3:])
    (row,) = rows(items, "params")
    assert row["settings"] == {"train.lr": 0.01, "sampler": "uniform"}
    assert row["command"] == "dropedge-lab train seed=0"


def test_building_a_new_graph_is_timed_apart_from_training():
    text = show([run(sampler="glasso", drop_rate=0.5, rewire_seconds=95.27)], table="time")
    assert re.search(r"glasso 0.5 +95.27 +2.00 +100 +20.0\n", text)
    assert "New" not in show([run(rewire_seconds=0.0)], table="time")


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("format", ["text", "markdown", "latex"])
def test_every_table_states_its_trials_seeds_and_split(table, format):
    text = " ".join(show(cell(LOW, HIGH, trials=7), table=table, format=format).split())
    for fact in ("7 trials", "n=3 seeds", "full split"):
        assert fact in text


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("format", FORMATS)
def test_a_sweep_with_no_results_yet_still_has_a_table(table, format):
    assert "not run" in show([plan(protocol="fair", study="s")], table=table, format=format)
