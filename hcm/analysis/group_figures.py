"""Pictures of a comparison of groups, from tables in which `chunk` is text."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hcm.analysis.ethogram import COLOURS
from hcm.report.style import panels, printable
from hcm.stats.intervals import interval
from hcm.stats.permutation import LEVEL


def draw_effects(effects: pd.DataFrame) -> Figure:
    """Each row's effect and interval, relative to its mean so that rare chunks show too."""
    mean = effects.filter(regex="^mean ").mean(axis=1)
    relative = 100 * effects[["effect", "low", "high"]].div(mean, axis=0)
    figure, (axes,) = panels(1, size=(7, 0.22 * len(effects) + 0.7))
    place, found = np.arange(len(effects)), (effects["q"] < LEVEL).to_numpy()
    axes.axvline(0, color="#999", linewidth=0.8)
    axes.hlines(place, relative["low"], relative["high"], color=COLOURS[0])
    for rows, fill, label in [(found, COLOURS[0], "<"), (~found, "white", "≥")]:
        style = {"color": COLOURS[0], "markerfacecolor": fill, "markersize": 6}
        axes.plot(relative["effect"][rows], place[rows], "o", label=f"q {label} {LEVEL}", **style)
    labels = [printable(chunk, 32) for chunk in effects["chunk"]]
    contrasts = [printable(contrast, 40) for contrast in effects["contrast"]]
    what = contrasts[0]
    if len(set(contrasts)) > 1:
        labels = [f"{label} ({own})" for label, own in zip(labels, contrasts, strict=True)]
        what = "Difference"
    axes.set_yticks(place, labels)
    axes.set(xlabel=f"{what} (% of the mean rate)", ylabel="Chunk", ylim=(len(place) - 0.5, -0.5))
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def draw_subjects(
    panel_of: dict[str, pd.DataFrame],
    ylabel: str,
    *,
    paired: bool,
    colour: Callable[[str], str] | None = None,
) -> Figure:
    """A panel per table of subjects × groups: the points, and each mean's 95% interval."""
    groups = len(next(iter(panel_of.values())).columns)
    figure, row = panels(len(panel_of), size=(max(3.0, 0.8 * groups), 2.6))
    for axes, (title, table) in zip(row, panel_of.items(), strict=True):
        jitter = np.random.default_rng(0).uniform(-0.15, 0.15, len(table))
        across = np.arange(groups) + jitter[:, None]
        if paired:
            axes.plot(across.T, table.to_numpy().T, color="#ccc", linewidth=0.7)
        for place, (group, values) in enumerate(table.items()):
            shade = colour(group) if colour else COLOURS[place % len(COLOURS)]
            axes.plot(across[:, place], values, "o", color=shade, alpha=0.7)
            mean, low, high = interval(values)
            axes.vlines(place + 0.3, low, high, color="black")
            axes.plot(place + 0.3, mean, "_", color="black", markersize=9)
        labels = [printable(str(group), 32) for group in table.columns]
        slant: Any = {"rotation": 25, "ha": "right"} if max(map(len, labels)) > 9 else {}
        axes.set_xticks(range(groups), labels, **slant)
        axes.set(title=printable(title, 36), xlim=(-0.5, groups - 0.4))
    for axes in row[::3]:
        axes.set_ylabel(ylabel)
    return figure


def by_subject(rows: pd.DataFrame, values: str, columns: str = "group") -> pd.DataFrame:
    """Subjects × groups, both in the order in which they first appear."""
    table = rows.pivot_table(values, "subject", columns, sort=False)
    return table.reindex(columns=rows[columns].unique())


def draw_rates(counts: pd.DataFrame, chunks: Sequence[str], *, paired: bool) -> Figure:
    tables = {chunk: by_subject(counts[counts["chunk"] == chunk], "rate") for chunk in chunks}
    return draw_subjects(tables, f"Occurrences {counts['unit'].iloc[0]}", paired=paired)
