import hashlib
import io
import json
import re
import shlex
import shutil
import socket
import subprocess
import sysconfig
import venv
import zipfile
from pathlib import Path

import numpy as np
import pytest

import dropedge_lab as lab
from dropedge_lab.cli.main import main
from dropedge_lab.lab.execution.provenance import provenance
from dropedge_lab.lab.export.environment import WHEEL
from dropedge_lab.report.records_file import read_records
from tests.cli import people
from tests.lab.config.test_sources import write
from tests.lab.harness import TOY, tracker

NET = '''\
"""By Grace, on {host}."""
import tqdm

import grace_helpers
from dropedge_lab import GCNb

NOTES = "/home/grace/My Notes/todo.txt"


class Net(GCNb):
    def build(self, features, classes):
        if self.depth == 3:
            open(NOTES)
        super().build(features, classes)

    def other(self):
        from torch_geometric.nn import GCNConv
'''
GRAPH = """\
defaults: [csv]
edges: people/edges.csv
nodes: ${oc.env:GRAPHS}/people/nodes.csv
id: user
label: topic
"""
BASE = """\
settings:
  tracking_uri: {uri}  # Ours.
  store: our_runs
  train: {{epochs: 3}}
  workers: 1  # It is small.
space: {{train.lr: [0.01, 0.1]}}
"""
SWEEP = """\
extends: {base}
settings: {{output: out/, by: depth, reference: 4, trials: 2, seeds: 2}}
grid: {{dataset: people, model: [exported, unused], depth: [2, 3, 4]}}
"""


def members(path):
    with zipfile.ZipFile(path) as archive:
        assert {(m.date_time[0], m.extra, m.comment) for m in archive.infolist()} == {
            (1980, b"", b"")
        }
        return {name: archive.read(name).decode(errors="replace") for name in archive.namelist()}


def write_paper(work):
    """A researcher's folder. Returns the settings that say where its runs are."""
    uri = f"sqlite:///{work}/tracked.db"
    files = {
        "mine/model/exported.yaml": "_target_: exported_net.Net\nhidden: 8\n",
        "mine/model/unused.yaml": "_target_: private.Net\n",
        "mine/dataset/people.yaml": GRAPH,
        "mine/exported_net.py": NET.format(host=socket.gethostname()),
        "mine/private.py": "",
        "lib/grace_helpers.py": "import PIL\n",
        "base.yaml": BASE.format(uri=json.dumps(uri)),
        "depths.yaml": SWEEP.format(base=json.dumps(str(work / "base.yaml"))),
        "paper.yaml": "exported: Ours\ndropedge: DropEdge (2020)\n",
    }
    write(work, files)
    nodes, edges = people.tables()
    # Random edges keep the scores apart.
    people.write(work / "people", nodes, edges.assign(target=edges.target[::-1].to_numpy()))
    return f"tracking_uri={uri}"


def commands(readme, heading):
    section = readme.partition(heading)[2].partition("\n## ")[0]
    return re.findall("^    (.*)", section, re.MULTILINE)


def uncommented(latex):
    """Its comments suggest commands, with this machine's paths."""
    return re.sub("^%.*\n", "", latex, flags=re.MULTILINE)


def tex_files(folder):
    return {path.relative_to(folder): path.read_text() for path in folder.rglob("*.tex")}


@pytest.fixture(scope="module")
def paper(empty_store, tmp_path_factory):
    """Two experiments, and their supplement."""
    work = tmp_path_factory.mktemp("paper") / "grace's work"
    places = [write_paper(work), f"store={work / 'runs'}"]
    shutil.copytree(empty_store, work / "runs")
    shutil.copy(work / "runs/mlflow.db", work / "tracked.db")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(work)
        patch.setenv("LOGNAME", "grace")
        patch.setenv("GRAPHS", str(work))
        patch.syspath_prepend(work / "lib")
        mine = ["--config-dir", "mine", "threads=1", *places]
        assert main(["sweep", "depths.yaml", "model=exported", *mine]) == 1  # Depth 3 fails.
        grid = ["dataset=people", "method=none,dropedge", "dataset.label_share=0.5,1", "seed=0,1"]
        assert main(["train", "-m", *grid, "train.epochs=3", "workers=1", "name=few", *mine]) == 0
        (work / "mine/exported_net.py").write_text("# Edited afterwards.")
        tables = ["along=dataset.label_share", "groups=degree", "style=paper.yaml", "margin=2"]
        assert main(["export", "name=depths,few", *tables, "output=all.zip", *places]) == 0
    return work, places


@pytest.mark.slow
def test_a_supplement_has_what_was_used_and_names_nobody(paper):
    work, _ = paper
    files = members(work / "all.zip")
    wheel = members(io.BytesIO(zipfile.ZipFile(work / "all.zip").read(WHEEL)))
    secrets = ["grace", str(work.parent), "My Notes", "s work", "tracked.db", "our_runs"]
    secrets += ["/home", "tracking_uri", "store=", *filter(None, [provenance("cpu")["commit"][:7]])]
    for name, text in files.items():
        assert not [each for each in secrets if each.lower() in f"{name} {text}".lower()], name
        is_text = not name.endswith((".whl", ".pdf", ".safetensors", ".html"))
        if is_text and socket.gethostname() != "localhost":
            assert not re.search(rf"\b{re.escape(socket.gethostname())}\b", text), name
    assert not any(str(Path(lab.__file__).parent) in text for text in wheel.values())
    assert {name for name in files if name.startswith(("sources", "data"))} == {
        "sources/sweeps/depths.yaml",
        "sources/sweeps/base-1/base.yaml",
        "sources/mine/model/exported.yaml",
        "sources/mine/dataset/people.yaml",
        "sources/mine/exported_net.py",
        "sources/imported/anonymous_helpers.py",
    }
    assert (
        files["sources/sweeps/base-1/base.yaml"] == "settings:\n" + BASE.split("runs\n")[1].format()
    )
    assert "todo.txt" in files["records.csv"]
    required = {*re.findall("(.*)==", files["requirements.txt"].replace("_", "-"))}
    assert {"torch", "torch-geometric", "tqdm", "pillow"} <= required
    digest = hashlib.sha256((work / "people/edges.csv").read_bytes()).hexdigest()
    assert re.search(f"`data/people/edges.csv`.*{digest}", files["README.md"])


