"""Infer what a column holds: numbers, comma-joined vectors, categories or free text."""

import math
import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from dropedge_lab.datasets.assembly.features import (
    CATEGORY,
    LARGEST,
    NUMBER,
    VECTOR,
    Feature,
    first_unusable,
)
from dropedge_lab.datasets.assembly.names import distinct, plain, quoted
from dropedge_lab.datasets.tabular.numerals import NOTATIONS, Complaint, as_number, read_numbers
from dropedge_lab.datasets.tabular.text_file import Table
from dropedge_lab.errors import InputError

FREE_TEXT = "free text"
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_NO_NUMBER = re.compile(r"(?i)#?n/?a|[-+]?nan|null|none|[-–—?.]|[-+]?(inf|infinity|∞)|#\S+[!?]")
_VECTOR_NAMES = {"feature", "features", "feat", "feats", "embedding", "vector"}
_FEW_CATEGORIES = 20
_SENTENCE_WORDS = 4
_SAMPLE = 20


def read_column(
    name: str,
    cells: np.ndarray,
    error: Callable[[int, str], InputError],
    *,
    kind: str | None = None,
    table: Table | None = None,
) -> Feature | str:
    """Read a column as a feature, or return the reason why it is left out.

    error: makes the error for the cell at an index.
    kind:  how to read the column. By default it is inferred.
    """
    if cells.dtype.kind == "f":
        feature = Feature(name, NUMBER, cells[:, None])
        if bad := first_unusable(feature.values):
            raise error(bad[0], f"column {quoted(name)} {_bad_cell_message(str(cells[bad[0]]))}")
        return feature
    codes, texts = distinct(cells)

    def complain(code: int, message: str) -> InputError:
        return error(int(np.argmax(codes == code)), f"in column {quoted(name)}, {message}")

    if not texts and kind is None:
        return "empty"
    values = None
    if kind == VECTOR or (kind is None and _is_vector_column(name, texts, table, complain)):
        kind, values = VECTOR, _parse_vectors(texts, np.bincount(codes[codes >= 0]), complain)
    elif kind != CATEGORY:
        numbers = _numbers(texts, table, complain)
        counts = np.bincount(codes[codes >= 0], minlength=len(texts))
        if kind == NUMBER or _is_numeric(texts, numbers, counts):
            kind, values = NUMBER, numbers[:, None]
        elif _is_free_text(texts, counts):
            return FREE_TEXT
    usable = np.ones(len(texts), bool) if values is None else (np.abs(values) <= LARGEST).all(1)
    if not (fine := np.append(usable, False)[codes]).all():
        place = int(np.argmin(fine))
        raise error(place, f"column {quoted(name)} {_bad_cell_message(cells[place].strip())}")
    if values is None:
        return Feature(name, CATEGORY, codes, texts)
    return Feature(name, kind or NUMBER, values[codes])


def is_identifier(name: str, cells: np.ndarray) -> bool:
    """Whether a column is an id or a row number: named like one, and different in every row."""
    words = re.sub(r"(?<=[a-z])(?=I[dD])", " ", name).lower()
    named = re.search(r"(^|[\W_])(id|idx|index)$|^unnamed|^(user|node)id$|^#?$", words)
    return bool(named) and len({*cells.tolist()}) == len(cells)


def _bad_cell_message(text: str) -> str:
    fix = "or list the columns to use in dataset.columns"
    if not text:
        return f"is empty; fill in a value, {fix}."
    if _NO_NUMBER.fullmatch(text) or "," in text or not math.isnan(as_number(text)):
        return f"has {quoted(text)}, which is not finite numbers; fill in a value, {fix}."
    return (
        f"has {quoted(text)} among its numbers; correct it, name the column in "
        f"dataset.categorical, {fix}."
    )


def _numbers(texts: list[str], table: Table | None, complain: Complaint) -> np.ndarray:
    if all(text.lower() in _TRUTH for text in texts):
        return np.array([_TRUTH[text.lower()] for text in texts])
    return read_numbers(texts, table, complain)


def _is_numeric(texts: list[str], numbers: np.ndarray, counts: np.ndarray) -> bool:
    """Whether most cells are numbers, not counting those such as NA that mark a missing one."""
    known = ~np.isnan(numbers)
    if not known.any():
        return False
    others = [place for place in np.flatnonzero(~known) if not _NO_NUMBER.fullmatch(texts[place])]
    return bool(counts[known].sum() > counts[others].sum())


def _is_free_text(texts: list[str], counts: np.ndarray) -> bool:
    """Whether no cell repeats, cells are long, or most differ and are many or are sentences."""
    cells = counts.sum()
    if len(texts) == cells:
        return True
    words = np.mean([len(text.split()) for text in texts[:1000]])
    if words >= 2 * _SENTENCE_WORDS:
        return True
    return bool(
        2 * len(texts) > cells and (len(texts) > _FEW_CATEGORIES or words >= _SENTENCE_WORDS)
    )


def _is_vector_column(
    name: str, texts: list[str], table: Table | None, complain: Complaint
) -> bool:
    """Whether the cells are lists such as `1,0,2`, and not numbers with a comma in them."""
    sample = [text.strip("[]()").split(",") for text in texts[:: len(texts) // _SAMPLE + 1]]
    lists = sum(
        len(parts) > 1 and not any(math.isnan(as_number(part)) for part in parts[:_SAMPLE])
        for parts in sample
    )
    if 2 * lists <= len(sample):
        return False
    decimal = table.dialect.decimal if table else "."
    present = [text for text in texts if not _NO_NUMBER.fullmatch(text)]
    marks = [
        mark
        for mark, notation in NOTATIONS.items()
        if decimal in (None, mark) and all(map(notation.fullmatch, present))
    ]
    if not marks:
        return True
    if len({text.count(",") for text in present}) > 1:
        return False
    if plain(name) in _VECTOR_NAMES:
        return True
    if marks != [","] or decimal or (table and table.separator == ";"):
        return False
    if {*texts} <= {"0,0", "0,1", "1,0", "1,1"}:
        return True
    if any(re.search(r",0\d", text) for text in texts):
        return False
    raise complain(
        texts.index(present[0]),
        f"{quoted(present[0])} could be one number or two; set dataset.decimal=, for one or "
        "dataset.decimal=. for two.",
    )


def _parse_vectors(texts: list[str], counts: np.ndarray, complain: Complaint) -> np.ndarray:
    lengths = np.array([text.count(",") + 1 for text in texts], np.int64)
    usual = int(np.bincount(lengths, counts, minlength=2).argmax())
    if (odd := np.flatnonzero(lengths != usual)).size:
        raise complain(
            int(odd[0]),
            f"the cell has {lengths[odd[0]]:,} values where most have {usual:,}; give each node "
            "as many or, for lists of indices, a JSON map as dataset.features.",
        )
    values = np.full((len(texts), usual), np.nan)
    for row, text in zip(values, texts, strict=True):
        with suppress(ValueError):  # The row stays NaN, and is reported with the others.
            row[:] = text.strip("[]()").split(",")
    return values
