"""A supplement's README. Each indented line is a command, to be run as it is and in order."""

import platform
from collections.abc import Sequence

from dropedge_lab.lab.export.environment import WHEEL

_README = """\
# {name}

The records of {count:,} trainings, their tables, and what makes both again. Run each command in
this folder.

| File | Holds |
|---|---|
| `report.html`, `tables/` | A page with charts; each table in each format, and its plots as PDF |
| `records.csv` | A line for each training. Lines of stage `plan` say what a sweep asked for |
| `predictions/` | Each rerun's answers and the true labels, by the nodes' positions alone |
| `sources/` | The sweep files, configs and code, if there were any |
| `{wheel}` | The program that ran them |
| `requirements.txt`, `versions.txt` | What to install; the trainings' libraries and hardware |

Paths are cut to their last part, and login and host names replaced.

## 1. Install

With Python {python}:

    python3 -m venv .venv
    . .venv/bin/activate
    pip install -r requirements.txt

## 2. Make the tables from the records

This needs no data, and trains nothing. It writes the LaTeX files of `tables/` to `from_records/`.

{from_records}
## 3. Train again

{data}
The trainings took {duration} in all. On the same hardware, with as many threads, their scores
repeat exactly; elsewhere rounding differs. Times and memory differ, as does what a time limit cut.

{trainings}
Then make the tables from the new runs, in `from_training/`:

{from_training}"""
_BUILT_IN = "Any built-in graph is fetched at its first use.\n"
_INCLUDED = "The authors' own graphs are in these files:"
_NOT_INCLUDED = (
    "**The authors' own graphs are not included.** To train on them, ask the authors for these "
    "files, and put them in these places:"
)


def readme(
    *,
    data: Sequence[str],
    has_data: bool,
    notes: Sequence[str],
    commands: dict[str, list[str]],
    **facts: object,
) -> str:
    about_data = _BUILT_IN
    if data:
        about_data += f"{_INCLUDED if has_data else _NOT_INCLUDED}\n\n{_bullets(data)}"
    blocks = {key: "".join(f"    {line}\n" for line in lines) for key, lines in commands.items()}
    python = ".".join(platform.python_version_tuple()[:2])
    text = _README.format(wheel=WHEEL, python=python, data=about_data, **blocks, **facts)
    return f"{text}\n## Notes\n\n{_bullets(notes)}" if notes else text


def _bullets(lines: Sequence[str]) -> str:
    return "".join(f"- {line}\n" for line in lines)
