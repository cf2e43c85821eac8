"""What a cell of the cohort study stores: all subjects, or one if each has a lexicon of its own.

Cells of protocol 1 lack some of the optional keys.
"""

from typing import Any, NotRequired, TypedDict

from hcm.analysis.parses import StoredParse
from hcm.bench import Fitted, ReferenceBits
from hcm.report.hierarchy import ChunkRecord
from hcm.studies.recordings.own_file.result import MarkovTest, Stability

Columns = dict[str, list[Any]]  # a DataFrame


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
    levels: NotRequired[list[str]]  # of each factor
    covariates: NotRequired[list[str | float]]
    bits: NotRequired[float]  # of its held-out part, under the subject's own model
    chunk_length: NotRequired[float]  # the mean in the parse of that part


class Design(TypedDict):
    """The settings that say who is compared with whom, with their defaults filled in."""

    factors: list[str]
    references: list[str]  # of each factor
    groups: list[str]  # in order, the reference first
    covariates: list[str]
    paired: bool
    trend: bool | list[str]


class Lexicon(TypedDict):
    chunks: list[ChunkRecord]
    counts: list[list[int]]  # members × chunks
    markov: MarkovTest
    ethogram: Columns  # of `ethogram_spans`
    stability: NotRequired[Stability]
    parse: NotRequired[StoredParse]
    recordings: NotRequired[list[str]]  # for each sequence, what its annotation file is named after


class GroupTests(TypedDict):
    """Of a `GroupComparison`, whose `chunks` are `effects` here."""

    p: float
    effects: Columns
    classification: Columns
    notes: list[str]
    differs: NotRequired[list[str]]
    terms: NotRequired[Columns]
    contrasts: NotRequired[Columns]
    order: NotRequired[Columns]
    durations: NotRequired[Columns]


class Change(TypedDict):
    """Of an `OwnChange`. Its tables are empty if the notes say why nothing was tested."""

    changes: Columns
    bits: Columns
    notes: list[str]


class Result(TypedDict):
    rows: list[Row]
    reading: str
    notes: list[str]
    left_out: NotRequired[int]  # recordings without a row in the table
    time_unit: str
    design: NotRequired[Design]
    reference: NotRequired[str]  # all that protocol 1 stored of the design
    members: list[Member]
    yardsticks: list[ReferenceBits]
    lexicon: NotRequired[Lexicon]  # if the model has chunks
    comparison: NotRequired[GroupTests]
    refusal: NotRequired[str]  # why the groups of a shared lexicon were not compared
    change: NotRequired[Change]  # of a subject with its own lexicon that is in several groups
