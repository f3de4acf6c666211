"""`dataset.time_file`: the times of a built-in graph's nodes, from a table."""

from pathlib import Path

import numpy as np

from dropedge_lab.datasets.assembly.column import Column
from dropedge_lab.datasets.assembly.names import matched, quoted
from dropedge_lab.datasets.assembly.times import read_times
from dropedge_lab.datasets.tabular.dialect import Dialect
from dropedge_lab.datasets.tabular.files import open_table
from dropedge_lab.datasets.tabular.formats import existing_file
from dropedge_lab.datasets.tabular.framing import node_sheet
from dropedge_lab.errors import InputError


def read_time_file(path: str | Path | None, time: str | None, nodes: int) -> Column:
    """Each node's time. The first column has the nodes' numbers; `time` is by default the next."""
    if path is None:
        raise InputError(
            "This graph comes with no times; set dataset.time_file to a table of each node's "
            "number and time."
        )
    file, known = existing_file("dataset.time_file", path), [str(time or "time"), "node", "id"]
    sheet = node_sheet(open_table(file, Dialect(), "nodes"), True, known, [])
    place = 1
    if time is not None or len(sheet.columns) != 2:
        place = sheet.header.find("dataset.time", known[0])
    ids = sheet.columns[0].text()
    numbers = matched(ids, [*map(str, range(nodes))])
    fix = f"give one row for each of the nodes 0…{nodes - 1}, with its number first."
    for row in np.flatnonzero(numbers < 0)[:1]:
        raise sheet.error(row, f"the graph has no node {quoted(ids[row])}; {fix}")
    rows = np.bincount(numbers, minlength=nodes)
    for node in np.flatnonzero(rows != 1)[:1]:
        raise InputError(f"{file} has {rows[node]} rows for node {node}; {fix}")
    return read_times(sheet.column(place)).reordered(np.argsort(numbers))
