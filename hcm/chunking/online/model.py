"""The online learner: one pass over a stream, with a memory that fades."""

from collections.abc import Sequence
from numbers import Number
from typing import Any, Self

import numpy as np

from hcm.chunking.chunk_model import ChunkModel, Inventory
from hcm.chunking.independence import pair_critical_value
from hcm.chunking.online.memory import Memory, Rules
from hcm.chunking.rational.model import MAX_LENGTH
from hcm.core.alphabet import END, Alphabet, Corpus, Symbol, as_symbol, spell
from hcm.core.errors import InputError, check_flag, check_float, check_int
from hcm.core.locking import locked
from hcm.core.sequences import as_sequence
from hcm.core.streaming import StreamingModel


class OnlineHCM(StreamingModel, ChunkModel):
    """Parses greedily as symbols arrive, and tests each pair of chunks as it is seen.

    Joining a pair moves its count from the two parents to the new chunk. `observe` predicts from
    the chunks that begin with the unfinished prefix. `fit` leaves its last sequence open, so
    `partial_fit` and `observe` continue it.

    Args:
        decay: Every count is multiplied by this per parsed chunk. 1 never forgets.
        forget_below: Chunks and pairs whose count falls below this are forgotten. Atoms stay.
        alpha: The level of the χ² test. A pair is tested at every sighting, so chance joins
            are common at the paper's level; 0.001 gives fewer.
        min_count: A pair must be sighted more often than this to be joined.
        max_length: No chunk gets more symbols than this.
        empty: A symbol that is never joined, as 0 is in the paper.
        context: Predict a chunk from the one before it. The same chunks are learned either way.
        initial_chunks: Chunks that are known before learning starts, each a string or a list of
            symbols. They count as sighted `min_count` + 1 times, and fade like any other.
    """

    def __init__(
        self,
        *,
        decay: float = 0.999,
        forget_below: float = 0.1,
        alpha: float = 0.05,
        min_count: int = 5,
        max_length: int = 64,
        empty: Symbol | None = None,
        context: bool = False,
        initial_chunks: Sequence[Any] | None = None,
    ) -> None:
        self.decay = check_float("decay", decay, 0.01, 1)
        self.forget_below = check_float("forget_below", forget_below, 0, ends="()")
        self.alpha = check_float("alpha", alpha, 0, 1, ends="()")
        self.min_count = check_int("min_count", min_count, 0)
        self.max_length = check_int("max_length", max_length, 1, MAX_LENGTH)
        self.empty = None if empty is None else as_symbol(empty)
        self.context = check_flag("context", context)
        self.initial_chunks = _check_chunks(initial_chunks, self.max_length)

    @locked
    def partial_fit(self, seq: Any, *, alphabet: Any = None) -> Self:
        self._open_with_initial_chunks(alphabet)
        return super().partial_fit(seq, alphabet=alphabet)

    @locked
    def observe(self, seq: Any, *, alphabet: Any = None) -> np.ndarray:
        self._open_with_initial_chunks(alphabet)
        return super().observe(seq, alphabet=alphabet)

    def _open_with_initial_chunks(self, declared: Any) -> None:
        """A stream without a declared alphabet begins as if it had met the chunks' symbols."""
        fresh = self._alphabet is None and not self._discarded
        if self.initial_chunks and fresh and declared is None:
            self._alphabet = Alphabet(symbol for chunk in self.initial_chunks for symbol in chunk)
            self._seen_while_open = len(self._alphabet)
            self._begin()

    def _begin(self) -> None:
        self._memory = Memory(self.max_length, self.context)
        self._snapshot: Inventory | None = None
        if self.initial_chunks:
            chunks = [_encode_chunk(chunk, self._fitted()) for chunk in self.initial_chunks]
            self._memory.add_chunks(chunks, self.min_count + 1.0)

    def _fit(self, corpus: Corpus) -> None:
        self._begin()
        self._learn(corpus.text[:-1], len(corpus.alphabet), None)

    def _learn(self, codes: np.ndarray, size: int, surprisal: np.ndarray | None) -> None:
        rules = Rules(
            self.decay,
            self.forget_below,
            pair_critical_value(self.alpha),
            self.min_count,
            self.max_length,
            self._fitted().code_or_end(self.empty),
            self.context,
            size,
        )
        self._snapshot = None
        self._memory.learn(codes, rules, surprisal)

    def _learned(self) -> Inventory:
        atoms = len(self._fitted())
        if self._snapshot is None or self._snapshot.lexicon.atoms != atoms:
            self._snapshot = self._memory.inventory(atoms)
        return self._snapshot

    def _state(self) -> dict[str, Any]:
        """The chunks are there to be read. Loading needs only the memory."""
        return {**super()._state(), "memory": self._memory.state()}

    def _restore(self, state: dict[str, Any]) -> None:
        self._begin()
        self._memory.restore(state["memory"], len(self._fitted()))


def _check_chunks(chunks: Any, max_length: int) -> list[list[Symbol]] | None:
    if chunks is None:
        return None
    if not isinstance(chunks, list | tuple) or any(isinstance(c, Number) for c in chunks):
        raise InputError(
            "initial_chunks must be a list of strings or of lists of symbols, such as "
            f"['AB', 'CD'] or [[1, 2], [3, 1]], not {chunks!r}"
        )
    checked = [list(map(as_symbol, as_sequence(getattr(c, "symbols", c)))) for c in chunks]
    for chunk in checked:
        check_int("the length of an initial chunk", len(chunk), 1, max_length)
    return checked


def _encode_chunk(chunk: list[Symbol], alphabet: Alphabet) -> np.ndarray:
    codes = [alphabet.code_or_end(symbol) for symbol in chunk]
    if END in codes:
        known = ", ".join(map(repr, alphabet.symbols[:12]))
        if len(alphabet) > 12:
            known += ", ..."
        raise InputError(
            f"the initial chunk {spell(chunk)} holds {chunk[codes.index(END)]!r}, which is not "
            f"among the symbols ({known}): correct it, or declare it with alphabet="
        )
    return np.array(codes, dtype=np.int32)
