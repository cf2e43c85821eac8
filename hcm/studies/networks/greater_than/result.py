"""What the stages of greater_than store."""

from typing import TypedDict

from hcm.studies.networks.language_models.result import Scores


class Picture(TypedDict):
    """Held-out prompts in the first two principal components of one layer."""

    title: str
    points: list[list[float]]
    years: list[float]


class Result(Scores, total=False):
    """Each stage stores its rows, and what its own figure needs."""

    tokens: list[str]  # of one prompt, to label positions with
    years: list[int]  # behaviour: each prompt's start year, and its two values of the metric
    clean: list[float]
    corrupted: list[float]
    credit: dict[str, list[float]]  # attribution: each position's mean share, by measure
    maps: dict[str, list[list[float]]]  # positions: by kind of component, (layer, last positions)
    components: list[str]  # circuit
    total: int
    patterns: dict[str, list[float]]  # attention: by head, the last token's weight on each position
    pictures: list[Picture]  # probe
