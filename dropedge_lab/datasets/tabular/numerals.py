"""Numbers as spreadsheets show them: 1,5 and 1,234.5 and CHF 12 and (3.50) and 40%."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from dropedge_lab.datasets.assembly.names import as_number, quoted
from dropedge_lab.datasets.tabular.dialect import Dialect
from dropedge_lab.errors import InputError

# Given an index into a column's distinct texts and a message, makes the error for its first row.
Complaint = Callable[[int, str], InputError]

_FORM = r"(?:[1-9]\d{{0,2}}(?:{0}\d\d)*(?:{0}\d{{3}})+|\d*)(?:{1}\d*)?(?:[eE][-+]?\d+)?"
_NOTATIONS = {".": re.compile(_FORM.format(",", r"\.")), ",": re.compile(_FORM.format(r"\.", ","))}
_CURRENCIES = (
    "USD EUR GBP JPY CHF CAD AUD NZD CNY RMB HKD SGD TWD KRW INR PKR BDT IDR MYR THB PHP VND SEK "
    "NOK DKK ISK PLN CZK HUF RON BGN RUB UAH TRY ILS AED SAR QAR EGP NGN KES ZAR BRL MXN ARS CLP "
    "COP PEN BTC ETH kr Kč zł Ft Rs Rp RM Fr lei руб грн 円 元 원"
)
_CURRENCY = rf"[A-Z]{{0,2}}[$¢-¥฿\u20a0-\u20c0￥]|(?:{_CURRENCIES.replace(' ', '|')})\.?"
_SHOWN = re.compile(
    rf"(?P<sign>[-+(]?)\s*(?P<before>{_CURRENCY}|%)?\s*(?P<late_sign>[-+(]?)"
    rf"(?P<digits>[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?)(?P<close>\)?)\s*"
    rf"(?P<after>{_CURRENCY}|%|[mk]?g|[mck]?m|°[CF])?(?P<end>[-)]?)"
)
_ACCOUNTING_ZERO = re.compile(rf"^({_CURRENCY})\s*-$")
# The minus sign, and the full-width forms of East Asian keyboards.
_AS_ASCII = {ord("−"): ord("-"), **{0xFEE0 + code: code for code in range(0x21, 0x7F)}}
_THOUSANDS_MARK = re.compile(r"(?<=\d)[ \xa0\u2009\u202f'’](?=\d{3})")


def digit_pattern(cell: str) -> str:
    """A cell with each number replaced by 0, so that n7 matches n12 but not `source`."""
    is_number = _parts(cell)[0] or not math.isnan(as_number(cell))
    return "0" if is_number else re.sub(r"\d+", "0", cell)


def is_numeral(text: str, decimal: str | None = None) -> bool:
    digits = _parts(text)[0]
    return bool(digits) and any(_NOTATIONS[mark].fullmatch(digits) for mark in decimal or ".,")


def read_numbers(texts: Sequence[str], dialect: Dialect, complain: Complaint) -> np.ndarray:
    """A column's distinct texts as numbers; NaN where one is none."""
    parts = [*map(_parts, texts)]
    units = {unit: place for place, (_, _, unit) in enumerate(parts) if unit}
    if len(units) > 1 and not dialect.first_version:
        first, second, *_ = units.values()
        shown = f"{quoted(texts[first])} and {quoted(texts[second])}"
        raise complain(second, f"{shown} have different units; convert them to one.")
    mark = dialect.decimal or _decimal_mark([each[0] for each in parts], dialect, complain)
    group = "," if mark == "." else "."

    def number(digits: str, sign: str, unit: str) -> float:
        if not _NOTATIONS[mark].fullmatch(digits):
            return math.nan
        text = sign + digits.replace(group, "").replace(mark, ".")
        # As an exponent, so that 7% has the very bits of 0.07.
        return as_number(text + "e-2" if unit == "%" and not dialect.first_version else text)

    return np.array([number(*each) for each in parts], np.float64)


def _parts(text: str) -> tuple[str, str, str]:
    """A number's digits, sign and unit; all empty if it is none."""
    text = _ACCOUNTING_ZERO.sub(r"\g<1>0", text.translate(_AS_ASCII))
    match = _SHOWN.fullmatch(_THOUSANDS_MARK.sub("", text))
    signs = "".join(match.group("sign", "late_sign", "close", "end")) if match else ""
    if not match or signs not in ("", "+", "-", "()"):
        return "", "", ""
    unit = match["before"] or match["after"] or ""
    return match["digits"], "-" if signs in ("-", "()") else "", unit


def _decimal_mark(texts: list[str], dialect: Dialect, complain: Complaint) -> str:
    """Infer a column's decimal mark, from an unambiguous cell or else the file's separator."""
    separator, doubtful, found = dialect.separator or ",", None, "."
    for place, text in enumerate(texts):
        if "," in text or "." in text:
            marks = [mark for mark, notation in _NOTATIONS.items() if notation.fullmatch(text)]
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
