"""A greedy parse and its pair counts, kept up to date as chunks are joined."""

import math

import numpy as np
from scipy.special import chdtrc

from hcm.chunking.lexicon import Lexicon
from hcm.chunking.rational import pair_counts, reparsing
from hcm.chunking.rational.pair_counts import Margin, Pair, PairCounts, Tally, Watch
from hcm.chunking.rational.reparsing import Entry, Node, Parse, Place, State
from hcm.chunking.trie import Codes
from hcm.core.alphabet import END, Corpus
from hcm.core.index import ABSENT, copy_index, grown, new_index

_FIRST_PAIRS = 1024  # for which there is room; a power of 2


class GreedyParse:
    """Owns the kernels' arrays, and enlarges them when a kernel runs out of room."""

    def __init__(self, corpus: Corpus, empty: int, min_count: int, max_length: int) -> None:
        text, atoms = corpus.text, len(corpus.alphabet)
        self._atoms, self._rules = atoms, (empty, max_length)
        nodes, pairs = atoms + 2 * max_length, _FIRST_PAIRS
        self._parse = parse = Parse(
            text=text,
            places=np.empty(len(text), Place),
            suffixes=np.empty(len(text), np.int32),
            scratch=np.empty(2 * len(text), np.int32),
            buckets=np.zeros((2, atoms + 2), np.int32),
            edges=new_index(nodes),
            nodes=np.zeros(nodes, Node),
            entries=np.zeros(nodes, Entry),
            lengths=np.ones(nodes, np.int32),
            state=np.zeros(1, State),
        )
        sizes = np.bincount(text + 1, minlength=atoms + 1)[1:]
        parse.nodes["low"][:atoms] = parse.nodes["high"][:atoms] = sizes.cumsum() - sizes
        parse.entries["node"][:atoms] = np.arange(atoms)
        parse.state["chunks"] = parse.state["nodes"] = atoms
        self._pairs = PairCounts(
            numbers=np.zeros(2 * pairs, np.int32),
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
        position = 0
        count_from = reparsing.count_atoms
        while (position := count_from(self._parse, self._pairs, position)) != ABSENT:
            self._make_room_for_pairs()

    def __len__(self) -> int:
        """The number of chunks, atoms included."""
        return int(self._parse.state["chunks"][0])

    def lexicon(self) -> Lexicon:
        parts = self._parse.entries[self._atoms : len(self)][["left", "right"]].tolist()
        strings: list[Codes] = [(atom,) for atom in range(self._atoms)]
        for left, right in parts:
            strings.append(strings[left] + strings[right])
        return Lexicon(self._atoms, strings[self._atoms :], parts)

    def shape(self) -> tuple[int, int]:
        """How many chunks begin a pair, and how many end one."""
        return int(self._tally["rows"]), int(self._tally["columns"])

    def counts(self) -> np.ndarray:
        """Of each chunk, which is the first of a pair wherever it occurs."""
        pairs = self._pairs.pairs[: self._tally["pairs"]]
        pairs = pairs[pairs["left"] != END]
        return np.bincount(pairs["left"], pairs["count"], len(self)).astype(np.int64)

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

    def join_most_frequent(self, critical: float, alpha: float, joins: int) -> bool:
        """Join the most frequent pair whose χ² is above `critical`. False if there is none.

        Of equally frequent pairs, that of the oldest chunks is taken. This is repeated, up to
        `joins` times, for as long as `rejects_independence(alpha)` is plainly true.
        """
        rules = len(self) + joins, -math.log(alpha), critical, *self._rules
        while True:
            reason = reparsing.join_pairs(self._parse, self._pairs, *rules)
            if reason == reparsing.NO_ROOM_FOR_PAIRS:
                self._make_room_for_pairs()
            elif reason == reparsing.NO_ROOM_FOR_CHUNKS:
                self._make_room_for_chunks()
            else:
                return reason == reparsing.DONE

    def _make_room_for_chunks(self) -> None:
        parse, table, size = self._parse, self._pairs, 2 * len(self._parse.nodes)
        larger = {
            name: grown(getattr(parse, name), size) for name in ("nodes", "entries", "lengths")
        }
        self._parse = parse._replace(edges=new_index(size), **larger)
        copy_index(parse.edges, self._parse.edges)
        larger = {name: grown(getattr(table, name), 2 * size) for name in ("margins", "fallen")}
        self._pairs = table._replace(**larger)

    def _make_room_for_pairs(self) -> None:
        table, size = self._pairs, 4 * len(self._pairs.pairs)
        names = ("pairs", "watch", "heap", "noted", "risen")
        larger = {name: grown(getattr(table, name), size) for name in names}
        self._pairs = table._replace(numbers=np.zeros(2 * size, np.int32), **larger)
        pair_counts.reindex(self._pairs)
