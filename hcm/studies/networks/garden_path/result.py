"""What the stages of garden_path store."""

from typing import TypedDict

from hcm.studies.networks.language_models.result import Scores


class Feature(TypedDict):
    name: str
    effect: float  # estimated, of giving it its value after the other verb
    difference: list[float]  # at the last three tokens: after the garden-path verb, minus the other
    examples: list[list[str]]  # the tokens up to those that it fires most on, in the public text


class Dose(TypedDict):
    """The held-out ambiguous sentences, steered with one strength."""

    strength: float
    before: list[float]
    after: list[float]
    draws: list[float]  # the mean for each draw of random features


class Result(Scores, total=False):
    preferences: dict[str, dict[str, list[float]]]  # behaviour: by structure, verb and sentence
    sentences: dict[str, dict[str, list[str]]]
    file: str  # an autoencoder, within the results folder
    bits: dict[str, float]
    alive: float
    features: list[Feature]  # a structure
    doses: list[Dose]
