"""Chunks in a projected space (section 9 of the paper), where only the pattern of repeats is left.

The symbols of a sequence are renamed A, B, C, ... in order of first appearance, so that 12221212
and 34443434 are both ABBBABAB.
"""

from collections.abc import Iterable, Sequence
from string import ascii_uppercase
from typing import Any, ClassVar

import numpy as np

from hcm.chunking.chunk_model import Chunk
from hcm.chunking.compressive.model import CompressiveHCM
from hcm.core.alphabet import Alphabet, Corpus, in_order
from hcm.core.errors import check_flag
from hcm.core.model import SequenceModel
from hcm.core.persistence import from_body, to_body
from hcm.core.sequences import as_sequence

LETTERS = Alphabet(ascii_uppercase)  # the last one stands for every later symbol too


def project(seq: Any, letters: int = len(LETTERS)) -> list[Any]:
    """Rename the symbols by order of first appearance, with the first `letters` letters."""
    seq = as_sequence(seq)
    return LETTERS.decode(np.minimum(Alphabet(in_order(seq)).encode(seq), letters - 1))


def letters_for(sequences: Iterable[Sequence[Any]]) -> tuple[Any, ...]:
    """The letters that these sequences need, and one more for a sequence with more symbols."""
    return LETTERS.symbols[: max(len(set(seq)) for seq in sequences) + 1]


def _shares(model: Any, seq: Any, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The letter of each symbol, how many letters were taken before it, and their probabilities.

    The probability of the first free letter is split among the symbols that have none yet.
    """
    letters = len(model.alphabet)
    projected = project(seq, letters)
    ranks = LETTERS.encode(projected)
    taken = np.minimum(np.maximum.accumulate(np.append(0, ranks[:-1] + 1)), letters - 1)
    rows = np.asarray(model.predict_proba(projected))[:, np.argsort(model.alphabet)]
    rows = rows * (np.arange(letters) <= np.minimum(taken, size - 1)[:, None])
    rows /= rows.sum(axis=1, keepdims=True)
    rows[np.arange(len(rows)), taken] /= np.maximum(size - taken, 1)
    return ranks, taken, rows


def projected_surprisal(model: Any, seq: Any, size: int) -> np.ndarray:
    """The surprisal of `seq` among `size` symbols, under a model that was fitted on letters."""
    ranks, _, rows = _shares(model, seq, size)
    return -np.log2(rows[np.arange(len(ranks)), ranks])


class MotifHCM(SequenceModel):
    """`CompressiveHCM` on renamed symbols. It carries a motif over to symbols that it never saw.

    The renaming starts afresh with each sequence, so fit it on a list of short ones, such as
    trials. Declare symbols that training lacks with `alphabet=`.

    Args:
        memory: Also predict from what the sequence being read has shown so far.
    """

    track_options: ClassVar = CompressiveHCM.track_options

    def __init__(self, *, memory: bool = True) -> None:
        self.memory = check_flag("memory", memory)
        self._inner = CompressiveHCM(memory=memory)

    @property
    def adaptation(self) -> str | None:
        """How it learns from a sequence as it reads it, if it does."""
        return self._inner.adaptation

    @property
    def motifs(self) -> list[Chunk]:
        """The chunks of the projected space, whose symbols are the letters A, B, C, ..."""
        self._fitted()
        return self._inner.chunks

    @property
    def n_parameters(self) -> int:
        self._fitted()
        return self._inner.n_parameters

    def find(self, seq: Any) -> Any:
        """Cut one or several sequences into motifs. Their symbols need not be in the alphabet."""
        return self._for_each(
            seq, lambda each: self._inner.parse(project(each, len(self._inner.alphabet)))
        )

    def _fit(self, corpus: Corpus) -> None:
        projected = [project(codes) for codes in corpus.sequences()]
        learner = CompressiveHCM(memory=self.memory)
        self._inner = learner.fit(projected, alphabet=letters_for(projected))

    def _surprisal(self, codes: np.ndarray) -> np.ndarray:
        return projected_surprisal(self._inner, codes, len(self._fitted()))

    def _predict_proba(self, codes: np.ndarray) -> np.ndarray:
        size = len(self._fitted())
        _, taken, rows = _shares(self._inner, codes, size)
        rank, order = np.full(size, size), np.array(in_order(codes))
        rank[order] = np.arange(len(order))
        return np.take_along_axis(rows, np.minimum(rank, taken[:, None]), axis=1)

    def _sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Draw letters, and give them symbols at random."""
        ranks = LETTERS.encode(self._inner.sample(n, seed=int(rng.integers(2**63))))
        return rng.permutation(len(self._fitted()))[ranks % len(self._fitted())]

    def _state(self) -> dict[str, Any]:
        return to_body(self._inner)

    def _restore(self, state: dict[str, Any]) -> None:
        self._inner = from_body(CompressiveHCM, state)
        if self._inner.alphabet != LETTERS.symbols[: len(self._inner.alphabet)]:
            raise ValueError("the motifs are not made of letters")
