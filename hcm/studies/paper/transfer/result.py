"""What a cell of the study of transfer stores. Its axis `part` says which keys it has."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

from hcm.report.hierarchy import ChunkRecord


class Row(TypedDict):
    """Each learner's excess bits after `length` symbols of the second environment."""

    environment: str
    length: int
    given: float | None
    naive: float
    trained: float
    gain: float  # naive minus trained


class AuthorsRow(TypedDict):
    """The paper's KL of a naive learner, and of one that was given the first true chunks."""

    environment: str
    length: int
    naive: float
    given: float
    gain: float


class Pair(TypedDict):
    overlap: float
    learned_overlap: float | None
    gain: float


class Drawing(TypedDict):
    truth: list[ChunkRecord]
    before: NotRequired[list[ChunkRecord]]
    after: NotRequired[list[ChunkRecord]]
    reused: NotRequired[Sequence[Sequence[Any]]]


class Result(TypedDict, total=False):
    rows: list[Row]  # part "environments"
    first: list[ChunkRecord]  # this and the next: of its first seed
    drawings: dict[str, Drawing]
    pairs: list[Pair]  # part "pairs"
    authors: list[AuthorsRow]  # part "authors"
