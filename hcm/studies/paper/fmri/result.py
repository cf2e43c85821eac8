"""What a cell of the fMRI study stores: all participants' series, real or surrogate."""

from typing import Any, NotRequired, TypedDict

from hcm.bench.frame_scores import GridRecord


class Links(TypedDict, total=False):
    """How many links of a chunk and a kind of event are significant, if there are events."""

    locked_uncorrected: int
    locked: int


class Sizes(TypedDict):
    chunks: int
    temporal_chunks: int
    mean_size: float
    mean_parsed_size: float
    pair_chunks: int  # those of two cells


class Row(Sizes, Links):
    participant: str
    age: float
    motion: float
    fit_cpu_seconds: float


class Group(Links):
    recurring: int


class Recurring(TypedDict):
    cells: Any
    people: int


class Personal(GridRecord):
    """The lists have an entry for each kind of event."""

    probability: NotRequired[Any]
    p_corrected: NotRequired[Any]


class OfRealData(TypedDict, total=False):
    reading: str
    regions: list[str]
    coordinates: Any
    least_people: int
    volumes: int
    events: dict[str, int]
    rare_events: list[str]
    locking: dict[str, Any] | None  # the fields of `Locking`, for the recurring chunks
    people: list[list[Personal]]
    lagged_events: dict[str, int]  # this and the next: with study.lag added to the onsets
    lagged_locking: dict[str, Any] | None


class Result(OfRealData):
    rows: list[Row]
    group: Group
    recurring: list[Recurring]
    most_people: int
