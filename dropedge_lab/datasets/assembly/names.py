"""Sort, match and quote names: node ids, classes, categories and column headers."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

from dropedge_lab.graph import as_text

# A setting that lists names: `a,b`, `[a,b]`, or a list.
Names = str | int | Sequence[str | int] | None

_LISTED = 12
# As in `weight:float` and `:START_ID(Account)`.
_NEO4J_TYPE = re.compile(
    r"(?i):(int|long|short|byte|float|double|boolean|string|(local)?date(time)?)(\[\])?$"
    r"|(?<=[:_]ID)\(.*\)$"
)
_FLOAT = re.compile(r"-?(0|[1-9]\d{0,30})(\.0*|,00?)|-?\d(\.\d{1,30})?[eE][-+]\d\d?")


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


def matched(names: np.ndarray, known: Sequence[str] | np.ndarray | pd.Index) -> np.ndarray:
    """Each name's index in `known`, or −1. One that is not there as written may be as a number."""
    index = known if isinstance(known, pd.Index) else pd.Index(known, dtype=object)
    places = index.get_indexer(pd.Index(names, dtype=object))
    lost = np.flatnonzero(places < 0)
    wanted = [as_integer(name) for name in names[lost]]
    if any(name.lstrip("-").isdigit() for name in wanted):
        spelt = enumerate(index.tolist())
        floats = {
            as_integer(name): at for at, name in spelt if "." in name or "," in name or "+" in name
        }
        plain_places = index.get_indexer(pd.Index(wanted, dtype=object))
        places[lost] = np.maximum(plain_places, [floats.get(name, -1) for name in wanted])
    return places


def as_integer(name: str) -> str:
    """`2` for `2.0` and `2e+00`, as programs write whole numbers. `007` stays as it is."""
    if _FLOAT.fullmatch(name) and (number := Decimal(name.replace(",", "."))) == int(number):
        return str(int(number))
    return name


def as_number(text: str) -> float:
    """Parse a number, or return NaN. Unlike `float`, it does not read the code 1_2 as twelve."""
    try:
        return math.nan if "_" in text else float(text)
    except ValueError:
        return math.nan


def name_list(given: Names, whole: Collection[str]) -> list[str]:
    """The names in a setting. One of `whole` is a single name, even if it has a comma."""
    if isinstance(given, str):
        given = [given] if given in whole else re.sub(r"^\[(.*)\]$", r"\1", given).split(",")
    names = given if isinstance(given, Iterable) else [] if given is None else [given]
    return list(filter(None, (str(name).strip() for name in names)))


def plain(header: str) -> str:
    """A header without its case, spaces and punctuation, so that `Node ID` matches `node_id`."""
    return re.sub(r"[\W_]", "", _NEO4J_TYPE.sub("", header).casefold())


def words(header: str) -> list[str]:
    """A header's words in lower case: `txId1` and `tx_id_1` both have tx, id and 1."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _NEO4J_TYPE.sub("", header))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def quoted(text: object) -> str:
    """A user's text, safe and short enough for a message."""
    shown = str(text)
    return repr(shown if len(shown) <= 40 else shown[:39] + "…")


def quoted_list(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(map(quoted, names[:_LISTED])) + more
