"""What lm_chunks stores."""

from typing import TypedDict

from hcm.studies.networks.language_models.result import Scores


class Shown(TypedDict):
    """A chunk of clusters, with what lies under it in the held-out text."""

    clusters: list[int]
    count: int
    texts: list[tuple[str, int]]  # the commonest, with their counts


class Result(Scores):
    layer: str
    tokens: int  # in each half of the text
    learned: dict[str, int]  # by what the learner read: its chunks of two or more steps
    chunks: list[Shown]
    parse: list[str]  # one held-out window, cut into chunks of states
    gains: dict[str, list[float]]  # by kind of graft: each chunk's gain in bits
