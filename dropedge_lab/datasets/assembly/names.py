"""Ids, class names, categories and headers: text, whose order must not depend on the rows'."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dropedge_lab.graph import as_text

_LISTED = 12


def natural_order(names: np.ndarray) -> np.ndarray:
    """The stable sort of `names`: by length first if all are digits, so that 9 is before 10."""
    text = as_text(names)
    order = np.argsort(text, kind="stable")
    if (np.strings.isdigit(text) | (text == "")).all():
        return order[np.argsort(np.strings.str_len(text)[order], kind="stable")]
    return order


def distinct(cells: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Each cell's number among the sorted texts that occur, or −1 if it is empty; and the texts."""
    codes, found = pd.factorize(cells)
    merged, names = pd.factorize(np.array([_tidy(text) for text in found], object))
    order = natural_order(names)
    order = order[names[order] != ""]
    numbers = np.full(len(names), -1)
    numbers[order] = np.arange(order.size)
    return numbers[merged][codes], names[order].tolist()


def _tidy(text: str) -> str:
    """Two classes or categories must not differ only in what cannot be seen."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def likeness(name: str) -> str:
    """Equal for ids that a spreadsheet or a typist may have made of one: 007, 7 and 7.0."""
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".0").lstrip("0")


def renumbered(codes: np.ndarray, names: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Numbers among `names` as numbers among `known`; −1 for none, and for a name not known."""
    number = {name: index for index, name in enumerate(known)}
    return np.array([*(number.get(name, -1) for name in names), -1])[codes]


def plain(header: str) -> str:
    """A header without its case, spaces and punctuation: `Node ID` is `node_id`."""
    return re.sub(r"[\W_]", "", header.casefold())


def quoted(text: object) -> str:
    """A user's text, safe and short enough for a message."""
    shown = str(text)
    return repr(shown if len(shown) <= 40 else shown[:39] + "…")


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(map(quoted, names[:_LISTED])) + more
