"""What followed similar hidden states earlier in the sequence (Grave, Joulin and Usunier 2017).

The predictors are the network itself, and three averages of the earlier symbols, weighted by the
cosine between the state before them and the present one: from a broad one to nearly the nearest.
"""

from collections.abc import Callable

import numpy as np

from hcm.core.gate import Predictions
from hcm.core.jit import kernel

REACH = 4096  # the latest states that are kept, so that time is linear in a sequence's length
SHARPNESS = 8.0  # the first average weighs by exp(SHARPNESS · cosine), each next by its cube
AVERAGES, _CUES = 3, 7
_BLOCK = 256  # the symbols whose cosines are held at once


def with_cache(
    codes: np.ndarray, bits: np.ndarray, states: np.ndarray, network_rows: Callable[[], np.ndarray]
) -> Predictions:
    """The network's predictions, and then the cache's. `states[t]` predicted `codes[t]`."""
    states = states / np.maximum(np.linalg.norm(states, axis=1, keepdims=True), 1e-12)
    chances = np.zeros((len(codes), 1 + AVERAGES))
    cues = np.zeros((*chances.shape, _CUES), np.float32)
    chances[:, 0], cues[:, 0, 0] = np.exp2(-bits), 1

    def recall(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        for start in range(0, len(codes), _BLOCK):
            oldest, stop = max(start - REACH, 0), start + _BLOCK
            cosines = states[start:stop] @ states[oldest:stop].T
            _recall(codes, bits, cosines, start, oldest, chances, cues, weights, rows)
        return rows

    recall(chances, np.empty((0, 0)))
    return Predictions(
        chances, cues, lambda weights: recall(weights, network_rows() * weights[:, :1])
    )


@kernel
def _recall(
    codes: np.ndarray,
    bits: np.ndarray,
    cosines: np.ndarray,
    start: int,
    oldest: int,
    chances: np.ndarray,
    cues: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill `chances` and `cues` from `start` on. Column 0 of `cosines` is the place `oldest`.

    If `rows` has rows, also add the averages to them, multiplied by `weights`.
    Its naive twin is `naive_cache` in tests/baselines/test_adaptive_networks.py.
    """
    votes = np.empty((codes.max() + 1, AVERAGES))
    surprise, age = np.empty(AVERAGES), np.empty(AVERAGES)
    for t in range(max(start, 1), start + len(cosines)):
        first = max(t - REACH, 0)
        similar = cosines[t - start, first - oldest : t - oldest]
        nearest = similar.max()
        votes[:], surprise[:], age[:] = 0, 0, 0
        for i in range(len(similar)):
            vote = np.float64(np.exp(np.float32(SHARPNESS) * (similar[i] - nearest)))
            for k in range(AVERAGES):
                votes[codes[first + i], k] += vote
                surprise[k] += vote * bits[first + i]
                age[k] += vote * (len(similar) - i)
                vote *= vote * vote
        for k in range(AVERAGES):
            total, cue = votes[:, k].sum(), cues[t, k + 1]
            shares = votes[:, k] / total
            chances[t, k + 1] = shares[codes[t]]
            cue[0] = 1
            cue[1] = np.log(total) / 2  # how many states count
            cue[2] = (shares**2).sum()  # how alike their followers were
            cue[3] = np.log(0.1 + surprise[k] / total) / 2  # how badly the network predicted those
            cue[4] = np.log(1.003 - nearest) / 2  # how far the nearest is
            cue[5] = np.log(age[k] / total) / 4  # how long ago they were
            gain = np.log((chances[t - 1, k + 1] + 0.01) / (chances[t - 1, 0] + 0.01))
            cue[6] = 0.7 * cues[t - 1, k + 1, 6] + 0.2 * gain  # how well this average did lately
            if len(rows):
                rows[t, : len(shares)] += weights[t, k + 1] * shares
