"""Figure 3b and c: how chunks grow with training."""

from collections.abc import Iterator

import pandas as pd

from hcm.report.blocks import Block, Figure, Table, Text
from hcm.report.curves import draw_curves, plus_minus, shared_legend
from hcm.report.groups import rows
from hcm.report.style import colour, panels, printable
from hcm.results.cell import Cell
from hcm.stats.association import slope
from hcm.stats.intervals import interval
from hcm.studies.paper.chunk_growth.result import Result

TITLE = "Chunk growth"
_SIZES = {"size": "Read off the surprisal", "own_size": "The model's own parse"}


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame = rows(cells)
    rates = pd.DataFrame(
        {"variant": label, **{size: 100 * slope(run["length"], run[size]) for size in _SIZES}}
        for (label, _), run in frame.groupby(["variant", "graph"], sort=False)
    )
    yield Text(
        f"The chunks {', '.join(cells[0].settings['study.chunks'])} follow each other at random, "
        f"so the true mean size is {cells[0].result['true_size']:.3g}. One rule reads chunks off "
        "every model: a symbol continues a chunk if its surprisal lies in the lowest of three "
        "Gaussian components. Bands are 95% intervals over sequences."
    )
    figure, row = panels(3, size=(3.4, 3.0))
    for axes, (size, title) in zip(row, _SIZES.items(), strict=False):
        draw_curves(axes, frame, "length", size)
        axes.axhline(cells[0].result["true_size"], color="#999", linewidth=0.8, zorder=0)
        axes.set(
            title=title, xlabel="Training length (symbols)", ylabel="Mean chunk size (symbols)"
        )
    for place, (label, own) in enumerate(rates.groupby("variant", sort=False)):
        mean, low, high = interval(own["size"])
        row[2].barh(place, mean, color=colour(label))
        row[2].hlines(place, low, high, color="black", linewidth=1)
    labels = [printable(label, 24) for label in rates.variant.unique()]
    row[2].set_yticks(range(len(labels)), labels)
    row[2].set(title="Rate of growth", xlabel="Size gained per 100 symbols")
    row[2].invert_yaxis()
    shared_legend(figure)
    yield Figure("chunk_growth", figure, "The grey line is the true mean size.")
    last = frame[frame["length"] == frame["length"].max()].groupby("variant", sort=False)
    slopes = rates.groupby("variant", sort=False)
    table = pd.DataFrame(
        {
            "final size": last["size"].apply(plus_minus, 2),
            "growth per 100": slopes["size"].apply(plus_minus),
            "final size, own parse": last["own_size"].apply(plus_minus, 2),
            "growth per 100, own parse": slopes["own_size"].apply(plus_minus),
        }
    )
    caption = "Growth is the least-squares slope, so a model that learns at once shows little."
    yield Table("growth", table.rename_axis("model").reset_index(), caption)
