"""A greedy parse and its pair counts, kept up to date as chunks are joined."""

import numpy as np
from scipy.special import chdtrc

from hcm.chunking.rational import pair_counts, reparsing
from hcm.chunking.rational.pair_counts import Margin, Pair, PairCounts, Tally, Watch
from hcm.chunking.rational.reparsing import Node, Parse, Place, Sizes
from hcm.chunking.trie import Codes
from hcm.core.alphabet import Corpus
from hcm.core.index import ABSENT, copy_index, grown, new_index


def _grown_index(old: np.ndarray, entries: int) -> np.ndarray:
    new = new_index(entries)
    copy_index(old, new)
    return new


class GreedyParse:
    """Owns the kernels' arrays, and enlarges them when a kernel runs out of room."""

    def __init__(self, corpus: Corpus, empty: int, min_count: int, max_length: int) -> None:
        text, atoms = corpus.text, len(corpus.alphabet)
        self.strings: list[Codes] = [(atom,) for atom in range(atoms)]
        self.parts: list[Codes] = []
        self._rules = (empty, max_length)
        nodes, pairs = atoms + 2 * max_length, 1024
        self._parse = Parse(
            text=text,
            places=np.empty(len(text), Place),
            suffixes=np.empty(len(text), np.int32),
            scratch=np.empty(2 * len(text), np.int32),
            buckets=np.zeros((2, atoms + 2), np.int32),
            edges=new_index(2 * nodes),
            nodes=np.zeros(nodes, Node),
            node_of=np.zeros(nodes, np.int32),
            lengths=np.zeros(nodes, np.int32),
            sizes=np.zeros(1, Sizes),
        )
        self._pairs = PairCounts(
            numbers=new_index(pairs),
            pairs=np.zeros(pairs, Pair),
            watch=np.zeros(pairs, Watch),
            heap=np.zeros(pairs, np.int32),
            noted=np.zeros(pairs, np.int32),
            risen=np.zeros(pairs, np.int32),
            margins=np.zeros(2 * nodes, Margin),
            fallen=np.zeros(2 * nodes, np.int32),
            tally=np.zeros(1, Tally),
        )
        self._tally = self._pairs.tally[0]
        self._tally["min_count"] = min(min_count, len(text))
        reparsing.start(self._parse, atoms)
        position = 1
        count_from = reparsing.count_atoms
        while (position := count_from(self._parse, self._pairs, position)) != ABSENT:
            self._make_room_for_pairs()

    def shape(self) -> tuple[int, int]:
        """How many chunks begin a pair, and how many end one."""
        return int(self._tally["rows"]), int(self._tally["columns"])

    def counts(self) -> np.ndarray:
        chunks = self._parse.places["chunk"]
        return np.bincount(chunks[chunks >= 0], minlength=len(self.strings))

    def rejects_independence(self, alpha: float) -> bool:
        """The χ² test of the whole table, with (rows - 1)(columns - 1) degrees of freedom."""
        rows, columns = self.shape()

        def rejects() -> bool:
            chi_squared = self._tally["total"] * (self._tally["bound"] - 1)
            return chi_squared > 0 and chdtrc((rows - 1) * (columns - 1), chi_squared) < alpha

        if min(rows, columns) < 2:
            return False
        if rejects():  # by a lower bound of χ², so only a rejection is final
            return True
        pair_counts.tighten_bound(self._pairs)
        return rejects()

    def most_frequent_dependent_pair(self, critical: float) -> int | None:
        """Of equally frequent pairs, the one of the oldest chunks. It must be joined next."""
        pair = pair_counts.best_pair(self._pairs, self._parse.lengths, critical, *self._rules)
        return None if pair == ABSENT else pair

    def join(self, pair: int) -> None:
        left, right = self._pairs.pairs.item(pair)[:2]
        self.strings.append(self.strings[left] + self.strings[right])
        self.parts.append((left, right))
        if self._parse.sizes[0]["nodes"] + len(self.strings[right]) > len(self._parse.nodes):
            self._make_room_for_chunks()
        cursor = ABSENT
        while (cursor := reparsing.join(self._parse, self._pairs, pair, cursor)) != ABSENT:
            self._make_room_for_pairs()

    def _make_room_for_chunks(self) -> None:
        parse, table, size = self._parse, self._pairs, 2 * len(self._parse.nodes)
        larger = {
            name: grown(getattr(parse, name), size) for name in ("nodes", "node_of", "lengths")
        }
        self._parse = parse._replace(edges=_grown_index(parse.edges, 2 * size), **larger)
        larger = {name: grown(getattr(table, name), 2 * size) for name in ("margins", "fallen")}
        self._pairs = table._replace(**larger)

    def _make_room_for_pairs(self) -> None:
        table, size = self._pairs, 2 * len(self._pairs.pairs)
        names = ("pairs", "watch", "heap", "noted", "risen")
        larger = {name: grown(getattr(table, name), size) for name in names}
        self._pairs = table._replace(numbers=_grown_index(table.numbers, size), **larger)
