"""PARSER (Perruchet and Vinter 1998): chunks from attention, repetition and forgetting.

A unit is a string here, with the character chr(code) for each symbol, as strings match quickly.
"""

import math
from collections import Counter
from typing import Any

import numpy as np

from hcm.chunking.chunk_model import PRIOR_COUNT, ChunkModel, Inventory
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.rational.model import MAX_LENGTH
from hcm.core.alphabet import Corpus, Symbol
from hcm.core.errors import check_float, check_int, check_seed
from hcm.core.locking import locked
from hcm.core.streaming import StreamingModel

_FIRST_WEIGHT = 1.0
_MOST_USES = 2**62
_ROUNDING = 1e-9  # sums of 0.05 miss 0 and the threshold by a hair


class PARSER(StreamingModel, ChunkModel):
    """Reads the stream in percepts of a few units, and keeps each percept as a unit until it fades.

    The defaults are the paper's, and the details follow Perruchet's program. `chunks` are the atoms
    and the units that shape perception. The model itself gives no probabilities: here they come
    from each chunk's `count`, which is how often it was perceived.

    Args:
        span: A percept has from 1 to this many units, drawn at random.
        gain: What a unit gains when it shapes perception. One that is new, or too weak to shape
            it, gains 1.
        forgetting: What every unit loses per percept. At 0, it is gone.
        interference: What a unit loses for each symbol that it shares with a shaping unit.
        threshold: The weight above which a unit shapes perception.
        max_length: A percept of more symbols than this is not kept.
        seed: Of the percepts' sizes. None asks for a fresh one.
    """

    def __init__(
        self,
        *,
        span: int = 3,
        gain: float = 0.5,
        forgetting: float = 0.05,
        interference: float = 0.005,
        threshold: float = 1.0,
        max_length: int = 64,
        seed: int | None = 0,
    ) -> None:
        self.span = check_int("span", span, 1, 100)
        self.gain = check_float("gain", gain, 0)
        self.forgetting = check_float("forgetting", forgetting, 0, ends="(]")
        self.interference = check_float("interference", interference, 0)
        self.threshold = check_float("threshold", threshold, 0)
        self.max_length = check_int("max_length", max_length, 1, MAX_LENGTH)
        self.seed = check_seed(seed)

    @property
    @locked
    def weights(self) -> dict[tuple[Symbol, ...], float]:
        """The paper's percept shaper: every unit in memory, heaviest first."""
        alphabet = self._fitted()
        ranked = sorted(self._weights.items(), key=lambda item: -item[1])
        return {tuple(alphabet.decode(_codes(unit))): weight for unit, weight in ranked}

    def _begin(self) -> None:
        self._rng = np.random.default_rng(self.seed)
        self._weights: dict[str, float] = {}
        self._uses: Counter[str] = Counter()
        self._atom_uses = 0
        self._unread = ""
        self._is_stream = True  # false from `fit` until a stream goes on from it
        self._next_percept()

    def _next_percept(self) -> None:
        self._percept: list[str] = []
        self._wanted = 1 + int(self._rng.random() * self.span)
        self._shapers = [unit for unit in self._weights if len(unit) > 1 and self._shapes(unit)]
        self._shapers.sort(key=len, reverse=True)
        self._built: Inventory | None = None

    def _fit(self, corpus: Corpus) -> None:
        self._begin()
        sequences = corpus.sequences()
        for codes in sequences:  # the last stays open, so that a stream can go on from it
            self._read(_string(codes.tolist()), closed=codes is not sequences[-1])
        self._is_stream = False

    def _learn(self, codes: np.ndarray, size: int, surprisal: np.ndarray | None) -> None:
        text, self._is_stream = _string(codes.tolist()), True
        if surprisal is None:
            self._read(text)
            return
        for t, symbol in enumerate(text):
            surprisal[t] = -math.log2(self._chance(symbol, size))
            self._read(symbol)

    def _read(self, text: str, *, closed: bool = False) -> None:
        """Perceive as far as symbols yet to come cannot change the outcome."""
        text, at = self._unread + text, 0
        while at < len(text) and (unit := self._longest(text, at, closed)):
            self._percept.append(unit)
            at += len(unit)
            if len(self._percept) == self._wanted:
                self._memorise()
        if closed and self._percept:
            self._memorise()
        self._unread = text[at:]

    def _longest(self, text: str, at: int, closed: bool) -> str | None:
        """The longest shaping unit at `at`, or None while a longer one may yet be completed."""
        for unit in self._shapers:
            if text.startswith(unit, at):
                return unit
            if at + len(unit) > len(text) and not closed and unit.startswith(text[at:]):
                return None
        return text[at]

    def _memorise(self) -> None:
        """One time step: the percept and its units gain, similar units lose, and all fade."""
        weights, percept, whole = self._weights, self._percept, "".join(self._percept)
        shaping = [unit for unit in percept if self._shapes(unit)]
        for unit in percept:
            weights[unit] = weights.get(unit, 0) + (self.gain if unit in shaping else _FIRST_WEIGHT)
            self._uses[unit] += 1
            self._atom_uses += len(unit) == 1
        for shaper in shaping:
            symbols = set(shaper)
            for unit in weights:
                if unit != shaper and not symbols.isdisjoint(unit):
                    weights[unit] -= self.interference * sum(map(unit.count, shaper))
        if len(percept) > 1 and len(whole) <= self.max_length:
            weights[whole] = weights.get(whole, 0) + _FIRST_WEIGHT
        for unit in list(weights):
            weights[unit] -= self.forgetting
            if weights[unit] < _ROUNDING:
                del weights[unit]
                if len(unit) > 1:
                    del self._uses[unit]
        self._next_percept()

    def _shapes(self, unit: str) -> bool:
        return self._weights.get(unit, 0) > self.threshold + _ROUNDING

    def _chance(self, symbol: str, size: int) -> float:
        """The unread symbols either go on as a unit that they begin, or a new unit starts."""
        uses, unread = self._uses, self._unread
        starting, total = uses[symbol] + PRIOR_COUNT, self._atom_uses + size * PRIOR_COUNT
        going_on = onward = 0.0
        ending = uses[unread] + PRIOR_COUNT
        for unit in self._shapers:
            count = uses[unit] + PRIOR_COUNT
            starting, total = starting + count * (unit[0] == symbol), total + count
            if unread and len(unit) > len(unread) and unit.startswith(unread):
                going_on, onward = going_on + count * (unit[len(unread)] == symbol), onward + count
        return min((going_on + ending * starting / total) / (onward + ending), 1.0)

    def _learned(self) -> Inventory:
        atoms = len(self._fitted())
        if self._built is None or self._built.lexicon.atoms != atoms:
            units = sorted(self._shapers, key=lambda unit: -self._weights[unit])
            counts = np.array([self._uses[unit] for unit in [*map(chr, range(atoms)), *units]])
            self._built = Inventory(Lexicon(atoms, map(_codes, units)), counts)
        return self._built

    def _state(self) -> dict[str, Any]:
        """The weak units and the open percept spell the end of the data.

        No prediction depends on them, so they are saved only for a stream, which must go on.
        """
        whole = self._is_stream
        kept = {unit: w for unit, w in self._weights.items() if whole or self._shapes(unit)}
        return {
            "units": [[_codes(unit), w, self._uses[unit]] for unit, w in kept.items()],
            "atom_uses": [self._uses[chr(atom)] for atom in range(len(self._fitted()))],
            "percept": [_codes(unit) for unit in self._percept if whole],
            "wanted": self._wanted,
            "unread": _codes(self._unread if whole else ""),
            "random": self._rng.bit_generator.state,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._begin()
        for atom, uses in enumerate(state["atom_uses"]):
            self._uses[chr(atom)] = check_int("a count", uses, 0, _MOST_USES)
        for codes, weight, uses in state["units"]:
            self._weights[_string(codes)] = check_float("a weight", weight, 0)
            self._uses[_string(codes)] = check_int("a count", uses, 0, _MOST_USES)
        self._atom_uses = sum(uses for unit, uses in self._uses.items() if len(unit) == 1)
        self._next_percept()
        self._percept, self._wanted = [*map(_string, state["percept"])], int(state["wanted"])
        self._unread, self._rng.bit_generator.state = _string(state["unread"]), state["random"]
        heard = _codes("".join([*self._uses, *self._percept, self._unread]))
        if max(heard, default=0) >= len(self._fitted()) or len(self._percept) >= self._wanted:
            raise ValueError("the units are not made of the alphabet, or the percept is too long")
        if self._wanted > self.span or "" in [*self._weights, *self._percept]:
            raise ValueError("a unit is empty, or the percept is wider than the span")


def _string(codes: list[int]) -> str:
    return "".join(map(chr, codes))


def _codes(unit: str) -> tuple[int, ...]:
    return tuple(map(ord, unit))
