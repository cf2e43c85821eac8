"""What a cell of the cohort study stores: all subjects, or one if each has a lexicon of its own."""

from typing import Any, NotRequired, TypedDict

from hcm.bench.fitting import Fitted
from hcm.report.hierarchy import ChunkRecord
from hcm.studies.recordings.own_file.result import MarkovTest, Yardstick


class Row(Fitted):
    """A row of cohort.csv. With a shared lexicon, `bits` are those of a second fit on half."""

    symbols: int
    bits: float
    chunks: int | None
    p: NotRequired[float]


class Member(TypedDict):
    """One subject in one group."""

    subject: str
    group: str
    duration: float
    bits: NotRequired[float]  # of its held-out part, under the subject's own model
    chunk_length: NotRequired[float]  # the mean in the parse of that part


class Lexicon(TypedDict):
    chunks: list[ChunkRecord]
    counts: list[list[int]]  # members × chunks
    markov: MarkovTest
    ethogram: dict[str, list[Any]]  # the columns of `ethogram_spans`


class Comparison(TypedDict):
    """The tables of a `GroupComparison`, by column."""

    p: float
    effects: dict[str, list[Any]]
    classification: dict[str, list[Any]]
    notes: list[str]


class Result(TypedDict):
    rows: list[Row]
    reading: str
    notes: list[str]
    time_unit: str
    reference: str
    members: list[Member]
    yardsticks: list[Yardstick]
    lexicon: NotRequired[Lexicon]  # if the model has chunks
    comparison: NotRequired[Comparison]
    refusal: NotRequired[str]  # why the groups of a shared lexicon were not compared
