"""The section for a source of any kind: held-out bits, and excess bits if it knows its truth."""

from collections.abc import Iterator

import pandas as pd

from hcm.report.blocks import Block, Figure, Table, Text
from hcm.report.curves import draw_curves, plain_ticks, shared_legend
from hcm.report.groups import rows
from hcm.report.hierarchy import chunk_table
from hcm.report.style import panels
from hcm.report.wording import plus_minus
from hcm.results.cell import Cell
from hcm.studies.prediction.benchmark.result import Result

_REPLICATES = ("graph", "length")  # other axes are conditions, and are never averaged over


def _board(frame: pd.DataFrame, conditions: list[str]) -> pd.DataFrame:
    """A row for each model and condition, and for each length if that is an axis."""
    found = []
    for names, own in frame.groupby([*conditions, "variant"], sort=False, dropna=False):
        row = dict(zip([*conditions, "model"], names, strict=True))
        row |= {"replicates": len(own), "held-out bits": plus_minus(own["bits"], 4)}
        if frame["excess_bits"].notna().any():
            row["excess bits"] = plus_minus(own["excess_bits"], 4)
        row["parameters"] = own["parameters"].mean()
        row["fit (CPU s)"] = float(f"{own['fit_cpu_seconds'].median():.2g}")
        found.append(row | {"rank": own["bits"].mean()})
    return pd.DataFrame(found).sort_values([*conditions, "rank"]).drop(columns="rank")


def _curves(frame: pd.DataFrame, conditions: list[str]) -> Figure:
    parts = list(frame.groupby(conditions)) if conditions else [((), frame)]
    figure, row = panels(len(parts))
    for axes, (values, own) in zip(row, parts, strict=True):
        draw_curves(axes, own, "length", "bits")
        title = ", ".join(f"{name} {value}" for name, value in zip(conditions, values, strict=True))
        axes.set(xscale="log", title=title, ylabel="Held-out bits per symbol")
        axes.set_xlabel("Training length (symbols)")
        plain_ticks(axes.xaxis)
    shared_legend(figure)
    return Figure("bits_curves", figure, "Bands are 95% intervals over replicates.")


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame = rows(cells)
    conditions = [name for name in cells[0].axes if name not in _REPLICATES]
    has_lengths = "length" in cells[0].axes
    if has_lengths:  # as asked for: the number of symbols may differ a little between replicates
        frame["length"] = [cell.axes["length"] for cell in cells]
    yield Text("Fewer held-out bits mean better prediction. ± is a 95% interval over replicates.")
    board = _board(frame, [*conditions, "length"] if has_lengths else conditions)
    yield Table("leaderboard", board, csv="leaderboard.csv")
    if has_lengths and frame["length"].nunique() > 1 and frame["bits"].notna().any():
        yield _curves(frame, conditions)
    for cell in {cell.label: cell for cell in cells if "chunks" in cell.result}.values():
        table = chunk_table(cell.result["chunks"]).assign(variant=cell.label)
        caption = f"The chunks that cover most, of the last replicate that {cell.label} kept:"
        yield Table("chunk_table", table, caption, csv="example_chunks.csv", shown=10)
