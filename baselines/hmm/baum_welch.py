"""The forward-backward algorithm, which skips the states that cannot emit a symbol.

The kernels' twin is hmmlearn's `CategoricalHMM`: see `reference` in tests/baselines/test_hmm.py.
"""

from typing import NamedTuple

import numpy as np

from hcm.core.alphabet import END
from hcm.core.jit import inline_kernel, kernel, lean_kernel


class Parameters(NamedTuple):
    """The probabilities of a hidden Markov model, or the expected counts that they come from."""

    start: np.ndarray  # [state]
    transition: np.ndarray  # [state, next state]
    emission: np.ndarray  # [symbol, state]


def emitters(emission: np.ndarray) -> np.ndarray:
    """For each symbol, the (low, high) bounds of the states that can emit it."""
    able = emission > 0
    return np.column_stack([able.argmax(axis=1), able.shape[1] - able[:, ::-1].argmax(axis=1)])


@inline_kernel
def _add(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    """`target += factor * source`, without a temporary array."""
    for i in range(len(source)):
        target[i] += factor * source[i]


@lean_kernel
def forward(
    model: Parameters,
    spans: np.ndarray,
    opening: np.ndarray,
    text: np.ndarray,
    beliefs: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the probability of each symbol to `out`, and the state's posterior to `beliefs`.

    Row t % len(beliefs) covers the span of `text[t]`. END comes *before* each sequence, with
    probability 1. If `text` opens in mid-sequence, its first state is drawn from `opening`.
    """
    row = 0
    for t, symbol in enumerate(text):
        previous, row = row, t % len(beliefs)
        if symbol == END:
            out[t] = 1.0
            continue
        low, high = spans[symbol, 0], spans[symbol, 1]
        belief = beliefs[row, : high - low]
        belief[:] = 0.0
        if t == 0:
            _add(belief, 1.0, opening[low:high])
        elif text[t - 1] == END:
            _add(belief, 1.0, model.start[low:high])
        else:
            first, last = spans[text[t - 1], 0], spans[text[t - 1], 1]
            for i in range(last - first):
                _add(belief, beliefs[previous, i], model.transition[first + i, low:high])
        total, emission = 0.0, model.emission[symbol, low:high]
        for j in range(len(belief)):
            belief[j] *= emission[j]
            total += belief[j]
        out[t], scale = total, 1 / total
        for j in range(len(belief)):
            belief[j] *= scale


@kernel
def expect(
    model: Parameters, spans: np.ndarray, opening: np.ndarray, text: np.ndarray
) -> Parameters:
    """The expected counts in `text`, which is as `forward` takes it."""
    width = (spans[:, 1] - spans[:, 0]).max()
    beliefs, p = np.empty((len(text), width)), np.empty(len(text))
    forward(model, spans, opening, text, beliefs, p)
    start, pairs = np.zeros_like(model.start), np.zeros_like(model.transition)
    emitted, into = np.zeros_like(model.emission), np.ascontiguousarray(model.transition.T)
    counts = Parameters(start, pairs, emitted)
    _backward(model, into, spans, text, beliefs, p, np.ones((2, width)), counts)
    pairs *= model.transition
    return counts


@lean_kernel
def _backward(
    model: Parameters,
    into: np.ndarray,
    spans: np.ndarray,
    text: np.ndarray,
    beliefs: np.ndarray,
    p: np.ndarray,
    scratch: np.ndarray,
    counts: Parameters,
) -> None:
    """Go back through `text`, and add to `counts`. `into` is the transposed transition matrix.

    The counts of transitions still lack their factor `model.transition`.
    """
    for t in range(len(text) - 1, -1, -1):
        symbol, future = text[t], scratch[0]
        if symbol == END:
            future[:] = 1.0
            continue
        low, high, scale = spans[symbol, 0], spans[symbol, 1], 1 / p[t]
        arrival, belief = scratch[1, : high - low], beliefs[t]
        emission, emitted = model.emission[symbol, low:high], counts.emission[symbol, low:high]
        for j in range(len(arrival)):
            emitted[j] += belief[j] * future[j]
            arrival[j] = emission[j] * future[j] * scale
        if t > 0 and text[t - 1] == END:
            for j in range(len(arrival)):
                counts.start[low + j] += belief[j] * future[j]
        elif t > 0:
            first, last = spans[text[t - 1], 0], spans[text[t - 1], 1]
            for i in range(last - first):
                _add(counts.transition[first + i, low:high], beliefs[t - 1, i], arrival)
            future[:] = 0.0
            for j in range(len(arrival)):
                _add(future, arrival[j], into[low + j, first:last])


@kernel
def predict(model: Parameters, spans: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The distribution of each symbol, given those before it."""
    rows, state = np.zeros((len(codes), len(spans))), model.start.copy()
    for t, code in enumerate(codes):
        for symbol in range(len(spans)):
            for j in range(spans[symbol, 0], spans[symbol, 1]):
                rows[t, symbol] += state[j] * model.emission[symbol, j]
        belief, state = state, np.zeros_like(state)
        for i in range(spans[code, 0], spans[code, 1]):
            _add(state, belief[i] * model.emission[code, i] / rows[t, code], model.transition[i])
    return rows


@kernel
def draw(onward: np.ndarray, emitted: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """A symbol for each pair of uniform numbers.

    Row i of `onward` and `emitted` is cumulative for state i. The last of `onward` is the start.
    """
    out, state = np.empty(len(uniform), np.int32), len(onward) - 1
    for t in range(len(out)):
        state = np.searchsorted(onward[state, :-1], uniform[t, 0], side="right")
        out[t] = np.searchsorted(emitted[state, :-1], uniform[t, 1], side="right")
    return out
