"""What a cell of the study of chunk growth stores: one sequence, at every training length."""

from typing import TypedDict


class Row(TypedDict):
    length: int
    own_size: float | None  # of the chunks in the model's own parse
    bits: float
    size: float  # of the chunks that are read off its surprisal


class Result(TypedDict):
    rows: list[Row]
    true_size: float
