"""From everything recorded to the rows that are current, and to the one best run."""

from collections.abc import Iterable
from operator import attrgetter

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.records import ENSEMBLE, ESTIMATORS, NO_METHOD, NO_SEARCH, SINGLE, Plan, Record
from dropedge_lab.report.aggregate.data_axes import with_data_axes
from dropedge_lab.report.aggregate.grids import plain_rows
from dropedge_lab.report.aggregate.rows import Row, best_by_validation
from dropedge_lab.report.aggregate.scale import metric_named
from dropedge_lab.report.aggregate.searches import searched_rows

# The models that read no edges.
CONTROLS = ("mlp", "trees_no_graph")


def is_control(model: str, method: str) -> bool:
    """A method may bring the graph to a model that reads none."""
    return model in CONTROLS and method == NO_METHOD


def summarize(records: Iterable[Record], plans: Iterable[Plan] = ()) -> list[Row]:
    """One row for each arm of each cell, in no set order."""
    unique = {record.run_id: record for record in records}
    ended = sorted(unique.values(), key=attrgetter("time", "run_id"))
    asked = sorted(plans, key=lambda plan: (plan.time, bool(plan.winner)))
    rows = searched_rows(
        [record for record in ended if record.stage != SINGLE],
        [plan for plan in asked if plan.protocol != NO_SEARCH],
    ) + plain_rows(
        [record for record in ended if record.stage == SINGLE],
        [plan for plan in asked if plan.protocol == NO_SEARCH],
    )
    return with_data_axes(sorted(rows, key=attrgetter("time")))


def narrow(rows: list[Row], **wanted: str | Iterable[str] | None) -> list[Row]:
    """The rows with the given names, such as `model="gcn,gcn_b"`. An absent name is an error."""
    if not rows:
        raise InputError("There are no results yet; run `dropedge-lab train` or `sweep` first.")
    for field, given in wanted.items():
        if given is None:
            continue
        present = sorted({getattr(row, field) for row in rows})
        if isinstance(given, str):
            given = [given] if given in present else given.split(",")
        names = {check_choice(field, name, present) for name in given}
        rows = [row for row in rows if getattr(row, field) in names]
    return rows


def best_run(
    records: Iterable[Record],
    plans: Iterable[Plan] = (),
    *,
    dataset: str | None = None,
    model: str | None = None,
    method: str | None = None,
    has_layers: bool = False,
) -> Record:
    """The best ensemble or, failing that, the best run of the best row: each by validation.

    Scores on other splits, metrics or data cannot be compared, so only the latest take part.

    has_layers: only a neural network will do, if there is one.
    """
    records = list(records)
    rows = narrow(summarize(records, plans), dataset=dataset, model=model, method=method)
    rows = [row for row in rows if row.n]
    if not rows:
        raise InputError("No training has finished, so there is no best run yet.")
    datasets = sorted({row.dataset for row in rows})
    if len(datasets) > 1:
        raise InputError(f"There are runs on {', '.join(datasets)}; choose one with dataset=.")
    rows = [row for row in rows if not row.is_perturbed] or rows
    latest = comparison_key(max(rows, key=attrgetter("time")))
    rows = [row for row in rows if comparison_key(row) == latest]
    if has_layers:
        rows = [row for row in rows if row.model not in ESTIMATORS] or rows
    elif not (model or method) and (ensemble := best_ensembles(records).get(latest)):
        return ensemble
    return best_of_row(best_row(rows))


def latest_ensembles(records: Iterable[Record]) -> list[Record]:
    """Each sweep's last one on each graph. Its earlier ones had less time."""
    ensembles = sorted((each for each in records if each.stage == ENSEMBLE), key=attrgetter("time"))
    return [*{(comparison_key(each), each.ensemble["sweep"]): each for each in ensembles}.values()]


def best_ensembles(records: Iterable[Record]) -> dict[tuple[str, ...], Record]:
    """For each `comparison_key`, the best by validation of the `latest_ensembles`."""
    latest = latest_ensembles(records)
    ranked = sorted(latest, key=lambda each: metric_named(each.metric).sign * (each.val_score or 0))
    return {comparison_key(each): each for each in ranked}


def comparison_key(row: Row | Record) -> tuple[str, ...]:
    """What rows must share for their scores to be compared."""
    return row.dataset, row.split, row.metric, row.data_hash


def best_row(rows: Iterable[Row]) -> Row:
    """By validation. A tie goes to the simpler: shallower, then no graph, then no method."""
    return best_by_validation(
        sorted(
            rows,
            key=lambda r: (not is_control(r.model, r.method), not r.is_original, r.model, r.method),
        )
    )


def best_of_row(row: Row) -> Record:
    return max(row.runs, key=lambda run: row.val_scale.metric.sign * (run.val_score or 0))
