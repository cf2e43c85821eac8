"""The main study: on a generator of hierarchies, or on any other source."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from hcm.report.blocks import Answer, Block, Figure, Table
from hcm.report.curves import draw_curves, plain_ticks, shared_legend
from hcm.report.groups import rows
from hcm.report.hierarchy import chunk_table
from hcm.report.style import panels
from hcm.report.wording import plus_minus
from hcm.results.cell import Cell
from hcm.studies.prediction.benchmark import convergence
from hcm.studies.prediction.benchmark.run import Result
from hcm.studies.prediction.ranking import leader, paired_verdicts

_REPLICATES = ("graph", "length")  # other axes are conditions, and are never averaged over
CSV = "results.csv"
POOLS_SEEDS = True
COLUMNS = [
    *("model", "depth", "length", "graph", "kl_paper", "kl", "bits", "excess_bits", "recall"),
    *("precision", "exact", "chunks", "fit_seconds", "fit_cpu_seconds", "parameters"),
    *("oracle_kl_paper", "oracle_kl", "variant", "checkpoint", "validation_bits"),
    *("track", "seed"),
]


def _board(frame: pd.DataFrame, conditions: list[str]) -> Iterator[dict[str, Any]]:
    """A row for each model and condition, the best of each condition first."""
    replicate = [name for name in ("seed", "graph") if name in frame]
    for names, models in frame.groupby(conditions, dropna=False) if conditions else [((), frame)]:
        bits = models.pivot(index=replicate, columns="variant", values="bits")
        for label, verdict in paired_verdicts(bits).items():
            own = models[models["variant"] == label]
            row = dict(zip(conditions, names, strict=True))
            row |= {"model": label, "replicates": len(own)}
            row["held-out bits"] = plus_minus(own["bits"], 4)
            if frame["excess_bits"].notna().any():
                row["excess bits"] = plus_minus(own["excess_bits"], 4)
            row |= {"verdict": verdict, "parameters": own["parameters"].mean()}
            yield row | {"fit (CPU s)": float(f"{own['fit_cpu_seconds'].median():.2g}")}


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


def _any_source(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame = rows(cells)
    conditions = [name for name in cells[0].axes if name not in _REPLICATES]
    has_lengths = "length" in cells[0].axes
    if has_lengths:  # as asked for: the number of symbols may differ a little between replicates
        frame["length"] = [cell.axes["length"] for cell in cells]
    board = pd.DataFrame(_board(frame, [*conditions, "length"] if has_lengths else conditions))
    if not conditions and frame["variant"].nunique() > 1:
        last = board[board["length"] == board["length"].max()] if has_lengths else board
        after = f"After {last['length'].max():,} symbols" if has_lengths else "In held-out bits"
        yield Answer(f"{after}, {leader(last.set_index('model')['verdict'])}.")
    caption = (
        "Fewer held-out bits mean better prediction. ± is a 95% interval over replicates and "
        "seeds. A model ties with the best if the interval of their difference includes 0."
    )
    yield Table("leaderboard", board, caption, csv="leaderboard.csv", latex=True)
    if has_lengths and frame["length"].nunique() > 1 and frame["bits"].notna().any():
        yield _curves(frame, conditions)
    for cell in {cell.label: cell for cell in cells if "chunks" in cell.result}.values():
        table = chunk_table(cell.result["chunks"]).assign(variant=cell.label)
        caption = f"The chunks that cover most, of the last replicate that {cell.label} kept:"
        yield Table("chunk_table", table, caption, csv="example_chunks.csv", shown=10)


def _title(cells: list[Cell[Result]]) -> str:
    first = cells[0]
    source = first.parts["data"].name.rpartition(".")[2] if "data" in first.parts else "the data"
    if source == "GeneratorData":
        return "Learning known hierarchies"
    name = first.settings.get("data.path") or first.settings.get("data.name") or source
    return f"Learning from {name}"


TITLE = _title


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    first = cells[0]
    has_truth = first.result["rows"][0]["excess_bits"] is not None
    if has_truth and set(first.axes) == {"depth", "length", "graph"}:
        return convergence.build(cells)
    return _any_source(cells)
