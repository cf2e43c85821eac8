"""The generator of section 3 of the paper: a known hierarchy of chunks."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from hcm.chunking.chain import Context
from hcm.chunking.chunk_model import ChunkModel, Inventory
from hcm.chunking.lexicon import Lexicon
from hcm.core.alphabet import (
    MAX_SYMBOLS,
    Alphabet,
    Corpus,
    Symbol,
    in_order,
    sort_key,
)
from hcm.core.errors import InputError, check_choice, check_float, check_int, check_seed
from hcm.core.sequences import as_sequence

EMPTY = 0
MARGIN = 0.003  # by which P(ab) exceeds P(a)·P(b)
MAX_CHUNKS = 250  # beyond about 330, the margins alone would add up to more than 1
JOINS = ("chunks", "atoms")  # what may be joined
_SWEEPS = 200


def most_joins(atoms: int, joins: str) -> int:
    """The greatest depth. Atoms other than the empty one make only so many different pairs."""
    return min((atoms - 1) ** 2, MAX_CHUNKS - atoms) if joins == "atoms" else MAX_CHUNKS - atoms


class Hierarchy(ChunkModel):
    """A source of sequences whose chunks and surprisal are known exactly.

    Make one with `random` or `from_chunks`. `Hierarchy()` draws five atoms independently.
    """

    def __init__(self) -> None:
        self._alphabet = Alphabet(range(5))
        self._inventory = Inventory(Lexicon(5), np.zeros(5, dtype=int))

    @classmethod
    def random(
        cls, depth: int = 5, *, atoms: int = 5, joins: str = "chunks", seed: int | None = None
    ) -> Self:
        """Join two chunks drawn at random, `depth` times. Atom 0 is empty, and never joined.

        With `joins="atoms"` every chunk is a pair of atoms, and any chunk may follow any other.
        """
        atoms = check_int("atoms", atoms, 2, MAX_CHUNKS)
        is_flat = check_choice("joins", joins, JOINS) == "atoms"
        depth = check_int("depth", depth, 0, most_joins(atoms, joins))
        rng = np.random.default_rng(check_seed(seed))
        strings: list[tuple[int, ...]] = [(atom,) for atom in range(atoms)]
        pairs: list[tuple[int, int]] = []
        while len(pairs) < depth:
            among = atoms if is_flat else len(strings)
            left, right = rng.integers(EMPTY + 1, among, size=2).tolist()
            if strings[left] + strings[right] not in strings:
                strings.append(strings[left] + strings[right])
                pairs.append((left, right))
        lexicon = Lexicon(atoms, strings[atoms:], pairs)
        probabilities = _constrained_dirichlet(atoms, pairs, rng)
        return cls._of(Alphabet(range(atoms)), lexicon, probabilities, [] if is_flat else pairs)

    @classmethod
    def from_chunks(cls, weights: Mapping[Any, float], *, alphabet: Any = None) -> Self:
        """Draw the given chunks independently, in proportion to their weights.

        A chunk is a string or a tuple of symbols: `Hierarchy.from_chunks({"ABC": 1, "D": 1})`.
        """
        given = {tuple(as_sequence(chunk)): weight for chunk, weight in dict(weights).items()}
        total = sum(check_float("a chunk's weight", weight, 0) for weight in given.values())
        if total == 0 or () in given:
            raise InputError("give at least one chunk with a weight above 0, and no empty chunk")
        found = sorted(in_order([symbol for chunk in given for symbol in chunk]), key=sort_key)
        symbols = Alphabet([*([] if alphabet is None else in_order(alphabet)), *found])
        shares = {tuple(symbols.encode(list(c)).tolist()): w / total for c, w in given.items()}
        lexicon = Lexicon(len(symbols), [string for string in shares if len(string) > 1])
        probabilities = np.array([shares.get(string, 0.0) for string in lexicon.strings])
        return cls._of(symbols, lexicon, probabilities, [])

    @classmethod
    def _of(
        cls,
        alphabet: Alphabet,
        lexicon: Lexicon,
        probabilities: np.ndarray,
        banned: Sequence[tuple[int, int]],
    ) -> Self:
        truth = cls()
        truth._alphabet = alphabet
        context = _without(banned, probabilities) if banned else None
        counts = np.zeros(len(lexicon), dtype=int)
        truth._inventory = Inventory(lexicon, counts, probabilities, context)
        return truth

    def fit(self, data: Any, y: Any = None, *, alphabet: Any = None) -> Self:
        """Learn nothing, since this is the truth. Only check that the symbols are its own."""
        self._fit(Corpus.of(data, alphabet))
        return self

    def _fit(self, corpus: Corpus) -> None:
        for symbol in corpus.alphabet.symbols:
            if symbol not in self._fitted().codes:
                raise InputError(f"symbol {symbol!r} is not in this Hierarchy's alphabet")

    def sample_labelled(
        self, n: int, *, seed: int | None = None
    ) -> tuple[list[Symbol], np.ndarray, np.ndarray]:
        """What `sample` draws, each symbol's chunk as an index into `chunks`, and its offset."""
        rng = np.random.default_rng(check_seed(seed))
        lexicon = self._inventory.lexicon
        drawn = self._inventory.chain.sample_chunks(check_int("n", n, 0, MAX_SYMBOLS), rng)
        lengths = lexicon.lengths[drawn]
        chunk = np.repeat(drawn, lengths)[:n].astype(np.int64)
        offset = np.arange(n) - np.repeat(lengths.cumsum() - lengths, lengths)[:n]
        return self._fitted().decode(lexicon.flat[lexicon.offsets[chunk] + offset]), chunk, offset

    def __sklearn_clone__(self) -> Self:
        """A truth is given, not learned, so its clone is the same truth."""
        return copy.copy(self)

    def __repr__(self) -> str:
        return f"<Hierarchy of {', '.join(map(str, self.chunks))}>"


