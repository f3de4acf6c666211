"""Makes each sweep's table and reports in MLflow again, when the runs behind them have changed."""

import json
import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from dropedge_lab.errors import InputError
from dropedge_lab.lab.storage.definition import digest
from dropedge_lab.lab.storage.pictures import COLUMNS, TABLE_PICTURE, table_picture
from dropedge_lab.lab.storage.reading import read_run, read_runs
from dropedge_lab.lab.storage.run_tags import (
    PLAN_TAG,
    RECORD_TAG,
    ExperimentSummary,
    RunSummary,
    moment,
)
from dropedge_lab.lab.sweep.reports import made, reports_of
from dropedge_lab.records import ENSEMBLE, Experiment
from dropedge_lab.report import Reporter, summarize

if TYPE_CHECKING:
    from dropedge_lab.lab.storage.tracking import Tracker

# On a sweep's run: the arguments of its tables, and digests of the runs that each was made from.
ARGUMENTS_TAG, _TABLE_TAG, _REPORTS_TAG = "table_arguments", "table_made_from", "reports_made_from"
# One sweep's edited tags must not stop another sweep, or the other pages.
_SPOILT = (InputError, LookupError, TypeError, ValueError)
_NO_TABLE = "No winner has been rerun yet, so there is no table.\n"
_AS_OF = (
    "As of {}. If you delete or restore runs, dropedge-lab ui\n"
    "brings this table and the reports up to date."
)


def refresh(
    tracker: "Tracker", name: str, with_reports: Callable[[RunSummary], bool] = lambda _: True
) -> list["Page"]:
    """Bring an experiment's pages up to date. `with_reports` chooses whose reports to make too."""
    with _alone(tracker):
        if not (experiment := tracker.find(name)):
            return []
        runs = tracker.runs(experiment)
        tracker.pages.mend(experiment, runs)
        pages = [Page(tracker, experiment, run, runs) for run in runs if run.is_live_sweep]
        for page in pages:
            page.draw_table()
        for page in pages:
            if with_reports(page.sweep):
                page.make_reports()
        return pages


class Page:
    """One sweep's run, and those of the experiment's runs that its own plans ask for."""

    def __init__(
        self,
        tracker: "Tracker",
        experiment: ExperimentSummary,
        sweep: RunSummary,
        runs: Sequence[RunSummary],
    ) -> None:
        self._tracker, self._experiment, self.sweep = tracker, experiment, sweep
        studies = {plan.study for plan in read_run(sweep, tracker.destination.store).plans}

        def is_own(run: RunSummary) -> bool:
            if run.tags.get("stage") == ENSEMBLE:
                return sweep.key in run.text(RECORD_TAG)
            return run.tags.get("study") in studies

        self._runs = [run for run in runs if not run.deleted and is_own(run)]
        self._sources = digest(
            sorted((run.run_id, run.status, run.metrics.get("test_score")) for run in self._runs),
            {tag: text for tag, text in sweep.tags.items() if tag.startswith(PLAN_TAG)},
            sweep.text(ARGUMENTS_TAG),
            experiment.name,
        )

    def draw_table(self) -> None:
        if self.sweep.text(_TABLE_TAG) != self._sources:
            try:
                table = made(self._table, self._own, **self._for_reporter)
            except _SPOILT as error:
                table = f"There is no table: {error}\n"
            text = f"{table}\n{_AS_OF.format(moment(time.time()))}"
            self._attach({TABLE_PICTURE: table_picture(text)}, _TABLE_TAG)

    def make_reports(self) -> None:
        if self.sweep.text(_REPORTS_TAG) != self._sources:
            with suppress(*_SPOILT):
                self._attach(reports_of(self._own, **self._for_reporter), _REPORTS_TAG)

    def attach_reports(self, files: Mapping[str, bytes]) -> None:
        """Reports that the sweep itself has made of these runs."""
        with _alone(self._tracker):
            self._attach(files, _REPORTS_TAG)

    def _attach(self, files: Mapping[str, bytes], tag: str) -> None:
        self._tracker.pages.attach(self.sweep.run_id, files, **{tag: self._sources})

    @cached_property
    def _own(self) -> Experiment:
        address = self._tracker.address(self._experiment)
        return read_runs([self.sweep, *self._runs], self._tracker.destination.store, address)

    @property
    def _for_reporter(self) -> dict[str, Any]:
        given = {key: value for key, value in self._arguments.items() if key != "table"}
        return {"name": self._experiment.name, "curves": self._tracker.curve, **given}

    def _table(self, reporter: Reporter) -> str:
        if not any(row.n for row in summarize(*self._own)):
            return _NO_TABLE
        asked = self._arguments["table"]
        table = asked if asked in reporter.tables else reporter.choose(None, "html")
        answers = (each.text(COLUMNS) for each in reporter.recommendations)
        return "\n".join([*answers, reporter.render(table, "text", COLUMNS)])

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        if text := self.sweep.text(ARGUMENTS_TAG):
            return dict(json.loads(text))
        # Earlier versions kept only the command.
        typed = dict(word.partition("=")[::2] for word in shlex.split(self.sweep.text("command")))
        return {key: typed.get(key) for key in ("table", "baseline", "reference", "by")}


def _alone(tracker: "Tracker") -> AbstractContextManager[Any]:
    """So that `ui` and a sweep cannot put an older table over a newer one."""
    store = tracker.destination.store
    return store.lock("pages") if store.exists else nullcontext()
