"""Writes tables as LaTeX floats to \\input. They need booktabs, and compile with pdflatex."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from dropedge_lab.report.table import Group, Report, Table, is_bold, printable, wrap

# In characters of results: one of two columns, and a whole page at each of two sizes.
_COLUMN_WIDTH, _FOOTNOTESIZE_WIDTH, _SCRIPTSIZE_WIDTH = 60, 104, 150
# What one float holds, and the characters of prose on a line.
_LINES, _PROSE_WIDTH = 38, 70
_LABEL_WIDTH = 30
_FITTED = (
    r"\ifdim\wd0>\linewidth\ifdefined\resizebox"
    r"\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0"
)

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi chi "
    "psi omega Gamma Delta Theta Lambda Pi Sigma Phi Omega"
)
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
    "✓": r"\ifdefined\checkmark$\checkmark$\else$\surd$\fi{}",
    "✗": r"$\times$",
    "×": r"$\times$",
    **dict(zip("αβγδεζηθκλμνξπρστφχψωΓΔΘΛΠΣΦΩ", map("$\\{}$".format, _GREEK.split()), strict=True)),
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


def as_latex(report: Report, label: str = "") -> str:
    """Each float's \\label starts with `label`. Advice is for the author, so it is in comments."""
    comments = [r"Needs \usepackage{booktabs}; with graphicx, a table that is too wide shrinks."]
    comments += [*report.advice, *(f"To settle more: {command}" for command in report.commands)]
    chunks, used = ["\n".join(f"% {printable(text)}" for text in comments)], Counter[str]()
    pointer = ""
    for table in report.tables:
        # The shared notes stand under the first table, and the others point to them.
        notes = [*table.notes, *([] if pointer else report.notes)]
        parts = list(_parts(replace(_without_constant(table.tightened()), notes=notes)))
        stem = "-".join(re.findall("[a-z0-9.]+", f"{label} {table.key}".lower()))
        for index, part in enumerate(parts):
            used[stem] += 1
            name = f"tab:{stem}" + f"-{used[stem]}" * (used[stem] > 1)
            title, own = table.title + " (continued)" * bool(index), notes * (part is parts[-1])
            chunks.append("\n".join(_float(replace(part, title=title, notes=own), name, pointer)))
        if report.notes and not pointer:
            pointer = rf"See also the notes to Table~\ref{{{name}}}."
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
    prose = len(" ".join([table.caption, *table.footnotes])) // _PROSE_WIDTH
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


def _without_constant(table: Table) -> Table:
    """If its first column says the same in every row, the caption says it instead."""
    firsts = {row[0] for row in table.rows}
    if table.labels < 2 or len(firsts) != 1:
        return table
    narrower = replace(table, labels=table.labels - 1).with_columns(range(1, len(table.header)))
    return replace(narrower, caption=f"{table.caption} {table.header[0]}: {firsts.pop()}.")


def _float(table: Table, label: str, more: str) -> Iterator[str]:
    columns, width = len(table.header), sum(widths := _widths(table))
    is_tick = [all(len(row[c]) == 1 for row in table.rows) for c in range(table.labels)]
    alignment = "".join("c" if each else "l" for each in is_tick)
    alignment += ("r" if table.right else "l") * (columns - table.labels)
    size, gap = ("footnotesize", 4) if width <= _FOOTNOTESIZE_WIDTH else ("scriptsize", 3)
    # In a page of one column, the starred float is an ordinary one.
    kind = "table" if width <= _COLUMN_WIDTH else "table*"
    yield rf"\begin{{{kind}}}[tbp]"
    yield rf"\caption{{{_escape(table.title)}. {_escape(table.caption)}}}"
    yield rf"\label{{{label}}}"
    yield rf"\medskip\centering\{size}\setlength{{\tabcolsep}}{{{gap}pt}}"
    yield rf"\sbox0{{\begin{{tabular}}{{@{{}}{alignment}@{{}}}}"
    yield r"\toprule"
    yield " & ".join(map(_stacked, table.header, widths)) + r" \\"
    for group in table.groups:
        yield r"\midrule"
        if group.heading:
            heading = _stacked(group.heading, 2 * _LABEL_WIDTH)
            yield rf"\multicolumn{{{columns}}}{{@{{}}l}}{{\textbf{{{heading}}}}} \\"
        for above, row in pairwise([[""], *group.rows]):
            labels = [_stacked(text, _LABEL_WIDTH) for text in row[: table.labels]]
            if table.labels > 1 and row[0] == above[0] and not is_tick[0]:
                labels[0] = ""
            yield " & ".join([*labels, *map(_number, row[table.labels :])]) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}}"
    yield _FITTED
    notes = replace(table, groups=[]).with_text(_escape, r"\textbf{{{}}}").footnotes
    if text := " ".join(filter(None, [*notes, more])):
        yield r"\par\smallskip\parbox{\linewidth}{\scriptsize " + text + "}"
    yield rf"\end{{{kind}}}"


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
