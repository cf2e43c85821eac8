"""The report on how the chunks of people and of models grow."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.curves import draw_curves, plain_ticks, plus_minus, shared_legend
from hcm.report.style import colour, panels, printable
from hcm.stats.intervals import interval
from hcm.studies.recordings.human.statistics import slopes_of

_SIZES = {"size": "Read off the surprisal", "own_size": "The model's own parse"}
_LINEAR_UP_TO = 10  # where stimuli are deterministic, one chunk can fill a block


def growth_blocks(frame: pd.DataFrame, given: bool) -> Iterator[Block]:
    yield Heading("Chunk size")
    theirs = frame[frame["variant"] == frame["variant"].iloc[0]]
    theirs = theirs.assign(variant="people", size=theirs["people_size"], own_size=np.nan)
    count = theirs["participant"].nunique()
    who = "the participant" if count == 1 else f"{count} participants"
    source = "are those that the study's authors inferred" if given else "are read off their RTs"
    yield Text(
        f"The chunks of {who} {source}: a trial continues "
        "a chunk if its RT lies in the lowest of three Gaussian components. The same rule reads "
        "chunks off each model's surprisal on the same stimuli."
    )
    yield Table("sizes", frame, "Each participant's sizes:", "human_growth.csv", shown=0)
    if frame["trial"].nunique() < 2:
        yield Text("The trials fill one block, and growth needs two: lower study.block.")
        return
    runs = dict(list(pd.concat([theirs, frame]).groupby("variant", sort=False)))
    slopes = {name: slopes_of(run, "size") for name, run in runs.items()}
    figure, row = panels(3, size=(3.4, 3.2))
    at, mean, low, high = np.array(
        [(t, *interval(v)) for t, v in theirs.groupby("trial")["size"]]
    ).T
    for axes, (size, title) in zip(row, _SIZES.items(), strict=False):
        axes.plot(at, mean, "o-", color="black", label="people", zorder=3)
        axes.fill_between(at, low, high, color="black", alpha=0.12, linewidth=0)
        draw_curves(axes, frame, "trial", size)
        axes.set(title=title, xlabel="Training trials", ylabel="Mean chunk size (trials)")
        if axes.get_ylim()[1] > _LINEAR_UP_TO:
            axes.set_yscale("log")
            axes.set_ylim(0.9, None)
            plain_ticks(axes.yaxis)
    for place, (name, own) in enumerate(slopes.items()):
        rate, least, most = interval(own)
        row[2].barh(place, rate, color=colour(name) if place else "#555")
        row[2].hlines(place, least, most, color="black", linewidth=1)
    row[2].set_yticks(range(len(slopes)), [printable(name, 24) for name in slopes])
    row[2].set(title="Rate of growth", xlabel="Size gained per 100 trials")
    row[2].invert_yaxis()
    shared_legend(figure)
    caption = "Bands are 95% intervals. Models that learn the same chunks share a parse's line."
    yield Figure("human_growth", figure, caption)
    table = pd.DataFrame(
        {
            "learner": name,
            "first block": plus_minus(run["size"][run["trial"] == at[0]], 2),
            "last block": plus_minus(run["size"][run["trial"] == at[-1]], 2),
            "growth per 100": plus_minus(slopes[name]),
            "minus people's": plus_minus(slopes[name] - slopes["people"]) if place else "",
            "growth per 100, own parse": plus_minus(slopes_of(run, "own_size")),
        }
        for place, (name, run) in enumerate(runs.items())
    )
    yield Table("growth", table, "Growth is each participant's least-squares slope.")
