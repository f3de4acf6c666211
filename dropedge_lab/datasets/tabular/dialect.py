"""How a file writes its cells."""

import re
from dataclasses import dataclass

from dropedge_lab.errors import InputError, check_choice, check_flag

SPACE = " "
# In order of preference, where several split the rows equally well.
SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": SPACE}
# A spreadsheet's error, such as #N/A or #REF!, is a cell and not a comment; so is %C3%81.
COMMENT = re.compile(r"\s*(?:#(?!N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|VALUE)!)|%(?=[\s%]|$))")


@dataclass(frozen=True)
class Dialect:
    """The user's settings for a file's format. Each that is None is inferred from the file.

    first_version: read as for a stored run whose preprocessing has version 1. There 40% was 40,
                   a total was a node, and edges had no columns.
    """

    separator: str | None = None
    decimal: str | None = None
    comments: bool | None = None
    first_version: bool = False

    def __post_init__(self) -> None:
        if self.separator is not None:
            given = str(self.separator)
            separator = {**SEPARATORS, "\\t": "\t", "": SPACE}.get(given.lower(), given)
            if len(separator.encode()) != 1 or separator in '"\r\n':
                raise InputError(
                    f"dataset.separator must be one ASCII character, or one of "
                    f"{', '.join(SEPARATORS)}; got {given!r}."
                )
            object.__setattr__(self, "separator", separator)
        if self.decimal is not None:
            check_choice("dataset.decimal", self.decimal, (".", ","))
        if self.comments is not None:
            check_flag("dataset.comments", self.comments)
