"""Add new nodes, and their edges, to the graph that a model was trained on."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from dropedge_lab.datasets.assembly.encoding import encode
from dropedge_lab.datasets.assembly.features import STRUCTURE, structure
from dropedge_lab.datasets.assembly.names import matched, natural_order, quoted
from dropedge_lab.edge_table import EdgeTable
from dropedge_lab.errors import InputError
from dropedge_lab.graph import Graph, directed, without_direction


def joined(earlier: Graph, new: Graph) -> Graph | None:
    """Both graphs as one, if `new` lists only new nodes and its edges name earlier ones.

    new: read with the earlier graph's `preprocessing`, keeping the nodes that its table lacks.
    """
    places = matched(new.ids.astype(object), earlier.ids.astype(object))
    is_new = places < 0
    was_listed = ~is_new if earlier.unlisted is None else ~is_new & ~earlier.unlisted[places]
    if new.unlisted is None or is_new.all() or (was_listed & ~new.unlisted).any():
        return None
    for node in np.flatnonzero(is_new & new.unlisted)[:1] if earlier.unlisted is None else ():
        raise InputError(
            f"An edge names the node {quoted(new.ids[node])}, which is neither among the new nodes "
            "nor in the graph that the model was trained on; add it to dataset.nodes."
        )
    places[is_new] = earlier.num_nodes + np.arange(is_new.sum())
    ids = np.concatenate([earlier.ids, new.ids[is_new]])
    order = natural_order(ids)
    numbers = np.argsort(order)
    # Each node's row, of the earlier graph's rows and then the new one's.
    rows, taken = order.copy(), np.flatnonzero(is_new | ~new.unlisted)
    rows[numbers[places[taken]]] = earlier.num_nodes + taken

    edges = _all_edges(earlier, numbers[: earlier.num_nodes], new, numbers[places])
    weights = edges.columns.get(earlier.roles.get("weight") or "")
    arcs = directed(len(ids), edges.source, edges.target, weights, earlier.repeated)
    simple = without_direction(*arcs, earlier.repeated)
    encodings = new.preprocessing["features"]
    if encodings[0]["kind"] == STRUCTURE:
        features = encode([structure(simple[0])], encodings, len(ids), [])
    elif isinstance(earlier.features, np.ndarray):
        added = new.features if isinstance(new.features, np.ndarray) else new.features.toarray()
        features = np.vstack([earlier.features, added])[rows]
    else:
        features = sp.vstack([earlier.features, sp.csr_array(new.features)], "csr")[rows]
    adjacency, cleaning = arcs if earlier.directed else simple
    note = f"New nodes that joined {earlier.name}: {taken.size:,}."
    if alone := np.count_nonzero(np.diff(simple[0].indptr)[numbers[earlier.num_nodes :]] == 0):
        note += f" Those with no edge: {alone:,}; dataset.edges can give some."
    return replace(
        new,
        adjacency=adjacency,
        features=features,
        labels=np.concatenate([earlier.labels, new.labels])[rows],
        name=earlier.name,
        cleaning=cleaning,
        node_ids=ids[order],
        notes=(note, *(text for text in new.notes if "dataset.unknown_nodes" not in text)),
        roles=earlier.roles,
        edge_table=None if earlier.edge_table is None else edges,
        unlisted=None,
    )


def _all_edges(
    earlier: Graph, old_numbers: np.ndarray, new: Graph, numbers: np.ndarray
) -> EdgeTable:
    """The earlier rows and then the new, unless the new list has all the earlier edges itself."""
    weight = earlier.roles.get("weight")
    if weight and not new.roles.get("weight"):
        raise InputError(f"The new edges lack the weights {quoted(weight)}; add that column.")
    old, added = (
        _rows(earlier, weight).renumbered(old_numbers),
        _rows(new, weight).renumbered(numbers),
    )
    columns = {name: added.columns.get(name, np.full(len(added), np.nan)) for name in old.columns}
    if np.isin(_pairs(old, earlier.directed), _pairs(added, earlier.directed)).all():
        return replace(old, source=added.source, target=added.target, columns=columns)
    return replace(
        old,
        source=np.append(old.source, added.source),
        target=np.append(old.target, added.target),
        columns={name: np.append(old.columns[name], columns[name]) for name in columns},
    )


def _rows(graph: Graph, weight: str | None) -> EdgeTable:
    """The graph's edges, with its weights in the column `weight`."""
    if (table := graph.edge_table) is None:
        entries = graph.adjacency.tocoo()
        return EdgeTable(entries.row, entries.col, {weight: entries.data} if weight else {})
    own = graph.roles.get("weight")
    renamed = {weight: table.columns[own]} if weight and own else {}
    return replace(table, columns={**table.columns, **renamed})


def _pairs(edges: EdgeTable, has_direction: bool) -> np.ndarray:
    ends = np.array([edges.source, edges.target], np.int64)
    first, second = ends if has_direction else np.sort(ends, axis=0)
    return np.asarray(first << 32 | second)
