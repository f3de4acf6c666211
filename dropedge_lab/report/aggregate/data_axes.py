"""A `dataset.*` axis that changes the data makes a column or a table, where others make rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from dropedge_lab.records import NOISE_SEED, PERTURBATIONS
from dropedge_lab.report.aggregate.rows import Row, frozen


def with_data_axes(rows: Sequence[Row]) -> list[Row]:
    """The rows, which are in order of time, with such axes moved to their `data`."""
    by_name: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_name[row.dataset].append(row)
    return [row for own in by_name.values() for row in _placed(own)]


def _placed(rows: Sequence[Row]) -> Iterator[Row]:
    known = {row: _settings(row) for row in rows}
    axes = {name for row in rows for name in row.axes if name.startswith("dataset.")}
    of_hash: dict[str, dict[str, Any]] = defaultdict(dict)
    names = axes - {*PERTURBATIONS, NOISE_SEED}
    for row in (row for row in rows if row.data_hash):
        for name in names & known[row].keys():
            value = known[row][name]
            if frozen(of_hash[row.data_hash].setdefault(name, value)) != frozen(value):
                names.discard(name)  # Two values gave the same data.
    usual = {k: v for k, v in PERTURBATIONS.items() if any(k in each for each in known.values())}
    latest_first = dict.fromkeys(
        (row.split, row.protocol, row.data_hash) for row in reversed(rows) if row.data_hash
    )

    def hash_for(row: Row) -> str:
        """A cell with no runs belongs with the latest data that its settings would give."""
        own = {name: row.axes[name] for name in names & row.axes.keys()}
        for split, protocol, data_hash in latest_first:
            is_alike = (split, protocol) == (row.split, row.protocol)
            if is_alike and own.items() <= of_hash[data_hash].items():
                return data_hash
        return ""

    for row in rows:
        data_hash = row.data_hash or hash_for(row)
        values = usual | known[row] | of_hash[data_hash]
        data = {name: values[name] for name in sorted(values.keys() & {*names, *usual})}
        rest = {name: value for name, value in row.axes.items() if name not in data}
        yield replace(row, data_hash=data_hash, data=data, axes=rest)


def _settings(row: Row) -> dict[str, Any]:
    return {**next((run.settings for run in (*row.runs, *row.failures)), {}), **row.axes}
