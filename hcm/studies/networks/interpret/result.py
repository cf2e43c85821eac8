"""What a cell of the interpretability study stores: one network on one hierarchy."""

from typing import Any, TypedDict


class Named(TypedDict, total=False):
    """A checkpoint goes by the name of the model that it was trained as."""

    model: str
    variant: str


class Row(Named):
    """One measure at one layer, beside one of its controls."""

    method: str
    measure: str
    layer: str
    score: float
    control: float
    control_name: str
    is_output: bool
    circuit_parts: int | None
    all_parts: int | None
    ceiling: float | None  # of a probe: the accuracy of an ideal observer


class Skipped(Named):
    method: str
    reason: str


class Bits(Named):
    bits: float
    oracle_bits: float
    unigram_bits: float


class Picture(TypedDict):
    points: Any  # steps × principal components
    chunks: Any  # the true chunk of each step


class TrueChunk(TypedDict):
    name: str
    length: int


class Result(TypedDict):
    rows: list[Row]
    skipped: list[Skipped]
    bits: list[Bits]
    pictures: dict[str, Picture]  # by layer
    true_chunks: list[TrueChunk]
