"""The report on how the chunks of people and of models grow."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Drawing

from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.curves import draw_curves, plain_ticks, shared_legend
from hcm.report.models import readable
from hcm.report.style import GREY, PAGE, colour, panels, printable
from hcm.report.wording import counted, plus_minus, with_interval
from hcm.stats.intervals import interval

PEOPLE, CORRECTED = "people", "people, without practice"
_SIZES = {"size": "Read off the surprisal", "own_size": "The model's own parse"}
_LINEAR_UP_TO = 10  # where stimuli are deterministic, one chunk can fill a block


def slopes_of(frame: pd.DataFrame, size: str) -> pd.Series:
    """Each participant's least-squares gain in size per 100 trials."""
    runs = frame.dropna(subset=size).groupby("participant")
    fitted = {n: np.polyfit(run["trial"], run[size], 1)[0] for n, run in runs if len(run) > 1}
    return 100 * pd.Series(fitted, dtype=float)


def _learners(frame: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows of people and of each model, all with their chunk size as `size`."""
    theirs = frame[frame["variant"] == frame["variant"].iloc[0]].assign(own_size=np.nan)
    runs = {PEOPLE: theirs.assign(size=theirs["people_size"])}
    if "beyond_practice" in theirs:
        runs[CORRECTED] = theirs.assign(size=theirs["beyond_practice"])
    return runs | dict(list(frame.groupby("variant", sort=False)))


def growth_verdict(frame: pd.DataFrame) -> str:
    """Whether people's chunks grow beyond practice; "" if there are too few blocks or people."""
    runs = _learners(frame)
    rate = interval(slopes_of(runs.get(CORRECTED, runs[PEOPLE]), "size"))
    if np.isnan(rate[1]):
        return ""
    change = f"{with_interval(rate)} trials per 100 trials"
    if rate[1] > 0:
        return f"With practice taken out, people's chunks grow, by {change}."
    if rate[2] < 0:
        return f"With practice taken out, people's chunks shrink: their size changes by {change}."
    return f"With practice taken out, there is no evidence that people's chunks grow: {change}."


def growth_blocks(frame: pd.DataFrame, given: bool) -> Iterator[Block]:
    yield Heading("Chunk size")
    source = "are those that the study's authors inferred" if given else "are read off their RTs"
    yield Text(
        f"The chunks of {counted(frame['participant'].nunique(), 'participant')} {source}: a quick "
        "trial continues a chunk. The same rule reads chunks off each model's surprisal on the "
        "same stimuli."
    )
    yield Table("sizes", frame, "Each participant's sizes:", "human_growth.csv", shown=0)
    if frame["trial"].nunique() < 2:
        yield Text("The trials fill one block, and growth needs two: lower study.block.")
        return
    runs = _learners(frame)
    slopes = {name: slopes_of(run, "size") for name, run in runs.items()}
    caption = "Bands are 95% intervals. Models that learn the same chunks share a parse's line."
    yield Figure("human_growth", _curves(frame, runs), caption)
    yield Figure("human_growth_rates", _rates(slopes), "Means, with 95% intervals.")
    people = CORRECTED if CORRECTED in runs else PEOPLE
    table = pd.DataFrame(
        {
            "learner": name,
            "first block": plus_minus(run["size"][run["trial"] == frame["trial"].min()], 2),
            "last block": plus_minus(run["size"][run["trial"] == frame["trial"].max()], 2),
            "growth per 100": plus_minus(slopes[name]),
            "minus people's": (
                "" if name in (PEOPLE, CORRECTED) else plus_minus(slopes[name] - slopes[people])
            ),
            "growth per 100, own parse": plus_minus(slopes_of(run, "own_size")),
        }
        for name, run in runs.items()
    )
    caption = (
        "Growth is each participant's least-squares slope. Models are compared with people's "
        "growth without practice."
    )
    yield Table("growth", table, caption)


def _curves(frame: pd.DataFrame, runs: dict[str, pd.DataFrame]) -> Drawing:
    sizes = {size: title for size, title in _SIZES.items() if frame[size].notna().any()}
    figure, row = panels(len(sizes), size=(PAGE / 2, 2.6), sharey=True)
    for axes, (size, title) in zip(row, sizes.items(), strict=True):
        for name, line in {PEOPLE: "o-", CORRECTED: "o--"}.items():
            if name in runs:
                blocks = runs[name].groupby("trial")["size"]
                at, mean, low, high = np.array([(t, *interval(v)) for t, v in blocks]).T
                axes.plot(at, mean, line, color="black", label=name, zorder=3)
                axes.fill_between(at, low.clip(1), high, color="black", alpha=0.12, linewidth=0)
        draw_curves(axes, frame, "trial", size)
        axes.set(title=title, xlabel="Trial")
    row[0].set(ylabel="Mean chunk size (trials)", ylim=(1, None))
    if row[0].get_ylim()[1] > _LINEAR_UP_TO:
        row[0].set_yscale("log")
        plain_ticks(row[0].yaxis)
    shared_legend(figure)
    return figure


def _rates(slopes: dict[str, pd.Series]) -> Drawing:
    figure, (axes,) = panels(1, size=(PAGE / 2, 0.25 * len(slopes) + 0.1))
    axes.axvline(0, color=GREY, linewidth=0.8)
    for place, (name, own) in enumerate(slopes.items()):
        rate, low, high = interval(own)
        shade = "black" if name in (PEOPLE, CORRECTED) else colour(name)
        axes.hlines(place, low, high, color=shade)
        axes.plot(rate, place, "o", color=shade, markersize=5)
    names = [printable(readable(name), 24).replace(", ", ",\n") for name in slopes]
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Growth per 100 trials", ylim=(len(slopes) - 0.5, -0.5))
    return figure
