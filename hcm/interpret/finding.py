"""What every method returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hcm.core.errors import InputError, check_seed

FEWEST_CASES = 8


@dataclass(frozen=True)
class Finding:
    """A score, and what the same measure gives where there is nothing to find. Higher is more."""

    score: float
    controls: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "score", float(self.score))
        object.__setattr__(self, "controls", {k: float(v) for k, v in self.controls.items()})


class TooFewCases(InputError):
    """The data, or the network's behaviour on them, leave a method nothing to measure."""


def need_cases(found: int, what: str) -> None:
    if found < FEWEST_CASES:
        raise TooFewCases(
            f"the data hold {found} {what}, and {FEWEST_CASES} are needed: "
            "pass more data, or data with longer chunks"
        )


def generator(seed: int | None) -> np.random.Generator:
    return np.random.default_rng(check_seed(seed))


def correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Pearson's r of each column of `first` with each of `second`; 0 for a constant column."""
    centred = [array - array.mean(0) for array in (first.astype(float), second.astype(float))]
    left, right = (array / np.maximum(np.linalg.norm(array, axis=0), 1e-12) for array in centred)
    return left.T @ right
