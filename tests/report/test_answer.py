"""The question and the answer that a report leads with, for each kind of sweep."""

import itertools
import re

import numpy as np
import pytest
from scipy import stats

from dropedge_lab.report import Reporter
from dropedge_lab.report.answer.findings import MOST_MARKS
from tests.report.builders import cell, ensemble, plain, plan, repeated, rows, run, runs, split

BASE = np.array([0.70, 0.76, 0.73, 0.79, 0.72])
NOISE = np.array([0.002, -0.002, 0.0, 0.001, -0.001])


def answer(items, **options):
    return Reporter(*split(items), **options).answers()[0]


def marks(forests):
    return [mark for forest in forests for mark in forest]


def sweep(gains, noise=NOISE, **place):
    """The model alone, and a method for each gain."""
    items = repeated("none", BASE, **place)
    return items + [
        i for name, g in gains.items() for i in repeated(name, BASE + g + noise, **place)
    ]


@pytest.mark.parametrize(
    ("gain", "noise", "reply", "sentence"),
    [
        (0.03, 1, "Yes.", "mine helps, by 3.0 points (95% interval 2.8 to 3.2)."),
        (-0.03, 1, "No.", "mine hurts, by 3.0 points (95% interval 2.8 to 3.2)."),
        (0.003, 1, "No, not by enough to matter.", "(95% interval 0.1 to 0.5), which is too small"),
        (0.02, 20, "Too close to call.", "ahead by 2.0 points (95% interval -1.9 to 5.9), which"),
        (-0.02, 20, "Too close to call.", "behind by 2.0 points (95% interval -1.9 to 5.9), which"),
    ],
)
def test_one_method(gain, noise, reply, sentence):
    found = answer(sweep({"mine": gain}, noise * NOISE))
    assert (found.question, found.reply) == ("Does mine help gcn_b on cora?", reply)
    assert sentence in found.sentence
    (mark,) = marks(found.forests)
    interval = stats.ttest_1samp(100 * (gain + noise * NOISE), 0).confidence_interval()
    assert (mark.value, *mark.interval, mark.margin) == pytest.approx((100 * gain, *interval, 1))


@pytest.mark.parametrize(
    ("items", "why"),
    [
        (cell(BASE, BASE + 0.1 + NOISE, protocol="paper"), "protocol paper"),
        (cell(BASE, BASE + 0.1 + NOISE), "a single search"),
        (plain("none", BASE[:2]) + plain("mine", BASE[:2] + 0.1), "too few seeds"),
        (plain("none", BASE) + plain("mine", [*BASE[:4] + 0.1, np.nan]), "Runs failed"),
    ],
)
def test_a_large_gain_with_no_verdict_does_not_win(items, why):
    found = answer(items)
    assert found.reply == "No verdict." and why in found.sentence
    assert [mark.verdict for mark in marks(found.forests)] == ["no verdict"]


def test_a_verdict_wins_and_the_best_mean_is_only_marked():
    found = answer(
        sweep({"sure": 0.02, "bad": -0.05}) + repeated("lucky", BASE + 0.04 + 40 * NOISE)
    )
    assert found.question == "Does bad, lucky or sure help gcn_b on cora?"
    assert found.reply == "It depends: better in 1 of 3 comparisons, and worse in 1."
    assert found.sentence.startswith("sure helps") and "bad hurts, by 5.0" in found.support[1]
    assert [mark.name for mark in marks(found.forests) if mark.tag] == ["lucky"]


@pytest.mark.parametrize("seed", range(8))
def test_it_says_what_the_tables_verdicts_say(seed):
    rng, items = np.random.default_rng(seed), []
    for dataset, name in itertools.product("xy", ("none", "a", "b")):
        spread = rng.choice([0.001, 0.02])
        items += plain(name, rng.normal(rng.choice([0.7, 0.72]), spread, 4), dataset=dataset)
    table = [row for row in rows(items, "methods") if row["verdict"]]
    found = answer(items)
    plotted = {(m.heading, m.name): m.verdict for m in marks(found.forests) if not m.detail}
    assert plotted == {(row["dataset"], row["method"]): row["verdict"] for row in table}
    helps = any("helps" in (row["verdict"], row["pooled_verdict"]) for row in table)
    assert bool(re.search("yes|depends", found.reply.lower())) == helps


