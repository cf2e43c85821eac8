"""A hidden Markov chain as a truth: it draws sequences, and knows their exact surprisal."""

from typing import Any, NamedTuple, Self

import numpy as np

from hcm.chunking.chain import NOISE
from hcm.core.alphabet import MAX_SYMBOLS, Alphabet, Corpus
from hcm.core.errors import check_int, check_seed
from hcm.core.jit import inline_kernel, kernel
from hcm.core.sequences import as_sequence

Moves = dict[int, float]  # the probability of each next state
_MOST_CHOICES = 3  # of a random HMM's state: its symbols, and its next states


class _Tables(NamedTuple):
    """State s moves to `target[i]` with `chance[i]`, for i from `row[s]` to `row[s + 1]`.

    The last row is the start, which a state without moves takes too.
    """

    row: np.ndarray
    target: np.ndarray
    chance: np.ndarray
    emission: np.ndarray  # [state, symbol]


class Automaton:
    """Each state emits a symbol from 0 up, and moves on. One without moves starts again."""

    def __init__(self, start: Moves, moves: list[Moves], emission: np.ndarray) -> None:
        self.start, self.moves, self.emission = start, moves, emission
        self._alphabet = Alphabet(range(emission.shape[1]))
        self.alphabet, rows = self._alphabet.symbols, [*moves, start]
        self._tables = _Tables(
            np.cumsum([0, *map(len, rows)]),
            np.array([state for row in rows for state in row]),
            np.array([chance for row in rows for chance in row.values()]),
            emission,
        )

    def fit(self, data: Any, y: Any = None, *, alphabet: Any = None) -> Self:
        """Learn nothing, since this is the truth. Only check that the symbols are its own."""
        self._alphabet.encode(list(Corpus.of(data, alphabet).alphabet.symbols))
        return self

    def predict_proba(self, seq: Any) -> np.ndarray:
        codes = self._alphabet.encode(as_sequence(seq))
        rows = np.zeros((len(codes), len(self.alphabet)))
        _forward(self._tables, codes, rows)
        return rows

    def surprisal(self, seq: Any) -> np.ndarray:
        codes = self._alphabet.encode(as_sequence(seq))
        return -np.log2(_forward(self._tables, codes, np.empty((0, len(self.alphabet)))))

    def sample(self, n: int, *, seed: int | None = None) -> list[int]:
        rng = np.random.default_rng(check_seed(seed))
        return _draw(self._tables, rng.random((check_int("n", n, 0, MAX_SYMBOLS), 2))).tolist()


def random_hmm(states: int, symbols: int, rng: np.random.Generator) -> Automaton:
    """Each state has up to three symbols and three next states, with flat Dirichlet weights.

    One of the next states is the following one in a ring, so that every state keeps coming back.
    State s can emit the symbol s modulo `symbols`, so that every symbol occurs.
    """

    def choices(needed: int, among: int) -> dict[int, float]:
        others = rng.permutation(np.delete(np.arange(among), needed))[: _MOST_CHOICES - 1]
        chosen = [needed, *others[: rng.integers(1, _MOST_CHOICES)].tolist()]
        return dict(zip(chosen, rng.dirichlet(np.ones(len(chosen))).tolist(), strict=True))

    moves = [choices((state + 1) % states, states) for state in range(states)]
    emission = np.zeros((states, symbols))
    for state in range(states):
        for symbol, chance in choices(state % symbols, symbols).items():
            emission[state, symbol] = chance
    return Automaton(dict.fromkeys(range(states), 1 / states), moves, emission)


@inline_kernel
def _move(tables: _Tables, state: int, weight: float, into: np.ndarray) -> None:
    """Add `weight`, spread over the states that can follow `state`, to `into`."""
    for i in range(tables.row[state], tables.row[state + 1]):
        into[tables.target[i]] += weight * tables.chance[i]


@kernel
def _forward(tables: _Tables, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The probability of each code. If `rows` has rows, they get the whole distributions.

    As for `Hierarchy`, a symbol is noise with the chance NOISE, and the chain then starts again.
    """
    states, size = tables.emission.shape
    belief, onward, out = np.zeros(states), np.zeros(states), np.empty(len(codes))
    _move(tables, states, 1.0, belief)
    for t, code in enumerate(codes):
        total = restarting = NOISE / size
        if len(rows):
            rows[t] = NOISE / size
        for state in np.flatnonzero(belief):
            weight = belief[state] * (1 - NOISE)
            for symbol in range(size if len(rows) else 0):
                rows[t, symbol] += weight * tables.emission[state, symbol]
            weight *= tables.emission[state, code]
            total += weight
            if tables.row[state] == tables.row[state + 1]:
                restarting += weight
            _move(tables, state, weight, onward)
        _move(tables, states, restarting, onward)
        belief[:], onward[:] = onward / total, 0
        out[t] = min(total, 1.0)
    return out


@inline_kernel
def _choose(chances: np.ndarray, left: float) -> int:
    """The index that the uniform number `left` draws, never one without a chance."""
    chosen = 0
    for i, chance in enumerate(chances):
        if chance > 0 and left >= 0:
            chosen, left = i, left - chance
    return chosen


@kernel
def _draw(tables: _Tables, uniform: np.ndarray) -> np.ndarray:
    """A symbol for each pair of uniform numbers."""
    state = start = len(tables.emission)
    out = np.empty(len(uniform), np.int32)
    for t in range(len(uniform)):
        if tables.row[state] == tables.row[state + 1]:
            state = start
        low, high = tables.row[state], tables.row[state + 1]
        state = tables.target[low + _choose(tables.chance[low:high], uniform[t, 0])]
        out[t] = _choose(tables.emission[state], uniform[t, 1])
    return out
