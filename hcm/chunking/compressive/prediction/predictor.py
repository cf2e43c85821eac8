"""A fitted predictor: scoring, sampling and storage."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hcm.chunking.chain import NOISE, Chain
from hcm.chunking.compressive.prediction import reader as reading
from hcm.chunking.compressive.prediction.contexts import CHUNKS, LADDER, Expert
from hcm.chunking.compressive.prediction.ladder import RATES, Weights, Work, climb, open_gates
from hcm.chunking.compressive.prediction.parses import Parser, chance_of, node_after
from hcm.chunking.compressive.prediction.reader import SPAN, WIDTH, Reader, Stream
from hcm.chunking.compressive.prediction.tallies import AGAIN, has_room, visit
from hcm.core.alphabet import END
from hcm.core.jit import Kernel, lean_kernel
from hcm.core.storage import pack_array, unpack_array

_LARGEST_WEIGHT = 1e15


class Predictor:
    """A ladder of experts with its weights. `text` is the training data that they count in."""

    def __init__(
        self, ladder: Sequence[Expert], weights: Weights, chunks: Chain, text: np.ndarray
    ) -> None:
        self.ladder, self._weights, self._text = ladder, weights, text
        self._parser, self._atoms = Parser(chunks), chunks.lexicon.atoms
        self._trained = reading.train(ladder, self._parser, text)

    @property
    def n_parameters(self) -> int:
        """The weights, and the entries of the tables of tallies."""
        return sum(array.size for array in self._weights) + int(self._trained.filled.sum())

    def chances(self, text: np.ndarray) -> np.ndarray:
        """The probability of each symbol of `text`, which has END between sequences."""
        stream = Stream.of(text, self._parser)
        chances = np.empty(len(stream.codes))
        self._run(_score, stream, chances)
        return chances

    def predict_proba(self, codes: np.ndarray) -> np.ndarray:
        rows = np.empty((len(codes), self._atoms))
        self._run(_step, Stream.of(codes, self._parser), rows, np.empty(0))
        return rows

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        stream = Stream.of(np.zeros(n, dtype=np.int32), self._parser)
        self._run(_step, stream, np.empty((1, self._atoms)), rng.random(n))
        return stream.codes

    def _run(self, kernel: Kernel, stream: Stream, *arguments: np.ndarray) -> None:
        weights, atoms = self._weights, self._atoms
        work = Work.blank(len(self.ladder), len(weights.bias), WIDTH, atoms)
        reader = Reader.of(self.ladder, self._parser, self._trained)
        reader.run(kernel, stream, weights, work, *arguments)

    def state(self) -> dict[str, Any]:
        """The tallies are not stored, as the text is far smaller and gives them back."""
        narrow = np.min_scalar_type(-self._atoms)
        return {
            "experts": [expert.name for expert in self.ladder],
            "text": pack_array(self._text.astype(narrow)),
            **{name: pack_array(array) for name, array in self._weights._asdict().items()},
        }

    @classmethod
    def restored(cls, state: dict[str, Any], chunks: Chain) -> "Predictor":
        known = {expert.name: expert for expert in LADDER}
        ladder, text = [known[name] for name in state["experts"]], unpack_array(state["text"])
        if CHUNKS not in ladder or len(set(ladder)) < len(ladder):
            raise ValueError("the predictor lacks the chunks, or has an expert twice")
        if chunks.probabilities.min() <= 0:
            raise ValueError("a chunk of the predictor has no probability")
        if text.dtype.kind != "i" or text.ndim != 1:
            raise ValueError("the predictor's text is not a list of codes")
        if text.min() < END or text.max() >= chunks.lexicon.atoms:
            raise ValueError("the predictor's text holds a code outside the alphabet")
        rates, *gate = (unpack_array(state[name]) for name in Weights._fields)
        weights = Weights(rates.astype(float), *(array.astype(np.float32) for array in gate))
        rungs, units = len(ladder), len(weights.bias)
        cues = reading.SHARED_CUES + reading.OWN_CUES * rungs
        shapes = [(rungs, RATES), (units, cues), (units,), (rungs, units)]
        if [array.shape for array in weights] != shapes or units % 2:
            raise ValueError("the predictor's weights do not match its experts")
        if rates.min() < 0 or not all(np.all(np.abs(a) < _LARGEST_WEIGHT) for a in weights):
            raise ValueError("a weight of the predictor is negative, huge or not a number")
        return cls(ladder, weights, chunks, text.astype(np.int32))


@lean_kernel
def _weigh_block(reader: Reader, weights: Weights, work: Work, out: np.ndarray) -> None:
    """Write the probabilities of the block's first symbols. NOISE keeps them above zero."""
    open_gates(weights, reader.cues, work, len(out))
    climb(weights.rates, reader.block.tallies, reader.block.sums, work, len(out))
    even, top = work.chances[0], work.chances[-1]
    for i in range(len(out)):
        out[i] = min(top[i] + NOISE * (even[i] - top[i]), 1.0)


@lean_kernel
def _score(
    reader: Reader, stream: Stream, done: int, weights: Weights, work: Work, chances: np.ndarray
) -> int:
    while done < len(chances) and has_room(reader.memory, WIDTH):
        columns = reading.follow(reader, stream, done, True)
        reading.look_up(reader, columns, True)
        _weigh_block(reader, weights, work, chances[done : done + columns])
        done += columns
    return done


@lean_kernel
def _step(
    reader: Reader,
    stream: Stream,
    done: int,
    weights: Weights,
    work: Work,
    rows: np.ndarray,
    draws: np.ndarray,
) -> int:
    """Write each position's distribution to `rows`. With `draws`, draw the codes from one row."""
    while done < len(stream.codes) and has_room(reader.memory, WIDTH):
        row, position = rows[0 if len(draws) else done], stream.positions[done]
        if position % SPAN == 0:
            reading.forget(reader)
        reading.locate(reader, position, 0)
        for first in range(0, len(row), WIDTH):
            some = row[first : first + WIDTH]
            _suppose(reader, first, len(some))
            reading.look_up(reader, len(some), False)
            _weigh_block(reader, weights, work, some)
        if len(draws):
            symbol, left = 0, draws[done] - row[0]
            while left >= 0 and symbol < len(row) - 1:
                symbol, left = symbol + 1, left - row[symbol + 1]
            stream.codes[done] = symbol
        code = stream.codes[done]
        reading.take(reader, code, node_after(reader.trail.parses, code), 0)
        visit(reader.memory, reader.block, 1, False, True)
        done += 1
    return done


@lean_kernel
def _suppose(reader: Reader, first: int, columns: int) -> None:
    """Fill the block with the symbols from `first` on, all in the contexts of its first column."""
    block, trail = reader.block, reader.trail
    for i in range(columns):
        block.symbols[i] = first + i
        block.tallies[trail.chunks_rung, AGAIN, i] = chance_of(trail.parses, first + i)
        for rung in range(len(block.keys)):
            block.keys[rung, i] = block.keys[rung, 0]
        for cue in range(reading.SHARED_CUES):
            reader.cues[cue, i] = reader.cues[cue, 0]
