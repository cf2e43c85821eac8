"""The learner of chunks that vary.

`search` finds the templates, `parser` parses with them, `hierarchy` makes chunks of them,
`predictor` predicts, and `words` cuts word-like units.
"""

from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from hcm.chunking.chunk_model import Chunk, ChunkModel
from hcm.chunking.flexible.alignment import ranges
from hcm.chunking.flexible.hierarchy import Hierarchy, entries_of, places_of, spelling
from hcm.chunking.flexible.parser import Coding, Parser
from hcm.chunking.flexible.predictor import Predictor
from hcm.chunking.flexible.search import search
from hcm.chunking.flexible.words import MOST_SYMBOLS, Phrases, Words, learn_units, restore_units
from hcm.chunking.occurrences import Finder, Spans
from hcm.chunking.rational.model import MAX_LENGTH
from hcm.core.alphabet import END, Corpus, Symbol, as_symbol
from hcm.core.errors import NewerFormatError, check_flag, check_int
from hcm.core.locking import locked
from hcm.core.sequences import Symbols

_STATE_VERSION = 1
_SEARCHED, _STRETCH = 60_000, 2000  # the most symbols that the search reads, and how many in a row


class FlexibleHCM(ChunkModel):
    """Finds chunks whose occurrences may have errors, repeats (`b+`) and slots (`[b|d]`).

    What is in no chunk is background, which `parse` gives as single symbols. It is deterministic,
    and has nothing to tune.

    Args:
        context: Also predict from counts of what follows the last symbols. Without it the chunks
            are the same, the fit is faster, and `memory` does nothing.
        memory: Also predict from what the sequence being read has shown so far. Nothing of it is
            kept for the next sequence, and the chunks are the same either way.
        max_length: No chunk gets more places than this. A place that repeats counts once.
    """

    track_options: ClassVar = {"frozen": {"memory": False}, "adaptive": {"memory": True}}

    _hierarchy: Hierarchy
    _listed: list[Chunk]
    _predictor: Predictor
    _words: Phrases | Words | np.ndarray  # or the text to learn them from when first needed

    def __init__(self, *, context: bool = True, memory: bool = True, max_length: int = 256) -> None:
        self.context = check_flag("context", context)
        self.memory = check_flag("memory", memory)
        self.max_length = check_int("max_length", max_length, 1, MAX_LENGTH)

    def segment(self, seq: Any) -> Any:
        """Cut `seq` into word-like units, as tuples. Several sequences give a list of such lists.

        A symbol outside the alphabet stands alone.
        """
        return self._for_each(seq, self._units_in)

    @property
    def adaptation(self) -> str | None:
        """How it learns from a sequence as it reads."""
        return "counts" if self.context and self.memory else None

    @property
    @locked
    def n_parameters(self) -> int:
        """The probabilities, weights and table entries that prediction uses."""
        self._fitted()
        return self._predictor.n_parameters

    def _fit(self, corpus: Corpus) -> None:
        sample, size = _sample_of(corpus.text), len(corpus.alphabet)
        coding = Coding.of(sample, size)
        alignment, levels = search(coding(sample), coding.atoms, self.max_length)

        # No two chunks may have the same usual spelling, so the rarer one goes.
        spellings = [spelling(places) for places in places_of(alignment, sample, corpus.alphabet)]
        commonest = {spellings[k]: k for k in np.argsort(alignment.uses, kind="stable")}
        alignment = alignment.without(~np.isin(np.arange(len(spellings)), [*commonest.values()]))

        entries = entries_of(places_of(alignment, sample, corpus.alphabet), size)
        parser = Parser.of(coding, alignment, levels)
        self._hierarchy = Hierarchy.counted(parser, entries, corpus.text)
        self._listed = self._hierarchy.chunks(corpus.alphabet)
        if self.context:
            options = self.max_length, self.memory
            self._predictor = Predictor.learn(corpus.text, sample, alignment, coding, *options)
        else:
            self._predictor = Predictor.of_templates(corpus.text, alignment, coding)
        self._words = np.append(corpus.text[:-1][:MOST_SYMBOLS], np.int32(END))

    def _chunks(self) -> list[Chunk]:
        return self._listed

    def _spans(self, codes: np.ndarray) -> Spans:
        self._fitted()
        return self._hierarchy.spans(codes)

    def _finder(self) -> Finder:
        self._fitted()
        return self._hierarchy

    def _learned_words(self) -> Phrases | Words:
        if isinstance(self._words, np.ndarray):
            self._words = learn_units(self._hierarchy.parser, self._words)
        return self._words

    def _units_in(self, seq: Symbols) -> list[tuple[Symbol, ...]]:
        codes = self._fitted().lookup(seq)
        if not len(codes):
            return []
        symbols = self._fitted().decode(codes)
        for i in np.flatnonzero(codes == END):
            symbols[i] = as_symbol(seq[i])
        cuts = np.flatnonzero(self._learned_words().cuts(codes)) + 1
        return [tuple(symbols[a:b]) for a, b in pairwise([0, *cuts.tolist(), len(codes)])]

    def _surprisal(self, codes: np.ndarray) -> np.ndarray:
        return self._surprisals([codes])[0]

    def _surprisals(self, sequences: list[np.ndarray]) -> list[np.ndarray]:
        return self._predictor.surprisals(sequences)

    def _predict_proba(self, codes: np.ndarray) -> np.ndarray:
        return self._predictor.predict_proba(codes)

    def _sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return self._predictor.sample(n, rng)

    @locked
    def __getstate__(self) -> dict[str, Any]:
        """Learn the words first, so that a pickle does not hold the training text."""
        if self._alphabet is not None:
            self._learned_words()
        return dict(vars(self))

    def _state(self) -> dict[str, Any]:
        self._fitted()
        return {
            "version": _STATE_VERSION,
            **self._hierarchy.state(),
            "predictor": self._predictor.state(),
            "words": self._learned_words().state(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        if check_int("the version", state["version"], 1) > _STATE_VERSION:
            raise NewerFormatError("a later release saved this FlexibleHCM: upgrade hcm-bench")
        self._hierarchy = Hierarchy.restored(state, len(self._fitted()))
        self._listed = self._hierarchy.chunks(self._fitted())
        self._predictor = Predictor.restored(state["predictor"], self._hierarchy.parser.coding)
        self._words = restore_units(state["words"], self._hierarchy.parser)


def _sample_of(text: np.ndarray) -> np.ndarray:
    """All of a text, or stretches from all over a long one, with END after each."""
    if len(text) <= _SEARCHED:
        return text
    starts = np.linspace(0, len(text) - _STRETCH, _SEARCHED // _STRETCH).astype(np.int64)
    sample = text[ranges(starts, starts + _STRETCH)[0]]
    sample[_STRETCH - 1 :: _STRETCH] = END
    return sample[(sample != END) | (np.roll(sample, 1) != END)]
