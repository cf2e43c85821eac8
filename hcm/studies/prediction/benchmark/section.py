"""The main study: on a generator of hierarchies, or on any other source."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from hcm.report.blocks import Block, Figure, Table
from hcm.report.curves import draw_curves, plain_ticks, shared_legend
from hcm.report.groups import rows
from hcm.report.hierarchy import chunk_table
from hcm.report.models import readable
from hcm.report.style import panels
from hcm.report.wording import listed, plus_minus
from hcm.results.cell import Cell
from hcm.studies.prediction.benchmark import convergence
from hcm.studies.prediction.benchmark.run import Result
from hcm.studies.prediction.ranking import leader, paired_verdicts, standing

_REPLICATES = ("graph", "length")  # other axes are conditions, and are never averaged over
_MOST_CONDITIONS = 3  # that get a sentence each in the answer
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


def _described(conditions: list[str], values: Iterable[Any]) -> str:
    return ", ".join(f"{name} {value}" for name, value in zip(conditions, values, strict=True))


def _curves(frame: pd.DataFrame, conditions: list[str]) -> Figure:
    parts = list(frame.groupby(conditions)) if conditions else [((), frame)]
    figure, row = panels(len(parts))
    for axes, (values, own) in zip(row, parts, strict=True):
        draw_curves(axes, own, "length", "bits")
        title = _described(conditions, values)
        axes.set(xscale="log", title=title, ylabel="Held-out bits per symbol")
        axes.set_xlabel("Training length (symbols)")
        plain_ticks(axes.xaxis)
    shared_legend(figure)
    return Figure("bits_curves", figure, "Bands are 95% intervals over replicates.")


def _leaderboard(cells: list[Cell[Result]]) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The cells' rows, the board that is made of them, and the axes that are conditions."""
    frame = rows(cells)
    conditions = [name for name in cells[0].axes if name not in _REPLICATES]
    lengths = ["length"] * ("length" in cells[0].axes)
    if lengths:  # as asked for: the number of symbols may differ a little between replicates
        frame["length"] = [cell.axes["length"] for cell in cells]
    return frame, pd.DataFrame(_board(frame, conditions + lengths)), conditions


def _any_answer(cells: list[Cell[Result]]) -> str:
    _, board, conditions = _leaderboard(cells)
    start = f"In the {cells[0].track} track"
    if "length" in board:
        board = board[board["length"] == board["length"].max()]
        start += f", after {board['length'].max():,} training symbols"
    parts = list(board.groupby(conditions, dropna=False)) if conditions else [((), board)]
    if len(parts) > _MOST_CONDITIONS:
        wins = board["model"][board["verdict"] == "best"].value_counts()
        each = listed(f"{readable(label)} in {count}" for label, count in wins.items())
        return f"{start}, the leader of the {len(parts)} conditions is {each}."
    sentences = []
    for values, own in parts:
        verdicts, bits = own.set_index("model")["verdict"], own["held-out bits"].iloc[0]
        who = f"{leader(verdicts)}. The leader" if len(own) > 1 else readable(verdicts.index[0])
        where = f", with {_described(conditions, values)}" if conditions else ""
        if bits:
            sentences.append(
                f"{start}{where}, {who} needs {bits} bits a held-out symbol.{standing(verdicts)}"
            )
    return " ".join(sentences)


def _any_source(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame, board, conditions = _leaderboard(cells)
    caption = (
        "Fewer held-out bits mean better prediction. ± is a 95% interval over replicates and "
        "seeds. A model ties with the best if the interval of their difference includes 0."
    )
    yield Table("leaderboard", board, caption, csv="leaderboard.csv", latex=True)
    if "length" in board and frame["length"].nunique() > 1 and frame["bits"].notna().any():
        yield _curves(frame, conditions)
    for cell in {cell.label: cell for cell in cells if "chunks" in cell.result}.values():
        table = chunk_table(cell.result["chunks"]).assign(variant=cell.label)
        caption = f"The chunks of {readable(cell.label)} that cover most, in one replicate."
        yield Table("chunk_table", table, caption, csv="example_chunks.csv", shown=10)


def _title(cells: list[Cell[Result]]) -> str:
    first = cells[0]
    source = first.parts["data"].name.rpartition(".")[2] if "data" in first.parts else "the data"
    if source == "GeneratorData":
        return "Learning known hierarchies"
    name = first.settings.get("data.path") or first.settings.get("data.name") or source
    return f"Learning from {name}"


TITLE = _title


def _has_hierarchies(cells: list[Cell[Result]]) -> bool:
    has_truth = cells[0].result["rows"][0]["excess_bits"] is not None
    return has_truth and set(cells[0].axes) == {"depth", "length", "graph"}


def answer(cells: list[Cell[Result]]) -> str:
    return convergence.answer(cells) if _has_hierarchies(cells) else _any_answer(cells)


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    return convergence.build(cells) if _has_hierarchies(cells) else _any_source(cells)
