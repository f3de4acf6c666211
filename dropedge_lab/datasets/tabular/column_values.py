"""Read a column as a given type. A gap stays one; any other cell that does not fit is refused."""

import re
import shlex
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from dropedge_lab.datasets.assembly.checks import is_blank
from dropedge_lab.datasets.assembly.features import DATE, LARGEST, NUMBER, TAGS, VECTOR, Feature
from dropedge_lab.datasets.assembly.names import as_number, distinct, quoted
from dropedge_lab.datasets.assembly.times import date_readings
from dropedge_lab.datasets.tabular.numerals import Complaint, read_numbers
from dropedge_lab.datasets.tabular.sheet import Cells
from dropedge_lab.errors import InputError

TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_GAP = re.compile(r"(?i)[-+]?nan|nat|#\S+[!?]|0000-00-00.*")
_WRAPPER = re.compile(r"\b(array|tensor|c|DenseVector|np\.\w+)\(|,\s*(dtype|device|grad_fn)=[^)]*")
_EXPECTED = {NUMBER: "a finite number", DATE: "a date like the others", VECTOR: "finite numbers"}
# Maps and databases mark a gap by the largest number that they can store.
_NO_DATA = LARGEST, float(np.finfo(np.float64).max)
# Seconds since 1970 passed the first in 1973, and milliseconds the second.
_SECONDS, _MILLISECONDS = 1e8, 1e11
# Spreadsheets count days from 1900. Five digits are 1927 to 2173, and are no year.
_SERIAL_OF_1970, _DAY = 25569, 86400


def is_gap(text: str) -> bool:
    """Whether a cell among numbers or dates marks a missing one. −1 is a number."""
    return bool(_GAP.fullmatch(text)) or (is_blank(text) and not text[-1:].isdigit())


def type_setting(title: str, kind: str) -> str:
    """The setting that gives a column a type, ready for a shell."""
    return shlex.quote(f"dataset.types.{title.replace('=', ' ')}={kind}")


def list_parts(text: str, *, spaced: bool = True) -> list[str]:
    """A list's items, as Python, NumPy, PyTorch, R, SQL or a join writes them."""
    if _WRAPPER.search(text):
        text = _WRAPPER.sub("", text).replace(")", "")
    if text[:1] in ("[", "(", "{"):
        text = text.strip("[](){} ")
    mark = next((mark for mark in "|;," if mark in text), None)
    parts = text.split(mark) if mark or spaced else re.split(r"'\s+'", text)
    return [part.strip(" \n'\"") for part in parts]


def read_feature(title: str, cells: Cells, kind: str, *, is_trained: bool = False) -> Feature:
    """is_trained: the type is that of a saved model's column, so no setting can change it."""
    if kind in _EXPECTED:
        fix = f"correct it, or set {type_setting(title, 'category')} or =ignore"
        if is_trained:
            fix = f"the model was trained with a {kind} there, so give it one"
        return Feature(title, kind, read_values(title, cells, kind, fix))
    codes, texts = cells.distinct()
    if kind != TAGS:
        return Feature(title, kind, codes, texts)
    lists = [[] if is_gap(text) else [*{*list_parts(text, spaced=False)}] for text in texts]
    tags, names = distinct(np.array([tag for each in lists for tag in each], object))
    owners = np.repeat(np.arange(len(texts)), [*map(len, lists)])
    entries = np.ones(np.count_nonzero(tags >= 0), bool), (owners[tags >= 0], tags[tags >= 0])
    matrix = sp.csr_array(entries, (len(texts) + 1, len(names))).astype(np.float32)
    return Feature(title, kind, matrix[codes], names)


