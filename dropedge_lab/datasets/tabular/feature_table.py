"""`dataset.features` as a second table, joined to the nodes by id."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from dropedge_lab.datasets.assembly.names import matched, quoted
from dropedge_lab.datasets.tabular.dialect import Dialect
from dropedge_lab.datasets.tabular.feature_file import rows_of_matrix
from dropedge_lab.datasets.tabular.files import open_table
from dropedge_lab.datasets.tabular.framing import Frame, node_sheet
from dropedge_lab.datasets.tabular.node_table import NodeTable
from dropedge_lab.datasets.tabular.numerals import is_numeral
from dropedge_lab.datasets.tabular.roles.ids import ID_NAMES, IdChoice
from dropedge_lab.datasets.tabular.sheet import Sheet
from dropedge_lab.errors import InputError


def with_feature_table(
    sheet: Sheet,
    ids: np.ndarray,
    path: Path,
    dialect: Dialect,
    nodes: NodeTable,
    order: str | None,
    notes: list[str],
) -> Sheet:
    """`sheet`, whose rows are the nodes `ids`, and the columns of the table at `path`.

    order: dataset.feature_rows, which says that the table has no ids.
    """
    more, names = open_table(path, dialect, "features"), ids.astype(object)
    has_header = not more.header.numbered or _has_header(Frame(more), names)
    more = node_sheet(more, has_header, [nodes.id.title, *ID_NAMES], notes)
    titles = more.header.cells if has_header else [f"feature_{n}" for n in more.header.cells]
    key: int | str | None = None
    if order is not None:
        if len(more) != len(nodes.ids):
            raise InputError(
                f"{path} has {len(more):,} rows; give one for each of {len(nodes.ids):,}."
            )
        rows = rows_of_matrix(path, nodes, ids, order)
    else:
        choice = IdChoice(more, None, nodes.id.title if has_header else None, ())
        choice.settle(names)
        key, rows = choice.key, _rows_by_id(more, choice, names, notes)
    kept = [place for place in range(len(titles)) if place != key]
    for place in kept:
        if titles[place] and titles[place] in sheet.header.cells:
            raise more.header.error(
                f"{sheet.name} has a column {quoted(titles[place])} too; rename one."
            )
    header = replace(sheet.header, cells=sheet.header.cells + [titles[place] for place in kept])
    return Sheet(sheet.name, header, sheet.columns + [more.columns[place][rows] for place in kept])


def _has_header(frame: Frame, ids: np.ndarray) -> bool:
    """It has none if its first row is a node's, or is all numbers and not pandas' 0,1,2…."""
    cells = next(filter(frame.spans, frame.rows)).cells
    if not cells[0] or cells == [str(place) for place in range(len(cells))]:
        return True
    return not (cells[0] in ids or all(map(is_numeral, cells)))


def _rows_by_id(more: Sheet, choice: IdChoice, ids: np.ndarray, notes: list[str]) -> np.ndarray:
    own = choice.index(choice.key)
    no_ids = "if it has no column of ids, set dataset.feature_rows=table or id"
    for again in np.flatnonzero(own.duplicated())[:1]:
        problem = f"the id {quoted(own[again])} is in two rows of column {quoted(choice.title)}"
        raise more.error(again, f"{problem}; keep one or, {no_ids}.")
    rows = matched(ids, own)
    found = np.count_nonzero(rows >= 0)
    if 2 * found <= min(len(ids), len(own)):
        raise more.header.error(
            f"only {found:,} of the ids in column {quoted(choice.title)} are nodes; give the id "
            f"column the same name as in the node table or, {no_ids}."
        )
    if found < max(len(ids), len(own)):
        notes.append(
            f"{more.name} has no row for {len(ids) - found:,} nodes, and {len(own) - found:,} rows "
            "that are no node's."
        )
    return rows
