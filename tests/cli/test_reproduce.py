import json

import pytest

from dropedge_lab.report.results import SWEEPS

SMALL = ["dataset=cora", "trials=1", "seeds=1", "train.epochs=1", "workers=2"]


@pytest.mark.parametrize("setting", ["model=gcn", "name=mine", "protocol=fair"])
def test_a_setting_of_one_sweep_is_refused(cli, setting):
    status, _, error = cli("reproduce", setting)
    assert status == 2 and "is for one sweep" in error


def test_a_missing_file_of_records_is_named(cli):
    status, _, error = cli("report", "table=results", "records=absent.csv")
    assert status == 2 and "Cannot read absent.csv" in error


@pytest.mark.slow
def test_both_papers_run_and_their_page_is_rebuilt_from_its_records(cli, store):
    status, page, error = cli("reproduce", *SMALL, f"store={store}")
    assert status == 0, error
    forecast = error.partition("Stop at any time")[0]
    assert all(name in forecast for name in (*SWEEPS, "total"))
    assert "| not run" not in page and "cora, citeseer" not in page
    assert (store / "reports/results.md").read_text("utf-8") == page

    records = f"records={store / 'reports/results.csv'}"
    assert cli("report", "table=results", f"store={store}")[1] == page
    assert cli("report", "table=results", records, f"store={store}")[1] == page
    assert cli("report", "table=results", records)[1] == page
    rows = json.loads(cli("report", records, "name=huang_table6", "format=json")[1])
    assert [(row["sampler"], row["n"]) for row in rows] == [("uniform", 1), ("feature", 1)]
