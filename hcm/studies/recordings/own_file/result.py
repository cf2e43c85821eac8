"""What a cell stores about a lab's file. Cells of protocol 1 lack some of the optional keys."""

from typing import NotRequired, TypedDict

from hcm.analysis.parses import StoredParse
from hcm.bench import Fitted, Metrics, ReferenceBits
from hcm.core.alphabet import Symbol
from hcm.report.hierarchy import ChunkRecord

STABLE = 0.75  # the share of resamples from which a stable chunk is learned again


class Row(Metrics, Fitted):
    """A row of results.csv."""


class TestedChunk(TypedDict):
    """A row of the table of `hcm.analysis.beyond_markov`."""

    chunk: list[Symbol]
    pattern: NotRequired[str]
    observed: int
    expected: float
    p: float
    q: float
    explained_by: NotRequired[str]


class MarkovTest(TypedDict):
    order: int
    relearned: bool  # the chunks were learned anew on half of the data, for the test alone
    chunks: list[TestedChunk]
    notes: NotRequired[list[str]]


class Stability(TypedDict):
    resamples: int
    unit: str  # of which halves were drawn: "subjects" or "data"
    chunks: list[float | None]  # for each chunk; None for a single symbol


class Result(TypedDict):
    rows: list[Row]
    reading: str
    copied: int  # held-out symbols in long sequences that training has too
    held_out: int
    unigram_bits: float | None
    yardsticks: NotRequired[list[ReferenceBits]]
    chunks: NotRequired[list[ChunkRecord]]
    read_chunks: NotRequired[list[ChunkRecord]]  # of a model without chunks of its own
    parse: StoredParse
    trained: NotRequired[list[int]]  # of each sequence, the leading symbols that were learned from
    recordings: NotRequired[list[str]]  # for each sequence, what its annotation file is named after
    occurrences: NotRequired[list[int]]  # of each chunk, in the whole file
    markov: NotRequired[MarkovTest]
    stability: NotRequired[Stability]
