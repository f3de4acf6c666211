"""Turns an experiment's runs into records and plans, whatever was done to them in the dashboard."""

from collections.abc import Iterable, Iterator, Sequence

from dropedge_lab.lab.storage.entry import Address
from dropedge_lab.lab.storage.ledger import Store
from dropedge_lab.lab.storage.run_tags import RunSummary, ledger_summaries, read_plans, read_record
from dropedge_lab.records import Experiment, Plan, Record
from dropedge_lab.remarks import say


def read_runs(runs: Sequence[RunSummary], store: Store, address: Address) -> Experiment:
    """The runs' records and plans. Deleted trainings are left out, and copies count once."""
    latest: dict[str, Record] = {}
    plans: list[Plan] = []
    for run in runs:
        if not run.deleted:
            record, own_plans = read_run(run, store)
            plans += own_plans
            if record and record.time >= latest.get(run.key, record).time:
                latest[run.key] = record
    records = list(latest.values())
    planned = {plan.study for plan in plans}
    if unplanned := {record.study for record in records if record.study} - planned:
        sweeps = [run for run in runs if run.deleted and "stage" not in run.tags]
        ids = {run.run_id for run in runs}
        for each in store.addresses(address.target):  # The ledger may know it by an earlier name.
            if each == address or ids.intersection(store.latest_run_ids(each)):
                sweeps += ledger_summaries(store, each, store.sweep_entries(each))
        plans += [p for p in _plans_of(sweeps, unplanned, store) if p.study not in planned]
        if unplanned - {plan.study for plan in plans}:
            say(
                "A sweep's own run is gone, so the table cannot tell which of its runs are missing."
            )
    return Experiment(records, plans)


def read_run(run: RunSummary, store: Store) -> tuple[Record | None, list[Plan]]:
    """A run's record and plans. If its tags were edited or cut short, the ledger's are read."""
    try:
        return read_record(run), read_plans(run)
    except (ValueError, TypeError):
        if entry := store.entry_of_run(run.key):
            return read_record(run._replace(tags={**run.tags, **entry.tags})), []
        say(f"Leaving out the run {run.run_id}: its tags were edited or cut short.")
        return None, []


def _plans_of(sweeps: Iterable[RunSummary], studies: set[str], store: Store) -> Iterator[Plan]:
    """The plans of those deleted sweeps that have one of these studies."""
    for sweep in sweeps:
        plans = read_run(sweep, store)[1]
        if any(plan.study in studies for plan in plans):
            yield from plans
