"""What a model may be able to do besides predicting. None needs a base class of ours."""

import inspect
from collections.abc import Sequence
from typing import Any, Protocol, TypeGuard, TypeVar

import numpy as np

Capability = TypeVar("Capability")


class Predicts(Protocol):
    def fit(self, data: Any, *, alphabet: Any = None) -> Any: ...

    def surprisal(self, seq: Any) -> Any: ...


class GivesProbabilities(Protocol):
    @property
    def alphabet(self) -> Sequence[Any]: ...

    def predict_proba(self, seq: Any) -> np.ndarray: ...


class Samples(Protocol):
    def sample(self, n: int, *, seed: int | None = None) -> Any: ...


class HasChunks(Protocol):
    @property
    def chunks(self) -> Sequence[Any]: ...


class Parses(Protocol):
    def parse(self, seq: Any) -> Any: ...


class Segments(Protocol):
    def segment(self, seq: Any) -> Any: ...


class Streams(Protocol):
    def observe(self, seq: Any, *, alphabet: Any = None) -> np.ndarray: ...


class HasModule(Protocol):
    @property
    def module(self) -> Any: ...


class HasSize(Protocol):
    @property
    def n_parameters(self) -> int: ...


def lacking(model: object, capability: Any) -> list[str]:
    """The members of a protocol that `model` does not have."""
    members = (name for name in dir(capability) if not name.startswith("_"))
    return [name for name in members if inspect.getattr_static(model, name, None) is None]


def can(model: object, capability: type[Capability]) -> TypeGuard[Capability]:
    """Whether `model` follows a protocol, fitted or not.

    `isinstance` would run its properties, which raise an error in a model that is not fitted.
    """
    return not lacking(model, capability)
