"""Section 9: models on the symbols themselves, and on their projection."""

from collections.abc import Iterator

import pandas as pd

from hcm.report.blocks import Block, Figure, Table, Text
from hcm.report.curves import plus_minus
from hcm.report.groups import rows
from hcm.report.hierarchy import chunk_table
from hcm.report.style import colour, panels, printable
from hcm.results.cell import Cell
from hcm.stats.intervals import interval
from hcm.studies.paper.motifs.result import Result

TITLE = "Motifs"
_SPACES = ("plain", "projected")


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame = rows(cells)
    text = (
        "Each model is fitted twice: on the plain symbols, and on their projection, in which the "
        "symbols of each sequence are renamed A, B, C, ... by first appearance. Both are scored on "
        "the plain symbols, so a projected model also pays for saying which symbol is new. "
        "Shuffling a sequence keeps its symbols and destroys its motif."
    )
    if "graph" in frame:
        motifs = ", ".join(map(str, cells[0].settings["study.motifs"]))
        text += f" The motifs are {motifs}. New symbols never occur in training."
    yield Text(text)
    yield _bars(frame, cells[0].result["uniform_bits"])
    lines = []
    for (label, test), own in frame.groupby(["variant", "test"], sort=False):
        plain, projected = (own[own["space"] == space].reset_index() for space in _SPACES)
        lines.append(
            {
                "model": label,
                "test": test,
                "bits, plain": plus_minus(plain["bits"], 2),
                "bits, projected": plus_minus(projected["bits"], 2),
                "saved by projection": plus_minus(plain["bits"] - projected["bits"], 2),
                "chunk size, plain": plus_minus(plain["size"], 2),
                "chunk size, projected": plus_minus(projected["size"], 2),
            }
        )
    yield Table("scores", pd.DataFrame(lines), "Per symbol, with 95% intervals over seeds.")
    for cell in cells:
        if "motifs" in cell.result:
            table = (
                chunk_table(cell.result["motifs"])
                .query("count > 0")
                .rename(columns={"chunk": "motif"})
            )
            table.insert(0, "model", cell.label)
            caption = f"The motifs of {cell.label} that cover most of its training data."
            yield Table(f"found_{cell.label}", table, caption, "motifs_found.csv", shown=6)


def _bars(frame: pd.DataFrame, uniform: float) -> Figure:
    labels, tests = list(frame["variant"].unique()), list(frame.groupby("test", sort=False))
    figure, row = panels(len(tests), size=(3.4, 0.55 * len(labels) + 0.7), sharex=True, sharey=True)
    for axes, (test, own) in zip(row, tests, strict=True):
        for (label, space), runs in own.groupby(["variant", "space"], sort=False):
            place = labels.index(label) + 0.38 * _SPACES.index(space) - 0.19
            mean, low, high = interval(runs["bits"])
            fill = colour(label) if space == "projected" else "white"
            axes.barh(place, mean, 0.34, facecolor=fill, edgecolor=colour(label))
            axes.hlines(place, low, high, color="black", linewidth=1)
        axes.axvline(uniform, color="#999", linewidth=0.8)
        axes.set(title=test.capitalize(), xlabel="Held-out bits per symbol")
    row[0].set_yticks(range(len(labels)), [printable(label, 30) for label in labels])
    row[0].invert_yaxis()
    caption = "Open bars are plain, filled bars projected. The grey line is a uniform guess."
    return Figure("motifs", figure, caption)
