"""Word-like units, found without labels from a hierarchy and its parse of the training text.

The hierarchy is sure of two things: a word ends between two chunks of the parse, and none ends in
a chunk that is spelled with single symbols. It is unsure where a chunk is made of longer ones, as
both "the dog" and "th at" are. The sure places teach a classifier what the symbols around a word's
edge look like, and the classifier decides everywhere.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from hcm.chunking.lattice import Lattice
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.matcher import Matcher
from hcm.core.alphabet import END

INSIDE, UNSURE, BETWEEN = range(3)  # what follows a symbol
_CONTEXT = 4  # symbols on each side
_SMOOTHING = 40  # places that a context borrows from the next shorter one
_MOST_SYMBOLS = 2_000_000


class Words:
    """`reliability[i]` is the share of the i-th word's occurrences that were taken for a word."""

    def __init__(self, lexicon: Lexicon, reliability: np.ndarray) -> None:
        if reliability.shape != (len(lexicon),) or not np.isfinite(reliability).all():
            raise ValueError("the words and their reliabilities do not match")
        self.lexicon, self.reliability, self._matcher = lexicon, reliability, Matcher(lexicon)

    @classmethod
    def learn(cls, chunks: Lexicon, parse: np.ndarray) -> "Words":
        text, places = _unfold(chunks, parse)
        ends = np.flatnonzero(_word_ends(text, places)) + 1
        symbols, longest = text.tolist(), chunks.lengths.max()
        counts = Counter(tuple(symbols[start:stop]) for start, stop in pairwise([0, *ends]))
        lexicon = Lexicon(chunks.atoms, (word for word in counts if 1 < len(word) <= longest))
        occurrences = Lattice.of(Matcher(lexicon), text).occurrences()
        taken = np.array([counts[word] for word in lexicon.strings])
        return cls(lexicon, taken / np.maximum(occurrences, 1))

    def ends(self, codes: np.ndarray) -> list[int]:
        """Where the words end, such that the most symbols are expected to lie in true words."""
        lattice = Lattice.of(self._matcher, codes)
        parse = lattice.best_parse(-self.reliability * self.lexicon.lengths)
        return lattice.lengths[parse].cumsum().tolist()


def _unfold(chunks: Lexicon, parse: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The text of a parse, and what follows each of its symbols."""
    inner: dict[int, list[int]] = {}
    for chunk in np.argsort(chunks.lengths, kind="stable").tolist():
        parts = chunks.parts[chunk]
        if parts and min(parts) >= chunks.atoms:
            inner[chunk] = [place for part in parts for place in (*inner[part], UNSURE)][:-1]
        else:
            inner[chunk] = [INSIDE] * (len(chunks.strings[chunk]) - 1)
    follows = np.array([x for chunk in range(len(chunks)) for x in (*inner[chunk], BETWEEN)])
    lengths = np.append(chunks.lengths, 1)[parse]
    lengths = lengths[lengths.cumsum() <= _MOST_SYMBOLS]
    shifts = chunks.offsets[parse[: len(lengths)]] - (lengths.cumsum() - lengths)
    at = np.append(np.repeat(shifts, lengths) + np.arange(lengths.sum()), -1)
    return np.append(chunks.flat, np.int32(END))[at], np.append(follows, BETWEEN)[at]


def _word_ends(text: np.ndarray, places: np.ndarray) -> np.ndarray:
    edge = (text == END) | (np.roll(text, -1) == END)
    sure = ~edge & (places != UNSURE)
    between = places[sure] == BETWEEN
    if between.all() or not between.any():
        return places != INSIDE
    features = np.column_stack([np.ones(len(text)), *_odds(text, places)])
    weights = _logistic_regression(features[sure], between)
    # The classifier saw none of the unsure places, which makes it expect too few ends.
    shortfall = np.count_nonzero(places[~edge] != INSIDE) / np.count_nonzero(between)
    return edge | (features @ weights + np.log(shortfall) > 0)


def _odds(text: np.ndarray, places: np.ndarray) -> Iterator[np.ndarray]:
    """The log odds of a sure end, and of any end, given the symbols before a place or after it."""
    for shifts in (range(_CONTEXT), range(-1, -1 - _CONTEXT, -1)):
        counted = np.roll(text, shifts[0]) != END
        ends = np.array([places == BETWEEN, places != INSIDE]) & counted
        shares = ends.sum(axis=1, keepdims=True) / counted.sum()
        contexts = np.zeros(len(text), dtype=np.int64)
        for shift in shifts:
            longer = contexts * (int(text.max()) + 2) + np.roll(text, shift) + 1
            contexts = np.unique(longer, return_inverse=True)[1]
            seen = np.array([np.bincount(contexts, row)[contexts] for row in (*ends, counted)])
            shares = (seen[:2] + _SMOOTHING * shares) / (seen[2] + _SMOOTHING)
        shares = shares.clip(1e-9, 1 - 1e-9)
        yield from np.log(shares / (1 - shares))


def _logistic_regression(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Newton's method, with a standard normal prior on the weights."""
    weights = np.zeros(features.shape[1])
    for _ in range(8):
        chance = (1 + np.tanh(features @ weights / 2)) / 2
        curvature = (features.T * chance * (1 - chance)) @ features + np.eye(len(weights))
        weights += np.linalg.solve(curvature, features.T @ (labels - chance) - weights)
    return weights
