"""Sort, match and quote names: node ids, classes, categories and column headers."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dropedge_lab.graph import as_text

_LISTED = 12


def natural_order(names: np.ndarray) -> np.ndarray:
    """The indices that sort `names` stably; by length first if all are digits, so 9 precedes 10."""
    text = as_text(names)
    order = np.argsort(text, kind="stable")
    if (np.strings.isdigit(text) | (text == "")).all():
        return order[np.argsort(np.strings.str_len(text)[order], kind="stable")]
    return order


def distinct(cells: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Encode text cells as (codes, sorted distinct texts). An empty cell's code is −1.

    Sorting makes the codes independent of the order of the rows.
    """
    codes, found = pd.factorize(cells)
    merged, names = pd.factorize(np.array([_tidy(text) for text in found], object))
    order = natural_order(names)
    order = order[names[order] != ""]
    numbers = np.full(len(names), -1)
    numbers[order] = np.arange(order.size)
    return numbers[merged][codes], names[order].tolist()


def _tidy(text: str) -> str:
    """Normalise Unicode and spaces, so that two names that look the same are the same."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def likeness(name: str) -> str:
    """A key that is equal for ids that may be one id written differently: 007, 7 and 7.0."""
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".0").lstrip("0")


def renumbered(codes: np.ndarray, names: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Convert indices into `names` to indices into `known`; −1 for none, or for an unknown name."""
    number = {name: index for index, name in enumerate(known)}
    return np.array([*(number.get(name, -1) for name in names), -1])[codes]


def plain(header: str) -> str:
    """A header without its case, spaces and punctuation, so that `Node ID` matches `node_id`."""
    return re.sub(r"[\W_]", "", header.casefold())


def quoted(text: object) -> str:
    """A user's text, safe and short enough for a message."""
    shown = str(text)
    return repr(shown if len(shown) <= 40 else shown[:39] + "…")


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(map(quoted, names[:_LISTED])) + more
