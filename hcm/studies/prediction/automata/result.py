"""What a cell of the PAutomaC study stores."""

from typing import TypedDict


class Row(TypedDict):
    score: float
    best: float  # the true machine's own score
    gap: float
    fit_cpu_seconds: float
    validation_bits: float | None  # of networks
    parameters: int | None
    train_strings: int


class Result(TypedDict):
    rows: list[Row]
