"""Experiments as one CSV, with a line for each training and plan, and a column for each setting.

A cell holds JSON, except that plain text stands for itself; so a name that a spreadsheet would
run as a formula is in quotes.
"""

import csv
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, get_origin
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from dropedge_lab import old_records
from dropedge_lab.errors import InputError
from dropedge_lab.predictions import Predictions, from_file, read_file
from dropedge_lab.records import Experiment, Plan, Record
from dropedge_lab.report.aggregate.rows import PLACE_SETTINGS
from dropedge_lab.report.compare.hits import from_hits, hits_of

RECORDS_MEMBER = "records.csv"
# About 150,000 trainings.
MAX_UNZIPPED_BYTES = 128 << 20

_Reader = Callable[[], Predictions | None]
_PLAN = "plan"
# The last cell of the last line counts the lines, so that a file that was cut short shows it.
_TOTAL = "total_lines"
_FIRST = ("experiment", "stage")
_HITS = "test_hits"
_FIELDS = {each.name: each.type for kind in (Record, Plan) for each in fields(kind)}
del _FIELDS["predictions"]
_TYPES: dict[str, Any] = {**_FIELDS, **old_records.FORMER_FIELDS, "experiment": str}
# A setting can have any type, so it is plain only if it could not be read as JSON.
_WORD = re.compile(r"(?!(true|false|null|NaN|Infinity)$)[A-Za-z]\w*")


def records_csv(experiments: Mapping[str, Experiment], *, commands: bool = False) -> str:
    """A run's command follows from its settings, and `commands` doubles the size of the file."""
    lines = [line for name, each in experiments.items() for line in _lines(name, each, commands)]
    names = [*dict.fromkeys([*_FIRST, *(name for line in lines for name in line)]), _TOTAL]
    if lines:
        lines[-1][_TOTAL] = len(lines)
    output = io.StringIO()
    writer = csv.DictWriter(output, names, lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _cell(name, value) for name, value in line.items()} for line in lines)
    return output.getvalue()


def predictions_member(record: Record) -> str:
    """Where a run's predictions lie, from the folder of its CSV."""
    return f"predictions/{Path(record.run_id).name}.safetensors"


