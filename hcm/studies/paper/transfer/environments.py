"""The environments between which a learner is moved, and how much they have in common."""

from collections.abc import Collection

import numpy as np

from hcm.core.alphabet import Symbol
from hcm.data.generators.hierarchy import Hierarchy

_ATOMS = (1, 2, 3, 4)  # of the random pairs
Strings = Collection[tuple[Symbol, ...]]


def environment(chunks: Strings, alphabet: list[Symbol], seed: int | None = None) -> Hierarchy:
    """Draws the chunks and their symbols: equally often, or with a seed by Dirichlet weights."""
    strings = list(dict.fromkeys([*((symbol,) for chunk in chunks for symbol in chunk), *chunks]))
    weights = np.ones(len(strings))
    if seed is not None:
        weights = np.random.default_rng(seed).dirichlet(weights)
    return Hierarchy.from_chunks(dict(zip(strings, weights, strict=True)), alphabet=alphabet)


def related_pair(depth: int, seed: int) -> tuple[Hierarchy, Hierarchy]:
    """Two hierarchies of `depth` joins, of which the first 0 to `depth` are the same.

    Independent hierarchies would seldom share a chunk. Each has its own flat Dirichlet weights.
    """
    rng = np.random.default_rng(seed)

    def grown(strings: list[tuple[int, ...]], joins: int) -> list[tuple[int, ...]]:
        strings = list(strings)
        while len(strings) < len(_ATOMS) + joins:
            left, right = rng.integers(len(strings), size=2)
            if strings[left] + strings[right] not in strings:
                strings.append(strings[left] + strings[right])
        return strings

    def weighted(strings: list[tuple[int, ...]]) -> Hierarchy:
        weights = rng.dirichlet(np.ones(len(strings)))
        return Hierarchy.from_chunks(dict(zip(strings, weights, strict=True)))

    shared = grown([(atom,) for atom in _ATOMS], int(rng.integers(depth + 1)))
    return weighted(grown(shared, depth)), weighted(grown(shared, depth))


def overlap(known: Strings, truth: Hierarchy) -> float:
    """The share of the symbols of `truth` that it draws as part of a chunk in `known`."""
    sizes = {chunk.symbols: len(chunk) * chunk.probability for chunk in truth.chunks}
    return sum(size for string, size in sizes.items() if string in known) / sum(sizes.values())
