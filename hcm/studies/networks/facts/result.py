"""What the stages of facts store."""

from typing import TypedDict

from hcm.studies.networks.language_models.result import Scores


class Edit(TypedDict):
    prompt: str
    answer: str
    new_answer: str
    scores: dict[str, dict[str, float]]  # by measure: that of the edit, and of each control


class Result(Scores, total=False):
    known: int  # behaviour
    candidates: int
    maps: dict[str, dict[str, list[float]]]  # tracing: by kind of component, token and layer
    clean: float
    corrupted: float
    layer: int  # editing
    edits: list[Edit]
