"""What a cell of the study of noise stores: one hierarchy, length and kind of damage."""

from typing import TypedDict

from hcm.bench.metrics import Scores


class Result(TypedDict):
    rows: list[Scores]
    seeds: dict[str, int]
