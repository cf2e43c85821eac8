"""Pictures of subjects and their groups, from tables in which `chunk` is text."""

import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hcm.analysis.subjects import by_subject
from hcm.report.curves import shared_legend
from hcm.report.diagram import WIDE_COLUMN
from hcm.report.style import COLUMN, DISTINCT, GREY, LIGHT_GREY, line_style, panels, printable
from hcm.stats.intervals import interval
from hcm.stats.permutation import LEVEL

_BINS = 8  # of surprisal
_SMALL = 8  # points: the size of users' labels


def _wrapped(text: object, width: int, lines: int = 2) -> str:
    """Users' text in a few lines."""
    shown = printable(str(text), width * lines)
    return "\n".join(textwrap.wrap(shown, width, max_lines=lines + 1, placeholder="…"))


def draw_effects(effects: pd.DataFrame) -> Figure:
    """The `effect` of each `chunk` and `contrast`, from `low` to `high`, with a panel per `unit`.

    A mark is filled if its `q` is below the level, and its interval leaves out 0.
    """
    effects = effects.assign(label=[_wrapped(chunk, 28) for chunk in effects["chunk"]])
    contrasts, by_unit = list(effects["contrast"].unique()), effects.groupby("unit", sort=False)
    several = len(contrasts) > 1
    lines = effects["label"].str.count("\n").max() + 1
    heights = (by_unit["chunk"].nunique() + 0.5) * max(0.1 * len(contrasts), 0.13 * lines + 0.04)
    width = COLUMN if effects["chunk"].str.len().max() <= 18 else WIDE_COLUMN
    height = heights.sum() + 0.65 * len(heights) + 0.25 + 0.18 * len(contrasts) * several
    figure = Figure(figsize=(width, height), layout="constrained")
    column = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    shades = {c: DISTINCT[(i + several) % len(DISTINCT)] for i, c in enumerate(contrasts)}
    for axes, (unit, own) in zip(column, by_unit, strict=True):
        row, names = pd.factorize(own["chunk"])
        place = row + 0.8 * ((own["contrast"].map(contrasts.index) + 0.5) / len(contrasts) - 0.5)
        found = (own["q"] < LEVEL) & ~(own["low"] * own["high"] <= 0)
        shade = own["contrast"].map(shades).tolist()
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.hlines(place, own["low"], own["high"], color=shade, linewidth=1.2)
        fills = np.where(found, shade, "white")
        axes.scatter(own["effect"], place, s=20, c=fills, edgecolors=shade, zorder=3)
        axes.set_yticks(range(len(names)), own.drop_duplicates("chunk")["label"], size=_SMALL)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        what = "Difference" if several else _wrapped(contrasts[0], 30)
        axes.set_xlabel(f"{what}\n({unit})", size=_SMALL + 1)
        axes.set_ylim(len(names) - 0.4, -0.6)
    for contrast in contrasts if several else []:
        axes.plot([], [], color=shades[contrast], label=f" {printable(contrast, 40)}")
    ink = "black" if several else DISTINCT[0]
    if not ((effects["q"] < LEVEL) & (effects["low"] * effects["high"] > 0)).all():
        for fill, label in [(ink, f" q < {LEVEL}"), ("white", " unclear")]:
            axes.plot([], [], "o", color=ink, markerfacecolor=fill, label=label)
    shared_legend(figure)
    return figure


