"""Prefix trees over strings of codes.

The naive twin is `greedy_parse` in tests/naive.py.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from hcm.core.index import ABSENT, find, find_or_put, new_index
from hcm.core.jit import lean_kernel

Codes = tuple[int, ...]


class Trie(NamedTuple):
    """One or more trees. The roots are the first nodes, and a child comes after its parent."""

    edges: np.ndarray  # (node, symbol) -> child
    parent: np.ndarray
    symbol: np.ndarray
    entry: np.ndarray  # the index of the string that ends at each node, or ABSENT


def flatten(strings: Sequence[Codes]) -> tuple[np.ndarray, np.ndarray]:
    """The strings end to end, and the offsets between which each lies."""
    offsets = np.zeros(len(strings) + 1, dtype=np.int64)
    np.cumsum(np.fromiter(map(len, strings), np.int64, len(strings)), out=offsets[1:])
    return np.fromiter(chain.from_iterable(strings), np.int32, offsets[-1]), offsets


def build_trie(
    flat: np.ndarray, offsets: np.ndarray, strings: np.ndarray, roots: np.ndarray
) -> Trie:
    """Hang string `strings[i]` of `flatten`'s result from root `roots[i]`, as entry i."""
    first = int(roots.max()) + 1
    most = first + int(np.diff(offsets)[strings].sum())
    trie = Trie(new_index(most), *(np.full(most, ABSENT, dtype=np.int32) for _ in range(3)))
    size = _insert(trie, flat, offsets, strings.astype(np.int64), roots.astype(np.int64), first)
    return Trie(trie.edges, trie.parent[:size], trie.symbol[:size], trie.entry[:size])


@lean_kernel
def _insert(
    trie: Trie,
    flat: np.ndarray,
    offsets: np.ndarray,
    strings: np.ndarray,
    roots: np.ndarray,
    size: int,
) -> int:
    """Add the strings to a trie that has `size` nodes, and return its new size."""
    for entry, string in enumerate(strings):
        node = roots[entry]
        for symbol in flat[offsets[string] : offsets[string + 1]]:
            child = find_or_put(trie.edges, node, symbol, size)
            if child == size:
                trie.parent[child], trie.symbol[child] = node, symbol
                size += 1
            node = child
        trie.entry[node] = entry
    return size


@lean_kernel
def parse_longest_first(trie: Trie, text: np.ndarray, out: np.ndarray) -> int:
    """Write the greedy parse to `out` and return its length. Negative codes pass through.

    Entry a must be the atom a, at node a + 1.
    """
    size = start = 0
    while start < len(text):
        chunk = np.int64(text[start])
        node, position = chunk + 1, start + 1
        start = position
        while chunk >= 0 and position < len(text):
            node = find(trie.edges, node, text[position])
            if node == ABSENT:
                break
            position += 1
            if trie.entry[node] != ABSENT:
                chunk, start = trie.entry[node], position
        out[size] = chunk
        size += 1
    return size
