"""Numbers as spreadsheets write them: 1,5 and 1,234.5 and $12 and 40%."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from dropedge_lab.datasets.assembly.names import as_number, quoted
from dropedge_lab.datasets.tabular.text_file import TextFile
from dropedge_lab.errors import InputError

# Given an index into a column's distinct texts and a message, makes the error for its first row.
Complaint = Callable[[int, str], InputError]

_FORM = r"[-+]?(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d*)(?:{mark}\d*)?(?:[eE][-+]?\d+)?"
NOTATIONS = {
    ".": re.compile(_FORM.format(group=",", mark=r"\.")),
    ",": re.compile(_FORM.format(group=r"\.", mark=",")),
}
_UNITS = re.compile(r"[$€£¥%]|(?<=\d)[ \xa0\u202f'’](?=\d{3})")


def is_numeral(text: str) -> bool:
    """Whether a cell is a number in either notation."""
    bare = _UNITS.sub("", text)
    return any(map(str.isdigit, bare)) and any(n.fullmatch(bare) for n in NOTATIONS.values())


def digit_pattern(cell: str) -> str:
    """A cell with each number replaced by 0, so that n7 matches n12 but not `source`."""
    return "0" if not math.isnan(as_number(cell.replace(",", "."))) else re.sub(r"\d+", "0", cell)


def plain_numbers(table: TextFile, cells: np.ndarray) -> np.ndarray | None:
    """Convert cells to floats quickly, or return None unless all are finite and unambiguous."""
    if table.dialect.decimal == "," or table.separator == ";":
        return None
    try:
        values = cells.astype(np.float64)
    except ValueError:
        return None
    return values if np.isfinite(values).all() and "_" not in "".join(cells) else None


def read_numbers(texts: Sequence[str], table: TextFile | None, complain: Complaint) -> np.ndarray:
    """Parse a column's texts, with any units and thousands marks. NaN where one is no number."""
    bare = [_UNITS.sub("", text).replace("−", "-").strip() for text in texts]
    mark = (table and table.dialect.decimal) or _decimal_mark(bare, table, complain)
    notation, group = NOTATIONS[mark], "," if mark == "." else "."
    return np.array(
        [
            as_number(text.replace(group, "").replace(mark, "."))
            if notation.fullmatch(text)
            else math.nan
            for text in bare
        ]
    )


def _decimal_mark(texts: list[str], table: TextFile | None, complain: Complaint) -> str:
    """Infer a column's decimal mark, from an unambiguous cell or else the file's separator."""
    separator, doubtful, found = table.separator if table else ",", None, "."
    for place, text in enumerate(texts):
        if "," in text or "." in text:
            marks = [mark for mark, notation in NOTATIONS.items() if notation.fullmatch(text)]
            if marks == ["."]:
                return "."
            if marks == [","]:
                found = ","
            elif marks and (separator == ";" or ("," in text and separator != ",")):
                doubtful = place
    if doubtful is not None and found == ".":
        raise complain(
            doubtful,
            f"{quoted(texts[doubtful])} could have a decimal mark or a thousands mark; set "
            "dataset.decimal=. or dataset.decimal=, to the decimal one.",
        )
    return found
