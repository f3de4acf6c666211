"""A table's column names, and how a setting picks one."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from dropedge_lab.datasets.assembly.names import plain, quoted, quoted_list
from dropedge_lab.errors import InputError

_FORMS: tuple[Callable[[str], str], ...] = (str.strip, str.casefold, plain)


def as_name(setting: object) -> str | None:
    """A setting that names a column. YAML and Python may give a number or a boolean."""
    return None if setting is None else str(setting)


@dataclass(frozen=True)
class TextRow:
    """A row of text, in which names can be looked up."""

    cells: list[str]

    def matching(self, name: str) -> list[int]:
        """The columns called `name`: exactly, or else in any case, or else in any punctuation.

        A column with no name goes by its number.
        """
        found = (self._places.get((form, form(name))) for form in _FORMS if form(name))
        return next(filter(None, found), self._places.get((str, name), []))

    @cached_property
    def _places(self) -> dict[tuple[Callable[[str], str], str], list[int]]:
        places = defaultdict(list)
        for form, (place, cell) in product(_FORMS, enumerate(self.cells)):
            places[form, form(cell)].append(place)
        places.update({(str, str(at + 1)): [at] for at, cell in enumerate(self.cells) if not cell})
        return dict(places)


@dataclass(frozen=True)
class Header(TextRow):
    """The names of a table's columns.

    where:    the file and row, for messages.
    numbered: the file has no header, so the names are the columns' numbers, from 1.
    hint:     what else to try when a column is not found.
    """

    where: str
    numbered: bool = False
    hint: str = ""

    @classmethod
    def of_numbers(cls, width: int, where: str, hint: str = "") -> "Header":
        return cls([str(place + 1) for place in range(width)], where, True, hint)

    def error(self, message: str) -> InputError:
        return InputError(f"{self.where}: {message}")

    def title(self, place: int) -> str:
        """What a setting would call this column: its name, or else its number."""
        return self.cells[place] or str(place + 1)

    def find(self, setting: str, name: str, *, or_number: bool = False) -> int:
        """The index of the column called `name`, in any letter case."""
        places = self.matching(name)
        if len(places) == 1:
            return places[0]
        if places:
            raise self.error(f"two columns are called {quoted(name)}; rename one{self.hint}.")
        if or_number and name.isdecimal() and 1 <= int(name) <= len(self.cells):
            return int(name) - 1
        has = f"the header has {quoted_list(self.cells)}"
        if self.numbered:
            has = f"with no header, the columns are numbered 1 to {len(self.cells):,}"
        raise self.error(
            f"there is no column {quoted(name)} for {setting}; {has}. Name one of these{self.hint}."
        )
