"""What all figures share: colours, a grid of panels, and the files."""

from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from dropedge_lab.cache import replacing, write_text
from dropedge_lab.report.drawing import literal
from dropedge_lab.report.formats.data import as_csv
from dropedge_lab.report.table import Report

# Okabe and Ito's palette, which colour-blind readers can tell apart. Lines differ in dashes too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#666666"
_DASHES = ("-", "--", "-.", ":")
_PANEL_INCHES = (3.4, 2.7)
_DOTS_PER_INCH = 125


def style(number: int) -> dict[str, str]:
    """The colour and dashes of a panel's line with this number."""
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": _DASHES[number % len(_DASHES)]}


def panels(rows: int, columns: int, title: str) -> tuple[Figure, np.ndarray]:
    width, height = _PANEL_INCHES
    figure = Figure((width * max(columns, 2), height * rows + 0.6), layout="constrained")
    figure.suptitle(literal(title))
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#EEEEEE")
        axes.set_axisbelow(True)
    return figure, grid


def picture(figure: Figure, format: str) -> bytes:
    # With no date in it, the same numbers give the same file.
    metadata = {"CreationDate": None} if format == "pdf" else None
    file = BytesIO()
    with rc_context({"pdf.fonttype": 42}):  # Publishers refuse the default, Type 3 fonts.
        figure.savefig(
            file, format=format, dpi=_DOTS_PER_INCH, metadata=metadata, bbox_inches="tight"
        )
    return file.getvalue()


def save_picture(figure: Figure, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_bytes(picture(figure, path.suffix[1:].lower() or "png"))
    return path


def save(figure: Figure, table: pd.DataFrame, folder: Path, name: str) -> list[Path]:
    """Write the PNG, the PDF and the CSV, and return their paths."""
    pictures = [save_picture(figure, folder / f"{name}.{kind}") for kind in ("png", "pdf")]
    cells = table.astype(object).where(table.notna(), None)
    numbers = folder / f"{name}.csv"
    write_text(numbers, as_csv(Report([], data=cells.to_dict("records"))))
    return [*pictures, numbers]
