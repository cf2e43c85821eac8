"""The rational learner: the ideal observer of section 2 of the paper."""

import math

from hcm.chunking.chunk_model import ChunkModel, Inventory
from hcm.chunking.independence import CORRECTIONS, pair_critical_value
from hcm.chunking.rational.greedy_parse import GreedyParse
from hcm.core.alphabet import Corpus, Symbol, as_symbol
from hcm.core.errors import check_choice, check_float, check_int

MAX_LENGTH = 10_000  # the most that a learner's `max_length` may be
_JOINS = 100  # that compiled code makes in one go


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

        while (room := (self.max_chunks or math.inf) - len(parse)) > 0:
            if not parse.rejects_independence(self.alpha):
                break  # the chunks follow each other independently
            tests = math.prod(parse.shape()) if self.correction else 1
            joins = 1 if self.correction else int(min(room, _JOINS))  # each changes `tests`
            critical = pair_critical_value(self.alpha / tests)
            if not parse.join_most_frequent(critical, self.alpha, joins):
                break  # no pair passes its test

        self._inventory = Inventory(parse.lexicon(), parse.counts())
