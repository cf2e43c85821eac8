"""What a cell of the study of motifs stores: one seed, or a user's file."""

from typing import NotRequired, TypedDict

from hcm.report.hierarchy import ChunkRecord


class Row(TypedDict):
    test: str
    space: str  # plain or projected
    bits: float
    size: float | None  # of the chunks in the parse


class Result(TypedDict):
    rows: list[Row]
    uniform_bits: float
    motifs: NotRequired[list[ChunkRecord]]  # of the first seed
