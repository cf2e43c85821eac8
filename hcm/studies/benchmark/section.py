"""The main study, on generated hierarchies or on a user's file."""

from collections.abc import Iterator

from hcm.report.blocks import Block
from hcm.results.cell import Cell
from hcm.studies.benchmark import convergence as _convergence
from hcm.studies.benchmark import user_file as _user_file

CSV = "results.csv"
COLUMNS = [
    *("model", "depth", "length", "graph", "kl_paper", "kl", "bits", "excess_bits", "recall"),
    *("precision", "exact", "chunks", "fit_seconds", "fit_cpu_seconds", "parameters"),
    *("oracle_kl_paper", "oracle_kl", "variant", "checkpoint"),
]


def _title(cells: list[Cell]) -> str:
    path = cells[0].settings.get("data.path")
    return "Learning known hierarchies" if path is None else f"Chunks in {path}"


TITLE = _title


def build(cells: list[Cell]) -> Iterator[Block]:
    return (_convergence if "depth" in cells[0].axes else _user_file).build(cells)
