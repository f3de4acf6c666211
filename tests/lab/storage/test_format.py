"""A store of format 1, as SQL dumps. Never regenerate it: users have stores like this one."""

import base64
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from dropedge_lab.lab.runs.reload import load_run
from dropedge_lab.lab.storage.database import FORMAT_VERSION
from dropedge_lab.report import summarize
from tests.lab.harness import COMPOSER, mlflow_runs, planned, tracker
from tests.lab.runs.test_reload import rescored

DUMPS = Path(__file__).with_name("format_1")
SWEEP = ["train.lr=choice(0.05,0.2)", "trials=2", "workers=1"]


@pytest.fixture
def old(tmp_path):
    for dump in DUMPS.glob("*.sql"):
        with closing(sqlite3.connect(tmp_path / f"{dump.stem}.db")) as database:
            database.executescript(dump.read_text(encoding="utf-8"))
    (tmp_path / "weights").mkdir()
    for dump in DUMPS.glob("*.base64"):
        (tmp_path / "weights" / dump.stem).write_bytes(base64.b64decode(dump.read_bytes()))
    return tmp_path


def test_the_first_format_still_reports_predicts_and_resumes(old):
    (row,) = summarize(*tracker(old).read(None))
    assert (row.model, row.status, row.n, row.trials) == ("gcn_b", "ok", 1, 2)

    run = load_run(COMPOSER, "best", {"store": str(old)})
    assert rescored(run) == pytest.approx((run.entry.metrics["val_loss"], row.test_mean), rel=1e-5)

    grown = planned(old, *SWEEP, "seeds=2")
    assert [(study.reused, study.reruns_left) for study in grown.studies] == [(3, 1)]
    assert [row.n for row in summarize(*grown.run())] == [2]
    assert len(mlflow_runs(old, "multirun")) == 5
    with closing(sqlite3.connect(old / "ledger.db")) as ledger:
        assert ledger.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)
