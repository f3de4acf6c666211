"""Join edges to a node table, and make a `Source` of them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from dropedge_lab.datasets.assembly.classes import merged, without
from dropedge_lab.datasets.assembly.features import DATE, Feature
from dropedge_lab.datasets.assembly.names import matched, natural_order, quoted
from dropedge_lab.datasets.assembly.source import Source
from dropedge_lab.datasets.tabular.contents import read_contents
from dropedge_lab.datasets.tabular.edge_rows import EdgeRows
from dropedge_lab.datasets.tabular.node_table import NodeTable
from dropedge_lab.datasets.tabular.settings import check_types_name_columns
from dropedge_lab.datasets.tabular.sheet import Sheet
from dropedge_lab.edge_table import EdgeTable
from dropedge_lab.errors import InputError
from dropedge_lab.graph import as_text, directed

# Given the nodes' table and their ids, adds columns to it or gives a matrix of features.
MoreFeatures = Callable[[Sheet, np.ndarray], tuple[Sheet, list[Feature]]]


def join(
    edges: EdgeRows,
    nodes: NodeTable | None,
    notes: list[str],
    *,
    unknown: str = "refuse",
    repeated: str = "max",
    more: MoreFeatures | None = None,
) -> Source:
    """Match the edges' ends with the table's ids or, with no table, number the ends themselves.

    unknown: dataset.unknown_nodes.
    """
    if not (nodes and unknown == "drop"):
        fix = "set dataset.unknown_nodes=drop" if nodes else "remove the row"
        for empty in np.flatnonzero(edges.names == "")[:1]:
            raise edges.error(empty, f"an end of the edge is empty; fill it in, or {fix}.")
    if nodes is None:
        if not len(edges.names):
            raise InputError(f"{edges.file} has no edges.")
        numbers, ids = _sorted_ids(edges.names)
        return _source(edges, numbers, ids, repeated, notes)
    nodes.settle(edges.names, notes)
    places, rows = matched(edges.names, nodes.id.index(nodes.id.key)), nodes.order
    numbers, ids = np.append(np.argsort(rows), -1)[places], nodes.ids[rows]
    if (lacking := places < 0).any():
        _report_unknown(edges, nodes, lacking, unknown, notes)
        if unknown == "keep":
            codes, ids = _sorted_ids(np.append(nodes.id.text(), edges.names[lacking]))
            own, numbers[lacking] = np.split(codes, [len(rows)])
            numbers[~lacking], rows = own[places[~lacking]], np.full(len(ids), -1)
            rows[own] = np.arange(len(own))
    source, sheet = _source(edges, numbers, ids, repeated, notes), nodes.sheet[rows]
    sheet, matrices = more(sheet, ids) if more else (sheet, [])
    names, labels, label = nodes.names, nodes.labels(sheet), nodes.label_title
    if names.trained is None:
        check_types_name_columns(names.types, [sheet.header, edges.header or sheet.header])
    taken = [place for place in (nodes.id.key, nodes.label) if isinstance(place, int)]
    contents = read_contents(sheet, names, taken, without(labels, names.unlabelled).codes, notes)
    roles = {"id": nodes.id.title, "label": label, "split": contents.split, "time": contents.time}
    return replace(
        source,
        origin=sheet.name + (f" (label {quoted(label)})" if label else ""),
        labels=labels,
        features=contents.features + matrices,
        masks=contents.masks,
        left_out=contents.left_out,
        roles={**roles, **edges.roles},
        times=contents.times,
        types=contents.types,
        unlisted=rows < 0 if rows.min() < 0 else None,
    )


def _source(
    edges: EdgeRows, numbers: np.ndarray, ids: np.ndarray, repeated: str, notes: list[str]
) -> Source:
    """`numbers` has the node of each of the edges' names, or −1 to drop its edges."""
    weight = edges.roles["weight"]
    columns = {} if edges.weights is None else {str(weight): edges.weights}
    columns |= {each.name: np.asarray(each.values) for each in edges.columns}
    dates = frozenset(each.name for each in edges.columns if each.kind == DATE)
    source, target = numbers.astype(np.int32)[edges.ends.T]
    table = EdgeTable(source, target, columns, dates)
    if (numbers < 0).any():
        table = table.renumbered(np.append(np.arange(len(ids)), -1))
    weights = None if edges.weights is None else table.columns[str(weight)]
    if weights is not None and (zeros := weights.size - np.count_nonzero(weights)):
        notes.append(
            f"{edges.file}: {zeros:,} rows have weight 0, and make no edge; dataset.weight=false "
            "keeps them."
        )
    arcs, cleaning = directed(len(ids), table.source, table.target, weights, repeated)
    return Source(
        edges.file,
        arcs,
        cleaning,
        ids,
        notes=notes,
        roles=edges.roles,
        has_direction=edges.has_direction,
        edge_table=table if edges.has_direction or edges.columns else None,
        repeated=repeated,
        edge_left_out=edges.left_out,
    )


def _sorted_ids(names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each name's node, and the sorted ids."""
    codes, found = pd.factorize(names)
    codes, fewer = merged(codes, found.tolist())
    ids = as_text(np.array(fewer, object))
    order = natural_order(ids)
    return np.argsort(order)[codes], ids[order]


def _report_unknown(
    edges: EdgeRows, nodes: NodeTable, lacking: np.ndarray, policy: str, notes: list[str]
) -> None:
    """Refuse the edges to `lacking` names, unless the user expects them and no mistake shows."""
    unknown = lacking[edges.ends].any(1)
    first, count = int(unknown.argmax()), np.count_nonzero(unknown)
    end = next(end for end in edges.ends[first] if lacking[end])
    name, table = edges.names[end], nodes.sheet.name
    strangers = f"{np.count_nonzero(lacking):,} unknown nodes"
    total = f"{count:,} of {len(unknown):,} edges, to {strangers}"
    is_settled = policy != "refuse" and nodes.names.trained is not None
    doubt = "" if is_settled else nodes.doubt(name, edges.names)
    fits_none = lacking.all() if policy == "keep" else count == len(unknown) > 1
    if fits_none and not (doubt or is_settled):
        doubt = f"no edge fits its ids, such as {quoted(nodes.ids[0])}; see dataset.source"
    # Told both what the id is and that nodes are missing, the reader need not doubt either.
    if policy != "refuse" and (not doubt or (nodes.names.id and not fits_none)):
        done = f"dropped {total}" if policy == "drop" else f"added {strangers} to predict"
        notes.append(f"{edges.file}: dataset.unknown_nodes {done}.")
        return
    advice = doubt or f"add it to column {quoted(nodes.id.title)} there"
    if count == 1 and not first and edges.roles.get("source") == "1":
        advice += " or, if this row is not an edge, set dataset.header=true"
    options = f"dataset.unknown_nodes=keep makes them nodes to predict, and =drop drops {total}"
    if policy != "refuse":
        options = f"If the ids are right as they are, set dataset.id={nodes.id.title}"
    raise edges.error(end, f"node {quoted(name)} is not in {table}; {advice}. {options}.")