def draw_subjects(
    panel_of: Mapping[str, pd.DataFrame],
    ylabel: str = "",
    *,
    paired: bool,
    signed: Collection[str] = (),
    colour: Callable[[str], str] | None = None,
) -> Figure:
    """A panel per table of subjects × groups: the points, and each mean's 95% interval.

    Without a `ylabel` for all, each panel's name labels its axis. Intervals end at 0, but in the
    `signed` panels, whose values can be negative.
    """
    names = list(next(iter(panel_of.values())).columns)
    labels = [printable(str(name), 26) for name in names]
    across = 1.7 if len(names) <= 3 else min(0.45 * len(names) + 0.6, WIDE_COLUMN)
    columns = 2 if 2 * across <= WIDE_COLUMN else 1
    slanted = (max(map(len, labels)) + 1) * len(labels) * 0.07 > across - 0.5
    slant: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    figure, row = panels(len(panel_of), columns=columns, size=(across, 1.6 + 0.3 * slanted))
    for axes, (title, table) in zip(row, panel_of.items(), strict=True):
        jitter = np.random.default_rng(0).uniform(-0.13, 0.13, len(table))
        at = np.arange(len(names)) + jitter[:, None]
        if paired:
            for x, y in zip(at, table.to_numpy(dtype=float), strict=True):
                axes.plot(x[~np.isnan(y)], y[~np.isnan(y)], color=LIGHT_GREY, linewidth=0.7)
        floor = -np.inf if title in signed else 0
        for place, (group, values) in enumerate(table.items()):
            shade = colour(group) if colour else DISTINCT[place % len(DISTINCT)]
            axes.plot(at[:, place], values, "o", color=shade, alpha=0.7, markersize=3, zorder=3)
            mean, low, high = interval(values)
            axes.vlines(place + 0.3, np.maximum(low, floor), high, color="black", linewidth=1)
            axes.plot(place + 0.3, mean, "_", color="black", markersize=7)
        axes.set_xticks(range(len(names)), labels, **slant)
        axes.set(xlim=(-0.4, len(names) - 0.5), ylim=(max(axes.get_ylim()[0], floor), None))
        axes.tick_params(labelsize=_SMALL)
        for line in axes.lines:
            line.set_clip_on(False)  # a point at 0 lies on the axis
        if ylabel:
            axes.set_title(_wrapped(title, int(12 * across)), size=_SMALL + 0.5)
        else:
            axes.set_ylabel(_wrapped(title, 22), size=_SMALL + 1)
    if ylabel:
        figure.supylabel(_wrapped(ylabel, 24 * -(-len(row) // columns)), size="medium", ma="center")
    return figure


def draw_rates(
    counts: pd.DataFrame, chunks: Sequence[str], groups: Sequence[Any], *, paired: bool
) -> Figure:
    """Each subject's rate of the `chunks`. `groups` are in order, the reference first."""
    tables = {
        chunk: by_subject(counts[counts["chunk"] == chunk], "rate").reindex(columns=groups)
        for chunk in chunks
    }
    return draw_subjects(tables, f"Occurrences {counts['unit'].iloc[0]}", paired=paired)


def draw_times(trials: pd.DataFrame, predictors: Mapping[str, str]) -> Figure:
    """Mean `rt` against surprisal, in bins of about equally many trials, with 95% intervals.

    `predictors` maps columns of surprisal to their models' labels. With several `participant`s,
    each counts once in a bin, and their differences in mean RT are taken out.
    """
    trials = trials.dropna(subset="rt")
    own = trials.groupby("participant")["rt"].transform("mean")
    trials = trials.assign(rt=trials["rt"] - own + trials["rt"].mean())
    alone = trials["participant"].nunique() == 1
    figure, (axes,) = panels(1, size=(COLUMN, 2.2 + 0.1 * len(predictors)))
    for column, label in predictors.items():
        bits = trials[column].round(6)
        bins = trials.groupby((bits.rank() * _BINS / (len(bits) + 1)).astype(int))
        points = [
            (each[column].mean(), *interval(each["rt"] if alone else _means(each)))
            for _, each in bins
        ]
        at, mean, low, high = np.array(points).T
        style = line_style(label, predictors.values())
        axes.plot(at, mean, **style)
        axes.vlines(at, low, high, color=style["color"], linewidth=0.9)
    axes.set(xlabel="Surprisal (bits)", ylabel="Reaction time (ms)")
    if len(predictors) > 1:
        shared_legend(figure)
    return figure


def _means(trials: pd.DataFrame) -> pd.Series:
    return trials.groupby("participant")["rt"].mean()
