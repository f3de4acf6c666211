import csv
import io
import json
import os
import re
import shlex
import shutil
import socket
import zipfile
from pathlib import Path

import numpy as np
import pytest

from dropedge_lab.cli.main import main
from dropedge_lab.report.records_file import read_records
from tests.cli import people
from tests.lab.harness import TOY, tracker

CODE = '''\
"""By Grace, on {host}."""
from dropedge_lab import GCNb

NOTES = "/home/grace/My Notes/todo.txt"


class Net(GCNb):
    def build(self, features, classes):
        if self.depth == 3:
            open(NOTES)
        super().build(features, classes)
'''
SWEEP = "grid: {model: [exported], depth: [2, 3]}\nspace: {drop_rate: [0.2, 0.5]}\n"


def members(path):
    with zipfile.ZipFile(path) as archive:
        assert {(m.date_time[0], m.extra, m.comment) for m in archive.infolist()} == {
            (1980, b"", b"")
        }
        return {name: archive.read(name).decode(errors="replace") for name in archive.namelist()}


@pytest.mark.slow
def test_a_sweep_is_exported_as_it_ran_and_names_nobody(cli, store, tmp_path, monkeypatch):
    monkeypatch.setenv("LOGNAME", "grace")
    mine = tmp_path / "grace's work" / "mine"
    (mine / "model").mkdir(parents=True)
    (mine / "model/exported.yaml").write_text("_target_: exported_net.Net\n")
    (mine / "exported_net.py").write_text(CODE.format(host=socket.gethostname()))
    (mine / "private.py").write_text("")
    (mine.parent / "depths.yaml").write_text(SWEEP)
    data = people.settings(mine.parent / "data")
    small = ["train.epochs=2", "trials=1", "seeds=2", "workers=1", "protocol=paper"]
    place = f"store={store}"
    cli("sweep", mine.parent / "depths.yaml", *data, *small, place, "--config-dir", mine)
    (mine / "exported_net.py").write_text("# Edited afterwards.")

    status, _, error = cli("export", place)
    assert status == 0 and "replaced in sources/mine/exported_net.py" in error
    files = members("depths.zip")
    for name, text in files.items():
        for secret in ("grace", str(tmp_path.parent), "/home", "My Notes", "s work"):
            assert secret.lower() not in f"{name} {text}".lower(), name
        if socket.gethostname() != "localhost":
            assert not re.search(rf"\b{re.escape(socket.gethostname())}\b", text), name
    sources = {"sources/sweeps/depths.yaml", "sources/mine/model/exported.yaml"}
    assert {n for n in files if n.startswith("sources") and n[-1] != "/"} == {
        *sources,
        "sources/mine/exported_net.py",
    }
    assert files["sources/sweeps/depths.yaml"] == SWEEP
    assert {"report.html", "tables/best.tex", "tables/depth.csv"} <= files.keys()
    assert "torch " in files["versions.txt"]
    lines = [*csv.DictReader(io.StringIO(files["records.csv"]))]
    assert sum(line["stage"] != "plan" for line in lines) == 1 + 2 * 2 + 1
    assert any("todo.txt" in line["reason"] for line in lines)
    table = ["table=depth", "format=json"]
    expected = json.loads(cli("report", place, *table)[1])
    expected = [(row["test_mean"], row["diff_low"]) for row in expected]
    shutil.copy("depths.zip", "copy.zip")
    for words in (["records=depths.zip"], ["records=depths.zip,copy.zip", place]):
        rows = json.loads(cli("report", *words, *table)[1])
        assert [(row["test_mean"], row["diff_low"]) for row in rows] == expected

    # Beside the data, the README's command runs in the unpacked zip.
    shutil.unpack_archive("depths.zip", mine.parent / "data")
    os.chdir(mine.parent / "data")
    command = re.search("^    dropedge-lab (.*)", files["README.md"], re.MULTILINE)[1]
    assert cli(*shlex.split(command), "dry_run=true")[0] == 0

    # A store of the last release has no snapshots.
    shutil.rmtree(store / "sources")
    status, _, error = cli("export", place, "output=old.zip", "--config-dir", mine)
    assert (
        "exported_net.py has changed" in error
        and "sweep file, if they had one, is missing" in error
    )
    assert members("old.zip")["sources/mine/exported_net.py"] == "# Edited afterwards."
    assert "has changed" in members("old.zip")["README.md"]
    assert main(["export", place]) == 0  # With no --config-dir, it looks where they were.
    assert "exported_net.py has changed" in members("depths.zip")["README.md"]
    mine.rename(mine.with_name("moved"))
    assert main(["export", place]) == 0
    assert "The folder mine is missing" in members("depths.zip")["README.md"]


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