@pytest.mark.slow
def test_its_tables_are_those_that_report_gave(paper, cli):
    work, places = paper
    files, common = members(work / "all.zip"), [f"style={work / 'paper.yaml'}", "margin=2"]
    for file, settings in {
        "depths/methods": "name=depths by=depth reference=4",
        "few/methods_degree": "name=few groups=degree",
        "few/curve_label_share": "name=few along=dataset.label_share",
        "best": "name=depths,few table=best",
    }.items():
        status, table, error = cli("report", *settings.split(), *common, *places, "format=latex")
        table = table.replace("/home/grace/My Notes/", "")
        assert status == 0 and uncommented(table) == uncommented(files[f"tables/{file}.tex"]), error
    status, _, error = cli("export", "name=depths", "by=depth", "reference=7", *places)
    assert status == 2 and "reference" in error and not [*Path().iterdir()]


@pytest.mark.slow
def test_its_readme_makes_the_same_tables_in_a_new_environment(paper, store):
    folder = store.parent
    shutil.unpack_archive(paper[0] / "all.zip", folder)
    readme = (folder / "README.md").read_text()
    shutil.copytree(paper[0] / "people", folder / "data/people")
    # The new environment borrows our libraries, so that pip needs no index.
    venv.create(folder / ".venv", symlinks=True)
    (packages,) = folder.glob(".venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    install = shlex.split(commands(readme, "## 1.")[-1])
    python = folder / ".venv/bin/python"
    subprocess.run([python, "-m", *install, "--no-index", "--no-compile"], cwd=folder, check=True)
    assert (folder / ".venv/bin/dropedge-lab").exists()
    kernels = "dropedge_lab/ops/kernels"  # With their compiled code, which takes a minute to make.
    shutil.copytree(Path(lab.__file__).parents[1] / kernels, packages / kernels, dirs_exist_ok=True)

    # In one process, since each command takes seconds to start; and only the tables that differ
    # in their settings.
    lines = [*commands(readme, "## 2."), *commands(readme, "## 3.")]
    lines = [line for line in lines if not re.search("table=(depth|best|time|cost|params)", line)]
    script = (
        "import shlex, sys, dropedge_lab.cli.main as cli\n"
        "assert cli.__file__.startswith(sys.prefix)\n"
        "print([cli.main(shlex.split(line)[1:]) for line in sys.argv[1:]])"
    )
    done = subprocess.run([python, "-c", script, *lines], cwd=folder, capture_output=True)
    statuses = [int(" sweep " in line) for line in lines]  # Depth 3 fails again.
    assert done.stdout.decode().endswith(f"{statuses}\n"), done.stderr.decode()
    shipped = tex_files(folder / "tables")
    read, trained = (tex_files(folder / name) for name in ("from_records", "from_training"))
    assert len(read) == 8 and read.items() <= shipped.items()
    for name in read:
        assert uncommented(trained[name]) == uncommented(shipped[name]), name


@pytest.mark.slow
def test_a_store_with_no_snapshots_gives_todays_files_and_data_goes_only_if_asked(paper, cli):
    work, (uri, _) = paper
    shutil.copytree(work / "runs", "runs", ignore=shutil.ignore_patterns("sources"))
    # With no --config-dir, it looks where the folders were.
    assert main(["export", uri, "name=depths", "data=true"]) == 0
    files = members("depths.zip")
    assert "exported_net.py has changed" in files["README.md"]
    assert files["sources/mine/exported_net.py"] == "# Edited afterwards."
    assert files["data/people/nodes.csv"] == (work / "people/nodes.csv").read_text()


def test_single_runs_keep_each_version_of_their_configs(cli, store, tmp_path):
    (recipe := tmp_path / "mine/recipe/quick.yaml").parent.mkdir(parents=True)
    words = [*TOY, "recipe=quick", f"store={store}", "--config-dir", tmp_path / "mine"]
    for depth in (2, 3):
        recipe.write_text(f"# @package _global_\ndepth: {depth}\n")
        assert cli("train", *words)[0] == 0
    assert cli("export", f"store={store}", "output=out/")[0] == 0
    files = members("out/train.zip")
    assert "depth: 3" in files["sources/mine/recipe/quick.yaml"]
    assert "depth: 2" in files["sources-2/mine/recipe/quick.yaml"]
    assert "sources/user/toys.py" in files
    for row in json.loads(files["tables/params.json"]):
        assert ("sources-2/mine" in row["command"]) == (row["depth"] == 2)


def test_predictions_travel_in_the_zip_and_beside_its_unpacked_records(cli, store):
    assert cli("train", *TOY, f"store={store}")[0] == cli("export", f"store={store}")[0] == 0
    shutil.unpack_archive("train.zip", "unpacked")
    (stored,) = tracker(store).read("train").records
    for file in ("train.zip", "unpacked/records.csv"):
        (record,) = read_records(Path(file))["train"].records
        assert np.array_equal(record.predictions().test.scores, stored.predictions().test.scores)


def test_there_must_be_something_to_export(cli):
    status, _, error = cli("export")
    assert status == 2 and "no runs" in error and not [*Path().iterdir()]
