"""What the symbols around a word's end look like, learned from a hierarchy without labels.

The hierarchy is sure of two things: a word ends between two chunks of the parse, and none ends in
a chunk that is spelled with single symbols. It is unsure at the joints of a chunk that is made of
longer ones, as both "the dog" and "th at" are. The sure places teach a classifier, which then
judges all places. The starts of sequences add to that, as they show how words begin.
"""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from hcm.chunking.compressive.segmentation.contexts import UNKNOWN, Contexts
from hcm.chunking.lexicon import Lexicon
from hcm.core.alphabet import END
from hcm.core.storage import pack_array, unpack_array

INSIDE, JOINT, BETWEEN = range(3)  # what follows a symbol
_SMOOTHING = 40  # places that a context borrows from the next shorter one
_START_SMOOTHING = 2  # the same, counted in starts of sequences
_START_WEIGHT = 0.6  # below 1, as the first word of a sequence is not a typical one


class Side:
    """Log odds of a word's end, by the longest known context on one side of a place."""

    def __init__(self, contexts: Contexts, odds: np.ndarray) -> None:
        if odds.shape != (len(contexts),) or not np.isfinite(odds).all():
            raise ValueError("the contexts and their odds do not match")
        self.contexts, self.odds = contexts, odds

    def read(self, text: np.ndarray) -> np.ndarray:
        """The odds that the symbols up to each one give to the place after it."""
        return self.odds[self.contexts.ending(text).max(axis=0)]


class Cues:
    """The odds from both sides add up. The side `after` a place is read backwards."""

    def __init__(self, before: Side, after: Side) -> None:
        self._sides = before, after

    @classmethod
    def learn(cls, text: np.ndarray, follows: np.ndarray) -> "Cues":
        """Learn from what `unfold` returns."""
        precedes = np.roll(follows, 1)
        before, after = _Counter(text), _Counter(text[::-1])
        # Each side tells the odds of a sure end, and of a sure or possible one.
        left = [before.log_odds(ends) for ends in (follows == BETWEEN, follows != INSIDE)]
        right = [after.log_odds(ends[::-1]) for ends in (precedes == BETWEEN, precedes != INSIDE)]
        inner = inner_places(text)
        sure = np.flatnonzero(inner & (follows[:-1] != JOINT))
        features = [np.ones(len(sure))]
        features += [odds[before.longest[sure]] for odds in left]
        features += [odds[after.longest[::-1][sure + 1]] for odds in right]
        between = follows[sure] == BETWEEN
        weights = _logistic_regression(np.column_stack(features), between)

        # The classifier saw no joint, which makes it expect too few ends.
        shortfall = (np.sum(follows[:-1][inner] != INSIDE) + 1) / (between.sum() + 1)
        starts = np.roll(text, 1) == END
        usual = np.mean(starts[text != END])
        start_odds = after.log_odds(starts[::-1], _START_SMOOTHING / usual)
        start_odds -= start_odds[UNKNOWN]
        return cls(
            Side(before.contexts, weights[0] + np.log(shortfall) + weights[1:3] @ left),
            Side(after.contexts, weights[3:] @ right + _START_WEIGHT * start_odds),
        )

    def log_odds(self, text: np.ndarray) -> np.ndarray:
        """For the place between each symbol and the next."""
        before, after = self._sides
        return before.read(text[:-1]) + after.read(text[:0:-1])[::-1]

    def state(self) -> list[dict[str, Any]]:
        return [
            {"contexts": pack_array(side.contexts.strings), "odds": pack_array(side.odds)}
            for side in self._sides
        ]

    @classmethod
    def restore(cls, state: list[dict[str, Any]]) -> "Cues":
        before, after = (
            Side(Contexts(unpack_array(side["contexts"])), unpack_array(side["odds"]))
            for side in state
        )
        return cls(before, after)


def inner_places(text: np.ndarray) -> np.ndarray:
    """Whether the place between each symbol and the next lies within a sequence."""
    return (text[:-1] != END) & (text[1:] != END)


def unfold(chunks: Lexicon, parse: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `most` symbols of a parse and a last END, and what follows each of them."""
    inner: dict[int, list[int]] = {}
    for chunk in np.argsort(chunks.lengths, kind="stable").tolist():
        parts = chunks.parts[chunk]
        if parts and min(parts) >= chunks.atoms:
            inner[chunk] = [place for part in parts for place in (*inner[part], JOINT)][:-1]
        else:
            inner[chunk] = [INSIDE] * (len(chunks.strings[chunk]) - 1)
    follows = np.array([x for chunk in range(len(chunks)) for x in (*inner[chunk], BETWEEN)])
    lengths = np.append(chunks.lengths, 1)[parse]
    lengths = lengths[lengths.cumsum() - lengths < most]
    shifts = chunks.offsets[parse[: len(lengths)]] - (lengths.cumsum() - lengths)
    at = np.append(np.repeat(shifts, lengths) + np.arange(lengths.sum()), -1)
    return np.append(chunks.flat, np.int32(END))[at], np.append(follows, BETWEEN)[at]


class _Counter:
    """Counts how often each context of a text is followed by a place of some kind."""

    def __init__(self, text: np.ndarray) -> None:
        self.contexts = Contexts.of(text)
        numbers = self.contexts.ending(text)
        self.longest = numbers.max(axis=0)
        self._counted = text != END
        self._numbers = numbers[:, self._counted]

    def log_odds(self, marked: np.ndarray, smoothing: float = _SMOOTHING) -> np.ndarray:
        """For each context, the log odds that the place after it is marked."""
        marked, size = marked[self._counted], len(self.contexts)
        shares = np.full(size, marked.mean())
        for shorter, numbers in zip(self._numbers, self._numbers[1:], strict=False):
            hits, seen = np.bincount(numbers, marked)[numbers], np.bincount(numbers)[numbers]
            smoothed = (hits + smoothing * shares[shorter]) / (seen + smoothing)
            shares[numbers[numbers != UNKNOWN]] = smoothed[numbers != UNKNOWN]
        return logit(shares.clip(1e-9, 1 - 1e-9))


def _logistic_regression(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Newton's method, with a standard normal prior on the weights."""
    weights = np.zeros(features.shape[1])
    for _ in range(8):
        chance = expit(features @ weights)
        curvature = (features.T * chance * (1 - chance)) @ features + np.eye(len(weights))
        weights += np.linalg.solve(curvature, features.T @ (labels - chance) - weights)
    return weights
