"""What is in no chunk: a Markov chain, whose order the data choose.

Its contexts are ever longer: none; the last symbol; that, and the length of its run; the last two
symbols; the last three. Each one that helps improves on the probability p of the shorter ones:
(count + strength × p) / (total + strength). Whether it helps, and the strength, are judged by
predicting each symbol of the background from all the others.
"""

from typing import Any, NamedTuple

import numpy as np

from hcm.chunking.flexible.alignment import RUN_CLASSES, run_classes
from hcm.core.alphabet import END, MAX_SYMBOLS
from hcm.core.errors import check_float, check_int
from hcm.core.storage import pack_array, unpack_array

LEVELS, FIRST_ORDER = 5, 3  # all kinds of context, and those that know only the last symbol
_STRENGTHS = 3.0 ** np.arange(-1, 8)
_CHANCE = 8.0  # nats that a longer context may seem to save by luck


def keys_of(text: np.ndarray, atoms: int) -> np.ndarray:
    """A row for each level: a number for each symbol in its context. // atoms gives the context."""
    padded = np.concatenate([[END] * 3, text]).astype(np.int64) + 1
    one = padded[2:-1]
    two = padded[1:-2] * (one > 0)
    three = padded[:-3] * (two > 0)
    run = one * RUN_CLASSES + np.append(0, run_classes(text)[:-1]) * (one > 0)
    longer = run * (atoms + 1) + two
    contexts = np.array([0 * one, one, run, longer, longer * (atoms + 1) + three])
    return contexts * atoms + np.maximum(text, 0)


class Level(NamedTuple):
    """The counts in one kind of context, by sorted keys."""

    level: int
    strength: float
    keys: np.ndarray
    counts: np.ndarray


class Background(NamedTuple):
    """A fitted chain."""

    atoms: int
    levels: list[Level]

    def costs(self, text: np.ndarray) -> np.ndarray:
        """The nats of each symbol, if it is background."""
        keys, chances = keys_of(text, self.atoms), np.full(len(text), 1 / self.atoms)
        for level, strength, known, counts in self.levels:
            sums, own = np.append(0, counts.cumsum()), keys[level]
            context = own - own % self.atoms
            count = sums[known.searchsorted(own + 1)] - sums[known.searchsorted(own)]
            total = sums[known.searchsorted(context + self.atoms)]
            total = total - sums[known.searchsorted(context)]
            chances = (count + strength * chances) / (total + strength)
        return -np.log(chances)

    def state(self) -> list[dict[str, Any]]:
        return [
            {**level._asdict(), "keys": pack_array(level.keys), "counts": pack_array(level.counts)}
            for level in self.levels
        ]

    @classmethod
    def restored(cls, state: list[dict[str, Any]], atoms: int) -> "Background":
        levels = []
        for each in state:
            level = check_int("the background's level", each["level"], 0, LEVELS - 1)
            strength = check_float("the background's strength", each["strength"], 0.01, 1e6)
            keys, counts = (unpack_array(each[name]) for name in ("keys", "counts"))
            if keys.ndim != 1 or keys.shape != counts.shape or (np.diff(keys) <= 0).any():
                raise ValueError("the background's contexts and counts do not match")
            if not ((counts >= 0) & (counts <= MAX_SYMBOLS)).all():
                raise ValueError("a count of the background is out of range")
            levels.append(Level(level, strength, keys, counts))
        if len(levels) > LEVELS:
            raise ValueError("the background has too many levels")
        return cls(atoms, levels)


class Contexts:
    """The contexts of a training text, indexed once for the many backgrounds that a search fits."""

    def __init__(self, text: np.ndarray, atoms: int) -> None:
        self.atoms, self._is_symbol = atoms, text != END
        self._keys, self._pairs, self._contexts = [], [], []
        for row in keys_of(text, atoms):
            keys, pairs = np.unique(row, return_inverse=True)
            self._keys.append(keys)
            self._pairs.append(pairs)
            self._contexts.append(np.unique(keys // atoms, return_inverse=True)[1])

    def choose(
        self, counted: np.ndarray, levels: int = LEVELS, least: float = 0.01
    ) -> dict[int, float]:
        """The levels that save `least` nats on each `counted` symbol, with their strengths."""
        at = np.flatnonzero(counted)
        judged = at[:: 1 + len(at) // 20_000]
        count, total = self._others(0, counted, judged)
        chosen, chances = {0: self.atoms / 2}, (count + 1 / 2) / (total + self.atoms / 2)
        for level in range(1, levels):
            count, total = self._others(level, counted, judged)
            tried = (count + _STRENGTHS[:, None] * chances) / (total + _STRENGTHS[:, None])
            saved = np.log(tried / chances).sum(axis=1)
            if saved.max() > _CHANCE + least * len(judged):
                chosen[level], chances = float(_STRENGTHS[saved.argmax()]), tried[saved.argmax()]
        return chosen

    def costs(self, strengths: dict[int, float], counted: np.ndarray) -> np.ndarray:
        """The nats of each symbol, under the chain of the other `counted` symbols."""
        chances, at = np.full(len(counted), 1 / self.atoms), np.arange(len(counted))
        for level, strength in strengths.items():
            count, total = self._others(level, counted, at)
            chances = (count + strength * chances) / (total + strength)
        return -np.log(chances) * self._is_symbol

    def nats(self, strengths: dict[int, float], counted: np.ndarray) -> float:
        """Of sending the `counted` symbols, each predicted from those before it."""
        chances = np.full(np.count_nonzero(counted), 1 / self.atoms)
        for level, strength in strengths.items():
            pairs = self._pairs[level][counted]
            count, total = _earlier(pairs), _earlier(self._contexts[level][pairs])
            chances = (count + strength * chances) / (total + strength)
        return float(-np.log(chances).sum())

    def background(self, strengths: dict[int, float], counted: np.ndarray) -> Background:
        """What followed a context just once is left out, since it could give away a sequence."""
        levels = []
        for level, strength in strengths.items():
            counts = np.bincount(self._pairs[level][counted], minlength=len(self._keys[level]))
            kept = counts > min(level, 1)
            levels.append(Level(level, strength, self._keys[level][kept], counts[kept]))
        return Background(self.atoms, levels)

    def _others(
        self, level: int, counted: np.ndarray, at: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """How often the symbols `at` followed their contexts elsewhere, and how often any did."""
        pairs, contexts = self._pairs[level], self._contexts[level]
        counts = np.bincount(pairs[counted], minlength=len(contexts))
        totals = np.bincount(contexts, counts)[contexts]
        return counts[pairs[at]] - counted[at], totals[pairs[at]] - counted[at]


def _earlier(keys: np.ndarray) -> np.ndarray:
    """How often each key has come before."""
    order, earlier = np.argsort(keys, kind="stable"), np.empty_like(keys)
    earlier[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return earlier