def test_of_very_many_it_shows_both_ends_and_says_how_many():
    gains = {f"m{number}": (number - 3) / 50 for number in range(9)}
    found = answer([item for name in "wxyz" for item in sweep(gains, dataset=name)])
    assert found.question == "Does any of 9 methods help gcn_b on 4 graphs?"
    first = marks(found.forests)
    assert len(first) <= MOST_MARKS and len(marks(found.in_full)) == 36 + 9
    for end, verdict in (("best", "helps"), ("worst", "hurts")):
        own = [mark.verdict for mark in first if mark.heading == f"The 5 {end} of 36 comparisons"]
        assert own == [verdict] * 5


def test_a_pool_does_not_answer_for_graphs_that_are_not_shown():
    items = sweep({"mine": 0.1}, dataset="x") + sweep({"mine": 0.0}, dataset="y")
    assert len(marks(answer(items).forests)) == 3
    assert answer(items, dataset="y").reply == "No, not by enough to matter."


def test_a_sweep_cut_short_says_so_and_gives_no_final_no():
    waiting = plan(protocol="fair", method="later", trials=2, seeds=5)
    found = answer([*sweep({"a": -0.05, "b": 0}), waiting])
    assert found.reply == "No clear winner."
    assert found.cautions == ["The sweep is incomplete: of 4 results, 1 not run."]
    assert answer([waiting]).reply == "No result yet."


def test_another_setting_or_a_baseline_changes_the_question():
    items = runs(BASE) + runs(BASE + 0.05 + NOISE, depth=8) + runs(BASE - 0.1 + NOISE, model="mlp")
    found = answer(items, by="depth", reference=4)
    assert found.question == "Does depth=8 beat depth=4 for gcn_b on cora?"
    assert found.sentence.startswith("depth=8 beats depth=4, by 5.0 points")
    found = answer(items, baseline="gcn_b")
    assert found.question == "Does mlp beat gcn_b on cora?"
    assert found.sentence.startswith("mlp loses to gcn_b, by 10.0 points")


def test_a_curve_names_each_value_even_the_one_that_changes_nothing():
    key = "dataset.label_share"
    items = sweep({"mine": 0.0}, axes={key: 0.5}) + sweep({"mine": 0.05}, axes={key: 1.0})
    found = answer(items, along=key)
    assert found.question == f"Does mine help gcn_b on cora, as {key} changes?"
    assert found.sentence.startswith("mine helps on cora (label_share=1), by 5.0")


def test_errors_fall_and_each_unit_has_its_own_plot():
    items = sweep({"mine": 0.0})
    for name, size in (("houses", 1e4), ("rents", 10)):
        place = {"dataset": name, "metric": "rmse", "majority_score": 2 * size, "data_hash": name}
        items += plain("none", size * BASE, **place)
        items += plain("mine", size * (BASE - 0.1 + NOISE), **place)
    found = answer(items)
    errors = {f[0].axis: (f[0].value, f[0].margin) for f in found.forests if "Fall" in f[0].axis}
    assert [*errors.values()] == [pytest.approx((1000, 200)), pytest.approx((1, 0.2))]
    assert "1000 in RMSE (95% interval 980 to 1020)" in answer(items, dataset="houses").sentence


def test_with_no_method_validation_chooses_and_nothing_wins():
    found = answer([run(test=0.812)])
    assert (found.question, found.reply) == ("How well does gcn_b do on cora?", "")
    assert found.sentence == "gcn_b at depth 4 has a test accuracy of 81.2% (1 seed)."
    found = answer(runs(BASE + 0.1, val=0.5) + runs(BASE, model="mlp", val=0.6))
    assert found.reply.startswith("No verdict") and found.sentence.startswith("mlp at depth 4")
    assert "baseline=mlp" in found.support[0]
    many = answer([run(model=f"m{number}", val=number / 40) for number in range(30)])
    assert [mark.name for mark in marks(many.forests)][::9] == ["m29", "m0"]
    assert len(marks(many.in_full)) == 30


def test_auto_leads_with_its_recommendation_and_plots_what_helped():
    items = repeated("none", BASE - 0.1 + NOISE, model="mlp", depth=2) + repeated("none", BASE)
    (found,) = Reporter(*split([*items, ensemble(items[1])])).answers()
    assert found.reply == "Use an ensemble of 2 models." and "80.0% (95% interval" in found.sentence
    assert [(m.name, m.text, m.verdict) for m in marks(found.forests)] == [
        ("The graph", "+10.0", "helps")
    ]
    assert found.findings["Depth helped?"].startswith("Not known") and "predict" in found.command
