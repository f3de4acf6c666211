"""Tables for a paper: names and order, ticks, marks, labels, and joined experiments."""

import re

import numpy as np
import pytest

from dropedge_lab.errors import InputError
from dropedge_lab.records import Experiment
from dropedge_lab.report import TABLES
from dropedge_lab.report.aggregate.merging import check_joinable
from tests.report.builders import method, methods_sweep, plain, repeated, rows, runs, show, split
from tests.report.test_formats import compile_latex
from tests.report.test_layouts import HIGH, LOW
from tests.report.test_methods import MIDDLE, table

STYLE = """\
minesweeper: Mines
cora: Cora
gcnii: GCNII
gcn_b: GCN
mine: Mine (ours)
none: Plain
pairnorm:
"""
SWEEP = methods_sweep(("none", "dropedge", "pairnorm", "mine"))


@pytest.fixture
def style(tmp_path):
    (tmp_path / "style.yaml").write_text(STYLE, "utf-8-sig")
    return str(tmp_path / "style.yaml")


def test_a_style_gives_the_names_and_the_order(style):
    header, *found = table(SWEEP, style=style)
    assert [name.split()[0] for name in header[2:5]] == ["Mines", "Cora", "actor"]
    methods = ["Mine (ours)", "Plain", "PairNorm", "DropEdge"]
    assert [line[:2] for line in found] == [[a, b] for a in ("GCNII", "GCN") for b in methods]


@pytest.mark.parametrize("name", sorted(TABLES.keys() - {"candidates", "params"}))
def test_no_table_shows_a_typed_name_that_the_style_replaces(style, name):
    text = show(SWEEP, table=name, style=style)
    assert not re.findall(r"\b(?:gcn_b|gcnii|cora|minesweeper|mine|none|Original)\b", text)


def test_a_style_changes_no_figure(style):
    def figures(style):
        keys = ("run_ids", "diff_low", "verdict", "average_rank", "pooled_verdict")
        return sorted([row[key] for key in keys] for row in rows(SWEEP, "methods", style=style))

    assert figures(None) == figures(style)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- gcn_b\n", "no list of names"),
        ("names:\n  gcn_b: GCN\n", "no list of names"),
        ("gcn_b: a: b\n", "Cannot read style"),
        ("gcn_b: GCN\ngcnii: GCN\n", "two values of model 'GCN'"),
    ],
)
def test_a_wrong_style_is_refused(tmp_path, text, message):
    (tmp_path / "style.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        show(SWEEP, style=tmp_path / "style.yaml")


def test_an_ablation_of_joined_methods_has_a_column_of_ticks_for_each():
    items = [item for name in ("none", "a", "b", "b+a") for item in method(name, LOW)]
    ticks = [["a", "b"], ["✗", "✗"], ["✓", "✗"], ["✗", "✓"], ["✓", "✓"]]
    assert [line[1:3] for line in table(items)] == ticks
    for other in ("c", "a+b"):  # Ticks would hide the one, and confuse the other with b+a.
        assert table(items + method(other, LOW))[0][1] == "Method"


def test_switches_are_ticks_too():
    items = [
        r
        for a in (False, True)
        for b in (False, True)
        for r in runs(LOW, settings={"a": a, "b": b})
    ]
    found = [line[1:3] for line in table(items, by="b", reference=False)]
    assert found == [["a", "b"], ["✗", "✗"], ["✗", "✓"], ["✓", "✗"], ["✓", "✓"]]


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "html"])
def test_each_format_explains_the_marks_that_the_table_has_and_no_others(format):
    items = repeated("none", MIDDLE) + repeated("a", HIGH) + repeated("b", MIDDLE, val=0.3)
    text = " ".join(show(items, format=format).split())
    for meaning in ("the best mean", "shown to be better than Original", "collapsed runs"):
        assert meaning in text
    assert "worse than Original" not in text and "cannot be built" not in text


def test_latex_labels_each_table_and_keeps_advice_out_of_the_paper():
    items = [i for d in ("cora", "x") for n in ("none", "a") for i in method(n, LOW, dataset=d)]
    text = show(items, format="latex", name="My Paper")
    assert re.findall(r"\\label\{(.*)\}", text) == [
        "tab:my-paper-methods",
        "tab:my-paper-methods-pooled",
    ]
    assert [line[0] for line in text.splitlines() if "repeats=" in line] == ["%"]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"split": "public"}, r"splits \(full; public\) for cora"),
        ({"data_hash": "b"}, "data or test"),
    ],
)
def test_experiments_join_only_if_their_data_and_splits_agree(other, message):
    ours = Experiment(*split(method("none", LOW)))
    check_joinable({"a": ours, "b": Experiment(*split(method("a", LOW, dataset="x", **other)))})
    with pytest.raises(InputError, match=f"a and b cannot be joined: .*{message}"):
        check_joinable({"a": ours, "b": Experiment(*split(method("a", LOW, **other)))})


def nine_methods_on_six_graphs():
    rng, items = np.random.default_rng(0), []
    names = "none dropedge pairnorm nodenorm skipnode dropmessage virtual_node diffusion mine"
    for dataset in ("cora", "citeseer", "pubmed", "chameleon_filtered", "actor", "amazon_ratings"):
        for name in names.split():
            for depth in (2, 16):
                level = rng.normal(0.8, 0.02)
                scores = rng.normal(level, 0.004, 3).tolist()
                items += repeated(name, scores, val=level, dataset=dataset, depth=depth)
    return items


@pytest.mark.slow
def test_nine_methods_on_six_graphs_are_one_table_on_a_page_of_two_columns(tmp_path):
    log = compile_latex(nine_methods_on_six_graphs(), "methods", tmp_path, "twocolumn")
    assert "Overfull" not in log and "too large" not in log
    assert "continued" not in (tmp_path / "tables.tex").read_text()


def test_a_plain_grid_cannot_replace_a_tuned_baseline_in_a_join():
    tuned = Experiment(*split(method("none", HIGH) + method("mine", HIGH)))
    check_joinable({"a": tuned, "b": Experiment(*split(method("none", HIGH) + method("x", LOW)))})
    with pytest.raises(InputError, match="trained gcn_b at depth 4 with method=none on cora"):
        check_joinable({"a": tuned, "b": Experiment(*split(method("none", LOW, study="plain")))})


def test_a_plain_grid_is_one_table_even_if_some_graphs_have_several_splits():
    items = plain("none", LOW) + plain("a", HIGH)
    for name in ("none", "a"):
        items += method(name, LOW, dataset="texas", trials=0)
    assert table(items)[0][2:] == ["cora", "texas", "Average rank"]
    assert len(table(items)) == 3


def test_labels_differ_with_what_a_table_shows_and_not_with_its_style(style):
    def labels(**options):
        return {*re.findall(r"\\label\{(.*)\}", show(SWEEP, format="latex", **options))}

    assert labels().isdisjoint(labels(by="model", reference="gcn_b") | labels(dataset="cora"))
    assert labels(table="cost") == labels(table="cost", style=style)


def test_a_near_miss_in_a_style_gets_a_remark(capsys):
    show(SWEEP, style={"Cora": "Cora", "pubmed": "Pubmed"})
    assert (
        capsys.readouterr().err == "The style names Cora, which is not here. Did you mean cora?\n"
    )
