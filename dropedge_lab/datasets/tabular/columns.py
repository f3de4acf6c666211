"""Infer what a column holds: numbers, lists of numbers, categories or free text."""

import math
import re

import numpy as np

from dropedge_lab.datasets.assembly.checks import is_blank
from dropedge_lab.datasets.assembly.features import (
    CATEGORY,
    LARGEST,
    NUMBER,
    VECTOR,
    Feature,
    first_unusable,
)
from dropedge_lab.datasets.assembly.names import as_number, distinct, plain, quoted
from dropedge_lab.datasets.tabular.numerals import NOTATIONS, Complaint, read_numbers
from dropedge_lab.datasets.tabular.sheet import Sheet
from dropedge_lab.datasets.tabular.text_file import TextFile
from dropedge_lab.errors import InputError

FREE_TEXT, SHORTENED = "free text", "lists cut short by “...”"
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_GAP = re.compile(r"(?i) *(|#?n/?a|<na>|[-+]?nan|null|\\N|none|[-–—?.]|#\S+[!?]) *")
_NO_NUMBER = re.compile(rf"{_GAP.pattern}|[-+]?(inf|infinity|∞)")
_WRAPPER = re.compile(
    r"\b(array|tensor|c|DenseVector|np\.\w+)\(|,\s*(dtype|device|grad_fn)=[^)]*|\)"
)
_SHORTENED = re.compile(r"(\w+\()?\[[-+\de.,\s]{1,200}\s\.\.\.[\s,]")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(\s\d{3})+(\.\d*)?")
_VECTOR_NAMES = {"feature", "features", "feat", "feats", "embedding", "vector"}
_FEW_CATEGORIES = 20
_SENTENCE_WORDS = 4
_SAMPLE = 20


def read_column(
    name: str, sheet: Sheet, place: int, *, kind: str | None = None, fills: bool = False
) -> Feature | str:
    """Read a column as a feature, or return the reason why it is left out.

    kind:  how to read the column. By default it is inferred.
    fills: keep an empty cell, as NaN or as the category −1, for the encoding to fill.
    """
    cells, table = sheet.text(place) if kind == CATEGORY else sheet.columns[place], sheet.table

    def check(usable: np.ndarray, gaps: np.ndarray) -> None:
        for row in np.flatnonzero(~(usable | (gaps & fills)))[:1]:
            problem = _bad_cell_message(sheet.text(place)[row].strip(), gaps[row])
            raise sheet.error(row, f"column {quoted(name)} {problem}")

    if cells.dtype.kind == "f":
        numbers = cells.reshape(len(cells), -1)
        if kind is None and np.isnan(numbers).all():
            return "empty"
        if first_unusable(numbers):
            check((np.abs(numbers) <= LARGEST).all(1), ~(np.abs(numbers) > LARGEST).any(1))
        return Feature(name, NUMBER if cells.ndim == 1 else VECTOR, numbers)
    codes, texts = distinct(cells)
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))

    def complain(code: int, message: str) -> InputError:
        return sheet.error(int(np.argmax(codes == code)), f"in column {quoted(name)}, {message}")

    if not texts and kind is None:
        return "empty"
    values = None
    if kind is None and any(_SHORTENED.match(text) for text in texts[:_SAMPLE]):
        return SHORTENED
    if kind == VECTOR or (kind is None and _is_vector_column(name, texts, table, complain)):
        kind, values = VECTOR, _parse_vectors(texts, counts, complain)
    elif kind != CATEGORY:
        numbers = _numbers(texts, table, complain)
        if kind == NUMBER or _is_numeric(texts, numbers, counts):
            kind, values = NUMBER, numbers[:, None]
        elif _is_free_text(texts, counts):
            return FREE_TEXT
    if values is None:
        check(codes >= 0, codes < 0)
        return Feature(name, CATEGORY, codes, texts)
    usable = (np.abs(values) <= LARGEST).all(1)
    gaps = [not fine and _has_gap(text) for fine, text in zip(usable, texts, strict=True)]
    check(np.append(usable, False)[codes], np.array([*gaps, True])[codes])
    if codes.min() < 0:
        values = np.vstack([values, np.full(values.shape[1], np.nan)])
    return Feature(name, kind or NUMBER, values[codes])


