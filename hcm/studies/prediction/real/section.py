"""Birdsong and text: held-out bits, fit time, and the chunks that were found."""

from collections.abc import Iterator

import pandas as pd

from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.curves import plain_ticks
from hcm.report.groups import rows
from hcm.report.hierarchy import chunk_table, names
from hcm.report.style import LIGHT_GREY, colour, panels, printable
from hcm.results.cell import Cell
from hcm.studies.prediction.real.result import Result
from hcm.studies.prediction.suite.control import what_chunks_add

TITLE = "Real data"
_NAMES = {
    "birdsong": "Birdsong",
    "birdsong_distinct": "Birdsong, each song once",
    "moby_dick": "Moby Dick, letters only",
    "file": "Your data",
}
_COPIES = (
    " The file repeats some songs exactly, so a model with a long memory can copy held-out songs."
)
_SHOWN = 12


def _figure(frame: pd.DataFrame) -> Figure:
    datasets, labels = sorted(frame["dataset"].unique()), list(frame["variant"].unique())
    size = (3.2, 0.7 + 0.22 * len(labels))
    figure, row = panels(2 * len(datasets), columns=len(datasets), size=size, sharey=True)
    for dataset, bits, time in zip(datasets, row, row[len(datasets) :], strict=False):
        own = frame[frame["dataset"] == dataset]
        places, colours = own["variant"].map(labels.index), own["variant"].map(colour)
        bits.bar_label(bits.barh(places, own["bits"], color=colours), fmt="%.3f", padding=2)
        bits.set(title=_NAMES[dataset], xlabel="Held-out bits per symbol")
        bits.margins(x=0.2)
        seconds = own["fit_cpu_seconds"].clip(lower=1e-3)
        time.scatter(seconds, places, color=colours, zorder=3)
        time.set(xscale="log", xlabel="Fit time (CPU seconds)")
        time.set_xlim(seconds.min() / 4, seconds.max() * 4)
        time.grid(axis="y", color=LIGHT_GREY)
        plain_ticks(time.xaxis)
    row[0].set_yticks(range(len(labels)), [printable(label, 28) for label in labels])
    row[0].invert_yaxis()
    return Figure("real", figure, "Lower is better. One fit of each model, on the same split.")


def _commonest(cells: list[Cell[Result]]) -> pd.DataFrame:
    columns = {}
    for cell in cells:
        if chunks := cell.result["chunks"]:
            table, text = chunk_table(chunks), names(chunks, short=True)
            best = table[table["length"] > 1].head(_SHOWN)
            columns[cell.label] = pd.Series(
                [f"{text[i]} ({share:.1%})" for i, share in best["coverage"].items()], dtype=object
            )
    return pd.DataFrame(columns).fillna("")


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame = rows(cells)
    yield _figure(frame)
    for dataset, own in frame.groupby("dataset"):
        members = [cell for cell in cells if cell.axes["dataset"] == dataset]
        ranked = own.sort_values("bits", kind="stable")
        leaders = ", then ".join(f"{r.variant} ({r.bits:.3f})" for r in ranked.head(3).itertuples())
        yield Heading(_NAMES[dataset])
        yield Text(
            f"{own['length'].iloc[0]:,} symbols to learn from, and the next "
            f"{members[0].result['held_out']:,} held out. Fewest bits per symbol: {leaders}."
            + (_COPIES if dataset == "birdsong" else "")
        )
        table = pd.DataFrame(
            {
                "model": ranked["variant"],
                "bits per symbol": ranked["bits"].round(3),
                "fit (CPU s)": ranked["fit_cpu_seconds"].round(2),
                "chunks": ranked["chunks"].map("{:,.0f}".format, na_action="ignore").fillna(""),
            }
        )
        yield Table(f"real_{dataset}", table)
        if len(chunks := _commonest(members)):
            caption = "The chunks that cover most of the training symbols, with their share."
            yield Table(f"real_{dataset}_chunks", chunks, caption)
    yield from what_chunks_add(cells)
