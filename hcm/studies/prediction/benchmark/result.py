"""What a cell of the main study stores."""

from typing import NotRequired, TypedDict

from hcm.bench.fitting import Fitted
from hcm.bench.metrics import Scores
from hcm.report.hierarchy import ChunkRecord


class Row(Scores, Fitted):
    """A row of results.csv."""


class Result(TypedDict):
    """The cell of a user's file has the keys of `user_file_run.describe` besides."""

    rows: list[Row]
    seeds: dict[str, int]
    wants_checkpoint: NotRequired[bool]  # a model of the user's may be unable to give one
    chunks: NotRequired[list[ChunkRecord]]  # of the first graph only
    true_chunks: NotRequired[list[ChunkRecord] | None]
