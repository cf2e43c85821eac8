"""What a cell of the study of people stores."""

from typing import NotRequired, TypedDict

from hcm.analysis.time_regression import FullFit, PaperFit
from hcm.core.alphabet import Symbol


class Row(FullFit):
    settings: str  # "configured" or "tuned"


class StoredFit(PaperFit):
    source: str  # the model whose probabilities came with the data


class Correlation(TypedDict):
    settings: str
    participant: str
    rho: float


class Growth(TypedDict):
    """Mean chunk sizes in the block that ends at `trial`."""

    participant: str
    trial: int
    people_size: float | None
    # Where people's chunks came with the data, they include practice, and this does not.
    beyond_practice: NotRequired[float | None]
    size: float | None  # read off the model's surprisal
    own_size: float | None  # in the model's own parse


class FormedChunk(TypedDict):
    chunk: list[Symbol]
    formed: int
    occurrences: int
    first_rt: float | None
    later_rt: float


class Person(TypedDict):
    """The lists of stimuli, RTs, flags and surprisals have an entry for each trial."""

    name: str
    stimuli: list[Symbol]
    rt: list[float | None]
    continues: list[bool]
    surprisal: dict[str, list[float]]  # by settings
    chunks: list[FormedChunk]


class Member(TypedDict):
    """One participant in one group, with the `MEASURES` of `hcm.analysis.reaction_times`."""

    participant: str
    group: str
    rt: float
    slope: float
    size: float


class Groups(TypedDict):
    members: list[Member]
    paired: bool
    reference: str | None


class Result(TypedDict):
    rows: list[Row]
    participants: list[Correlation]
    chosen: dict[str, int]  # for how many participants each candidate of the search was chosen
    stored: list[StoredFit]
    growth: list[Growth]
    chunks_given: bool  # people's chunks came with the data
    ledger: dict[str, int]
    notes: list[str]
    people: NotRequired[list[Person]]  # from protocol 2
    groups: NotRequired[Groups]