def read_values(title: str, cells: Cells, kind: str, fix: str) -> np.ndarray:
    """N×k floats for a NUMBER, DATE or VECTOR, with NaN for a gap."""
    values = _cast(cells, kind)
    if values is not None and not (np.abs(values) > LARGEST).any():
        return values
    codes, texts = cells.distinct()

    def complain(code: int, message: str) -> InputError:
        return cells.error(int(np.argmax(codes == code)), f"in column {quoted(title)}, {message}")

    if kind == VECTOR:
        values = _vectors(texts, complain, fix)
    elif kind == DATE:
        values = _dates(texts, complain)[:, None]
    elif all(text.lower() in TRUTH or is_gap(text) for text in texts):
        values = np.array([TRUTH.get(text.lower(), np.nan) for text in texts])[:, None]
    else:
        values = read_numbers(texts, cells.dialect, complain)[:, None]
    for code in np.flatnonzero(~(np.abs(values) <= LARGEST).all(1)).tolist():
        parts = list_parts(texts[code]) if kind == VECTOR else []
        is_gapped = parts and all(is_gap(p) or abs(as_number(p)) <= LARGEST for p in parts)
        if kind == NUMBER and np.isclose(np.abs(values[code]), _NO_DATA, rtol=1e-4).any():
            values[code] = np.nan
        elif not (is_gapped or is_gap(texts[code])):
            raise complain(code, f"{quoted(texts[code])} is not {_EXPECTED[kind]}; {fix}.")
    return np.asarray(np.vstack([values, np.full(values.shape[1], np.nan)])[codes])


def _cast(cells: Cells, kind: str) -> np.ndarray | None:
    """The values, if they are typed or so plainly written that Arrow converts them."""
    values, dialect = cells.values, cells.dialect
    is_text = pa.types.is_string(values.type)
    if is_text and kind != VECTOR:
        if kind == NUMBER and (dialect.decimal == "," or dialect.separator == ";"):
            return None
        if pc.any(is_empty := pc.equal(values, "")).as_py():
            values = pc.if_else(is_empty, None, values)
    with suppress(pa.ArrowException):
        if kind == NUMBER:
            return np.asarray(values.cast(pa.float64(), safe=False).to_numpy())[:, None]
        if kind == DATE and (is_text or pa.types.is_temporal(values.type)):
            ticks = values.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
            return np.asarray(ticks.to_numpy() / 1e6)[:, None]
        if kind == VECTOR and len(widths := pc.list_value_length(values).drop_null().unique()) == 1:
            matrix = np.full((len(values), widths[0].as_py()), np.nan)
            flat = pc.list_flatten(values).cast(pa.float64(), safe=False).to_numpy()
            is_valid = values.is_valid().to_numpy()
            matrix[is_valid] = flat.reshape(is_valid.sum(), matrix.shape[1])
            return matrix
    return None


def _dates(texts: list[str], complain: Complaint) -> np.ndarray:
    numbers = np.array([*map(as_number, texts)])
    if (numbers > _SECONDS).any() and not (numbers <= _SECONDS).any():
        return numbers / np.where(numbers > _MILLISECONDS, 1000, 1)
    if (numbers >= 1e4).any() and not ((numbers < 1e4) | (numbers >= 1e5)).any():
        return (numbers - _SERIAL_OF_1970) * _DAY
    best, *others = date_readings(texts)
    for other in others:
        for code in np.flatnonzero(np.abs(other - best) > 0)[:1]:
            message = "could have the day or the month first; write dates as 2024-01-31."
            raise complain(code, f"{quoted(texts[code])} {message}")
    return best


def _vectors(texts: list[str], complain: Complaint, fix: str) -> np.ndarray:
    lengths = np.array([0 if is_gap(text) else len(list_parts(text)) for text in texts], int)
    usual = int(np.bincount(lengths[lengths > 0], minlength=2)[1:].argmax()) + 1
    for code in np.flatnonzero((lengths != usual) & (lengths > 0))[:1]:
        problem = f"the cell has {lengths[code]:,} values where most have {usual:,}"
        raise complain(code, f"{problem}; {fix.replace('=category', '=tags')}.")
    values = np.full((len(texts), usual), np.nan)
    for code in np.flatnonzero(lengths):
        parts = list_parts(texts[code])
        try:
            values[code] = parts
        except ValueError:  # What is no number becomes NaN: a gap, or refused next.
            values[code] = [*map(as_number, parts)]
    return values
