"""Convergence on damaged training data."""

from collections.abc import Iterator

import pandas as pd

from hcm.report.blocks import Block, Figure, Table, Text
from hcm.report.curves import draw_curves, plain_ticks, plus_minus, shared_legend
from hcm.report.groups import rows
from hcm.report.style import panels
from hcm.results.cell import Cell
from hcm.studies.paper.noise.result import Result

TITLE = "Noise, and a start in mid-chunk"
_MEASURES = {
    "excess_bits": "Excess bits per symbol",
    "kl": "KL (bits)",
    "recall": "Recall of true chunks",
    "precision": "Precision",
}
_PAIRED = ["variant", "depth", "length", "graph"]


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame = rows(cells).sort_values(["mid_chunk", "noise"], kind="stable")
    frame["training data"] = [
        "starts in mid-chunk" if mid_chunk else f"{100 * share:g}% replaced" if share else "clean"
        for share, mid_chunk in zip(frame["noise"], frame["mid_chunk"], strict=True)
    ]
    clean = frame[frame["training data"] == "clean"].set_index(_PAIRED)["excess_bits"]
    frame["cost"] = frame["excess_bits"] - frame.join(clean.rename("clean"), on=_PAIRED)["clean"]
    yield Text(
        "Each condition damages the same training sequences: a share of the symbols is replaced by "
        "others at random, or the sequence starts inside a chunk. Models are scored on clean data, "
        f"from hierarchies of depth {', '.join(map(str, sorted(frame['depth'].unique())))}."
    )
    yield _curves(frame)
    longest = frame[frame["length"] == frame["length"].max()]
    table = pd.DataFrame(
        {
            "model": label,
            "training data": condition,
            "excess bits": plus_minus(own["excess_bits"]),
            "minus clean": "" if condition == "clean" else plus_minus(own["cost"]),
            "KL": plus_minus(own["kl"]),
            "recall": plus_minus(own["recall"], 2),
            "precision": plus_minus(own["precision"], 2),
            "chunks": plus_minus(own["chunks"], 1),
        }
        for label, runs in longest.groupby("variant", sort=False)
        for condition, own in runs.groupby("training data", sort=False)
    )
    caption = (
        f"After {frame['length'].max():,} symbols, with 95% intervals. Differences are paired."
    )
    yield Table("scores", table, caption)


def _curves(frame: pd.DataFrame) -> Figure:
    conditions = list(frame.groupby("training data", sort=False))
    measures = {name: label for name, label in _MEASURES.items() if frame[name].notna().any()}
    width = len(conditions)
    figure, grid = panels(
        len(measures) * width, columns=width, size=(2.2, 2.0), sharex=True, sharey="row"
    )
    for line, (name, label) in enumerate(measures.items()):
        row = grid[line * width : (line + 1) * width]
        log = name in ("excess_bits", "kl") and frame[name].min() > 0
        for axes, (condition, own) in zip(row, conditions, strict=True):
            draw_curves(axes, own, "length", name, log=log)
            axes.set(
                xscale="log", yscale="log" if log else "linear", title="" if line else condition
            )
            plain_ticks(axes.xaxis)
        if log:
            plain_ticks(row[0].yaxis)
        elif name in ("recall", "precision"):
            row[0].set_ylim(0, 1.03)
        row[0].set_ylabel(label)
    for axes in grid[-width:]:
        axes.set_xlabel("Training symbols")
    shared_legend(figure)
    return Figure("noise", figure, "Bands are 95% intervals over hierarchies.")