def read_records(path: Path) -> dict[str, Experiment]:
    """The experiments in a CSV of records, or in a zip that holds one."""
    try:
        with path.open("rb") as file:
            if file.peek(2).startswith(b"PK"):
                content, beside = _unzipped(path)
            else:
                found = (path.parent / "predictions").glob("*.safetensors")
                content = file.read()
                beside = {f"predictions/{each.name}": partial(read_file, each) for each in found}
        return {
            name: Experiment([_with_predictions(record, beside) for record in records], plans)
            for name, (records, plans) in _parse(content.decode("utf-8-sig")).items()
        }
    except (OSError, ValueError, csv.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(
            f"Cannot read {path}: {cause}. records takes, unedited, a file written by `export` or"
            " by `report table=results format=csv`."
        ) from error


def _with_predictions(record: Record, beside: Mapping[str, _Reader]) -> Record:
    reader = beside.get(predictions_member(record))
    return replace(record, predictions=reader) if reader else record


def _unzipped(file: Path) -> tuple[bytes, dict[str, _Reader]]:
    """The CSV, and for each file beside it the means to read it as predictions."""
    with _explaining_damage():
        archive = ZipFile(file)  # It stays open for as long as a record may ask for predictions.
    # Someone may have unpacked it and zipped the folder.
    members = [m for m in archive.infolist() if Path(m.filename).name == RECORDS_MEMBER]
    if len(members) != 1:
        raise ValueError(f"the zip must hold one {RECORDS_MEMBER}, and has {len(members)}")

    def reader(member: ZipInfo) -> _Reader:
        def read() -> Predictions | None:
            with suppress(ValueError):
                return from_file(_unpacked(archive, member))
            return None

        return read

    folder = members[0].filename.removesuffix(RECORDS_MEMBER)
    beside = {each.filename.removeprefix(folder): reader(each) for each in archive.infolist()}
    return _unpacked(archive, members[0]), beside


def _unpacked(archive: ZipFile, member: ZipInfo) -> bytes:
    if member.file_size > MAX_UNZIPPED_BYTES:
        raise ValueError(
            f"its {RECORDS_MEMBER} unpacks to over {MAX_UNZIPPED_BYTES >> 20} MiB; if you trust it,"
            " unpack it and give that file"
        )
    # Only these two are unpacked no further than the size that the zip declares.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise ValueError(f"its compression is unusual; unpack it and give {RECORDS_MEMBER}")
    with _explaining_damage(), archive.open(member) as unpacked:
        return unpacked.read(member.file_size + 1)


@contextmanager
def _explaining_damage() -> Iterator[None]:
    try:
        yield
    except (BadZipFile, EOFError, RuntimeError, zlib.error) as error:
        raise ValueError("the zip is cut short, damaged or encrypted") from error


def _parse(text: str) -> dict[str, Experiment]:
    found: dict[str, Experiment] = {}
    separator = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.DictReader(io.StringIO(text, newline=None), delimiter=separator)
    names = reader.fieldnames or ()
    if not {*_FIRST} <= {*names}:
        raise ValueError("its first line must name experiment and stage")
    lines = [(reader.line_num, line) for line in reader if any(map(_has_text, line.values()))]
    if not lines:
        raise ValueError("it has no records")
    if _TOTAL in names:
        totals = {(line.pop(_TOTAL) or "").removesuffix(".0") for _, line in lines}
        is_whole = str(len(lines)) in totals
    else:  # With no count, only a cut within a line shows.
        is_whole = text.endswith("\n") or None not in lines[-1][1].values()
    if not is_whole:
        advice = (
            f", or has other lines than {_TOTAL} says (if you meant that, delete that column)"
            * (_TOTAL in names)
        )
        raise ValueError(f"it was cut short{advice}")
    for number, line in lines:
        try:
            _add(found, {name: _value(name, cell) for name, cell in line.items() if cell})
        except (KeyError, TypeError) as error:
            raise ValueError(f"line {number} is not a whole record") from error
        except ValueError as error:
            raise ValueError(f"line {number} has {error}") from error
    return {name: old_records.untangled(each) for name, each in found.items()}


def _lines(name: str, experiment: Experiment, commands: bool) -> Iterator[dict[str, Any]]:
    lines = {}
    items: list[Record | Plan] = [*experiment.records, *experiment.plans]
    for item in sorted(items, key=lambda each: each.time):
        line: dict[str, Any] = {"experiment": name, "stage": _PLAN} | asdict(item)
        if isinstance(item, Record):
            line |= {"predictions": None, _HITS: hits_of(item)}
        if not commands:
            line.pop("command", None)
        settings = {k: v for k, v in line.pop("settings", {}).items() if k not in PLACE_SETTINGS}
        line = {key: value for key, value in line.items() if value not in (None, "", {}, [])}
        lines[json.dumps(line, sort_keys=True)] = line | settings
    yield from lines.values()


def _add(found: dict[str, Experiment], values: dict[str, Any]) -> None:
    records, plans = found.setdefault(values["experiment"], Experiment([], []))
    names = {*_FIELDS, *(old_records.FORMER_FIELDS if old_records.is_old(values) else ())}
    own = {name: value for name, value in values.items() if name in names}
    if own["stage"] == _PLAN:
        del own["stage"]
        plans.append(Plan(**old_records.upgraded(own)))
    else:
        settings = {k: v for k, v in values.items() if k not in names and k != "experiment"}
        records.append(Record(**old_records.upgraded(own | {"settings": settings})))


def _cell(name: str, value: Any) -> str:
    if isinstance(value, str) and _is_plain(name, value):
        return value
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace").decode()  # JSON's escape for a lone surrogate.


def _has_text(cell: Any) -> bool:
    return bool(cell and str(cell).strip())


def _value(name: str, text: str) -> Any:
    kind = _TYPES.get(name, object)
    with suppress(ValueError, RecursionError):
        value = text if _is_plain(name, text) else json.loads(text)
        if name == _HITS:
            from_hits(text)
        # A spreadsheet or pandas may write 4 for 4.0, or the reverse.
        if type(value) is float and value.is_integer() and kind in (int, int | None):
            return int(value)
        if type(value) is int and kind in (float, float | None):
            return value
        if get_origin(kind) is Sequence:
            if type(value) is list and all(type(each) in (int, float) for each in value):
                return value
        elif isinstance(value, Mapping if get_origin(kind) is Mapping else kind):
            return value
    raise ValueError(f"{text[:40]!r} in the column {name}")


def _is_plain(name: str, text: str) -> bool:
    if name in _TYPES:
        return _TYPES[name] is str and text[0].isalnum() and text.isprintable()
    return bool(_WORD.fullmatch(text))
