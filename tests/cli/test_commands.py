import json
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.request import url2pathname

import pytest
import torch

from tests.lab.harness import TOY, USER, mlflow_runs, tracker

BAD_INPUT = [
    ("train model=gnc", "Did you mean gcn?"),
    ("train lr=0.1", "Did you mean train.lr?"),
    ("train model.hiden=3", "Did you mean model.hidden?"),
    ("describe dataset.edges=edges.csv", "goes with dataset=csv"),
    ("train depth=0", "at least 1"),
    ("train depth=2.5", "whole number"),
    ("train model=jknet depth=2", "at least 3"),
    ("train drop_rate=1.5", "at most 1"),
    ("train train.lr=abc", "train.lr must be a number"),
    ("train depth=2,4", "add -m"),
    ("train seeds=5", "add -m"),
    ("train format=xml", "text, json"),
    ("train tracking_uri=folder", "use store"),
    ("train -m dataset=toy depth=2,0", "at least 1"),
    ("train -m dataset=toy model=jknet depth=1,2", "at least 3"),
    ("train -m dataset=toy drop_rate=0.5,1.5", "at most 1"),
    ("train -m dataset=toy model.hidden=interval(8,64)", "int(interval"),
    ("train -m dataset=toy baseline=jknet", "baseline"),
    ("sweep quickstrat", "Did you mean quickstart?"),
    ("sweep quickstart dataset=toy table=bset", "Did you mean best?"),
    ("sweep quickstart trials=0", "at least 1"),
    ("sweep quickstart search=grid", "random, tpe"),
    ("sweep quickstart prune=maybe", "true or false"),
    ("sweep quickstart cluster=http://host", "tcp://host:8786"),
    ("train prune=true", "add -m"),
    ("report", "no runs"),
    ("ui", "no runs"),
    ("export dataset.split=public", "is no setting of export"),
    ("clean dataset.split=public", "A setting of clean must be"),
    ("trian", "Did you mean train?"),
    ("train --depth 4", "key=value"),
]
if not torch.cuda.is_available():
    BAD_INPUT += [("train device=cuda", "GPU"), ("train -m dataset=toy device=cuda", "GPU")]


@pytest.mark.parametrize(("command", "message"), BAD_INPUT)
@pytest.mark.slow
def test_bad_input_gets_one_line_and_writes_nothing(cli, command, message):
    status, output, error = cli(*command.split())
    assert (status, output, error.count("\n")) == (2, "", 1)
    assert message in error
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "word",
    [
        "tracking_uri=http://ada:s3/cr@127.0.0.1:9",
        "tracking_uri=ftp://ada:s3cr@127.0.0.1:9",
        "tracking_url=http://ada:s3cr@127.0.0.1:9?token=s3cr",
        "http://ada:s3cr@127.0.0.1:9",
    ],
)
def test_a_mistyped_uri_is_refused_without_its_password(cli, word):
    status, _, error = cli("train", "dataset=toy", word)
    assert (status, "s3" in error) == (2, False)


def test_train_records_its_run_and_the_command_that_repeats_it(cli, store):
    settings = ["model=moody", "depth=3", "drop_rate=0.35", "seed=4"]
    status, output, _ = cli("train", *TOY, *settings, f"store={store}", "format=json")
    result = json.loads(output)
    (run,) = mlflow_runs(store, "train")
    assert (status, result["run_id"], result["epochs"]) == (0, run.info.run_id, 4)
    assert run.data.metrics["test_acc"] == result["test_acc"]
    assert (run.data.tags["stage"], run.data.params["drop_rate"]) == ("single", "0.35")

    repeat = shlex.split(run.data.tags["command"])[1:]
    again = json.loads(cli(*repeat, f"store={store}", "format=json")[1])
    assert again["val_loss"] == result["val_loss"]
    assert not list(Path().iterdir())


def test_a_failed_training_is_recorded(cli, store):
    status, _, error = cli("train", *TOY, "model=moody", "model.mood=raises", f"store={store}")
    assert (status, "not today" in error) == (1, True)
    assert [run.info.status for run in mlflow_runs(store, "train")] == ["FAILED"]