def _has_gap(text: str) -> bool:
    """Whether a cell is a mark such as NA, or a list of numbers and such marks."""
    others = [part for part in _parts(text) if not abs(as_number(part)) <= LARGEST]
    return is_blank(text) or (bool(others) and all(map(_GAP.fullmatch, others)))


def _bad_cell_message(text: str, is_gap: bool) -> str:
    fix = "or list the columns to use in dataset.columns"
    fill = "fill in a value, set dataset.missing=fill" if is_gap else "fill in a value"
    if not text:
        return f"is empty; {fill}, {fix}."
    if is_gap or _NO_NUMBER.fullmatch(text) or "," in text or not math.isnan(as_number(text)):
        return f"has {quoted(text)}, which is not finite numbers; {fill}, {fix}."
    return (
        f"has {quoted(text)} among its numbers; correct it, name the column in "
        f"dataset.categorical, {fix}."
    )


def _numbers(texts: list[str], table: TextFile | None, complain: Complaint) -> np.ndarray:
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
    name: str, texts: list[str], table: TextFile | None, complain: Complaint
) -> bool:
    """Whether the cells are lists such as `1,0,2` or `[1 0 2]`, and not numbers or codes."""
    sample = texts[:: len(texts) // _SAMPLE + 1]
    lists = [
        text
        for text, parts in zip(sample, map(_parts, sample), strict=True)
        if (len(parts) > 1 or text.startswith("["))
        and not any(math.isnan(as_number(part)) for part in parts[:_SAMPLE])
    ]
    if 2 * len(lists) <= len(sample):
        return False
    if lists[0].startswith(("{", "c(")):  # SQL and R write sets, of any size, in the same way.
        return len({len(_parts(text)) for text in texts if not _GAP.fullmatch(text)}) == 1
    if 2 * sum("," in text for text in lists) <= len(sample):
        return _is_spaced_vector([text for text in texts if not _GAP.fullmatch(text)])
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


def _is_spaced_vector(texts: list[str]) -> bool:
    """Whether cells with no commas have one length, and are not like 12 500 or 555 0123."""
    if len({len(_parts(text)) for text in texts}) > 1:
        return False
    if all(map(_THOUSANDS.fullmatch, texts)):
        return False
    layouts = {re.sub(r"\d", "0", text) for text in texts}
    is_code = len(layouts) <= 2 and all(re.fullmatch(r"[0 +]*000[0 ]*", each) for each in layouts)
    return not (is_code or all(re.fullmatch(r"[\d +]*(\+|\b0)\d[\d ]*", text) for text in texts))


def _parts(text: str) -> list[str]:
    """A list's values, as Python, NumPy, PyTorch or a join writes them."""
    if "(" in text:
        text = _WRAPPER.sub("", text)
    text = text.strip("[](){} ")
    return (
        text.split(",") if "," in text else text.replace(";", " ").replace("|", " ").split() or [""]
    )


def _parse_vectors(texts: list[str], counts: np.ndarray, complain: Complaint) -> np.ndarray:
    lengths = np.array([0 if _GAP.fullmatch(t) else len(_parts(t)) for t in texts], np.int64)
    usual = max(int(np.bincount(lengths, counts * (lengths > 0), minlength=2).argmax()), 1)
    if (odd := np.flatnonzero((lengths != usual) & (lengths > 0))).size:
        raise complain(
            int(odd[0]),
            f"the cell has {lengths[odd[0]]:,} values where most have {usual:,}; give each node "
            "as many or, for lists of indices, a JSON map as dataset.features.",
        )
    values = np.empty((len(texts), usual))
    for row, parts in zip(values, map(_parts, texts), strict=True):
        try:
            row[:] = parts
        except ValueError:  # What is no number becomes NaN, and is filled or reported.
            row[:] = [*map(as_number, parts)]
    return values
