"""What a cell of the study of still images stores: one draw of a hierarchy."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

from hcm.bench.fitting import Fitted
from hcm.bench.frame_scores import GridRecord


class Found(TypedDict, total=False):
    """Of a model with chunks."""

    frequent_images: int
    found_images: int
    temporal_chunks: int
    chunks: int
    chunks_in_use: int


class Row(Found, Fitted):
    bits: float
    excess_bits: float
    independent_bits: float


class Truth(TypedDict):
    names: Sequence[str]
    images: Any  # images × rows × columns
    counts: Any  # how often each was seen


class Stage(TypedDict):
    frames: int
    chunks: list[GridRecord]


class Result(TypedDict):
    rows: list[Row]
    seeds: dict[str, int]
    truth: NotRequired[Truth]  # this and the next: of the first draw of the paper's images
    stages: NotRequired[list[Stage]]
