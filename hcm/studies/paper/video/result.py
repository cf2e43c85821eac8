"""What a cell of the study of video stores: one scene."""

from typing import Any, NotRequired, TypedDict

from hcm.bench.fitting import Fitted
from hcm.bench.frame_scores import GridRecord

Packed = dict[str, Any]  # from `hcm.core.storage.pack_array`


class Row(Fitted):
    frames: int
    test_frames: int
    bits: float | None
    independent_bits: float | None
    peak_megabytes: float | None
    chunks: NotRequired[int]
    largest_chunk: NotRequired[int]


class Listed(TypedDict):
    size: int
    duration: int
    count: float
    cells: Any  # the first few


class Map(TypedDict):
    """Which chunk, of at most `most` cells, explains each cell of the frames shown."""

    most: int
    owners: Packed


class Portrait(TypedDict, total=False):
    """Of a model with chunks."""

    listed: list[Listed]
    family: list[GridRecord]
    galleries: dict[str, list[Any]]  # by title: the cells of each chunk
    first: int  # the number of the first frame shown
    frames: Packed
    maps: list[Map]


class Result(Portrait):
    """The crowd has rows alone."""

    rows: list[Row]
    reading: NotRequired[str]
    replayed: NotRequired[bool]
    channels: NotRequired[list[str] | None]
    colours: NotRequired[Any]
