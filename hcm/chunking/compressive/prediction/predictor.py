"""A fitted predictor: scoring and sampling.

The naive twin is `predict` in tests/chunking/compressive/naive_predictor.py.
"""

from collections.abc import Sequence

import numpy as np

from hcm.chunking.chain import NOISE
from hcm.chunking.compressive.prediction import reader as reading
from hcm.chunking.compressive.prediction.backoff import (
    Weights,
    Work,
    compute_gates,
    interpolate,
)
from hcm.chunking.compressive.prediction.contexts import Expert
from hcm.chunking.compressive.prediction.parses import Parser, chance_of, node_after
from hcm.chunking.compressive.prediction.reader import SPAN, WIDTH, Reader, Stream
from hcm.chunking.compressive.prediction.tallies import AGAIN, Counts, Followers, has_room
from hcm.core.jit import lean_kernel

_NONE = np.empty(0)


class Predictor:
    """Experts, their weights, and what they know of the training data.

    `known` is their pruned counts. In a file of version 2 it is the training text itself, which
    is counted in full, as its weights were learned for that.
    """

    def __init__(
        self,
        experts: Sequence[Expert],
        weights: Weights,
        parser: Parser,
        known: Followers | np.ndarray,
    ) -> None:
        self.experts, self.weights, self.known = experts, weights, known
        self._parser, self._atoms = parser, parser.lexicon.atoms
        if isinstance(known, Followers):
            self._trained = Counts.from_list(experts, known)
        else:
            self._trained = reading.count_all(experts, parser, known)

    @property
    def n_parameters(self) -> int:
        """The weights, and the entries of the tables of tallies."""
        return sum(array.size for array in self.weights) + int(self._trained.filled.sum())

    def chances(self, text: np.ndarray) -> np.ndarray:
        """The probability of each symbol of `text`, which has END between sequences."""
        stream = Stream.of(text, self._parser)
        chances = np.empty(len(stream.codes))
        self._run(stream, chances=chances)
        return chances

    def predict_proba(self, codes: np.ndarray) -> np.ndarray:
        rows = np.empty((len(codes), self._atoms))
        self._run(Stream.of(codes, self._parser), rows=rows)
        return rows

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        stream = Stream.of(np.zeros(n, dtype=np.int32), self._parser)
        self._run(stream, rows=np.empty((1, self._atoms)), draws=rng.random(n))
        return stream.codes

    def cursor(self) -> "PredictorCursor":
        return PredictorCursor(*self._begin(), self.weights, self._atoms)

    def _begin(self) -> tuple[Reader, Work]:
        work = Work.blank(len(self.experts), len(self.weights.bias), WIDTH, self._atoms)
        return Reader.of(self.experts, self._parser, self._trained), work

    def _run(
        self,
        stream: Stream,
        chances: np.ndarray = _NONE,
        rows: np.ndarray = _NONE[None],
        draws: np.ndarray = _NONE,
    ) -> None:
        reader, work = self._begin()
        reader.run(_predict, stream, self.weights, work, chances, rows, draws)


class PredictorCursor:
    """Reads one sequence a symbol at a time, as `ChainCursor` does."""

    def __init__(self, reader: Reader, work: Work, weights: Weights, atoms: int) -> None:
        self._reader, self._work, self._weights, self._atoms = reader, work, weights, atoms
        self._position = 0
        self._look_ahead()

    def row(self) -> np.ndarray:
        return self._row

    def take(self, code: int) -> None:
        _take(self._reader, np.int32(code))
        self._position += 1
        self._look_ahead()

    def _look_ahead(self) -> None:
        if self._position % WIDTH == 0:
            self._reader = self._reader._replace(memory=self._reader.memory.with_room(WIDTH, 2))
        self._row = np.empty(self._atoms)
        _spread(self._reader, np.int32(self._position), self._weights, self._work, self._row)


@lean_kernel
def _weigh_window(reader: Reader, weights: Weights, work: Work, out: np.ndarray) -> None:
    """Write the probabilities of the window's first symbols. NOISE keeps them above zero."""
    compute_gates(weights, reader.features, work, len(out))
    interpolate(weights.rates, reader.window.tallies, reader.window.sums, work, len(out))
    even, top = work.chances[0], work.chances[-1]
    for i in range(len(out)):
        out[i] = min(top[i] + NOISE * (even[i] - top[i]), 1.0)


@lean_kernel
def _predict(
    reader: Reader,
    stream: Stream,
    done: int,
    weights: Weights,
    work: Work,
    chances: np.ndarray,
    rows: np.ndarray,
    draws: np.ndarray,
) -> int:
    """Predict from `done` on. Returns how far the memory had room.

    It writes each symbol's probability to `chances`, or else each position's distribution to
    `rows`. With `draws`, it draws the codes from one row. These jobs share a kernel so that what
    they all call is compiled once.
    """
    while done < len(stream.codes) and has_room(reader.memory, WIDTH):
        if len(chances):
            columns = reading.follow(reader, stream, done, True)
            reading.look_up(reader, columns, True)
            _weigh_window(reader, weights, work, chances[done : done + columns])
            done += columns
            continue
        row = rows[0 if len(draws) else done]
        _spread(reader, stream.positions[done], weights, work, row)
        if len(draws):
            symbol, left = 0, draws[done] - row[0]
            while left >= 0 and symbol < len(row) - 1:
                symbol, left = symbol + 1, left - row[symbol + 1]
            stream.codes[done] = symbol
        _take(reader, stream.codes[done])
        done += 1
    return done


@lean_kernel
def _spread(reader: Reader, position: int, weights: Weights, work: Work, row: np.ndarray) -> None:
    """Write the distribution of the symbol at `position`, which is the next."""
    if position % SPAN == 0:
        reading.forget(reader)
    reading.locate(reader, position, 0)
    for first in range(0, len(row), WIDTH):
        some = row[first : first + WIDTH]
        _suppose(reader, first, len(some))
        reading.look_up(reader, len(some), False)
        _weigh_window(reader, weights, work, some)


@lean_kernel
def _take(reader: Reader, code: int) -> None:
    """After `_spread`: move past the symbol that has come."""
    reading.take(reader, code, node_after(reader.history.parses, code), 0)
    reading.look_up(reader, 1, True)


@lean_kernel
def _suppose(reader: Reader, first: int, columns: int) -> None:
    """Fill the window with the symbols from `first` on, all in the contexts of its first column."""
    window, history = reader.window, reader.history
    for i in range(columns):
        window.symbols[i] = first + i
        window.tallies[history.chunks_level, AGAIN, i] = chance_of(history.parses, first + i)
        for level in range(len(window.keys)):
            window.keys[level, i] = window.keys[level, 0]
        for feature in range(reading.SHARED_FEATURES):
            reader.features[feature, i] = reader.features[feature, 0]
