"""What every stage of these studies stores."""

from typing import TypedDict


class Row(TypedDict):
    """A score beside one of its controls."""

    method: str
    component: str
    measure: str
    score: float
    control: float | None
    control_name: str


class Scores(TypedDict):
    rows: list[Row]
