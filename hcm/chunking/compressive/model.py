"""The compressive learner: it keeps a chunk only if that shortens the description of the data.

It has three parts: `search` finds the lexicon, `prediction` predicts from it, and `segmentation`
cuts words with it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from hcm.chunking.chain import Chain
from hcm.chunking.chunk_model import ChunkModel, Inventory
from hcm.chunking.compressive.description import Description
from hcm.chunking.compressive.prediction.average import ModelAverage
from hcm.chunking.compressive.prediction.learning import learn_predictor
from hcm.chunking.compressive.prediction.stored import (
    from_version_2,
    predictor_state,
    restored_predictor,
)
from hcm.chunking.compressive.search import Report, search
from hcm.chunking.compressive.segmentation.segmenter import Segmenter, restore_segmenter
from hcm.chunking.lattice import Lattice
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.matcher import Matcher
from hcm.chunking.rational.model import MAX_LENGTH
from hcm.core.alphabet import Corpus
from hcm.core.errors import NewerFormatError, check_flag, check_int
from hcm.core.locking import locked

_STATE_VERSION = 3


class _Inventory(Inventory):
    """Adds what the best parse needs, built when first used."""

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.lexicon)

    @cached_property
    def costs(self) -> np.ndarray:
        return -np.log(self.chain.probabilities)


class CompressiveHCM(ChunkModel):
    """Finds the chunks that give the shortest description of themselves and the data.

    It joins neighbours as HCM does, but sums over all parses, and deletes what no longer pays.
    It is deterministic, and has nothing to tune. It keeps no passage that occurs just once.

    Args:
        context: Predict from the chunks and the symbols before, backing off to shorter contexts.
            Without it, chunks are independent, and `memory` and `exclusive` do nothing.
        memory: Also predict from what the sequence being read has shown so far. Nothing of it is
            kept for the next sequence.
        exclusive: Try a code in which b never follows a once ab is a chunk, as in the paper's
            generator.
        max_length: No chunk gets more symbols than this. 1 gives the same predictor without chunks.
    """

    track_options: ClassVar = {"frozen": {"memory": False}, "adaptive": {"memory": True}}

    _inventory: _Inventory
    _chunks_alone: Chain
    _average: ModelAverage | None  # if there is none, the chunks predict alone
    _segmenter: Segmenter
    _progress = False

    def __init__(
        self,
        *,
        context: bool = True,
        memory: bool = True,
        exclusive: bool = True,
        max_length: int = 256,
    ) -> None:
        self.context = check_flag("context", context)
        self.memory = check_flag("memory", memory)
        self.exclusive = check_flag("exclusive", exclusive)
        self.max_length = check_int("max_length", max_length, 1, MAX_LENGTH)

    @locked
    def fit(
        self, data: Any, y: Any = None, *, alphabet: Any = None, progress: bool = False
    ) -> Self:
        """Learn from scratch, as every model does. `progress` shows the search on stderr."""
        self._progress = check_flag("progress", progress)
        return super().fit(data, alphabet=alphabet)

    def segment(self, seq: Any, *, length: float | None = None) -> Any:
        """Cut `seq` into word-like units, as tuples. Several sequences give a list of such lists.

        `length` is the units' mean length, if you know it. A symbol outside the alphabet stands
        alone.
        """
        return self._for_each(seq, lambda one: self._segmenter.segment(self._fitted(), one, length))

    def boundary_proba(self, seq: Any) -> Any:
        """For each place between two symbols, the probability that a word-like unit ends there."""
        return self._for_each(seq, lambda one: self._segmenter.boundary_proba(self._fitted(), one))

    @property
    def adaptation(self) -> str | None:
        """How it learns from a sequence as it reads it, if it does."""
        return "counts" if self.context and self.memory else None

    @property
    @locked
    def n_parameters(self) -> int:
        """A probability per chunk, and the weights and table entries that prediction uses."""
        return super().n_parameters + (self._average.predictor.n_parameters if self._average else 0)

    def _fit(self, corpus: Corpus) -> None:
        with _reporting(self._progress) as report:
            best = search(corpus, self.max_length, self.context and self.exclusive, report)
        atoms, chain = best.lexicon.atoms, best.chain()
        lexicon = Lexicon(atoms, best.lexicon.strings[atoms:], best.part_lists())
        parse = best.lattice.stretch(0, len(corpus.text)).best_parse(-np.log(chain.probabilities))
        self._inventory = _Inventory(lexicon, lexicon.count(parse), chain.probabilities)
        self._chunks_alone, self._average = chain, None
        if self.context:
            self._average = learn_predictor(best, self._inventory.chain, memory=self.memory)
        self._segmenter = Segmenter(lexicon, parse)

    def _parse(self, codes: np.ndarray) -> np.ndarray:
        return Lattice.of(self._inventory.matcher, codes).best_parse(self._inventory.costs)

    def _chain(self) -> Chain:
        self._fitted()
        return self._chunks_alone

    def _surprisal(self, codes: np.ndarray) -> np.ndarray:
        return self._surprisals([codes])[0]

    def _surprisals(self, sequences: list[np.ndarray]) -> list[np.ndarray]:
        if self._average:
            return self._average.surprisals(sequences)
        return [self._chunks_alone.surprisal(codes) for codes in sequences]

    def _predict_proba(self, codes: np.ndarray) -> np.ndarray:
        return (self._average or self._chunks_alone).predict_proba(codes)

    def _sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return (self._average or self._chunks_alone).sample(n, rng)

    def _cursor(self) -> Any:
        """Reads one sequence: `row()` is the next symbol's distribution, and `take(code)` reads it.

        A model that mixes this one with another samples through it.
        """
        return (self._average or self._chunks_alone).cursor()

    def _state(self) -> dict[str, Any]:
        state, chain, average = super()._state(), self._chunks_alone, self._average
        return {
            **state,
            "version": _STATE_VERSION,
            "chain": chain.context and chain.state(),
            "predictor": average and {"odds": average.odds, **predictor_state(average.predictor)},
            **self._segmenter.state(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        version = state.get("version", 1)
        if version > _STATE_VERSION:
            raise NewerFormatError("a later release saved this CompressiveHCM: upgrade hcm-bench")
        if version == 1:  # it predicted by a chain of chunks alone
            state = state | {"chain": state["predictor"], "predictor": None}
        if version == 2:
            state = state | {"predictor": state["ladder"] and from_version_2(state["ladder"])}
        super()._restore(state)
        plain, chain, stored = self._inventory, state["chain"], state["predictor"]
        self._inventory = _Inventory(plain.lexicon, plain.counts, plain.chain.probabilities)
        independent = self._inventory.chain
        self._chunks_alone = Chain.restored(chain, plain.lexicon.atoms) if chain else independent
        self._average = None
        if stored:
            predictor = restored_predictor(stored, independent)
            self._average = ModelAverage(self._chunks_alone, predictor, stored["odds"])
        self._segmenter = restore_segmenter(state, plain.lexicon)


@contextmanager
def _reporting(wanted: bool) -> Iterator[Report]:
    if not wanted:
        yield lambda _: None
        return
    from tqdm.auto import tqdm

    with tqdm(desc="CompressiveHCM", unit=" changes") as bar:

        def report(described: Description) -> None:
            bits = described.nats / np.log(2) / len(described.text)
            bar.set_postfix_str(f"{len(described.lexicon):,} chunks, {bits:.3f} bits a symbol")
            bar.update()

        yield report
