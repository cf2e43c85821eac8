"""The suite's figures."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from hcm.data.catalogue import ENTRIES
from hcm.report.curves import plain_ticks, shared_legend
from hcm.report.heat_map import heat_map
from hcm.report.models import model_order, readable
from hcm.report.style import (
    LIGHT_GREY,
    colour,
    line_style,
    panels,
    printable,
)
from hcm.stats.intervals import interval


def _described(dataset: Any) -> str:
    """With its domain, as in "progc (code)", unless its name says that already."""
    name = str(dataset).replace("_", " ")
    domain = ENTRIES[dataset].domain if dataset in ENTRIES else name
    return domain if domain.lower() == name.lower() else f"{name} ({domain})"


def ratio_map(ratios: pd.DataFrame, label: str, *, span: float = 1.5) -> Figure:
    """A row per model. Colours end at `span` and its inverse, and a column's least is bold."""
    height, width = ratios.shape
    figure, (axes,) = panels(1, size=(2.9 + 0.5 * width, 1.3 + 0.25 * height))
    image = heat_map(
        axes,
        np.log(ratios.to_numpy(float)) / np.log(span),
        list(map(_described, ratios.columns)),
        list(map(readable, ratios.index)),
        limit=1,
        texts=ratios.map(lambda x: f"{x:.2f}" if x < 100 else f"{x:,.0f}" if x >= 100 else ""),
        bold=(ratios == ratios.min()).to_numpy(),
    )
    axes.set_xlabel(str(ratios.columns.name).replace("dataset", "data set").capitalize())
    bar = figure.colorbar(image, label=label, extend="both", fraction=0.05, pad=0.02)
    bar.set_ticks([-1, 0, 1], labels=[f"{1 / span:.2g}", "1", f"{span:g}"])
    return figure


def against_cost(ranking: pd.DataFrame, costs: dict[str, pd.Series], label: str) -> Figure:
    """A panel for each cost, by its axis label: a model's mean and interval against its cost."""
    figure, row = panels(len(costs), size=(4.6, 4.0), sharey=True)
    for axes, (name, cost) in zip(row, costs.items(), strict=True):
        for model, own in ranking[cost[ranking.index] > 0].iterrows():
            style = line_style(str(model), ranking.index) | {"linestyle": "", "markersize": 7}
            axes.plot(cost[model], own["mean"], **style)
            axes.vlines(cost[model], own["low"], own["high"], color=style["color"], alpha=0.4)
        axes.set(xscale="log", yscale="log", xlabel=name)
        plain_ticks(axes.xaxis)
        _close_log_ticks(axes.yaxis)
    row[0].set_ylabel(label)
    shared_legend(figure)
    return figure


def _pooled(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Mean bits over seeds. The interval joins that of the test with that of the seeds."""
    groups = rows.groupby(by, sort=False)
    means = groups[["bits", "bits_low", "bits_high"]].mean()
    seeds = groups["bits"].apply(lambda bits: interval(bits)[2] - bits.mean()).fillna(0)
    means["bits_low"] = (means.bits - np.hypot(means.bits - means.bits_low, seeds)).clip(lower=0)
    means["bits_high"] = means.bits + np.hypot(means.bits_high - means.bits, seeds)
    return means.reset_index()


def intervals(frame: pd.DataFrame) -> Figure:
    """A panel per data set: each model's bits, with their interval."""
    frame = _pooled(frame, ["dataset", "variant"])
    labels = sorted(frame["variant"].unique(), key=model_order)
    size = (2.6, 0.7 + 0.16 * len(labels))
    figure, row = panels(frame["dataset"].nunique(), columns=4, size=size, sharey=True)
    for axes, (dataset, own) in zip(row, frame.groupby("dataset", sort=False), strict=True):
        places, colours = own["variant"].map(labels.index), list(own["variant"].map(colour))
        axes.hlines(places, own["bits_low"], own["bits_high"], colors=colours)
        axes.scatter(own["bits"], places, color=colours, zorder=3)
        axes.set_title(_described(dataset))
        axes.grid(axis="y", color=LIGHT_GREY)
    row[0].set_yticks(range(len(labels)), [printable(readable(label), 28) for label in labels])
    row[0].set_ylim(len(labels) - 0.5, -0.5)
    figure.supxlabel("Held-out bits per symbol", size="medium")
    return figure


def learning_curves(points: pd.DataFrame) -> Figure:
    """A panel per data set: bits against training symbols."""
    points = _pooled(points, ["dataset", "variant", "train_symbols"])
    figure, row = panels(points["dataset"].nunique(), size=(3.7, 3.9))
    for axes, (dataset, models) in zip(row, points.groupby("dataset", sort=False), strict=True):
        for model, own in models.groupby("variant", sort=False):
            at, label = own["train_symbols"], str(model)
            axes.plot(at, own["bits"], **line_style(label, points["variant"].unique()))
            band = {"color": colour(label), "alpha": 0.08, "linewidth": 0}
            axes.fill_between(at, own["bits_low"], own["bits_high"], **band)
        axes.set(title=_described(dataset), xscale="log", yscale="log", xlabel="Training symbols")
        plain_ticks(axes.xaxis)
        _close_log_ticks(axes.yaxis)
    row[0].set_ylabel("Held-out bits per symbol")
    shared_legend(figure)
    return figure


def _close_log_ticks(axis: Axis) -> None:
    """For a logarithmic axis that may span much less than a factor of ten."""
    plain_ticks(axis, log=False)
    axis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    axis.set_minor_locator(NullLocator())
