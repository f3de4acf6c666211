from dataclasses import replace

import numpy as np
import pytest

from dropedge_lab.records import ENSEMBLE, Experiment
from dropedge_lab.report import Record, best_run, summarize
from dropedge_lab.report.aggregate.merging import merge
from dropedge_lab.report.records_file import read_records, records_csv
from tests.report.builders import advice, ensemble, plan, repeated, show, split

GRAPH, DEPTH, DROPPING = "The graph helped?", "Depth helped?", "DropEdge helped?"
BASE = np.array([0.70, 0.76, 0.73, 0.79, 0.72])
NOISE = np.array([0.01, -0.01, 0.0, 0.02, -0.02])


def arm(model, tests, depth=2, name="none", val=None, **place):
    val = float(np.mean(tests)) if val is None else val
    return repeated(name, tests, model=model, depth=depth, val=val, trials=8, **place)


def test_it_gives_the_model_its_score_and_the_next_command():
    rare = {"name": "a fraud", "validated": 40, "tested": 9}
    items = arm("trees_no_graph", BASE - 0.2, metric="roc_auc")
    found = advice(items, rare=rare, unlabelled=5)
    assert found.findings["Model"].startswith("An ensemble of trees (75%) and mlp-2 (25%), chosen")
    assert "trained again on all 900 known labels" in found.findings["Model"]
    assert "80.0% (95% interval 75.0% to 85.0%)" in found.findings["Score"]
    assert "scores 30.0%, and trees without the graph 54.0%" in found.findings["Score"]
    assert found.findings["Caution"].startswith("Only 9 test nodes")
    assert "nodes=unlabelled 'sort=a fraud'" in found.command
    assert max(map(len, found.text(60).splitlines()[1:-1])) <= 60


@pytest.mark.parametrize(
    ("gap", "verdict"),
    [(0.1, "Yes:"), (0.021, "Probably:"), (0.005, "No clear difference:"), (-0.1, "No, it hurt:")],
)
def test_each_verdict_on_the_graph(gap, verdict):
    items = arm("mlp", BASE - gap + NOISE) + arm("gcn_b", BASE)
    items += arm("gcn_b", BASE + NOISE, depth=8, val=0.1)
    assert advice(items).findings[GRAPH].startswith(verdict)


def test_validation_picks_the_sides_and_depth_is_asked_of_networks():
    items = arm("mlp", BASE) + arm("trees", BASE - 0.1, val=0.9) + arm("gcn_b", BASE + 0.1)
    found = advice(items + arm("gcnii", BASE + NOISE, depth=16)).findings
    assert found[GRAPH].endswith("for trees against mlp-2.")
    assert found[DEPTH].endswith("for gcnii-16 against gcn_b-2.")


def test_a_poor_model_does_not_speak_for_a_better_one_that_lacks_runs():
    items = arm("gcn_b", BASE) + arm("gcnii", BASE[:1], depth=16, val=0.74)
    poor, near = (arm("appnp", BASE - gap + NOISE, depth=8) for gap in (0.3, 0.01))
    assert advice(items + poor).findings[DEPTH].startswith("No verdict")
    assert advice(items + near).findings[DEPTH].endswith("for appnp-8 against gcn_b-2.")


def test_a_tuned_method_is_set_against_the_best_without_it_and_not_its_own_cells_collapse():
    items = arm("gcn_b", BASE - 0.3, 16) + arm("gcn_b", BASE + 0.001, 16, "dropedge")
    items += arm("gcn_b", BASE + NOISE) + arm("gcn_b", BASE - 0.1, name="dropedge")
    assert advice(items).findings[DROPPING].startswith("No clear difference")


def test_what_was_not_measured_is_not_claimed():
    few = advice(arm("mlp", BASE[:2] - 0.3) + arm("gcn_b", BASE[:2])).findings
    assert few[GRAPH].startswith("No verdict")
    waiting = plan(model="mlp", protocol="fair", method="none", trials=8, seeds=5)
    found = advice([*arm("gcn_b", BASE), waiting]).findings
    assert found[GRAPH].startswith("Not known")
    assert "1 of 2 candidates had no time" in found["Caution"]


@pytest.mark.parametrize(("trivial", "words"), [(0.78, "not shown to beat"), (0.75, "metric=")])
def test_an_accuracy_that_says_little_gets_a_caution(trivial, words):
    assert "Caution" not in advice(arm("mlp", BASE)).findings
    assert words in advice(arm("mlp", BASE), trivial=trivial).findings["Caution"]


def test_best_is_each_sweeps_last_ensemble_and_then_the_best_by_validation():
    items = arm("mlp", BASE) + arm("trees", BASE + 0.1)
    hasty, last = ensemble(items[1], val=0.99), ensemble(items[1], val=0.8)
    other = replace(ensemble(items[1], val=0.7, sweep="other"), test_score=1.0)
    found = split([*items, hasty, last, other])
    assert best_run(*found) is last
    assert best_run(*found, model="trees").model == "trees"
    assert best_run(*found, has_layers=True).model == "mlp"
    assert len(summarize(*found)) == 2


def test_a_dropped_candidate_is_never_the_best():
    dropped = arm("gcn_b", BASE + 0.1)
    dropped = [i if isinstance(i, Record) else replace(i, dropped="1% against 9%") for i in dropped]
    assert best_run(*split(dropped + arm("mlp", BASE))).model == "mlp"


def test_ensembles_survive_a_file_and_a_merge(tmp_path):
    items = arm("mlp", BASE)
    ours, theirs = ensemble(items[1], val=0.9), ensemble(items[1], val=0.7, sweep="other")
    file = tmp_path / "records.csv"
    file.write_text(records_csv({"auto": Experiment(*split([*items, ours]))}))
    merged = merge([read_records(file)["auto"], Experiment(*split([*items, theirs]))])
    assert sum(record.stage == ENSEMBLE for record in merged.records) == 2
    assert best_run(*merged).ensemble == ours.ensemble


def test_the_page_leads_with_it_and_keeps_a_users_text_as_text():
    items = arm("mlp", BASE)
    members = [{"study": "", "name": "<b>", "weight": 1, "is_refitted": False}]
    page = show([*items, ensemble(items[1], members=members)], format="html")
    assert page.index("&lt;b&gt;, chosen by validation. There was no time") < page.index("<table")


def test_a_tie_goes_to_the_simpler():
    both = arm("gcn_b", BASE) + arm("gcn_b", BASE, name="dropedge")
    assert best_run(*split(both)).method == "none"
    assert best_run(*split(both + arm("mlp", BASE))).model == "mlp"


def test_a_row_does_not_win_by_having_missed_the_hard_splits():
    def varied(model, vals):
        return [
            replace(item, val_score=vals[item.seed], varied_split=True)
            if isinstance(item, Record) and item.stage == "confirm"
            else item
            for item in arm(model, vals)
        ]

    whole = varied("mlp", [0.9, 0.6, 0.6])
    assert best_run(*split(whole + varied("gcn_b", [0.8]))).model == "mlp"
    assert "own random split" in " ".join(show(whole).split())
    assert best_run(*split(whole + varied("gcn_b", [0.95]))).model == "gcn_b"
