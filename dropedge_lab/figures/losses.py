"""Figures 1, 6 and 7 of Huang et al.: loss curves, a panel for each case."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from dropedge_lab.figures.canvas import panels, style
from dropedge_lab.report.drawing import literal

_NOT_SETTINGS = ("loss", "epoch", "seeds", "mean", "min", "max")
# The y axis ends at most this factor above the typical loss, or a spike would flatten every curve.
_HEADROOM = 1.5


@dataclass(frozen=True)
class Training:
    """One run's `training` and `validation` losses, as (epoch, loss) pairs.

    settings: those that may differ between the figure's runs, without the seed.
    """

    settings: Mapping[str, Any]
    losses: Mapping[str, Sequence[tuple[int, float]]]


def table(trainings: Iterable[Training], losses: Sequence[str]) -> pd.DataFrame:
    """Each curve's mean and range over the seeds that reached each epoch."""
    points = pd.concat(
        pd.DataFrame(each.losses[loss], columns=["epoch", "value"]).assign(
            **{k: v if pd.api.types.is_scalar(v) else str(v) for k, v in each.settings.items()},
            loss=loss,
        )
        for each in trainings
        for loss in losses
    )
    keys = [*points.columns.drop(["loss", "epoch", "value"]), "loss", "epoch"]
    values = points.groupby(keys, sort=False, dropna=False).value
    return values.agg(seeds="size", mean="mean", min="min", max="max").reset_index()


def draw(data: pd.DataFrame, title: str, rows: Sequence[str], columns: Sequence[str]) -> Figure:
    """Draw a grid of panels by the settings in `rows` and `columns`.

    Each combination of the other settings that vary gets a line.
    """
    others = [key for key in data if key not in (*rows, *columns, *_NOT_SETTINGS)]
    varying = [key for key in others if data[key].nunique(dropna=False) > 1]
    row, column, line = (_labels(data, keys) for keys in (rows, columns, varying))
    seeds = data.seeds.max()
    title += f" (mean and range of {seeds} seeds)" if seeds > 1 else ""
    row_of, column_of, number_of = (_numbered(labels) for labels in (row, column, line))
    figure, grid = panels(len(row_of), len(column_of), title)
    handles = {}
    for (across, down, label), curve in data.groupby([row, column, line], sort=False):
        axes, look = grid[row_of[across], column_of[down]], style(number_of[label])
        (handles[label],) = axes.plot(curve.epoch, curve["mean"], lw=1.1, **look)
        if seeds > 1:
            spread = curve.epoch, curve["min"], curve["max"]
            axes.fill_between(*spread, color=look["color"], alpha=0.15, lw=0)
        axes.set(xlabel="epoch", ylabel=f"{curve.loss.iloc[0]} loss")
        axes.set_title(literal(", ".join(filter(None, (across, down)))), fontsize="medium")
    for axes in figure.axes:
        if typical := [pd.Series(each.get_ydata()) for each in axes.lines]:
            highest = max(max(losses.iloc[0], losses.median()) for losses in typical)
            axes.set_ylim(0, min(axes.get_ylim()[1], _HEADROOM * highest))
        else:
            axes.set_axis_off()
    if varying:
        labels = [*map(literal, handles)]
        figure.legend(handles.values(), labels, loc="outside lower center", ncols=2, frameon=False)
    return figure


def _labels(data: pd.DataFrame, keys: Sequence[str]) -> pd.Series:
    def word(key: str, value: Any) -> str:
        if key in ("dataset", "model", "loss"):
            return str(value)
        return f"{key}={str(value).lower() if isinstance(value, bool) else value}"

    cases = zip(*(data[key].tolist() for key in keys), strict=True)
    # A setting is missing where the model does not have it.
    texts = [
        ", ".join(word(*pair) for pair in zip(keys, case, strict=True) if pd.notna(pair[1]))
        for case in cases
    ]
    return pd.Series(texts or "", data.index)


def _numbered(labels: pd.Series) -> dict[str, int]:
    return {label: number for number, label in enumerate(labels.unique())}
