"""Which column of a node table is the label."""

import math
import shlex

from dropedge_lab.datasets.assembly.names import as_number, quoted_list
from dropedge_lab.datasets.tabular.settings import NodeColumns
from dropedge_lab.datasets.tabular.sheet import Cells, Sheet

LABEL_NAMES = ("label", "class", "target")


def label_column(sheet: Sheet, names: NodeColumns) -> int | None:
    """None only for a table to predict on, which needs no labels."""
    header, name = sheet.header, names.label or names.saved.get("label")
    if names.trained is not None and name and not header.matching(name):
        return None
    if name:
        return header.find("dataset.label", name)
    usual = [header.find("dataset.label", name) for name in LABEL_NAMES if header.matching(name)]
    if names.trained is not None or len(usual) == 1:
        return next(iter(usual), None)
    if header.numbered:
        return _unnamed_label(sheet)
    if usual:
        options = " or ".join(shlex.quote(f"dataset.label={header.title(at)}") for at in usual)
        raise header.error(f"{len(usual)} columns could be the label; set {options}.")
    raise header.error(
        f"the header has {quoted_list(header.cells)}, and no column 'label'; name the column of "
        "labels in dataset.label"
        + (" or, if that row is a node, set dataset.nodes_header=false." if header.hint else ".")
    )


def _unnamed_label(sheet: Sheet) -> int:
    """The column beside the id or, of several, the last if it alone is not numbers."""

    def is_text(cells: Cells) -> bool:
        return any(cell and math.isnan(as_number(cell)) for cell in cells[:100].text())

    last = len(sheet.columns) - 1
    if last > 1 and [*map(is_text, sheet.columns[1:])] != [False] * (last - 1) + [True]:
        raise sheet.header.error(
            f"which column has the classes? Set dataset.label to its number, 1 to {last + 1:,}."
        )
    return last
