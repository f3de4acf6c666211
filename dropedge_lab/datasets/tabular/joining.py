"""Join edges to a node table, and make a `Source` of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dropedge_lab.datasets.assembly.classes import merged
from dropedge_lab.datasets.assembly.names import natural_order, quoted
from dropedge_lab.datasets.assembly.notes import Notes
from dropedge_lab.datasets.assembly.source import Source
from dropedge_lab.datasets.tabular.edge_rows import EdgeRows
from dropedge_lab.datasets.tabular.node_table import NodeTable
from dropedge_lab.errors import InputError
from dropedge_lab.graph import as_text, directed


def join(edges: EdgeRows, nodes: NodeTable | None, notes: Notes, *, drops: bool = False) -> Source:
    """Match the edges' ends with the table's ids or, with no table, number the ends themselves.

    drops: leave out the edges to nodes that the table lacks, instead of refusing them.
    """
    if not (drops and nodes) and (empty := edges.names == "").any():
        row = edges.row(int(empty[edges.ends].any(1).argmax()))
        fix = "fill it in, or " + ("set dataset.unknown_nodes=drop" if nodes else "remove the row")
        raise InputError(f"{edges.file}, row {row}: an end of the edge is empty; {fix}.")
    if nodes is None:
        numbers, ids = _own_nodes(edges)
    else:
        nodes.settle(edges)
        ids = nodes.ids[nodes.order]
        numbers = np.append(np.argsort(nodes.order), -1)[nodes.id.rows(edges.names)]
    ends, weights = numbers.astype(np.int32)[edges.ends], edges.weights
    if nodes is not None and (numbers < 0).any() and (unknown := (ends < 0).any(1)).any():
        _report_unknown(edges, nodes, numbers < 0, unknown, notes if drops else None)
        ends, weights = ends[~unknown], None if weights is None else weights[~unknown]
    if weights is not None and (zeros := weights.size - np.count_nonzero(weights)):
        notes.warn(
            f"{edges.file}: {zeros:,} rows have weight 0, and make no edge; dataset.weight=false "
            "keeps them."
        )
    arcs, cleaning = directed(len(ids), ends[:, 0], ends[:, 1], weights)
    source = Source(
        edges.file,
        arcs,
        cleaning,
        ids,
        notes=notes,
        roles=edges.roles,
        has_direction=edges.has_direction,
    )
    if nodes is None:
        return source
    contents, label = nodes.contents(), nodes.label
    roles = {"id": nodes.id.title, "label": label, "split": contents.split, "time": contents.time}
    return replace(
        source,
        origin=nodes.sheet.name + (f" (label {quoted(label)})" if label else ""),
        labels=nodes.labels.reordered(nodes.order),
        features=contents.features,
        masks=contents.masks,
        left_out=contents.left_out,
        roles={**roles, **edges.roles},
        fills=nodes.names.fills,
        times=contents.times,
    )


def _own_nodes(edges: EdgeRows) -> tuple[np.ndarray, np.ndarray]:
    """With no node table: each name's node, and the sorted ids."""
    if not len(edges.names):
        raise InputError(f"{edges.file} has no edges.")
    codes, found = pd.factorize(edges.names)
    codes, names = merged(codes, found.tolist())
    ids = as_text(np.array(names, object))
    order = natural_order(ids)
    return np.argsort(order)[codes], ids[order]


def _report_unknown(
    edges: EdgeRows, nodes: NodeTable, lacking: np.ndarray, unknown: np.ndarray, notes: Notes | None
) -> None:
    """Refuse the `unknown` edges or, given `notes`, say there that they were dropped."""
    first, count = int(unknown.argmax()), np.count_nonzero(unknown)
    name = next(edges.names[end] for end in edges.ends[first] if lacking[end])
    problem = (
        f"{edges.file}, row {edges.row(first)}: node {quoted(name)} is not in {nodes.sheet.name}"
    )
    total = f"{count:,} of {len(unknown):,} edges, to {np.count_nonzero(lacking):,} unknown nodes"
    advice = nodes.advice(name, edges.names)
    if count == len(unknown) > 1 and advice.startswith("add it"):
        advice = f"no edge fits its ids, such as {quoted(nodes.ids[0])}; see dataset.source"
    if count == 1 and not first and edges.roles.get("source") == "1":
        advice += " or, if this row is not an edge, set dataset.header=true"
    if notes is None:
        raise InputError(f"{problem}; {advice}. dataset.unknown_nodes=drop drops {total}.")
    if 2 * count > len(unknown) or not advice.startswith("add it"):
        notes.warn(f"dropped {total}. {problem}; {advice}.")
    else:
        notes.append(f"{edges.file}: dropped {total}.")