def _without(banned: Sequence[tuple[int, int]], probabilities: np.ndarray) -> Context:
    """The chain that draws by `probabilities`, but never b directly after a for a banned ab."""
    size = len(probabilities)
    rows = np.tile(probabilities, (size, 1))
    rows[tuple(np.transpose(banned))] = 0
    backoff = np.append((rows == probabilities).all(axis=1), True).astype(float)
    before, after = np.nonzero(rows * (1 - backoff[:size, None]))
    return Context(backoff, before, after, rows[before, after] / rows.sum(axis=1)[before])


def _constrained_dirichlet(
    atoms: int, joins: Sequence[tuple[int, int]], rng: np.random.Generator
) -> np.ndarray:
    """Draw uniformly from the distributions where 0 is likeliest and every join has its margin.

    Rejection would take time exponential in the depth. This Metropolis sampler starts from the
    uniform distribution, and again and again shares out anew what two chunks hold between them.
    """
    size = atoms + len(joins)
    rules: list[list[tuple[int, int, int]]] = [[] for _ in range(size)]
    for whole, (left, right) in enumerate(joins, start=atoms):
        for chunk in {whole, left, right}:
            rules[chunk].append((whole, left, right))
    p = [1 / size] * size
    steps = _SWEEPS * size
    first = rng.integers(size, size=steps)
    second = (first + rng.integers(1, size, size=steps)) % size
    for i, j, share in zip(
        first.tolist(), second.tolist(), rng.random(steps).tolist(), strict=True
    ):
        before = p[i], p[j]
        p[i], p[j] = sum(before) * share, sum(before) * (1 - share)
        if p[EMPTY] < max(p) or any(
            p[w] <= p[a] * p[b] + MARGIN for w, a, b in rules[i] + rules[j]
        ):
            p[i], p[j] = before
    return np.array(p) / sum(p)
