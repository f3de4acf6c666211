"""The results page, its claims, and the file of records behind it."""

import csv
import io
import re
from dataclasses import replace

import pytest

from dropedge_lab.errors import InputError
from dropedge_lab.records import Experiment
from dropedge_lab.report import report
from dropedge_lab.report.papers import results_page
from dropedge_lab.report.records_file import read_records, records_csv
from tests.report.builders import cell, paper_sweep, run, runs, searched, split

LOW, HIGH = [0.80, 0.81, 0.805, 0.802], [0.85, 0.862, 0.854, 0.853]
LIKE_LOW = [0.81, 0.80, 0.80, 0.806]
FAIR = "DropEdge helps when the original is tuned as hard"


def page(**experiments):
    return results_page({name: Experiment(*split(items)) for name, items in experiments.items()})


def finding(text, claim):
    return re.search(rf"^- \*\*{re.escape(claim)}[^*]*\*\*: (.*)$", text, re.MULTILINE)[1]


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([(LOW, HIGH), (LOW, HIGH)], "holds where tested. Shown in 2 of 2"),
        ([(LOW, HIGH), (LOW, LIKE_LOW)], "holds in part. Shown in 1 of 2"),
        ([(LOW, LIKE_LOW)], "no evidence. Shown in 0 of 1"),
        ([(LOW, HIGH), (HIGH, LOW)], "does not hold. Shown in 1 of 2"),
        ([(HIGH, LOW)], "does not hold. Shown in 0 of 1 comparison on cora, and the opposite in 1"),
    ],
)
def test_a_claim_gets_the_verdict_that_its_differences_support(pairs, expected):
    items = [item for depth, pair in enumerate(pairs, 4) for item in cell(*pair, depth=depth)]
    assert finding(page(backbones_fair=items), FAIR).startswith(expected)


def test_a_claim_says_which_way_its_differences_lean():
    items = cell(LOW, HIGH, depth=4) + cell(LOW, HIGH, depth=8) + cell(HIGH, LOW, depth=16)
    gain = 100 * (sum(HIGH) - sum(LOW)) / len(LOW) / 3
    assert finding(page(backbones_fair=items), FAIR).endswith(
        f"The difference is positive in 2, and {gain:+.1f} points on average."
    )


def test_two_seeds_test_nothing():
    assert FAIR in finding(page(backbones_fair=cell(LOW[:2], HIGH[:2])), "Not tested")


def test_depth_is_judged_against_the_shallow_depth_that_validation_chose():
    original = {"protocol": "paper", "arm": "original"}
    items = searched(HIGH, depth=2, val=0.7, **original) + searched(LOW, depth=4, **original)
    items += searched(LIKE_LOW, depth=32, **original)
    assert finding(page(backbones=items), "Plain GCNs lose").startswith("no evidence")


def test_samplers_and_models_are_compared_in_the_claimed_direction():
    samplers = runs(HIGH, drop_rate=0.5) + runs(LOW, drop_rate=0.5, sampler="glasso")
    samplers += runs(LOW, drop_rate=0.5, sampler="feature")
    public = {"split": "public", "protocol": "paper", "arm": "original"}
    models = searched(HIGH, model="gcnii", depth=64, **public) + searched(LOW, **public)
    depths = searched(HIGH, model="gcnii", depth=64, **public)
    depths += searched(LOW, model="gcnii", depth=2, **public)
    text = page(
        huang_tables4_5=samplers, huang_table6=samplers, chen_table2=models, chen_table3=depths
    )
    assert finding(text, "DropEdge beats a random").startswith(
        "holds where tested. Shown in 1 of 1"
    )
    assert finding(text, "Dropping by features").startswith("does not hold")
    assert finding(text, "GCNII beats").startswith("holds where tested. Shown in 1 of 1")
    assert finding(text, "GCNII gains").startswith("holds where tested.")
    assert "| gat | not run |" in text


def test_ours_stands_beside_the_published_figure_and_the_rest_is_not_run():
    text = page(backbones=cell(HIGH, HIGH[::-1], protocol="paper"))
    # The paper has 85.5 and 87.6, and our interval is 85.475 ± 3.182 · 0.512 / 2.
    assert "| gcn\\_b | 85.5 [84.7, 86.3] (4) | 85.5 [84.7, 86.3] (4) |" in text
    assert finding(text, "The accuracies in Huang").startswith(
        "holds in part. Our interval reaches 1 of 2 published figures on cora, and our mean 0;"
        " our means differ from them by -1.1 points"
    )
    assert "| Original | not run | 85.5 ± 0.5 | not run |" in text
    assert "citeseer, pubmed: not run." in text
    assert "On cora, only these depths were run: gcn\\_b 4." in text


def test_each_table_names_its_own_commits_and_hardware_as_text():
    text = page(
        huang_table6=runs(LOW, commit="abc123", hardware="<b>Chip"),
        huang_dropout=runs(LOW, commit="def456", hardware="Card"),
    )
    before, after = text.split("## Dropout")
    assert "8 trainings, search trials included." in before
    assert "Commit: abc123. Hardware: &lt;b&gt;Chip." in before
    assert "Commit: def456. Hardware: Card." in after


def test_the_two_ways_of_dropping_get_a_paired_interval():
    items = runs(LOW, drop_rate=0.5) + runs(HIGH, drop_rate=0.5, sampler="feature")
    # The differences are 5.0, 5.2, 4.9 and 5.1: their mean ± 3.182 · 0.129 / 2.
    assert re.search(r"paired by seed: \+5\.[01] \\?\[\+4\.8, \+5\.3", page(huang_table6=items))


def test_no_results_is_an_error():
    with pytest.raises(InputError, match="reproduce"):
        page(quickstart=runs(LOW))


def saved(tmp_path, text):
    (tmp_path / "runs.csv").write_bytes(text.encode())
    return read_records(tmp_path / "runs.csv")


def test_a_file_of_records_gives_the_same_tables(tmp_path):
    items = [*paper_sweep(depths=(2, 4), seeds=3), run(model="gat", status="failed", reason="Bad")]
    experiments = {"backbones_fair": Experiment(*split(items))}
    text = records_csv(experiments)
    for variant in (text, "\ufeff" + text.replace("\n", "\r\n") + ",,,\r\n\r\n"):
        read = saved(tmp_path, variant)
        assert results_page(read) == results_page(experiments)
        assert report(*read["backbones_fair"], format="json") == report(
            *split(items), format="json"
        )


@pytest.mark.parametrize("text", ["=1+1", "007", "true", "1e3", '"a",b', "a\nb", "-", "région"])
def test_text_survives_the_file_and_is_no_formula(tmp_path, text):
    settings = {"model.skip": text, "train.patience": None, "model.fan_out": [1, 2]}
    record = run(dataset=text, axes={"normalization": text}, settings=settings, command="")
    written = records_csv({text: Experiment([record, replace(record)], [])})
    assert saved(tmp_path, written) == {text: ([record], [])}
    assert not any(
        c.startswith(("=", "-")) for row in csv.reader(io.StringIO(written)) for c in row
    )


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text.replace(",", ";"), "between commas"),
        (lambda text: text.replace("0.8", "high"), "line 2"),
        (lambda text: text.replace("cora", ""), "line 2"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, edit, cause):
    with pytest.raises(InputError, match=cause):
        saved(tmp_path, edit(records_csv({"one": Experiment([run()], [])})))
