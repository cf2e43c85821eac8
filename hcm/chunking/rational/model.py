"""The rational learner: the ideal observer of section 2 of the paper."""

import math

from hcm.chunking.chunk_model import ChunkModel, Inventory
from hcm.chunking.independence import CORRECTIONS, pair_critical_value
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.rational.greedy_parse import GreedyParse
from hcm.core.alphabet import Corpus, Symbol, as_symbol
from hcm.core.errors import check_choice, check_float, check_int

MAX_LENGTH = 10_000  # the most that a learner's `max_length` may be


class RationalHCM(ChunkModel):
    """Joins the most frequent pair of dependent neighbours, until neighbours are independent.

    Args:
        alpha: The level of both χ² tests.
        correction: "bonferroni" divides the level of the pair test by the number of possible pairs.
        min_count: A pair must occur more often than this to be joined.
        max_chunks: Stop at this many chunks, atoms included.
        max_length: No chunk gets more symbols than this.
        empty: A symbol that is never joined, as 0 is in the paper.
    """

    def __init__(
        self,
        *,
        alpha: float = 0.05,
        correction: str | None = None,
        min_count: int = 5,
        max_chunks: int | None = None,
        max_length: int = 256,
        empty: Symbol | None = None,
    ) -> None:
        self.alpha = check_float("alpha", alpha, 0, 1, ends="()")
        self.correction = check_choice("correction", correction, CORRECTIONS)
        self.min_count = check_int("min_count", min_count, 0)
        self.max_chunks = None if max_chunks is None else check_int("max_chunks", max_chunks, 1)
        self.max_length = check_int("max_length", max_length, 1, MAX_LENGTH)
        self.empty = None if empty is None else as_symbol(empty)

    def _fit(self, corpus: Corpus) -> None:
        empty = corpus.alphabet.code_or_end(self.empty)
        # The greedy parse, with the counts of its chunks (M) and pairs (T).
        parse = GreedyParse(corpus, empty, self.min_count, self.max_length)

        while self.max_chunks is None or len(parse.strings) < self.max_chunks:
            if not parse.rejects_independence(self.alpha):
                break  # the chunks follow each other independently
            tests = math.prod(parse.shape()) if self.correction else 1
            pair = parse.most_frequent_dependent_pair(pair_critical_value(self.alpha / tests))
            if pair is None:
                break
            parse.join(pair)

        atoms = len(corpus.alphabet)
        lexicon = Lexicon(atoms, parse.strings[atoms:], parse.parts)
        self._inventory = Inventory(lexicon, parse.counts())
