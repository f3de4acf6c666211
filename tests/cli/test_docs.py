"""The manual: its commands run, its links lead somewhere, and its tables are the generated ones."""

import os
import re
import runpy
import shlex
import shutil
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import dropedge_lab
from dropedge_lab.datasets.benchmarks import BENCHMARKS
from dropedge_lab.lab.sweep.cell import Cell
from tests.datasets.stand_ins import real_graph, write_ogb
from tests.lab.harness import COMPOSER

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These name another machine, a download, a large graph, or what has a test of its own.
ELSEWHERE = re.compile(
    r"cluster=|tracking_uri=|dataset=pyg|nodes=232965|--config-dir|mine/|new_edges|^ui"
)
SMALL = {"train.epochs": 2, "workers": 1, "threads": 1}
SETTINGS = ["normalization", "model.hidden", "model.dropout", "train.lr", "train.weight_decay"]
FEW = {"trials": 1, "seeds": 1}


def commands(page, everywhere=False):
    text = page.read_text("utf-8")
    for name, value in re.findall(r'^([A-Z]+)="([^"]*)"', text, re.MULTILINE):
        text = text.replace(f"${name}", " ".join(value.split()))
    blocks = "".join(re.findall(r"^```\w*\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    lines = re.findall(r"^dropedge-lab (.*)", blocks, re.MULTILINE)
    kept = (line for line in lines if everywhere or not ELSEWHERE.search(line))
    return [shlex.split(line, comments=True) for line in kept]


def with_small_budget(words):
    if words[0] not in ("train", "sweep"):
        return words
    given = {word.partition("=")[0] for word in words}
    budget = SMALL | {key: FEW[key] for key in FEW if words[0] == "sweep" or key in given}
    if "trials" in budget:
        budget |= FEW
    kept = [word for word in words if word.partition("=")[0] not in budget]
    kept = [word.replace("range(5)", "range(1)") for word in kept]
    return kept + [f"{key}={value}" for key, value in budget.items()]


def lay_out_files(words):
    """Put in the current folder the files that a command names."""
    Path("edges.csv").write_text("".join(f"n{i},n{(i + 1) % 20}\n" for i in range(20)))
    rows = "".join(f"n{i},{i * i},{'ab'[i % 2]}\n" for i in range(20))
    Path("nodes.csv").write_text(f"id,views,topic\n{rows}")
    papers = nx.cycle_graph(20)
    nx.set_node_attributes(papers, dict(enumerate("ab" * 10)), "topic")
    nx.write_graphml(papers, "papers.graphml")
    shutil.copytree(ROOT / "docs", "docs", dirs_exist_ok=True)
    write_ogb(Path("dataset/ogbn_arxiv"))
    for name in BENCHMARKS:
        if re.search(rf"[=,]{name}(_given|[ ,]|$)", " ".join(words)):
            real_graph(name)
    samples = r"=(PTBR\S+|minesweeper\.npz|chameleon_directed\.npz|(?:us_counties|humloc)/\S+)"
    for name in re.findall(samples, " ".join(words)):
        sample = next(Path(os.environ.get("DROPEDGE_LAB_DATA", "absent")).rglob(name), None)
        if sample is None:
            pytest.skip(f"no {name} under DROPEDGE_LAB_DATA")
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copyfile(sample, name)


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda page: page.name)
def test_the_commands_run(page, cli, store):
    shutil.copytree(store, "runs")
    script = commands(page)
    if script[0][0] not in ("train", "sweep", "describe"):  # The page begins by reading a run.
        script.insert(0, ["train"])
    for words in script:
        lay_out_files(words)
        status, _, error = cli(*with_small_budget(words))
        assert status == 0, f"{shlex.join(words)}: {error}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_pages_that_code_and_notebooks_name_exist():
    patterns = ("dropedge_lab/**/*.py", "benchmarks/*.py", "conf/**/*.yaml", "notebooks/*.ipynb")
    texts = (path.read_text("utf-8") for pattern in patterns for path in ROOT.glob(pattern))
    named = {found for text in texts for found in re.findall(r"(docs/[\w-]+\.md)#?([\w-]*)", text)}
    assert ("docs/start.md", "five-words") in named
    for file, anchor in named:
        assert (ROOT / file).exists() and (not anchor or anchor in anchors(ROOT / file)), file


def test_the_reference_has_the_current_settings():
    page = (ROOT / "docs/reference.md").read_text("utf-8")
    refreshed = runpy.run_path(ROOT / "docs/reference.py")["refreshed"]
    assert refreshed(page) == page, "Run python docs/reference.py."
    assert refreshed(page.replace("`train.lr=", "`train.rate=")) == page


def test_the_python_page_lists_every_public_name():
    page = (ROOT / "docs/python.md").read_text("utf-8")
    assert {*dropedge_lab.__all__} <= {*re.findall(r"`(\w+)`", page)}


@pytest.mark.parametrize("name", [n for n in COMPOSER.options("recipe") if "_tuned" in n])
def test_a_tuned_recipe_is_the_best_by_validation_and_says_what_it_scored(name, reruns):
    cell = Cell(COMPOSER, {"recipe": name})
    place = cell.place()
    own = reruns[(reruns.dataset == place["dataset"]) & (reruns.model == place["model"])]
    same = ["experiment", "study", "method", "winner", "depth", "drop_rate", *SETTINGS]
    means = own.groupby(same, dropna=False)[["val_score", "test_score"]].mean().reset_index()
    best = means[means.val_score > means.val_score.max() - 1e-9]
    settings = cell.trial().settings()
    (found, *_) = [r for _, r in best.iterrows() if all(r[k] == settings[k] for k in same[4:])]
    said = f"was {found.val_score:.1%} and its test accuracy {found.test_score:.1%}."
    assert said in (ROOT / f"conf/recipe/{name}.yaml").read_text("utf-8")


@pytest.fixture(scope="module")
def reruns():
    runs = pd.read_csv(ROOT / "docs/results.csv", low_memory=False)
    plain = runs.query("split == 'full' and test_score.notna()")
    return plain[plain.method.isin(["none", "dropedge"]) & plain["sampler.layerwise"].ne(True)]
