"""A supplement's tables. Each is made from its records.csv, by the settings in its README."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from dropedge_lab.errors import InputError, check_choice
from dropedge_lab.lab.config.composer import Composer
from dropedge_lab.lab.config.schema import COMPARISONS
from dropedge_lab.lab.storage.recorded import Recorded
from dropedge_lab.lab.sweep.reports import comparisons, plot_files
from dropedge_lab.records import Curves
from dropedge_lab.remarks import say
from dropedge_lab.report import FORMATS, TABLES, Reporter, choose_table, summarize, tables_of
from dropedge_lab.report.records_file import RECORDS_MEMBER

_NOT_SETTINGS = {"records", "plans", "name", "curves", "places"}
# Every setting of `report` that shapes a table.
TABLE_SETTINGS = ("table", *sorted(inspect.signature(Reporter).parameters.keys() - _NOT_SETTINGS))
Typed = Mapping[str, str]


@dataclass(frozen=True)
class Exhibit:
    """One table of one experiment, or of several that are joined. Settings are as typed."""

    names: Sequence[str]
    table: str
    settings: Typed
    files: Mapping[str, bytes]


class Tables:
    """folder: has the records, and any style file."""

    def __init__(self, folder: Path, curves: Curves | None) -> None:
        self._folder, self._curves, self._composer = folder, curves, Composer.create()
        self._recorded = Recorded(None, [str(folder / RECORDS_MEMBER)])
        self._read, self._reporter = cache(self._recorded.read), cache(self._new_reporter)

    def exhibits(self, swept: Mapping[str, Typed], given: Typed) -> Iterator[Exhibit]:
        """The tables of each experiment, and of all of them joined.

        swept: each experiment's name, with the table settings that its own commands had.
        given: these win. Each must fit one of the experiments, and the others go without it.
        """
        views: dict[tuple[str, ...], Typed] = {
            (name,): {**self._curve(name), **own} for name, own in swept.items()
        }
        if len(swept) > 1:
            try:
                views[(*self._recorded.choose(",".join(swept)),)] = {}
            except InputError as error:
                say(f"No table joins the experiments. {error}")
        if "table" in given:  # As `report` would, refuse what that table does not take.
            choose_table(given["table"], [], **{k: given[k] for k in given.keys() & {"groups"}})
        plain = {key: given[key] for key in given.keys() & {"style"}}
        met, errors = set[str](), dict[str, InputError]()
        for names, own in views.items():
            for table in self._tables(names, [own, given]):
                for settings in ({**own, **given}, given, {**own, **plain}, plain):
                    try:
                        yield from self._both(names, table, settings)
                    except InputError as error:
                        if settings is given:
                            errors.setdefault(table, error)
                        continue
                    if given.items() <= settings.items():
                        met.add(table)
                    break
        for table, unmet in errors.items():
            if table not in met:
                raise unmet

    def page(self, exhibits: Sequence[Exhibit]) -> bytes:
        """The HTML report with the settings of all these tables, which are of the same records."""
        settings = {k: v for each in exhibits for k, v in each.settings.items() if k != "groups"}
        reporter = self._reporter(tuple(exhibits[0].names), *settings.items())
        return reporter.render("best", "html").encode(errors="backslashreplace")

    def _curve(self, name: str) -> Typed:
        """An experiment that varies its data is there for that curve."""
        axes = sorted({axis for row in summarize(*self._read(name)) for axis in row.data})
        return {"along": axes[0]} if axes else {}

    def _tables(self, names: tuple[str, ...], settings: Sequence[Typed]) -> list[str]:
        records, plans = self._read(*names)
        found = [t for each in settings for t in tables_of([*records, *plans], **each)]
        return [*dict.fromkeys([*(each["table"] for each in settings if "table" in each), *found])]

    def _both(self, names: tuple[str, ...], table: str, settings: Typed) -> list[Exhibit]:
        """Groups break down the main table, which also comes whole."""
        main = check_choice("table", settings.get("table", "methods"), TABLES)
        taken = {key: value for key, value in settings.items() if _takes(table, key, value)}
        if table == "curve" != main and "along" not in taken:
            return []
        whole = self._exhibit(names, table, {k: v for k, v in taken.items() if k != "groups"})
        has_groups = table == main and "groups" in taken
        return [whole, self._exhibit(names, table, taken)] if has_groups else [whole]

    def _exhibit(self, names: tuple[str, ...], table: str, settings: Typed) -> Exhibit:
        reporter = self._reporter(names, *settings.items())
        files = {
            reporter.stem(table) + suffix: reporter.render(table, format).encode(
                errors="backslashreplace"
            )
            for format, suffix in FORMATS.items()
            if format != "html"
        }
        return Exhibit(names, table, settings, files | dict(plot_files(reporter, table)))

    def _new_reporter(self, names: tuple[str, ...], *settings: tuple[str, str]) -> Reporter:
        """Names in the records are taken as typed, and the rest as `report` reads them."""
        words = [f"{key}={value}" for key, value in settings if key in COMPARISONS]
        options = self._composer.config(self._composer.parse_fixed(words, "export takes one"))
        given: dict[str, Any] = dict(settings) | comparisons(options)
        given["style"] = given["style"] and self._folder / given["style"]
        return Reporter(*self._read(*names), name=" + ".join(names), curves=self._curves, **given)


def _takes(table: str, key: str, value: Any) -> bool:
    with suppress(InputError):
        return key != "table" and bool(choose_table(table, [], **{key: value}))
    return False
