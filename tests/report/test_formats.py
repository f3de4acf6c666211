import csv
import html
import io
import re
import shutil
import subprocess
from collections import Counter

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from dropedge_lab.report import TABLES
from tests.report.builders import cell, paper_sweep, rows, run, show

NAMES = [
    "<b>x</b>",
    "a_b_ *c* `d` ~~e~~",
    "50% & #1 $x$ ^{y}",
    "a|b\\|c\\",
    "=1+1",
    "[x](y) ![z](y) &amp;",
    "[1]",
    "*star",
    "\\input{x}--\"'",
    "région ą 图 🙂",
]


def named(name):
    """Runs with `name` wherever a user's text can be."""
    fields = {"dataset": name, "model": name, "command": f"train 'dataset.name={name}'"}
    return [
        run(settings={name: name}, **fields),
        run(settings={name: "x"}, drop_rate=0.5, **fields),
        run(settings={name: "y"}, status="failed", reason=name, **fields),
    ]


def numbers(text):
    return Counter(re.findall(r"[-+]?\d+\.\d+", text))


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("width", [50, 80, 100])
def test_text_fits_its_width_and_loses_no_number(table, width):
    items = paper_sweep(seeds=3) + cell([0.3, 0.5, 0.9], [0.9, 0.1], depth=128, val=0.1)
    text = show(items, table=table, width=width)
    assert max(map(len, text.splitlines())) <= width
    assert numbers(text) >= numbers(show(items, table=table, width=1000))


def test_the_papers_tables_fit_a_terminal_in_one_piece():
    assert show(paper_sweep(), table="depth", width=100).count("\n─") == 2
    assert show(paper_sweep(), table="best", width=80).partition("pooled")[0].count("\n─") == 2


@pytest.mark.parametrize("name", [*NAMES, "[bold]x[/bold] [/] :smile:"])
def test_names_stay_whole_in_a_text_table(name):
    assert re.search(f"^{re.escape(name)} +80.0", show([run(model=name)]), re.MULTILINE)
    narrow = show(named(name), table="methods", width=40)
    assert "…" not in narrow and all(word in narrow for word in name.split())


def test_text_is_the_same_in_any_terminal(monkeypatch):
    items = paper_sweep(seeds=3)
    usual = show(items, table="depth", width=140)
    for name, value in {"TERM": "dumb", "FORCE_COLOR": "1", "COLUMNS": "20"}.items():
        monkeypatch.setenv(name, value)
    assert show(items, table="depth", width=140) == usual


def test_wide_characters_keep_the_columns_straight():
    lines = show([run(model="图卷积网络"), run(model="abc")]).splitlines()
    assert len({cell_len(line) for line in lines if "80.0" in line}) == 1


@pytest.mark.parametrize("format", ["text", "markdown", "csv", "latex"])
def test_control_characters_are_spelt_out(format):
    text = show(named("one\ntwo\x1b[31m"), table="params", format=format)
    assert "\x1b" not in text
    assert "one\n" not in text


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("table", TABLES)
def test_names_stay_text_in_markdown(name, table):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    page = parser.render(show(named(name), table=table, format="markdown"))
    plain = parser.render(show(named("plain"), table=table, format="markdown"))
    assert sorted(re.findall("<[^>]*>", page)) == sorted(re.findall("<[^>]*>", plain))
    assert html.unescape(page).count(name) == plain.count("plain")


@pytest.mark.parametrize("name", NAMES)
def test_names_are_exact_in_text_and_json(name):
    assert f"{name}, full split" in show(named(name))
    assert rows(named(name))[0]["dataset"] == name


@pytest.mark.parametrize("name", ["=1+1", "+1", "-a", "@SUM(1)", " =1"])
def test_csv_holds_no_formula(name):
    found = next(csv.DictReader(io.StringIO(show(named(name), table="params", format="csv"))))
    assert found["dataset"] == f"'{name}"
    assert f"'{name}" in found


def test_csv_has_the_json_rows_with_numbers_left_as_numbers():
    items = cell([0.9, 0.8, 0.85], [0.7, 0.7, 0.7])
    found = list(csv.DictReader(io.StringIO(show(items, table="depth", format="csv"))))
    expected = rows(items)
    assert list(found[1]) == list(expected[1])
    assert float(found[1]["diff_mean"]) == expected[1]["diff_mean"] < 0
    assert found[1]["run_ids"].split() == expected[1]["run_ids"]


def test_latex_writes_minus_signs_and_escapes_names():
    text = show(cell([0.9, 0.8, 0.85], [0.7, 0.7, 0.7], model="a_b 5%"), format="latex")
    assert r"a\_b 5\% & 85.0$\pm$5.0 (4)" in text
    assert r"$-$15.0 {[}$-$27.4,$-$2.6{]}" in text


def compile_latex(
    items, table, folder, page="onecolumn", packages="booktabs,graphicx", along="depth"
):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    baseline = "gcn" if table in ("depth", "best") else None
    options = {"along": along} if table == "curve" else {}
    tables = show(items, table=table, format="latex", baseline=baseline, **options)
    (folder / "tables.tex").write_text(tables, encoding="utf-8")
    (folder / "paper.tex").write_text(
        rf"\documentclass[{page}]{{article}}\usepackage{{{packages}}}"
        r"\begin{document}\input{tables}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=120)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log[-2000:]
    return log


@pytest.mark.slow
@pytest.mark.parametrize("table", TABLES)
def test_latex_compiles_whatever_the_names(table, tmp_path):
    items = [run for name in [*NAMES, "gcn"] for run in named(name)]
    compile_latex(items, table, tmp_path, packages="booktabs", along=NAMES[0])
    assert b"Missing character" not in (tmp_path / "paper.log").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("table", TABLES)
def test_latex_fits_the_page(table, tmp_path):
    items = paper_sweep(("cora", "citeseer", "pubmed"))
    axes = {"normalization": "first_order", "train.weight_decay": 0.0005, "model.batch_norm": True}
    for number in range(12):
        items += cell([0.2], [0.3], dataset="pubmed", model=f"m{number}", val=0.1, axes=axes)
    log = compile_latex(items, table, tmp_path)
    assert "Float too large" not in log
    assert max(map(float, re.findall(r"\(([\d.]+)pt too wide", log)), default=0) < 10
