"""A Markov chain over chunks, read as a model of the next symbol.

Nobody sees where chunks end, so prediction sums over all parses of the past (the forward
algorithm). Every chunk model and the generator predict and sample through this file.

The naive twin is `prefix_probability` in tests/naive.py.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hcm.chunking.lexicon import Lexicon
from hcm.chunking.trie import Trie, build_trie
from hcm.core.index import ABSENT, find
from hcm.core.jit import lean_kernel
from hcm.core.storage import pack_array, unpack_array

# The chance that a symbol is noise, after which a chunk begins. It keeps probabilities above zero.
NOISE = 1e-12


class Context(NamedTuple):
    """P(c | b) = `backoff[b]` · P(c) + `weight[i]`, where `before[i]` is b and `after[i]` is c.

    `backoff` has one more entry than there are chunks: that b is the start of a sequence.
    """

    backoff: np.ndarray
    before: np.ndarray
    after: np.ndarray
    weight: np.ndarray


class _Forest(NamedTuple):
    """Root 0 holds every chunk, by P(c). Root b + 1 holds the chunks that b has a weight for."""

    trie: Trie
    chunk: np.ndarray  # the chunk that ends at each node
    ending: np.ndarray  # its weight
    onward: np.ndarray  # the weight of all that end further down
    child: np.ndarray  # first child
    sibling: np.ndarray
    backoff: np.ndarray


class _Open(NamedTuple):
    """The chunks that may be unfinished: a node and a weight each. Weight × `onward` sums to 1."""

    nodes: np.ndarray
    weights: np.ndarray
    live: np.ndarray  # how many there are
    ended: np.ndarray  # these two are scratch space, for the chunks that a symbol finishes
    ended_weight: np.ndarray

    @classmethod
    def at_start(cls, forest: _Forest) -> "_Open":
        size, start = len(forest.ending), len(forest.backoff) - 1
        nodes, weights = np.empty(size, np.int64), np.empty(size)
        nodes[0], weights[0], nodes[1], weights[1] = 0, forest.backoff[start], start + 1, 1.0
        return cls(nodes, weights, np.array([2]), np.empty(start, np.int64), np.zeros(start))


class ChainCursor:
    """Reads one sequence a symbol at a time, for a caller that draws the symbols itself."""

    def __init__(self, chain: "Chain") -> None:
        self._forest, self._atoms = chain._forest, chain.lexicon.atoms
        self._open = _Open.at_start(self._forest)

    def row(self) -> np.ndarray:
        """The distribution of the next symbol."""
        row = np.empty(self._atoms)
        _spread(self._forest, self._open, row)
        return row

    def take(self, code: int) -> None:
        codes, no_rows = np.array([code], np.int32), np.empty((0, self._atoms))
        _forward(self._forest, self._open, codes, no_rows, np.empty(1))


class Chain:
    """Chunks that follow each other independently, or according to `context`."""

    def __init__(
        self, lexicon: Lexicon, probabilities: np.ndarray, context: Context | None = None
    ) -> None:
        self.lexicon, self.context = lexicon, context
        self.probabilities = np.asarray(probabilities, dtype=float)
        given: Any = context or (np.ones(len(lexicon) + 1), [], [], [])
        backoff, before, after, weight = (
            np.asarray(array, dtype=dtype)
            for array, dtype in zip(given, (float, np.int64, np.int64, float), strict=True)
        )
        order = np.argsort(before, kind="stable")
        self._context = Context(backoff, before[order], after[order], weight[order])
        totals = backoff + np.bincount(before, weight, minlength=len(lexicon) + 1)
        if not (
            self.probabilities.shape == (len(lexicon),)
            and backoff.shape == (len(lexicon) + 1,)
            and len(after) == len(before)
            and np.all((after >= 0) & (after < len(lexicon)))
            and all(np.all(array >= 0) for array in (self.probabilities, backoff, weight))
            and np.abs(np.append(totals, self.probabilities.sum()) - 1).max() < 1e-6
        ):
            raise ValueError("the chunks' probabilities are not distributions over the lexicon")

    def chances(self, codes: np.ndarray) -> np.ndarray:
        """The probability of each symbol, given those before it."""
        chances, no_rows = np.empty(len(codes)), np.empty((0, self.lexicon.atoms))
        _forward(self._forest, _Open.at_start(self._forest), codes, no_rows, chances)
        return chances

    def surprisal(self, codes: np.ndarray) -> np.ndarray:
        chances = self.chances(codes)
        return np.negative(np.log2(chances, out=chances), out=chances)

    def predict_proba(self, codes: np.ndarray) -> np.ndarray:
        rows = np.empty((len(codes), self.lexicon.atoms))
        _forward(self._forest, _Open.at_start(self._forest), codes, rows, np.empty(len(codes)))
        return rows

    def cursor(self) -> ChainCursor:
        return ChainCursor(self)

    def sample_chunks(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """The numbers of as many chunks as it takes to hold `n` symbols."""
        rows = np.searchsorted(self._context.before, np.arange(len(self.lexicon) + 2))
        chunks = np.empty(n, dtype=np.int32)
        cumulative = self.probabilities.cumsum()
        size = _draw(self._context, rows, cumulative, self.lexicon.lengths, rng.random(n), chunks)
        return chunks[:size]

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        codes = np.empty(n, dtype=np.int32)
        _write_out(self.sample_chunks(n, rng), self.lexicon.flat, self.lexicon.offsets, codes)
        return codes

    def state(self) -> dict[str, Any]:
        """An exact form for JSON, of a chain that has a context."""
        assert self.context is not None
        arrays = {"probabilities": self.probabilities, **self.context._asdict()}
        units = [list(string) for string in self.lexicon.strings[self.lexicon.atoms :]]
        return {"units": units, **{name: pack_array(array) for name, array in arrays.items()}}

    @classmethod
    def restored(cls, state: dict[str, Any], atoms: int) -> "Chain":
        context = Context(*(unpack_array(state[name]) for name in Context._fields))
        return cls(Lexicon(atoms, state["units"]), unpack_array(state["probabilities"]), context)

    @cached_property
    def _forest(self) -> _Forest:
        size, context = len(self.lexicon), self._context
        # The closing entry, of weight 0, gives the start of a sequence its root.
        chunks = np.concatenate([np.arange(size), context.after, [0]])
        roots = np.concatenate([np.zeros(size, dtype=int), context.before + 1, [size + 2]])
        weights = np.concatenate([self.probabilities, context.weight, [0.0]])
        trie = build_trie(self.lexicon.flat, self.lexicon.offsets, chunks, roots)
        ending = weights[trie.entry]  # ABSENT picks the closing entry
        links = [np.full(len(ending), ABSENT, dtype=np.int32) for _ in range(2)]
        forest = _Forest(
            trie, chunks[trie.entry], ending, np.zeros_like(ending), links[0], links[1],
            context.backoff,
        )  # fmt: skip
        _sum_subtrees(forest)
        return forest


@lean_kernel
def _sum_subtrees(forest: _Forest) -> None:
    """Fill in `onward`, and link each node's children."""
    for node in range(len(forest.ending) - 1, -1, -1):
        parent = forest.trie.parent[node]
        if parent != ABSENT:
            forest.onward[parent] += forest.ending[node] + forest.onward[node]
            forest.sibling[node], forest.child[parent] = forest.child[parent], node


