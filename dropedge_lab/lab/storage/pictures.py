"""A sweep's state and its table as SVG, for a description to show without holding them."""

import html
import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from dropedge_lab.report.table import printable

STATE_PICTURE, TABLE_PICTURE = "page/state.svg", "page/table.svg"
COLUMNS = 100
# In pixels. Monospaced letters of 12 pixels are at most this wide.
_LETTER, _LINE, _MARGIN, _BAR = 7.3, 18, 6, 60
# Unless a run's page is this wide, MLflow puts all its tags, which are many, above the description.
_PAGE_WIDTH = 1000


def state_picture(state: str, progress: str, as_of: str) -> bytes:
    """One line, after a bar that is filled as far as `progress`, such as `3/12`."""
    done, _, total = progress.partition("/")
    share = int(done) / max(int(total), 1) if (done + total).isdecimal() and total else 0
    bar = "".join(
        f'<rect x="{_MARGIN}" y="5" width="{width:.0f}" height="8" fill="{colour}"/>'
        for width, colour in ((_BAR, "#d1d9e1"), (share * _BAR, "#2272b4"))
    )
    text = f"{progress} · {state}" + f" (as of {as_of})" * bool(as_of)
    return _picture([printable(text)], bar, indent=_BAR + _MARGIN)


def table_picture(text: str) -> bytes:
    """The text as a terminal shows it. Only a command is longer than `COLUMNS`."""
    lines = (textwrap.wrap(line, COLUMNS) or [""] for line in text.splitlines())
    return _picture([line for wrapped in lines for line in wrapped], least=_PAGE_WIDTH)


def _picture(lines: Sequence[str], shapes: str = "", indent: int = 0, least: int = 0) -> bytes:
    width = indent + _LETTER * max(map(cell_len, lines)) + 2 * _MARGIN
    texts = "\n".join(
        f'<text x="{indent + _MARGIN}" y="{_LINE * number + 13}">{html.escape(line)}</text>'
        # A browser would join ordinary spaces, which line the columns up.
        for number, line in enumerate(each.replace(" ", "\N{NO-BREAK SPACE}") for each in lines)
    )
    # On a ground of its own, since a picture cannot tell whether the dashboard is dark.
    ground = f'<rect width="{width:.0f}" height="100%" rx="4" fill="white"/>'
    size = f'width="{max(width, least):.0f}" height="{_LINE * len(lines)}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} fill="#11171c"'
        f' font-family="Menlo, Consolas, monospace" font-size="12">{ground}{shapes}{texts}</svg>'
    ).encode(errors="backslashreplace")
