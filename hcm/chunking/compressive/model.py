"""The compressive learner: it keeps a chunk only if that shortens the description of the data."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from hcm.chunking.chain import Chain
from hcm.chunking.chunk_model import ChunkModel, Inventory
from hcm.chunking.compressive.batch_search import search_in_batches
from hcm.chunking.compressive.context import chain_with_context, pack_chain, unpack_chain
from hcm.chunking.compressive.description import Description
from hcm.chunking.compressive.exclusive import affordable
from hcm.chunking.compressive.local_search import LocalSearch
from hcm.chunking.compressive.words import Words
from hcm.chunking.lattice import Lattice
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.matcher import Matcher
from hcm.chunking.rational.model import MAX_LENGTH, RationalHCM
from hcm.core.alphabet import END, Corpus, Symbol, as_sequence, as_symbol
from hcm.core.errors import check_flag, check_int
from hcm.core.storage import pack_array, unpack_array

Report = Callable[[Description], None]

_FIRST_JOINS = 1000  # the most that the rational learner makes for a start
_SHORT_TEXT = 200_000  # symbols up to which a second search starts from the atoms
_SMALL_LEXICON = 60  # longer chunks up to which changes are tried one at a time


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
    It is deterministic, and has nothing to tune.

    Args:
        context: Predict a chunk from the one before it, if that pays on held-out training data.
        max_length: No chunk gets more symbols than this.
    """

    _inventory: _Inventory
    _predictor: Chain
    _words: Words | np.ndarray  # until they are needed, the parse that they are learned from
    _progress = False

    def __init__(self, *, context: bool = True, max_length: int = 256) -> None:
        self.context = check_flag("context", context)
        self.max_length = check_int("max_length", max_length, 1, MAX_LENGTH)

    def fit(self, data: Any, *, alphabet: Any = None, progress: bool = False) -> Self:
        """Learn from scratch, as every model does. `progress` shows the search on stderr."""
        self._progress = check_flag("progress", progress)
        return super().fit(data, alphabet=alphabet)

    def segment(self, seq: Any) -> list[tuple[Symbol, ...]]:
        """Cut `seq` into word-like units. A symbol outside the alphabet stands alone."""
        seq, alphabet = as_sequence(seq), self._fitted()
        codes = alphabet.lookup(seq)
        symbols = alphabet.decode(codes)
        for i in np.flatnonzero(codes == END):
            symbols[i] = as_symbol(seq[i])
        ends = self._learned_words().ends(codes)
        return [tuple(symbols[start:stop]) for start, stop in pairwise([0, *ends])]

    def _fit(self, corpus: Corpus) -> None:
        with _reporting(self._progress) as report:
            best = self._search(corpus, report)
        atoms, chain = best.lexicon.atoms, best.chain()
        lexicon = Lexicon(atoms, best.lexicon.strings[atoms:], best.part_lists())
        parse = best.lattice.stretch(0, len(corpus.text)).best_parse(-np.log(chain.probabilities))
        self._inventory = _Inventory(lexicon, lexicon.count(parse), chain.probabilities)
        self._predictor = (self.context and chain_with_context(best)) or chain
        self._words = parse

    def _learned_words(self) -> Words:
        if not isinstance(self._words, Words):
            self._words = Words.learn(self._inventory.lexicon, self._words)
        return self._words

    def _search(self, corpus: Corpus, report: Report) -> Description:
        atoms, text = len(corpus.alphabet), corpus.text
        rational = RationalHCM(
            correction="bonferroni", max_chunks=atoms + _FIRST_JOINS, max_length=self.max_length
        )
        inventory = rational.fit(corpus)._learned()
        starts = [Description(text, inventory.lexicon, inventory.counts + 1.0)]
        if len(text) <= _SHORT_TEXT:
            starts.append(_unchunked(corpus))
        found = [search_in_batches(start, self.max_length, report) for start in starts]

        best = _shortest(found)
        if atoms < len(best.lexicon) <= atoms + 2 * _SMALL_LEXICON:
            found.append(_unchunked(corpus))  # joins by frequency can all be off by one symbol
        local = LocalSearch(self.max_length, budget=30_000_000 + 40 * len(text))
        for start in found:
            if len(start.lexicon) <= atoms + _SMALL_LEXICON:
                report(best := _shortest([best, local.descend(start)]))
        if self.context and atoms < len(best.lexicon) <= _SMALL_LEXICON and affordable(best):
            report(best := _shortest([best, local.descend_exclusive(best)]))
        return best

    def _parse(self, codes: np.ndarray) -> np.ndarray:
        return Lattice.of(self._inventory.matcher, codes).best_parse(self._inventory.costs)

    def _chain(self) -> Chain:
        self._fitted()
        return self._predictor

    def _state(self) -> dict[str, Any]:
        state = super()._state()
        own = self._predictor.context is not None
        words = self._learned_words()
        return {
            **state,
            "predictor": pack_chain(self._predictor) if own else None,
            "words": [list(word) for word in words.lexicon.strings[words.lexicon.atoms :]],
            "reliability": pack_array(words.reliability),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        plain, packed = self._inventory, state["predictor"]
        self._inventory = _Inventory(plain.lexicon, plain.counts, plain.chain.probabilities)
        atoms = plain.lexicon.atoms
        self._predictor = unpack_chain(packed, atoms) if packed else self._inventory.chain
        self._words = Words(Lexicon(atoms, state["words"]), unpack_array(state["reliability"]))


def _unchunked(corpus: Corpus) -> Description:
    lexicon = Lexicon(len(corpus.alphabet))
    return Description(corpus.text, lexicon, lexicon.count(corpus.text) + 1.0)


def _shortest(descriptions: Iterable[Description]) -> Description:
    return min(descriptions, key=lambda described: described.nats)


@contextmanager
def _reporting(wanted: bool) -> Iterator[Report]:
    if not wanted:
        yield lambda _: None
        return
    from tqdm.auto import tqdm

    with tqdm(desc="CompressiveHCM", unit=" rounds") as bar:

        def report(described: Description) -> None:
            bits = described.nats / np.log(2) / len(described.text)
            bar.set_postfix_str(f"{len(described.lexicon):,} chunks, {bits:.3f} bits a symbol")
            bar.update()

        yield report