@lean_kernel
def _spread(forest: _Forest, unfinished: _Open, row: np.ndarray) -> None:
    """Write the distribution of the next symbol."""
    for symbol in range(len(row)):
        row[symbol] = NOISE / len(row)
    for i in range(unfinished.live[0]):
        weight, child = unfinished.weights[i] * (1 - NOISE), forest.child[unfinished.nodes[i]]
        while child != ABSENT:
            row[forest.trie.symbol[child]] += weight * (forest.ending[child] + forest.onward[child])
            child = forest.sibling[child]


@lean_kernel
def _forward(
    forest: _Forest, unfinished: _Open, codes: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    """Read on, and write each code's probability. If `rows` has rows, they get distributions."""
    edges, ending, onward = forest.trie.edges, forest.ending, forest.onward
    nodes, weights, live, ended, ended_weight = unfinished
    noise = NOISE / rows.shape[1]
    for t, code in enumerate(codes):
        if len(rows):
            _spread(forest, unfinished, rows[t])
        total, kept, finished = noise, 0, 0
        for i in range(live[0]):
            weight = weights[i] * (1 - NOISE)
            node = find(edges, nodes[i], code)
            if node == ABSENT:
                continue
            total += weight * (ending[node] + onward[node])
            if weight * ending[node] > 0:
                if ended_weight[forest.chunk[node]] == 0:
                    ended[finished] = forest.chunk[node]
                    finished += 1
                ended_weight[forest.chunk[node]] += weight * ending[node]
            if onward[node] > 0:
                nodes[kept], weights[kept] = node, weight
                kept += 1
        afresh = noise
        for i in range(finished):
            chunk = ended[i]
            afresh += ended_weight[chunk] * forest.backoff[chunk]
            if onward[chunk + 1] > 0:
                nodes[kept], weights[kept] = chunk + 1, ended_weight[chunk]
                kept += 1
            ended_weight[chunk] = 0
        nodes[kept], weights[kept], live[0] = 0, afresh, kept + 1
        for i in range(kept + 1):
            weights[i] /= total
        out[t] = min(total, 1.0)


@lean_kernel
def _draw(
    context: Context,
    rows: np.ndarray,
    cumulative: np.ndarray,
    lengths: np.ndarray,
    uniform: np.ndarray,
    out: np.ndarray,
) -> int:
    """Draw chunks, one for each uniform number, until they hold `len(out)` symbols."""
    chunk, size, symbols = len(lengths), 0, 0
    while symbols < len(out):
        left = uniform[size] - context.backoff[chunk]
        if left < 0 or rows[chunk] == rows[chunk + 1]:
            target = min(uniform[size] / context.backoff[chunk], 1 - 1e-15) * cumulative[-1]
            chunk, high = 0, len(lengths) - 1
            while chunk < high:
                middle = (chunk + high) // 2
                chunk, high = (
                    (middle + 1, high) if cumulative[middle] <= target else (chunk, middle)
                )
        else:
            i, last = rows[chunk], rows[chunk + 1] - 1
            while i < last and left >= context.weight[i]:
                left -= context.weight[i]
                i += 1
            chunk = context.after[i]
        out[size] = chunk
        size, symbols = size + 1, symbols + lengths[chunk]
    return size


@lean_kernel
def _write_out(chunks: np.ndarray, flat: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    """Spell the chunks out, as far as `out` reaches."""
    size = 0
    for chunk in chunks:
        for i in range(offsets[chunk], min(offsets[chunk + 1], offsets[chunk] + len(out) - size)):
            out[size] = flat[i]
            size += 1
