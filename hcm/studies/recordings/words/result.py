"""What a cell of study=words stores."""

from typing import Literal, NotRequired, TypedDict

# A model's word-like units, the same when it is told the words' true mean length, or its chunks.
Units = Literal["segment", "told", "parse"]


class Scores(TypedDict):
    token_precision: float
    token_recall: float
    token_f: float
    boundary_precision: float
    boundary_recall: float
    boundary_f: float
    lexicon_precision: float
    lexicon_recall: float
    lexicon_f: float


class Row(Scores):
    units: Units
    fit_cpu_seconds: float
    # Cells of protocol 1 lack these two.
    cut_cpu_seconds: NotRequired[float]  # with whatever the model learns only when it cuts
    mean_length: NotRequired[float]


class Size(TypedDict):
    utterances: int
    words: int
    symbols: int


class Result(TypedDict):
    rows: list[Row]
    random: Scores
    examples: dict[str, list[list[str]]]  # a few utterances' words: "true", and by `Units`
    size: Size
