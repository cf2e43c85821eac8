"""Means with confidence intervals, as curves."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from hcm.report.style import line_style
from hcm.stats.intervals import interval


def draw_curves(
    axes: Axes, frame: pd.DataFrame, x: str, y: str, by: str = "variant", *, log: bool = False
) -> None:
    """For each value of `by`: the mean of `y` against `x`, in its 95% band.

    With `log`, the band is the interval of the mean's logarithm (by the delta method), which suits
    skewed positive values and stays above zero.
    """
    for label, own in frame.dropna(subset=y).groupby(by, sort=False):
        points = [(at, *interval(values)) for at, values in own.groupby(x)[y]]
        at, mean, low, high = np.array(points).T
        if log and mean.min() > 0:
            factor = np.exp(np.minimum((high - mean) / mean, 50))
            low, high = mean / factor, mean * factor
        style = line_style(str(label), frame[by].unique())
        if len(at) > 1 or style["marker"]:
            axes.plot(at, mean, **style)
        else:  # the oracle's line has no marker that would show one point
            axes.axhline(mean[0], **style)
        if len(at) > 1:
            axes.fill_between(at, low, high, color=style["color"], alpha=0.15, linewidth=0)
        else:
            axes.vlines(at, low, high, color=style["color"], alpha=0.5)


def plain_ticks(axis: Any, *, log: bool = True) -> None:
    """Tick labels such as 0.01 and 3,000: mathematical text is off, to keep users' text whole."""
    if log:
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 3)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axis.set_minor_formatter(NullFormatter())


def shared_legend(figure: Figure) -> None:
    """One legend for all axes, under them. The figure grows by its rows beyond the third."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if entries:
        width = 0.075 * max(map(len, entries)) + 0.6  # inches
        columns = max(int(figure.get_figwidth() / width), 1)
        extra_rows = max(-(-len(entries) // columns) - 3, 0)
        figure.set_figheight(figure.get_figheight() + 0.2 * extra_rows)
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)
