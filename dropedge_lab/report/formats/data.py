"""Writes the unrounded rows behind the tables as JSON or CSV."""

import csv
import io
import json
from typing import Any

from dropedge_lab.report.table import Report, printable


def as_json(report: Report) -> str:
    blank = dict.fromkeys(_keys(report))  # A grid axis need not apply to every row.
    return json.dumps([blank | item for item in report.data], indent=2, ensure_ascii=False) + "\n"


def as_csv(report: Report) -> str:
    names = _keys(report)
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(map(_field, names))
    writer.writerows([_field(item.get(name)) for name in names] for item in report.data)
    return output.getvalue()


def _keys(report: Report) -> list[str]:
    return list(dict.fromkeys(name for item in report.data for name in item))


def _field(value: Any) -> Any:
    if isinstance(value, list) and not any(isinstance(each, dict) for each in value):
        value = " ".join(map(str, value))
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    # A spreadsheet would run these as formulas.
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
