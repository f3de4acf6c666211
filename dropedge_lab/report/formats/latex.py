"""LaTeX floats to \\input. They need only booktabs, and compile with pdflatex."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dropedge_lab.report.table import Group, Report, Table, printable

# What one float holds at \footnotesize on a page of the article class.
_CHARACTERS, _LINES = 92, 44

_SYMBOLS = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    # After \\ or a rule, a bare [ or * would be read as its argument.
    **{char: f"{{{char}}}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "`": r"{`}",
    "±": r"$\pm$",
    "→": r"$\to$",
    "†": r"$^\dagger$",
    "–": r"\textendash{}",
    "…": r"\ldots{}",
    **{char: char for char in "ßæÆœŒøØłŁ"},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def as_latex(report: Report) -> str:
    blocks = [r"% Needs \usepackage{booktabs}."]
    for table in report.tables:
        # Floats drift apart, so each table carries the shared notes.
        parts = list(_parts(table))
        for index, part in enumerate(parts):
            title = table.title + (" (continued)" if index else "")
            notes = [*table.notes, *report.notes] if index == len(parts) - 1 else []
            blocks.append("\n".join(_float(replace(part, title=title, notes=notes))))
        for about, command in table.commands:
            code = _escape(command).replace("'", r"\char13{}")
            blocks.append(
                rf"{{\footnotesize\raggedright\noindent {_escape(table.title)}. {_escape(about)}"
                rf"\\ \texttt{{{code}}}\par\medskip}}"
            )
    return "\n\n".join(blocks) + "\n"


def _parts(table: Table) -> Iterator[Table]:
    """The table in pieces that fit a page."""
    widths = [
        1 + max(map(len, [*name.split(), *(row[column] for row in table.rows)]), default=0)
        for column, name in enumerate(table.header)
    ]
    for columns in table.panels(widths, _CHARACTERS):
        panel = table.with_columns(columns)
        page: list[Group] = []
        for group in panel.groups:
            for start in range(0, len(group.rows), _LINES):
                piece = replace(group, rows=group.rows[start : start + _LINES])
                if page and sum(len(each.rows) + 2 for each in [*page, piece]) > _LINES:
                    yield replace(panel, groups=page)
                    page = []
                page.append(piece)
        yield replace(panel, groups=page)


def _float(table: Table) -> Iterator[str]:
    columns = len(table.header)
    alignment = "l" * table.labels + ("r" if table.right else "l") * (columns - table.labels)
    yield r"\begin{table}[htbp]"
    yield rf"\caption{{{_escape(table.title)}. {_escape(table.caption)}}}"
    yield r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{3pt}"
    yield rf"\begin{{tabular}}{{{alignment}}}"
    yield r"\toprule"
    names = [_header(name, [row[c] for row in table.rows]) for c, name in enumerate(table.header)]
    yield " & ".join(names) + r" \\"
    for group in table.groups:
        yield r"\midrule"
        if group.heading:
            yield rf"\multicolumn{{{columns}}}{{l}}{{\textbf{{{_escape(group.heading)}}}}} \\"
        for row in group.rows:
            texts = [*map(_escape, row[: table.labels]), *map(_number, row[table.labels :])]
            yield " & ".join(texts) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}"
    if table.notes:
        yield r"\par\smallskip\raggedright"
        yield from (rf"{_escape(note)}\par" for note in table.notes)
    yield r"\end{table}"


def _header(name: str, column: Sequence[str]) -> str:
    """On two lines, if it is wider than its column."""
    first, _, rest = name.partition(" ")
    if not rest or len(name) <= max(map(len, column), default=0):
        return _escape(name)
    return rf"\shortstack[l]{{{_escape(first)}\\{_escape(rest)}}}"


def _number(text: str) -> str:
    return re.sub(r"(?<![\w.}-])-(?=\d)", "$-$", _escape(text).replace("{[}-", "{[}$-$"))


def _escape(text: str) -> str:
    escaped = "".join(map(_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub("-(?=-)", "-{}", escaped)


def _character(char: str) -> str:
    if char in _SYMBOLS or char.isascii():
        return _SYMBOLS.get(char, char)
    parts = unicodedata.normalize("NFD", char)
    letter, accent = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return rf"\{_ACCENTS[accent]}{{{letter}}}"
    # pdflatex stops at a character that its fonts lack.
    return f"(U+{ord(char):04X})"
