"""The simplest rival of the chunk models as a predictor of reaction times."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hcm.core.alphabet import Symbol
from hcm.core.errors import check_float


class AdditiveBigram:
    """Fading counts of pairs, with `prior` added to each. It has only what `study=human` needs.

    `baselines.NGram` backs off to the symbols' frequencies instead, which fits RTs a little worse.
    """

    def __init__(self, *, decay: float = 0.95, prior: float = 0.5) -> None:
        self.decay = check_float("decay", decay, 0, 1, ends="(]")
        self.prior = check_float("prior", prior, 0, ends="()")
        # A count and the time of its last change, by pair and by (first symbol, None).
        self._counts: dict[tuple[object, object], tuple[float, int]] = defaultdict(lambda: (0.0, 0))
        self._previous: Symbol | None = None
        self._time = 0

    def observe(self, seq: Sequence[Symbol], *, alphabet: Sequence[Symbol]) -> np.ndarray:
        """Learn symbol by symbol, and return each symbol's surprisal from before it was seen."""
        bits = []
        for symbol in seq:
            pair, row = (self._count((self._previous, each)) for each in (symbol, None))
            bits.append(math.log2((row + self.prior * len(alphabet)) / (pair + self.prior)))
            self._previous, self._time = symbol, self._time + 1
        return np.array(bits)

    def _count(self, key: tuple[object, object]) -> float:
        """Count `key`, and return its count from before."""
        count, then = self._counts[key]
        count *= self.decay ** (self._time - then)
        self._counts[key] = count * self.decay + 1, self._time + 1
        return count
