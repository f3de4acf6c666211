"""A column's type: the one that the user gives, or the first that most of its cells fit."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dropedge_lab.datasets.assembly.features import (
    CATEGORY,
    COLUMN_KINDS,
    DATE,
    NUMBER,
    TAGS,
    TEXT,
    VECTOR,
)
from dropedge_lab.datasets.assembly.names import as_number, quoted, words
from dropedge_lab.datasets.assembly.times import date_readings, is_like_a_date
from dropedge_lab.datasets.tabular.column_values import TRUTH, is_gap, list_parts, type_setting
from dropedge_lab.datasets.tabular.numerals import is_numeral
from dropedge_lab.datasets.tabular.sheet import Cells
from dropedge_lab.errors import InputError, check_choice

ID, IGNORE = "id", "ignore"
# What a column that is no feature is said to be.
LEFT_OUT = {
    ID: "an identifier",
    IGNORE: "ignored by dataset.types",
    "empty": "empty",
    "shortened": "lists cut short by “...”",
}
_SHORTENED = re.compile(r"(\w+\()?\[[-+\de.,\s]{1,200}\s\.\.\.[\s,]")
_SAMPLE = 500
_FEW_CATEGORIES = 20
_SENTENCE_WORDS = 4


def given_types(types: Mapping[Any, Any] | None) -> dict[str, str]:
    """`dataset.types`, checked. The command line nests a name that has a dot."""

    def flat(mapping: Mapping[Any, Any], start: str) -> Iterator[tuple[str, str]]:
        for key, kind in mapping.items():
            if isinstance(kind, Mapping):
                yield from flat(kind, f"{start}{key}.")
            elif kind is not None:
                setting = f"dataset.types.{start}{key}"
                yield f"{start}{key}", check_choice(setting, kind, (*COLUMN_KINDS, ID, IGNORE))

    if not isinstance(types, Mapping | None):
        raise InputError(f"Give types by column, as in dataset.types.zip=category; got {types!r}.")
    return dict(flat(types or {}, ""))


def is_named_like_an_id(title: str) -> bool:
    name = words(title) or ["id"]
    return name[-1] in ("id", "idx", "index", "userid", "nodeid") or name[0] == "unnamed"


def infer_type(title: str, cells: Cells, *, is_asked_for: bool = False) -> str:
    """One of COLUMN_KINDS, or a key of LEFT_OUT. Numbers that are asked for are no ids."""
    filled = _filled(cells)
    if not len(filled):
        return "empty"
    kind = _written_as(title, filled)
    if kind == NUMBER and not is_asked_for and (_is_named_id(title, cells) or _counts_rows(cells)):
        return ID
    if kind is not None and not (kind == NUMBER and _is_zero_padded(filled)):
        return kind
    # What is left is names, codes or prose, which differ in how long and how rare they are.
    texts, count = _sample(filled), len(filled.strings().unique())
    length = np.mean([len(re.findall(r"[^\W\d]{2,}|[\u3040-\u9fff]", text)) for text in texts])
    is_rare = count == len(filled) > 1 or (2 * count > len(filled) and count > _FEW_CATEGORIES)
    if length >= 2 * _SENTENCE_WORDS or (length >= _SENTENCE_WORDS and 2 * count > len(filled)):
        return TEXT
    if _are_tags(texts):
        return TAGS
    if not is_rare:
        return CATEGORY
    return TEXT if length >= _SENTENCE_WORDS - 1 else ID


def _written_as(title: str, filled: Cells) -> str | None:
    """The type that the form of most cells shows, if any does."""
    texts = [text for text in _sample(filled) if not is_gap(text)]
    decimal = filled.dialect.decimal

    def most(fitting: list[Any]) -> bool:
        return 2 * sum(map(bool, fitting)) > len(texts)

    if not texts:
        return None
    if any(map(_SHORTENED.match, texts)):
        return "shortened"
    if all(text.lower() in TRUTH for text in texts):
        return NUMBER
    are_numerals = [is_numeral(text, decimal) for text in texts]
    if all(are_numerals):
        return _one_number_or_two(title, filled, texts)
    if _are_vectors(texts):
        return VECTOR
    if most(are_numerals):
        return NUMBER
    dates = [*filter(is_like_a_date, texts)]
    return DATE if dates and most([*np.isfinite(date_readings(dates)[0])]) else None


def _filled(cells: Cells) -> Cells:
    values = cells.values
    is_filled = pc.invert(values.is_null(nan_is_null=True))
    if pa.types.is_string(values.type):
        is_filled = pc.not_equal(cells.strings(), "")
    return cells if pc.all(is_filled).as_py() else cells[np.flatnonzero(is_filled)]


def _sample(cells: Cells) -> list[str]:
    count = min(len(cells), _SAMPLE)
    return list(cells[np.linspace(0, len(cells) - 1, count).astype(int)].text())


def _is_named_id(title: str, cells: Cells) -> bool:
    return is_named_like_an_id(title) and cells.all_differ()


def _counts_rows(cells: Cells) -> bool:
    """Whether it goes 0, 1, 2… or 1, 2, 3… down its file."""
    if len(cells) < _FEW_CATEGORIES or not cells[:100].all_differ():
        return False
    first = cells[np.argsort(cells.rows)[:_SAMPLE]].text()
    numbers = np.array([*map(as_number, first)])
    return numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def _is_zero_padded(cells: Cells) -> bool:
    """A leading zero makes codes of numbers, as in postcodes."""
    if not pa.types.is_string(cells.values.type):
        return False
    text = cells.strings()
    padded = text.filter(pc.and_(pc.starts_with(text, "0"), pc.ascii_is_decimal(text)))
    return bool(pc.any(pc.greater(pc.binary_length(padded), 1)).as_py())


def _one_number_or_two(title: str, cells: Cells, texts: list[str]) -> str:
    is_settled = cells.dialect.decimal or cells.dialect.separator == ";"
    if is_settled or not all(re.fullmatch(r"-?\d+,\d+", text) for text in texts):
        return NUMBER
    if {*texts} <= {"0,0", "0,1", "1,0", "1,1"}:
        return VECTOR
    if any(",0" in text[:-1] for text in texts) or all(is_numeral(text, ".") for text in texts):
        return NUMBER
    raise cells.error(
        0,
        f"in column {quoted(title)}, {quoted(texts[0])} could be one number or two; set "
        f"{type_setting(title, NUMBER)} or {type_setting(title, VECTOR)}.",
    )


def _are_vectors(texts: list[str]) -> bool:
    """Whether nearly all are equally long lists of numbers, and not codes like 555 0123."""
    lengths = Counter(
        len(parts)
        for text, parts in zip(texts, map(list_parts, texts), strict=True)
        if (len(parts) > 1 or text.startswith("["))
        and all(is_gap(part) or not math.isnan(as_number(part)) for part in parts[:20])
    )
    if max(lengths.values(), default=0) < 0.8 * len(texts):
        return False
    layouts = {re.sub(r"\d", "0", text) for text in texts}
    is_code = len(layouts) <= 2 and all(re.fullmatch(r"[0 +]*000[0 ]*", each) for each in layouts)
    return not (is_code or all(re.fullmatch(r"[\d +]*(\+|\b0)\d[\d ]*", text) for text in texts))


def _are_tags(texts: list[str]) -> bool:
    """Whether cells are lists, and one has a part that is also in another."""
    lists = [{*list_parts(text, spaced=False)} for text in {*texts}]
    uses = Counter(part for parts in lists for part in parts)
    return all(text[0] + text[-1] == "[]" for text in texts) or any(
        len(parts) > 1 and max(map(uses.__getitem__, parts)) > 1 for parts in lists
    )
