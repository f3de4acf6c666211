"""Experiments as one CSV, with a line for each training and plan, and a column for each setting.

A cell holds JSON, except that plain text stands for itself; so a name that a spreadsheet would
run as a formula is in quotes.
"""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from dropedge_lab.errors import InputError
from dropedge_lab.records import Experiment, Plan, Record
from dropedge_lab.report.aggregate.rows import PLACE_SETTINGS

_PLAN = "plan"
_FIRST = ("experiment", "stage")
_TYPES = {field.name: field.type for kind in (Record, Plan) for field in fields(kind)}
_TYPES["experiment"] = str
# A setting can have any type, so it is plain only if it could not be read as JSON.
_WORD = re.compile(r"(?!(true|false|null|NaN|Infinity)$)[A-Za-z]\w*")


def records_csv(experiments: Mapping[str, Experiment]) -> str:
    lines = [line for name, each in experiments.items() for line in _lines(name, each)]
    output = io.StringIO()
    names = list(dict.fromkeys([*_FIRST, *(name for line in lines for name in line)]))
    writer = csv.DictWriter(output, names, lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _cell(name, value) for name, value in line.items()} for line in lines)
    return output.getvalue()


def read_records(path: Path) -> dict[str, Experiment]:
    found: dict[str, Experiment] = {}
    try:
        reader = csv.DictReader(io.StringIO(path.read_text("utf-8-sig")))
        if not {*_FIRST} <= {*(reader.fieldnames or ())}:
            raise ValueError("its first line must name experiment and stage, between commas")
        for line in filter(lambda line: any(line.values()), reader):
            try:
                _add(found, {name: _value(name, text) for name, text in line.items() if text})
            except (KeyError, TypeError, ValueError) as error:
                raise ValueError(f"line {reader.line_num} is not a whole record") from error
    except (OSError, ValueError, csv.Error) as error:
        raise InputError(
            f"Cannot read {path}: {error}. records takes, unedited, a file written by"
            " `report table=results format=csv`."
        ) from error
    return found


def _lines(name: str, experiment: Experiment) -> Iterator[dict[str, Any]]:
    lines = {}
    items: list[Record | Plan] = [*experiment.records, *experiment.plans]
    for item in sorted(items, key=lambda each: each.time):
        line: dict[str, Any] = {"experiment": name, "stage": _PLAN} | asdict(item)
        # The command follows from the settings, and would double the size of the file.
        line.pop("command", None)
        settings = {k: v for k, v in line.pop("settings", {}).items() if k not in PLACE_SETTINGS}
        line = {key: value for key, value in line.items() if value not in (None, "", {})}
        lines[json.dumps(line, sort_keys=True)] = line | settings
    yield from lines.values()


def _add(found: dict[str, Experiment], values: dict[str, Any]) -> None:
    records, plans = found.setdefault(values["experiment"], Experiment([], []))
    own = {name: values[name] for name in values.keys() & _TYPES.keys() - {*_FIRST}}
    if values["stage"] == _PLAN:
        plans.append(Plan(**own))
    else:
        settings = {name: value for name, value in values.items() if name not in _TYPES}
        records.append(Record(**own, stage=values["stage"], settings=settings))


def _cell(name: str, value: Any) -> str:
    if isinstance(value, str) and _is_plain(name, value):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _value(name: str, text: str) -> Any:
    return text if _is_plain(name, text) else json.loads(text)


def _is_plain(name: str, text: str) -> bool:
    if name in _TYPES:
        return _TYPES[name] is str and text[0].isalnum() and text.isprintable()
    return bool(_WORD.fullmatch(text))
