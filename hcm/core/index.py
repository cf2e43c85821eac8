"""A hash table from pairs of integers to integers: trie edges and sparse pair counts.

A table is one int64 array of alternating keys and values. It neither grows nor deletes: its
owner builds a new one. Both members of a pair are at least -1, and values are at least 0.

The naive twin is a dict, in tests/core/test_index.py.
"""

import numpy as np

from hcm.core.jit import inline_kernel, lean_kernel

ABSENT = -1
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def new_index(entries: int) -> np.ndarray:
    """An empty table that `entries` entries leave at most half full."""
    return np.full(2 << max(4, (2 * int(entries) - 1).bit_length()), ABSENT, dtype=np.int64)


@inline_kernel
def _slot(index: np.ndarray, key: int) -> int:
    """Where `key` is, or the free slot where it would go (linear probing)."""
    mask = np.uint64(len(index) - 2)
    slot = ((np.uint64(key) * _GOLDEN) >> np.uint64(31)) & mask
    while index[slot] != key and index[slot] != ABSENT:
        slot = (slot + np.uint64(2)) & mask
    return slot  # type: ignore[return-value]


@inline_kernel
def _key(first: int, second: int) -> int:
    """A pair as one number, which is never ABSENT."""
    return (np.int64(first + 1) << 32) | np.int64(second + 1)  # type: ignore[return-value]


@inline_kernel
def find(index: np.ndarray, first: int, second: int) -> int:
    """The value stored for the pair, or ABSENT."""
    return index[_slot(index, _key(first, second)) + np.uint64(1)]


@inline_kernel
def find_or_put(index: np.ndarray, first: int, second: int, value: int) -> int:
    """The value stored for the pair, after storing `value` if there was none."""
    key = _key(first, second)
    slot = _slot(index, key)
    if index[slot] == ABSENT:
        index[slot] = key
        index[slot + np.uint64(1)] = value
    return index[slot + np.uint64(1)]


def grown(array: np.ndarray, size: int) -> np.ndarray:
    """A copy with zeros added, for the arrays that an index points into."""
    larger = np.zeros((size, *array.shape[1:]), dtype=array.dtype)
    larger[: len(array)] = array
    return larger


@lean_kernel
def copy_index(old: np.ndarray, new: np.ndarray) -> None:
    """Put every entry of `old` into the empty table `new`."""
    for old_slot in range(0, len(old), 2):
        if old[old_slot] != ABSENT:
            slot = np.int64(_slot(new, old[old_slot]))
            new[slot], new[slot + 1] = old[old_slot], old[old_slot + 1]
