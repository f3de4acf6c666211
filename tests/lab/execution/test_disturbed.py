"""Neither an edit nor a kill during a sweep changes its results, on real worker processes."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import dropedge_lab as lab
from dropedge_lab.report import summarize
from tests.lab.harness import USER, planned, scores, wait_until

pytestmark = pytest.mark.slow

# Its first training edits the helper and takes its own worker down, so a new one must import it.
NET = """
import os, signal
from pathlib import Path
from dropedge_lab import GCNb

class Net(GCNb):
    def losses(self, *arguments):
        from .helper import VERSION

        here = Path(__file__).parent
        with (here / "diary").open("a") as diary:
            diary.write(VERSION)
        if "a" in (here / "helper.py").read_text():
            (here / "helper.py").write_text("VERSION = 'b'")
            os.kill(os.getpid(), signal.SIGKILL)
        return super().losses(*arguments)
"""


def test_an_edit_during_a_sweep_is_first_seen_by_the_next(store, tmp_path):
    mine = tmp_path / "mine"
    for folder in ("model", "edited"):
        (mine / folder).mkdir(parents=True)
    (mine / "model/edited.yaml").write_text("_target_: edited.net.Net\n")
    (mine / "edited/net.py").write_text(NET)
    (mine / "edited/helper.py").write_text("VERSION = 'a'")
    (file := tmp_path / "plain.yaml").write_text("settings: {seeds: 2, model: edited}\n")
    small = {"dataset": "toy", "train.epochs": 1, "device": "cpu", "workers": 1, "store": store}
    for expected in ("aaa", "aaabb", "aaabb"):
        lab.sweep(file, config_dir=[mine, USER], **small)
        assert (mine / "edited/diary").read_text() == expected


def test_a_killed_worker_leaves_a_guided_search_as_it_would_have_been(store, tmp_path, monkeypatch):
    words = ["model=moody", "train.lr=interval(0.0001,0.3)", "model.dropout=choice(0.1,0.5,0.9)"]
    words += ["model.mood=slow", "search=guided", "trials=12", "seeds=2", "workers=1"]
    (diary := tmp_path / "diary").touch()
    monkeypatch.setenv("MOODY_DIARY", str(diary))

    def kill_the_first_trial():
        wait_until(lambda: "\n" in diary.read_text())
        worker, parent = map(int, diary.read_text().split()[:2])
        assert parent == os.getpid()
        os.kill(worker, signal.SIGKILL)

    def result(experiment):
        (row,) = summarize(*experiment)
        return sorted(map(repr, scores(row.search))), scores(row.runs)

    with ThreadPoolExecutor() as threads:
        killing = threads.submit(kill_the_first_trial)
        disturbed = planned(store, *words).run()
        killing.result()
    assert len({line.split()[0] for line in diary.read_text().splitlines()}) == 2
    assert result(disturbed) == result(planned(store.with_name("other"), *words).run())
