"""The main study: on a generator, on a user's file, or on any other source."""

from collections.abc import Iterator

from hcm.report.blocks import Block
from hcm.results.cell import Cell
from hcm.studies.prediction.benchmark import any_source, convergence
from hcm.studies.prediction.benchmark.result import Result
from hcm.studies.recordings.own_file import section as user_file

CSV = "results.csv"
COLUMNS = [
    *("model", "depth", "length", "graph", "kl_paper", "kl", "bits", "excess_bits", "recall"),
    *("precision", "exact", "chunks", "fit_seconds", "fit_cpu_seconds", "parameters"),
    *("oracle_kl_paper", "oracle_kl", "variant", "checkpoint", "validation_bits"),
]


def _title(cells: list[Cell[Result]]) -> str:
    first = cells[0]
    source = first.parts["data"].name.rpartition(".")[2] if "data" in first.parts else "the data"
    if source == "GeneratorData":
        return "Learning known hierarchies"
    name = first.settings.get("data.path") or first.settings.get("data.name") or source
    return f"Chunks in {name}" if "reading" in first.result else f"Learning from {name}"


TITLE = _title


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    first = cells[0]
    if "reading" in first.result and not first.axes:
        return user_file.build(cells)
    has_truth = first.result["rows"][0]["excess_bits"] is not None
    if has_truth and set(first.axes) == {"depth", "length", "graph"}:
        return convergence.build(cells)
    return any_source.build(cells)
