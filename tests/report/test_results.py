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
from dropedge_lab.report.papers.evidence import Evidence
from dropedge_lab.report.papers.findings import findings
from dropedge_lab.report.records_file import read_records, records_csv
from tests.report.builders import cell, paper_sweep, run, runs, searched, split

LOW, HIGH = [0.80, 0.81, 0.805, 0.802], [0.85, 0.862, 0.854, 0.853]
LIKE_LOW = [0.81, 0.80, 0.80, 0.806]
FAIR = "DropEdge helps when the original is tuned as hard"
HEADLINES = {
    "holds where tested": FAIR,
    "holds in part": "DropEdge sometimes helps even when the original is tuned as hard",
    "no evidence": f"We find no evidence that {FAIR}",
    "does not hold": f"Our results go against the claim that {FAIR}",
}


def recorded(sweeps):
    return {name: Experiment(*split(items)) for name, items in sweeps.items()}


def page(**sweeps):
    return results_page(recorded(sweeps))


def finding(claim, **sweeps):
    """The verdict on the claim that starts with these words, and its text on the page."""
    (found,) = (f for f in findings(Evidence(recorded(sweeps))) if f.claim.startswith(claim))
    assert f"\n- {found.text}\n" in page(**sweeps)
    return found.verdict, found.text


@pytest.mark.parametrize(
    ("pairs", "verdict", "figures"),
    [
        ([(LOW, HIGH), (LOW, HIGH)], "holds where tested", "clear in both comparisons."),
        ([(LOW, HIGH), (LOW, LIKE_LOW)], "holds in part", "1 of 2 comparisons, clearly so in 1,"),
        ([(LOW, LIKE_LOW)], "no evidence", "single comparison, and the difference could be chance"),
        (
            [(LOW, HIGH), (HIGH, LOW)],
            "does not hold",
            "1 of 2 comparisons, clearly so in 1, and clearly behind in 1.",
        ),
        ([(HIGH, LOW)] * 2, "does not hold", "none of 2 comparisons, and clearly behind in 2."),
        (
            [(HIGH, LOW)],
            "does not hold",
            "On Cora, the mean loss is then 5.0 points. That is a single comparison, and the"
            " difference is clear.",
        ),
    ],
)
def test_a_claim_gets_the_verdict_that_its_differences_support(pairs, verdict, figures):
    items = [item for depth, pair in enumerate(pairs, 4) for item in cell(*pair, depth=depth)]
    found, text = finding(FAIR, backbones_fair=items)
    assert found == verdict
    assert text.startswith(f"**{HEADLINES[verdict]}.**") and figures in text


def test_a_claim_says_which_way_its_differences_lean():
    items = cell(LOW, HIGH, depth=4) + cell(LOW, HIGH, depth=8) + cell(HIGH, LOW, depth=16)
    gain = 100 * (sum(HIGH) - sum(LOW)) / len(LOW) / 3
    _, text = finding(FAIR, backbones_fair=items)
    assert f"mean gain is then {gain:.1f} points. DropEdge is ahead in 2 of 3 comparisons" in text


def test_two_seeds_test_nothing():
    text = page(backbones_fair=cell(LOW[:2], HIGH[:2]))
    (item,) = re.findall(r"^- .*", text.split("## The papers' protocol")[1], re.MULTILINE)
    assert item.startswith("- **We have not tested**") and FAIR in item


def test_a_verdict_stands_beside_the_corrected_p_value_that_decides_it():
    low, marginal = [0.80, 0.81, 0.82], [0.816, 0.83, 0.847]  # p = 0.0225
    items = [item for depth in (4, 8, 16) for item in cell(low, marginal, depth=depth)]
    text = page(backbones_fair=items + cell(LOW[:2], HIGH[:2], depth=2))
    assert re.search(
        r"\| GCN with bias \| 8 \|.* \[\+0.7, \+3.5\] \| 0.068 \| no evidence \|", text
    )
    assert re.search(r"\| GCN with bias \| 2 \|.* \|  \| too few seeds \|", text)
    assert "GCN with bias at depth 16, the interval excludes zero but" in text


