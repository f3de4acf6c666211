"""`table=results`, and the file of records behind it."""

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
from tests.report.builders import method, paper_sweep, run, runs, show, split

LOW, HIGH = [0.80, 0.81, 0.805, 0.802], [0.85, 0.862, 0.854, 0.853]


def page(**sweeps):
    return results_page({name: Experiment(*split(items)) for name, items in sweeps.items()})


def test_the_page_has_the_ordinary_tables_of_each_sweep_that_ran():
    items = paper_sweep(depths=(2, 4), seeds=3)
    text = page(backbones=items, chen_table2=[], quickstart=runs(LOW))
    assert re.findall("^## (.*)", text, re.MULTILINE) == ["backbones"]
    assert all(show(items, table=table, format="markdown") in text for table in ("best", "depth"))


def test_a_method_is_not_judged_against_a_depth_at_which_it_did_not_run():
    items = method("none", HIGH, depth=2, val=0.9) + method("none", LOW, depth=16, val=0.8)
    text = page(what_helps_depth=items + method("pairnorm", LOW[::-1], depth=16))
    assert "| Gain |  | +0.0 |" in text and not re.search("hurts|↓", text)


def test_each_sweep_names_its_own_commits_and_hardware_as_text():
    text = page(
        huang_table6=runs(LOW, commit="abc123", hardware="<b>Chip"),
        huang_dropout=runs(LOW, commit="def456", hardware="Card"),
    )
    before, after = text.split("## huang_dropout")
    assert "Commit: abc123. Hardware: &lt;b&gt;Chip." in before
    assert "Commit: def456. Hardware: Card." in after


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
