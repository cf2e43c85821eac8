"""When chunks occur in each recording: the spans, which a cell can store, and their picture."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hcm.analysis.repertoire import Repertoire
from hcm.analysis.timeline import Timeline
from hcm.chunking.chunk_model import Spelling

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CHUNKS, MOST_ROWS = 7, 60
_MOST_MARKS, _MOST_SEQUENCES = 60, 15  # in the median row: more would run together
_RECORDED = ""  # in place of a chunk: the span of a whole sequence


def _shifts(timeline: Timeline, rows: Sequence[str]) -> np.ndarray:
    """What to add to each sequence's times, so that it follows the one before it in its row."""
    shifts, reached = [], dict[str, float]()
    starts = timeline.starts[timeline.firsts]
    for row, start, duration in zip(rows, starts, timeline.durations(), strict=True):
        shifts.append(max(reached.get(row, start) - start, 0))
        reached[row] = start + shifts[-1] + duration
    return np.array(shifts)


def ethogram_spans(
    timeline: Timeline, repertoire: Repertoire, shown: Mapping[Spelling, str], rows: Sequence[str]
) -> pd.DataFrame:
    """`row, chunk, start, end` of the sequences, and then of each chunk's occurrences in turn.

    `shown` names some chunks of the `repertoire`, and `rows` gives each sequence's row. Long rows
    are cut short.
    """
    order = sorted(shown, key=len)  # longer ones are drawn on top
    rank = np.array([order.index(s) if s in shown else -1 for s in repertoire.spellings])
    found = repertoire.find(timeline.text)
    found = found.take(rank[found.chunk] >= 0)
    found = found.take(np.lexsort((found.last, rank[found.chunk])))
    filled = timeline.lengths > 0
    spans = timeline.table(
        np.append(timeline.firsts[filled], found.first),
        np.append((timeline.firsts + timeline.lengths - 1)[filled], found.last),
        chunk=[_RECORDED] * filled.sum() + [shown[order[i]] for i in rank[found.chunk]],
    )
    spans["row"] = np.array(rows, dtype=object)[spans["sequence"]]
    spans[["start", "end"]] += _shifts(timeline, rows)[spans["sequence"], None]
    until, is_sequence = np.inf, spans["chunk"] == _RECORDED
    for own, most in [(spans[~is_sequence], _MOST_MARKS), (spans[is_sequence], _MOST_SEQUENCES)]:
        crowded = own.sort_values("start").groupby("row")["start"].nth(most)
        if 2 * len(crowded) > len(set(rows)):
            until = min(until, crowded.median())
    spans = spans[spans["start"] < until].assign(end=spans["end"].clip(upper=until))
    return spans[["row", "chunk", "start", "end"]]


def draw_ethogram(spans: pd.DataFrame, time_unit: str, title: str = "") -> "Figure":
    """A black line marks where a sequence, such as a song, follows another in its row."""
    from matplotlib.figure import Figure  # a run stores the spans, and draws nothing

    from hcm.report.curves import shared_legend
    from hcm.report.diagram import WIDE_COLUMN
    from hcm.report.style import DISTINCT, LIGHT_GREY, MANY, printable

    every = list(dict.fromkeys(spans["row"]))
    rows = [
        every[i] for i in np.unique(np.linspace(0, len(every) - 1, MOST_ROWS).round()).astype(int)
    ]
    chunks = [chunk for chunk in dict.fromkeys(spans["chunk"]) if chunk != _RECORDED]
    palette = (*DISTINCT[:-1], MANY[0])  # black is for the boundaries
    colours = {_RECORDED: LIGHT_GREY, **dict(zip(chunks, palette, strict=False))}
    height = min(0.28, max(4 / len(rows), 0.125))  # inches a row
    figure = Figure(figsize=(WIDE_COLUMN, height * len(rows) + 1.5), layout="constrained")
    axes = figure.subplots()
    thinnest, parted = spans["end"].max() / 500, False
    for (row, chunk), own in spans[spans["row"].isin(rows)].groupby(["row", "chunk"], sort=False):
        bars = np.column_stack([own["start"], (own["end"] - own["start"]).clip(lower=thinnest)])
        place, wide = rows.index(row), np.median(bars[:, 1]) > 4 * thinnest
        edges: dict[str, Any] = {"edgecolor": "white", "linewidth": 0.3 if wide else 0}
        axes.broken_barh(bars.tolist(), (place - 0.36, 0.72), facecolor=colours[chunk], **edges)
        if chunk == _RECORDED and len(own) > 1:
            later = np.sort(own["start"])[1:]
            axes.vlines(later, place - 0.46, place + 0.46, color="black", linewidth=0.8, zorder=3)
            parted = True
    axes.set_yticks(range(len(rows)), [printable(row, 24) for row in rows], size=8)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    if len(rows) < len(every):
        title = f"{title} ({len(rows)} of {len(every):,} rows)".strip()
    across = "Position (symbols)" if time_unit == "symbols" else f"Time ({time_unit})"
    axes.set(xlabel=across, ylim=(len(rows) - 0.5, -0.5), title=printable(title))
    axes.margins(x=0)
    for chunk in [*chunks, _RECORDED]:  # the space keeps matplotlib from hiding a name such as _a
        name = printable(chunk or "anything else", 44)
        axes.fill_between([], [], color=colours[chunk], label=f" {name}")
    if parted:
        axes.plot([], [], "k|", markersize=9, label=" start of a sequence")
    shared_legend(figure)
    return figure