def test_depth_is_judged_against_the_shallow_depth_that_validation_chose():
    original = {"protocol": "paper", "method": "none"}
    items = searched(HIGH, depth=2, val=0.7, **original) + searched(LOW, depth=4, **original)
    items += searched(LIKE_LOW, depth=32, **original)
    assert finding("plain GCNs lose", backbones=items)[0] == "no evidence"


def test_samplers_and_models_are_compared_in_the_claimed_direction():
    samplers = runs(HIGH, drop_rate=0.5) + runs(LOW, drop_rate=0.5, sampler="glasso")
    samplers += runs(LOW, drop_rate=0.5, sampler="feature")
    public = {"split": "public", "protocol": "paper", "method": "none"}
    models = searched(HIGH, model="gcnii", depth=64, **public) + searched(LOW, **public)
    depths = searched(HIGH, model="gcnii", depth=64, **public)
    depths += searched(LOW, model="gcnii", depth=2, **public)
    sweeps = {"huang_tables4_5": samplers, "huang_table6": samplers}
    sweeps |= {"chen_table2": models, "chen_table3": depths}
    for claim, verdict, figures in [
        ("DropEdge beats a random", "holds where tested", "5.0 points higher"),
        ("dropping by features", "does not hold", "5.0 points lower"),
        ("GCNII beats", "holds where tested", "leads them by 5.0 points"),
        ("GCNII gains", "holds where tested", "5.0 points higher"),
    ]:
        found, text = finding(claim, **sweeps)
        assert found == verdict
        assert figures in text and text.endswith("single comparison, and the difference is clear.")
    assert "Not run: jknet, appnp, incepgcn, gcnii\\_star and gat." in page(**sweeps)


def test_ours_stands_beside_the_published_figure_and_the_rest_is_not_run():
    items = cell(HIGH, HIGH[::-1], protocol="paper")
    text = page(backbones=items)
    # The paper has 85.5 and 87.6, and our interval is 85.475 ± 3.182 · 0.512 / 2.
    assert "| gcn\\_b | 85.5 [84.7, 86.3] (4) | 85.5 [84.7, 86.3] (4) |" in text
    assert finding("we reach the accuracies in Huang", backbones=items) == (
        "holds in part",
        "**We reach only some of the accuracies in Huang et al.'s Table 2.** We match or beat none"
        " of the 2 published scores, but 1 lies within our 95% interval. On Cora we are 1.1"
        " points lower at the median.",
    )
    assert "| gcn\\_b | 4 | 85.5 [84.7, 86.3] |" in text and "| not run" not in text
    assert "Not run: gcn, resgcn, jknet and appnp." in text
    assert "Not run on citeseer and pubmed." in text
    assert "On cora, only these depths were run: gcn\\_b 4." in text


def test_a_table_by_depth_has_columns_once_most_of_them_are_filled():
    items = [i for depth in (2, 4, 8, 16) for i in cell(LOW, HIGH, protocol="paper", depth=depth)]
    assert "| Original |" + " 80.4 ± 0.4 |" * 4 + " not run |" * 2 in page(backbones=items)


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


def test_the_strong_baselines_have_a_section_once_they_have_run():
    grand = runs(HIGH, split="public", model="grand", depth=8, hardware="Card")
    grand += runs(LOW, split="public", model="grand", depth=5, dataset="pubmed", hardware="Card")
    gcnii = searched(LOW, model="gcnii", split="public", protocol="paper", method="none")
    before, after = page(chen_table2=gcnii, feng_grand=grand).split("## Strong baselines")
    assert "| 4 | 85.5 ± 0.5 | 85.4 ± 0.4 | Feng et al. 2020 | 80.4 ± 0.4 |" in after
    assert "| 4 | 80.4 ± 0.4 | 82.7 ± 0.6 | Feng et al. 2020 |  |" in after
    assert "average 1.1 points below" in before and "from -2.3 to +0.1 points" in before
    assert "Not run: grand on citeseer; classic" in after
    assert "Hardware: Card." in after and "grand" not in before
    assert "Strong baselines" not in page(huang_dropout=runs(LOW))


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
        (lambda text: text.replace(",", "|"), "must name experiment and stage"),
        (lambda text: text.replace("0.8", "high"), "line 2"),
        (lambda text: text.replace("cora", ""), "line 2"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, edit, cause):
    with pytest.raises(InputError, match=cause):
        saved(tmp_path, edit(records_csv({"one": Experiment([run()], [])})))
