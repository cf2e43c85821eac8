"""What a cell stores about a user's file. Cells of release 0.1 lack the keys that are optional."""

from typing import NotRequired, TypedDict

from hcm.core.alphabet import Symbol
from hcm.report.hierarchy import ChunkRecord


class Yardstick(TypedDict):
    """A simpler model's held-out bits on the same split."""

    model: str
    bits: float


class TestedChunk(TypedDict):
    chunk: list[Symbol]
    observed: int
    expected: float
    p: float
    q: float


class MarkovTest(TypedDict):
    order: int
    relearned: bool  # the chunks were learned anew on half of the data, for the test alone
    chunks: list[TestedChunk]


class Parse(TypedDict):
    names: list[str]
    sequences: list[list[int]]  # indices of chunks
    time_unit: NotRequired[str]
    starts: NotRequired[list[float]]  # of all chunks in turn; not stored if they are the positions
    ends: NotRequired[list[float]]


class UserFile(TypedDict):
    reading: str
    copied: int
    held_out: int
    unigram_bits: float | None
    parse: Parse
    read_chunks: NotRequired[list[ChunkRecord]]  # of a model without chunks of its own
    occurrences: NotRequired[list[int]]  # of each chunk, in the whole file
    yardsticks: NotRequired[list[Yardstick]]
    markov: NotRequired[MarkovTest]
