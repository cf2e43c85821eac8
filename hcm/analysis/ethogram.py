"""When chunks occur in each recording: the spans, which a cell can store, and their picture."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from hcm.analysis.finder import Finder, Spelling
from hcm.analysis.timeline import Timeline
from hcm.report.style import printable

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MOST_ROWS = 80
_MOST_MARKS = 150  # in the median row: more would run together
_RECORDED = ""  # in place of a chunk: the span of a whole sequence
_GREY = "#e8e8e8"


def _shifts(timeline: Timeline, rows: Sequence[str]) -> np.ndarray:
    """What to add to each sequence's times, so that it follows the one before it in its row."""
    shifts, reached = [], dict[str, float]()
    starts = timeline.starts[timeline.firsts]
    for row, start, duration in zip(rows, starts, timeline.durations(), strict=True):
        shifts.append(max(reached.get(row, start) - start, 0))
        reached[row] = start + shifts[-1] + duration
    return np.array(shifts)


def ethogram_spans(
    timeline: Timeline, chunks: Mapping[Spelling, str], rows: Sequence[str]
) -> pd.DataFrame:
    """`row, chunk, start, end` of the sequences, and then of each chunk's occurrences in turn.

    `chunks` gives each chunk's name, and `rows` each sequence's row. Long rows are cut short.
    """
    chunks = {chunk: chunks[chunk] for chunk in sorted(chunks, key=len)}  # longer ones on top
    batches = Finder(list(chunks), timeline.alphabet).batches(timeline.text)
    last, which = map(np.concatenate, zip(*batches, strict=True))
    last, which = last[np.lexsort((last, which))], np.sort(which)
    first = last + 1 - np.array([len(chunk) for chunk in chunks], dtype=int)[which]
    filled = timeline.lengths > 0
    spans = timeline.table(
        np.append(timeline.firsts[filled], first),
        np.append((timeline.firsts + timeline.lengths - 1)[filled], last),
        chunk=[_RECORDED] * filled.sum() + np.array(list(chunks.values()))[which].tolist(),
    )
    spans["row"] = np.array(rows, dtype=object)[spans["sequence"]]
    spans[["start", "end"]] += _shifts(timeline, rows)[spans["sequence"], None]
    marks = spans[spans["chunk"] != _RECORDED].sort_values("start").groupby("row")["start"]
    crowded = marks.nth(_MOST_MARKS)
    until = crowded.median() if 2 * len(crowded) > len(set(rows)) else np.inf
    spans = spans[spans["start"] < until].assign(end=spans["end"].clip(upper=until))
    return spans[["row", "chunk", "start", "end"]]


def draw_ethogram(spans: pd.DataFrame, time_unit: str, title: str = "") -> Figure:
    rows = list(dict.fromkeys(spans["row"]))[:MOST_ROWS]
    chunks = [chunk for chunk in dict.fromkeys(spans["chunk"]) if chunk != _RECORDED]
    colours = {_RECORDED: _GREY, **dict(zip(chunks, COLOURS, strict=False))}
    height = min(0.3, max(5 / len(rows), 0.14))  # inches a row
    figure = Figure(figsize=(9.5, height * len(rows) + 1.5), layout="constrained")
    axes = figure.subplots()
    thinnest = spans["end"].max() / 1000
    for (row, chunk), own in spans[spans["row"].isin(rows)].groupby(["row", "chunk"], sort=False):
        bars = np.column_stack([own["start"], (own["end"] - own["start"]).clip(lower=thinnest)])
        axes.broken_barh(bars.tolist(), (rows.index(row) - 0.4, 0.8), facecolor=colours[chunk])
    axes.set_yticks(range(len(rows)), [printable(row, 32) for row in rows], size=8)
    axes.tick_params(axis="y", length=0)
    if len(rows) < spans["row"].nunique():
        title = f"{title} (the first {len(rows)} of {spans['row'].nunique():,} rows)".strip()
    axes.set(
        xlabel=f"Time ({time_unit})", ylim=(len(rows) - 0.5, -0.5), title=printable(title, 100)
    )
    axes.margins(x=0)
    key = [Patch(color=colours[chunk]) for chunk in [*chunks, _RECORDED]]
    labels = [*(printable(chunk, 28) for chunk in chunks), "anything else"]
    figure.legend(key, labels, loc="outside lower center", ncols=4)
    return figure
