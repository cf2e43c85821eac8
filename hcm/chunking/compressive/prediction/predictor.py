"""A fitted predictor: scoring, sampling and storage."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hcm.chunking.chain import NOISE, Chain
from hcm.chunking.compressive.prediction.contexts import CHUNKS, LADDER, Expert
from hcm.chunking.compressive.prediction.ladder import RATES, Weights, climb, open_gates
from hcm.chunking.compressive.prediction.reader import (
    OWN_CUES,
    SHARED_CUES,
    Reader,
    ask,
    look_ahead,
    take,
    train,
)
from hcm.chunking.compressive.prediction.tallies import is_full
from hcm.core.alphabet import END
from hcm.core.jit import inline_kernel, lean_kernel
from hcm.core.storage import pack_array, unpack_array

_LARGEST_WEIGHT = 1e15


class Predictor:
    """A ladder of experts with its weights. `text` is the training data that they count in."""

    def __init__(
        self, ladder: Sequence[Expert], weights: Weights, chunks: Chain, text: np.ndarray
    ) -> None:
        self.ladder, self._weights, self._chunks, self._text = ladder, weights, chunks, text
        self._trained = train(ladder, chunks, text)

    @property
    def n_parameters(self) -> int:
        """The weights, and the entries of the tables of tallies."""
        return sum(array.size for array in self._weights) + int(self._trained.filled.sum())

    def chances(self, text: np.ndarray) -> np.ndarray:
        """The probability of each symbol of `text`. After an END, a new sequence begins."""
        return self._read(text, np.empty((0, 0)), np.empty(0))

    def predict_proba(self, codes: np.ndarray) -> np.ndarray:
        rows = np.empty((len(codes), self._chunks.lexicon.atoms))
        self._read(codes, rows, np.empty(0))
        return rows

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        codes = np.zeros(n, dtype=np.int32)
        self._read(codes, np.empty((0, 0)), rng.random(n))
        return codes

    def _read(self, text: np.ndarray, rows: np.ndarray, draws: np.ndarray) -> np.ndarray:
        chances, atoms, rungs = np.ones(len(text)), self._chunks.lexicon.atoms, len(self.ladder)
        units, gates = np.empty_like(self._weights.bias), np.empty(rungs, dtype=np.float32)
        room = units, gates, np.full(rungs + 1, 1 / atoms)
        reader = Reader.of(self.ladder, self._chunks, self._trained)
        reader.run(_predict, text, self._weights, room, atoms, chances, rows, draws)
        return chances

    def state(self) -> dict[str, Any]:
        """The tallies are not stored, as the text is far smaller and gives them back."""
        narrow = np.min_scalar_type(-self._chunks.lexicon.atoms)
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
        if text.dtype.kind != "i" or text.ndim != 1:
            raise ValueError("the predictor's text is not a list of codes")
        if text.min() < END or text.max() >= chunks.lexicon.atoms:
            raise ValueError("the predictor's text holds a code outside the alphabet")
        rates, *gate = (unpack_array(state[name]) for name in Weights._fields)
        weights = Weights(rates.astype(float), *(array.astype(np.float32) for array in gate))
        rungs, units = len(ladder), len(weights.bias)
        shapes = [(RATES, rungs), (units, OWN_CUES * rungs + SHARED_CUES), (units,), (rungs, units)]
        if [array.shape for array in weights] != shapes:
            raise ValueError("the predictor's weights do not match its experts")
        if rates.min() < 0 or not all(np.all(np.abs(a) < _LARGEST_WEIGHT) for a in weights):
            raise ValueError("a weight of the predictor is negative, huge or not a number")
        return cls(ladder, weights, chunks, text.astype(np.int32))


@inline_kernel
def _chance(reader: Reader, rates: np.ndarray, gates: np.ndarray, steps: np.ndarray) -> float:
    chance = climb(rates, gates, reader.evidence.tallies, reader.evidence.sums, steps)
    return min(chance + NOISE * (steps[0] - chance), 1.0)


@lean_kernel
def _predict(
    reader: Reader,
    text: np.ndarray,
    start: int,
    weights: Weights,
    room: tuple[np.ndarray, np.ndarray, np.ndarray],
    atoms: int,
    chances: np.ndarray,
    rows: np.ndarray,
    draws: np.ndarray,
) -> int:
    """Write `chances`; and `rows`, if it has any. With `draws`, write `text` by drawing it."""
    units, gates, steps = room
    for t in range(start, len(text)):
        if is_full(reader.memory):
            return t
        if text[t] == END:
            continue
        look_ahead(reader, text, t)
        open_gates(weights, reader.evidence.cues, units, gates)
        chances[t], total = _chance(reader, weights.rates, gates, steps), 0.0
        for symbol in range(atoms if len(rows) or len(draws) else 0):
            ask(reader, symbol)
            chance = _chance(reader, weights.rates, gates, steps)
            total += chance
            if len(rows):
                rows[t, symbol] = chance
            elif total > draws[t] or symbol == atoms - 1:
                text[t] = symbol
                break
        take(reader, text[t])
    return len(text)
