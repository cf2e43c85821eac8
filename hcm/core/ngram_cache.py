"""What followed the same context earlier in the sequence: a cache of n-grams for any model.

The idea is Kuhn and De Mori's (1990). The predictors are the model itself, and the relative
frequencies after contexts of several lengths. Of the model they need only its surprisal.
The kernels' naive twin is `naive_cache` in tests/core/test_ngram_cache.py.
"""

import numpy as np

from hcm.core.gate import Gate, Predictions
from hcm.core.index import ABSENT, find_or_put, new_index
from hcm.core.jit import kernel

# Each predictor's length of context, and what its counts are multiplied by when the context recurs.
LENGTHS = np.array([0, 0, 1, 1, 2, 2, 3, 4, 6, 9, 16])
DECAYS = np.array([0.98, 1, 0.9, 1, 0.8, 1, 0.95, 0.95, 0.8, 0.8, 0.8])
_CUES = 7

# Where tuning starts. It was fitted for the n-gram model, on the training parts of the suite.
USUAL_GATE = Gate(
    np.array([[0.0] * _CUES] + [[-5.4, -0.3, 1.2, 0.7, 2.7, 0.1, -2.0]] * len(LENGTHS)), 0.02
)


def with_cache(codes: np.ndarray, bits: np.ndarray) -> Predictions:
    """The predictions of a model whose surprisal at `codes` was `bits`, and then the cache's.

    `mix_rows` gives the cache's part of the distributions, up to the largest of the codes.
    """
    later = _next_occurrences(codes, LENGTHS, new_index(len(codes)))
    chances = np.zeros((len(codes), 1 + len(LENGTHS)))
    cues = np.zeros((*chances.shape, _CUES), np.float32)
    chances[:, 0], cues[:, 0, 0] = np.exp2(-bits), 1

    def count(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        for k, (length, decay) in enumerate(zip(LENGTHS, DECAYS, strict=True), 1):
            own = chances[:, k], cues[:, k], weights[:, k]
            _count(codes, bits, later[k - 1], length, decay, *own, rows)
        return rows

    count(chances, np.empty((0, 0)))
    known = cues[:, 1:, 0] * (LENGTHS + 1)
    cues[:, 1:, 6] = known == known.max(axis=1, keepdims=True)  # the longest context that recurs
    shape = len(codes), codes.max() + 1
    return Predictions(chances, cues, lambda weights: count(weights, np.zeros(shape)))


@kernel
def _next_occurrences(codes: np.ndarray, lengths: np.ndarray, index: np.ndarray) -> np.ndarray:
    """[k, t] is the next place after t that follows the same `lengths[k]` symbols, or 0."""
    later = np.zeros((len(lengths), len(codes)), np.int32)
    context = np.zeros(len(codes), np.int32)  # numbered by the first place that follows it
    length = 0
    for k in range(len(lengths)):
        while length < lengths[k]:
            length += 1
            index[:] = ABSENT
            for t in range(length, len(codes)):
                context[t] = find_or_put(index, context[t], codes[t - length], t)
        upcoming = np.zeros(len(codes), np.int32)
        for t in range(len(codes) - 1, length - 1, -1):
            later[k, t], upcoming[context[t]] = upcoming[context[t]], t
    return later


@kernel
def _count(
    codes: np.ndarray,
    bits: np.ndarray,
    later: np.ndarray,
    length: int,
    decay: float,
    chances: np.ndarray,
    cues: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill one predictor's `chances` and `cues`, going through each context's occurrences in turn.

    If `rows` has rows, also add its distributions to them, multiplied by `weights`.
    """
    counts = np.zeros(codes.max() + 1)
    counted_at = np.zeros(len(counts), np.int64)  # a count decays when it is next read
    followers = np.empty(len(counts), np.int32)
    powers, done = decay ** np.arange(len(codes)), np.zeros(len(codes), np.bool_)
    for first in range(length, len(codes)):
        if done[first]:
            continue
        t, seen, different = first, 0, 0
        total = squares = surprise = 0.0
        while True:
            symbol = codes[t]
            count = counts[symbol] * powers[seen - counted_at[symbol]]
            if seen:
                chances[t] = count / total
            if not counted_at[symbol]:
                followers[different], different = symbol, different + 1
            seen, done[t] = seen + 1, True
            counts[symbol], counted_at[symbol] = decay * count + 1, seen
            total, surprise = decay * total + 1, decay * surprise + bits[t]
            squares = decay**2 * squares + 2 * decay * count + 1
            last, t = t, later[t]
            if not t:
                break
            cues[t, 0] = 1
            cues[t, 1] = np.log(total) / 2  # how often the context occurred
            cues[t, 2] = squares / total**2  # how alike its followers were
            cues[t, 3] = np.log(0.1 + surprise / total) / 2  # how badly the model predicted them
            cues[t, 4] = np.log1p(bits[t - max(length, 1) : t].sum()) / 2  # and the context
            cues[t, 5] = np.log(t - last) / 4  # how long ago it last occurred
            if len(rows):
                for symbol in followers[:different]:
                    count = counts[symbol] * powers[seen - counted_at[symbol]]
                    rows[t, symbol] += weights[t] * count / total
        for symbol in followers[:different]:
            counts[symbol], counted_at[symbol] = 0, 0
