"""Turns an experiment's runs into records and plans, whatever was done to them in the dashboard."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from dropedge_lab.lab.storage.entry import Address
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.storage.run_files import tagged_paths
from dropedge_lab.lab.storage.run_tags import KEY_TAG, ReadRun, RunSummary, read_tags
from dropedge_lab.old_records import untangled
from dropedge_lab.predictions import read_file
from dropedge_lab.records import NO_SEARCH, Experiment, Plan, Record
from dropedge_lab.remarks import say

_Item = TypeVar("_Item", Record, Plan)


def read_runs(runs: Sequence[RunSummary], store: Store, address: Address) -> Experiment:
    """The runs' records and plans. Deleted trainings are left out, and copies count once."""
    latest: dict[str, Record] = {}
    plans: list[Plan] = []
    for run in runs:
        if not run.deleted:
            _, record, own_plans = read_run(run, store)
            plans += own_plans
            if record and record.time >= latest.get(run.key, record).time:
                latest[run.key] = _with_predictions(record, run, store)
    records = list(latest.values())
    planned = {plan.study for plan in plans}
    if unplanned := {record.study for record in records if record.study} - planned:
        sweeps = [run for run in runs if run.deleted and "stage" not in run.tags]
        for each in addresses_of(runs, store, address):
            sweeps += ledger_summaries(store, each, store.outbox.sweep_entries(each))
        plans += [p for p in _plans_of(sweeps, unplanned, store) if p.study not in planned]
        if unplanned - {plan.study for plan in plans}:
            say(
                "A sweep's own run is gone, so the table cannot tell which of its runs are missing."
            )
    return _as_last_planned(*untangled(Experiment(records, plans)))


def addresses_of(runs: Iterable[RunSummary], store: Store, address: Address) -> list[Address]:
    """Where the ledger has the experiment of these runs, which it may know by earlier names."""
    ids, outbox = {run.run_id for run in runs}, store.outbox
    known = outbox.addresses(address.target)
    return [a for a in known if a == address or ids.intersection(outbox.latest_run_ids(a))]


def read_run(run: RunSummary, store: Store) -> ReadRun:
    """If its tags were edited or cut short, the ledger's are read."""
    try:
        return read_tags(run)
    except (ValueError, TypeError):
        if entry := store.entry_of_run(run.key):
            return ReadRun(run, read_tags(run._replace(tags={**run.tags, **entry.tags})).record, [])
        say(f"Leaving out the run {run.run_id}: its tags were edited or cut short.")
        return ReadRun(run, None, [])


def ledger_summaries(store: Store, address: Address, keys: Iterable[str]) -> list[RunSummary]:
    """These entries as MLflow runs. A run that has not been sent has its key as its id."""
    runs: dict[str, RunSummary] = {}
    for entry in map(store.entry, keys):
        tags = runs[entry.run].tags if entry.run in runs else {KEY_TAG: entry.run}
        run_id = store.outbox.run_id(address, entry.run) or entry.run
        runs[entry.run] = RunSummary(run_id, entry.state, {**tags, **entry.tags}, entry.metrics)
    return list(runs.values())


def _with_predictions(record: Record, run: RunSummary, store: Store) -> Record:
    path = tagged_paths(run.tags).get("predictions")
    return replace(record, predictions=partial(read_file, store.folder / path)) if path else record


def _as_last_planned(records: list[Record], plans: list[Plan]) -> Experiment:
    """A sweep with other axes may reuse a search, which then stands where that sweep puts it."""
    searches = sorted((p for p in plans if p.protocol != NO_SEARCH), key=lambda plan: plan.time)
    last = {(plan.first_study, plan.method): plan for plan in searches}

    def moved(item: _Item) -> _Item:
        plan = last.get((item.first_study, item.method))
        if not plan or (plan.axes, plan.beside) == (item.axes, item.beside):
            return item
        return replace(item, axes=plan.axes, beside=plan.beside)

    return Experiment([*map(moved, records)], [*map(moved, plans)])


def _plans_of(sweeps: Iterable[RunSummary], studies: set[str], store: Store) -> Iterator[Plan]:
    """The plans of those deleted sweeps that have one of these studies."""
    for sweep in sweeps:
        plans = read_run(sweep, store).plans
        if any(plan.study in studies for plan in plans):
            yield from plans
