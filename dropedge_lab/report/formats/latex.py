"""Writes tables as LaTeX floats to \\input. They need only booktabs, and compile with pdflatex."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from dropedge_lab.report.table import Group, Report, Table, is_bold, printable, wrap

# What one float holds on a page of the article class, in characters and lines.
_FOOTNOTESIZE_WIDTH, _SCRIPTSIZE_WIDTH, _LINES = 70, 94, 38
_LABEL_WIDTH = 30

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
    "↑": r"$^\uparrow$",
    "↓": r"$^\downarrow$",
    "≈": r"$^\approx$",
    "²": r"$^2$",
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
    chunks = [r"% Needs \usepackage{booktabs}. Each cell's run ids: report table=params."]
    chunks += [f"% To settle more: {printable(command)}" for command in report.commands]
    for table in report.tables:
        # LaTeX may put the tables on different pages, so each repeats the shared notes.
        parts = list(_parts(replace(table.tightened(), notes=[*table.notes, *report.notes])))
        for index, part in enumerate(parts):
            title = table.title + (" (continued)" if index else "")
            notes = part.notes if index == len(parts) - 1 else []
            chunks.append("\n".join(_float(replace(part, title=title, notes=notes))))
        for about, command in table.commands:
            code = _escape(command).replace("'", r"\char13{}")
            chunks.append(
                rf"{{\footnotesize\raggedright\noindent {_escape(table.title)}. {_escape(about)}"
                rf"\\ \texttt{{{code}}}\par\medskip}}"
            )
    return "\n\n".join(chunks) + "\n"


def _parts(table: Table) -> Iterator[Table]:
    """Split the table into pieces that each fit a page."""
    # `_LINES` allows for four lines of caption and notes.
    prose = len(" ".join([table.caption, *table.notes])) // _FOOTNOTESIZE_WIDTH
    lines = max(_LINES - max(0, 2 * (prose - 4)), _LINES // 2)
    for columns in table.panels(_widths(table), _SCRIPTSIZE_WIDTH):
        panel = table.with_columns(columns)
        page: list[Group] = []
        for piece in (piece for group in panel.groups for piece in _pieces(group, lines)):
            if page and sum(map(_height, [*page, piece])) > lines:
                yield replace(panel, groups=page)
                page = []
            page.append(piece)
        yield replace(panel, groups=page)


def _pieces(group: Group, lines: int) -> list[Group]:
    """Halve the group until each piece fits in this many lines."""
    half = len(group.rows) // 2
    if not half or _height(group) <= lines:
        return [group]
    halves = group.rows[:half], group.rows[half:]
    return [piece for rows in halves for piece in _pieces(replace(group, rows=rows), lines)]


def _height(group: Group) -> int:
    labels = sum(len(wrap(row[0], _LABEL_WIDTH)) for row in group.rows)
    return 1 + len(wrap(group.heading, 2 * _LABEL_WIDTH)) + labels


def _widths(table: Table) -> list[int]:
    return [width + 1 for width in table.with_text(_with_code_points).widths(_LABEL_WIDTH)]


def _float(table: Table) -> Iterator[str]:
    columns, widths = len(table.header), _widths(table)
    alignment = "l" * table.labels + ("r" if table.right else "l") * (columns - table.labels)
    size = "footnotesize" if sum(widths) <= _FOOTNOTESIZE_WIDTH else "scriptsize"
    gap = 4 if sum(widths) + columns <= _SCRIPTSIZE_WIDTH else 2
    yield r"\begin{table}[htbp]"
    yield rf"\caption{{{_escape(table.title)}. {_escape(table.caption)}}}"
    yield rf"\medskip\centering\{size}\setlength{{\tabcolsep}}{{{gap}pt}}"
    yield rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}"
    yield r"\toprule"
    yield " & ".join(map(_stacked, table.header, widths)) + r" \\"
    for group in table.groups:
        yield r"\midrule"
        if group.heading:
            heading = _stacked(group.heading, 2 * _LABEL_WIDTH)
            yield rf"\multicolumn{{{columns}}}{{@{{}}l}}{{\textbf{{{heading}}}}} \\"
        for row in group.rows:
            labels = [_stacked(text, _LABEL_WIDTH) for text in row[: table.labels]]
            yield " & ".join([*labels, *map(_number, row[table.labels :])]) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}"
    if table.notes:
        yield r"\par\smallskip\raggedright"
        yield from (rf"{_escape(note)}\par" for note in table.notes)
    yield r"\end{table}"


def _stacked(text: str, width: int) -> str:
    """Escape the text, and break it into lines if it is wider than `width`."""
    lines = [_escape(line) for line in wrap(_with_code_points(text), width)]
    return r"\shortstack[l]{" + r"\\".join(lines) + "}" if len(lines) > 1 else "".join(lines)


def _number(text: str) -> str:
    number = re.sub(r"(?<![\w.}-])-(?=\d)", "$-$", _escape(text).replace("{[}-", "{[}$-$"))
    return rf"\textbf{{{number}}}" if is_bold(text) else number


def _escape(text: str) -> str:
    escaped = "".join(_character(char) or "" for char in _with_code_points(text))
    return re.sub("-(?=-)", "-{}", escaped)


def _with_code_points(text: str) -> str:
    """Replace each character that would stop pdflatex with its code point, as in `(U+56FE)`."""
    composed = unicodedata.normalize("NFC", printable(text))
    return "".join(char if _character(char) else f"(U+{ord(char):04X})" for char in composed)


def _character(char: str) -> str | None:
    if char in _SYMBOLS or char.isascii():
        return _SYMBOLS.get(char, char)
    parts = unicodedata.normalize("NFD", char)
    letter, accent = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return rf"\{_ACCENTS[accent]}{{{letter}}}"
    return None