@pytest.mark.slow
def test_a_plain_grid_is_grouped_over_seeds_and_report_reads_it_back(cli, store):
    grid = ["model=moody,jknet", "depth=2,3", "drop_rate=0,0.5", "seed=range(2)", "workers=1"]
    status, output, _ = cli("train", "-m", *TOY, *grid, f"store={store}", "format=json")
    rows = json.loads(output)
    assert status == 0
    assert (
        sorted((row["status"], row["n"]) for row in rows) == [("ok", 2)] * 6 + [("skipped", 0)] * 2
    )
    assert json.loads(cli("report", f"store={store}", "table=depth", "format=json")[1]) == rows
    cli("report", f"store={store}", "table=depth", "model=jknet", "format=markdown", "output=out/")
    table = Path("out/depth.md").read_text(encoding="utf-8")
    assert "–" in table
    assert "moody" not in table.replace("model=moody,jknet", "")  # But for the sweep's command.

    reports = {path.name: path.read_bytes() for path in (store / "reports/multirun").iterdir()}
    assert json.loads(reports["depth.json"]) == rows
    assert {"report.html", "best.tex", "best.md", "best.csv", "params.txt"} < reports.keys()
    cli("report", f"store={store}", "format=html", "output=out/")
    assert Path("out/report.html").read_bytes() == reports["report.html"]
    moved = store.rename(store.with_name("données 100% (2)"))
    runs = mlflow_runs(moved, "multirun")
    (parent,) = [run for run in runs if "stage" not in run.data.tags]
    attached = Path(url2pathname(parent.info.artifact_uri.removeprefix("file://")))
    files = [path for path in attached.iterdir() if path.name != "page"]
    assert {path.name: path.read_bytes() for path in files} == reports
    record = tracker(moved).read(None)[0][0]
    assert max(score for _, score in tracker(moved).curve(record)) == pytest.approx(
        record.val_score, abs=1e-6
    )


@pytest.mark.slow
def test_a_cell_whose_trials_all_fail_gives_status_1(cli, store):
    search = ["model=moody", "model.mood=raises", "depth=2", "trials=2", "workers=1"]
    status, output, error = cli("sweep", "backbones", *TOY, *search, f"store={store}")
    assert status == 1
    assert "failed" in output
    assert error.count("not today") == 1


def test_a_dry_run_has_one_row_for_an_arms_repeated_searches(cli):
    words = "dataset=toy depth=2 method=none,dropedge trials=3 repeats=2 seeds=5 dry_run=true"
    header, *rows, total = cli("sweep", "methods", *words.split())[1].split("\n\n")[0].splitlines()
    assert header.split()[4:8] == ["arms", "searches", "trials", "seeds"]
    counts = ["2", "3", "5", "0", "11"]
    assert [row.split()[4:10] for row in rows] == [["none", *counts], ["dropedge", *counts]]
    assert total.split()[:2] == ["total", "22"]


@pytest.mark.slow
def test_a_dry_run_counts_the_trainings_and_estimates_their_time(cli):
    arguments = ["dataset=toy", "depth=2", "trials=3", "seeds=2", "dry_run=true", "format=json"]
    plan = json.loads(cli("sweep", "backbones", *arguments)[1])
    assert plan["trainings"] == 3 * (3 + 2 * 2)
    assert all(bool(study["seconds"]) != study["skipped"] for study in plan["studies"])
    assert not list(Path().iterdir())
    # Each of this model's epochs sleeps for 0.1 s, so the estimate can be no lower.
    slow = ["model=moody", "model.mood=slow", "seeds=6", "train.epochs=1000", "workers=2"]
    plan = json.loads(cli("train", "-m", "dataset=toy", *slow, "dry_run=true", "format=json")[1])
    assert plan["seconds"] > plan["studies"][0]["seconds"] / 2 >= 6 * 1000 * 0.1 / 2
    for_a_paper = ["format=latex", "output=paper/", "dry_run=true"]
    assert "on 2 workers" in cli("train", "-m", "dataset=toy", *slow, *for_a_paper)[1]


def test_describe_and_the_list_of_sweeps(cli):
    summary = json.loads(cli("describe", "dataset=toy", "format=json")[1])
    assert (summary["nodes"], summary["classes"], summary["train"]) == (90, 3, 30)
    assert "30 train" in cli("describe", "dataset=toy")[1]
    assert "quickstart" in cli("sweep")[1]


def test_a_sampler_drops_edges_or_is_refused(cli):
    words = "train", "dataset=toy", "sampler=feature", "dry_run=true", "format=json"
    settings = json.loads(cli(*words)[1])
    assert (settings["method"], settings["drop_rate"]) == ("feature", 0.5)
    status, _, error = cli(*words, "method=pairnorm")
    assert status == 2 and "does not read sampler" in error


@pytest.mark.parametrize(
    ("words", "absent"),
    [
        (["--help"], {"torch", "hydra", "numpy", "optuna", "mlflow"}),
        (["train", "--config-dir", USER, "dry_run=true"], {"optuna", "mlflow"}),
    ],
)
@pytest.mark.slow
def test_slow_imports_wait_until_needed(words, absent):
    code = (
        f"import sys, dropedge_lab.cli.main as m; assert not m.main({words}); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not absent & {*modules}
