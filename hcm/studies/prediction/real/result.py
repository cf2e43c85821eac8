"""What a cell of the study on birdsong and text stores."""

from typing import Any, NotRequired, TypedDict

from hcm.report.hierarchy import ChunkRecord
from hcm.studies.prediction.suite.result import Blocks


class Result(TypedDict):
    rows: list[dict[str, Any]]  # bits, chunks, length, fit_seconds and fit_cpu_seconds
    held_out: int  # symbols
    chunks: list[ChunkRecord] | None
    blocks: NotRequired[Blocks]  # cells of release 0.1 lack them
