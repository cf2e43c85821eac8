"""What a cell of the suite stores."""

from typing import NotRequired, TypedDict

from hcm.data.catalogue.overlap import Overlap

CURVES = ("birdsong", "jigs", "moby_dick")  # the data sets that get a learning curve by default
LEAST_BITS = 1e-9  # stands for none at all, in logarithms and ratios


class Row(TypedDict):
    bits: float  # per held-out symbol
    bits_low: float | None  # its 95% interval, unless the test is a single symbol
    bits_high: float | None
    log_bits: float  # its mean over data sets orders models as the ranking does
    fit_cpu_seconds: float
    score_cpu_seconds: float
    validation_bits: float | None  # of networks
    parameters: int | None
    train_symbols: int
    test_symbols: int


class Blocks(TypedDict):
    """The parts of the test that the bootstrap draws. They are the same for every model."""

    kind: str  # "sequences" or "blocks"
    symbols: list[int]
    bits: list[float]  # of the whole part


class Result(TypedDict):
    """A point of a learning curve has `curve`, and any other cell has the rest."""

    curve: NotRequired[list[Row]]
    rows: NotRequired[list[Row]]
    blocks: NotRequired[Blocks]
    alphabet: NotRequired[int]
    overlap: NotRequired[Overlap]
