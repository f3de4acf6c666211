import json

import pytest

from dropedge_lab.report.papers import SWEEPS

SMALL = ["dataset=cora", "trials=1", "seeds=1", "train.epochs=1", "workers=2"]


@pytest.mark.parametrize("setting", ["model=gcn", "name=mine", "protocol=fair"])
def test_a_setting_of_one_sweep_is_refused(cli, setting):
    status, _, error = cli("reproduce", setting)
    assert status == 2 and "is for one sweep" in error


def test_a_missing_file_of_records_is_named(cli):
    status, _, error = cli("report", "table=results", "records=absent.csv")
    assert status == 2 and "Cannot read absent.csv" in error


@pytest.mark.slow
def test_every_sweep_is_planned_and_timed(cli, tmp_path):
    status, plan, _ = cli("reproduce", "dataset=cora", "dry_run=true", f"store={tmp_path / 'new'}")
    counts = {line.split()[0]: int(line.split()[1]) for line in plan.splitlines()[1:-1]}
    assert status == 0 and not (tmp_path / "new").exists()
    # 28 cells, each with 32 trials and 10 seeds in two arms.
    assert counts["backbones"] == 28 * (32 + 20)
    assert counts.pop("total") == sum(counts.values())
    not_on_cora = "luo", "minesweeper"
    assert [*counts] == [name for name in SWEEPS if not name.startswith(not_on_cora)]


@pytest.mark.slow
def test_a_later_sweep_whose_graph_is_missing_is_left_out(cli, tmp_path, monkeypatch):
    (small := tmp_path / "small.yaml").write_text("grid: {dataset: toy}")
    monkeypatch.setattr("dropedge_lab.cli.reproduce.SWEEPS", ("luo_minesweeper", str(small)))
    monkeypatch.setattr("dropedge_lab.cli.reproduce.PAPERS_SWEEPS", (str(small),))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    status, plan, error = cli("reproduce", "dry_run=true", f"data_dir={tmp_path}", "download=false")
    assert status == 0 and "Leaving out luo_minesweeper: " in error and "minesweeper.npz" in error
    assert [line.split()[0] for line in plan.splitlines()[1:-1]] == ["small", "total"]


@pytest.mark.slow
def test_the_sweeps_run_and_their_page_is_rebuilt_from_its_records(cli, store, monkeypatch):
    sweeps = ("huang_table6", "huang_dropout")
    monkeypatch.setattr("dropedge_lab.cli.reproduce.SWEEPS", sweeps)
    status, page, error = cli("reproduce", *SMALL, f"store={store}")
    assert status == 0, error
    forecast = error.partition("Stop at any time")[0]
    assert all(name in forecast for name in (*sweeps, "total"))
    assert "| feature 0.3 |" in page and "trials is not read" not in error
    assert (store / "reports/results.md").read_text("utf-8") == page

    records = f"records={store / 'reports/results.csv'}"
    assert cli("report", "table=results", f"store={store}")[1] == page
    assert cli("report", "table=results", records, f"store={store}")[1] == page
    assert cli("report", "table=results", records)[1] == page
    rows = json.loads(cli("report", records, "name=huang_table6", "format=json")[1])
    assert [(row["sampler"], row["n"]) for row in rows] == [("uniform", 1), ("feature", 1)]
