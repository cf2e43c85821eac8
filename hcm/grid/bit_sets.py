"""Sets of frames as rows of 64-bit words: bit t of a row says "at frame t".

A row ends in a spare word of zeros, so that it can be read shifted without a bounds check.

The naive twins of the kernels that use these are in tests/grid/test_grid_kernels.py.
"""

from typing import Any

import numpy as np

from hcm.core.jit import inline_kernel

ZERO, ONE = np.uint64(0), np.uint64(1)


def words_for(frames: int) -> int:
    return (frames + 63) // 64 + 1


def totals(rows: np.ndarray) -> np.ndarray:
    """The size of each row's set."""
    return np.bitwise_count(rows).sum(axis=1, dtype=np.int64)


@inline_kernel
def bit(position: int) -> Any:
    """A word with the bit of this frame set."""
    return ONE << np.uint64(position & 63)


@inline_kernel
def shifted(rows: np.ndarray, row: int, word: int, lag: int) -> Any:
    """A word whose bit t says "at frame t + lag", for a lag below 64."""
    low, high = rows[row, word], rows[row, word + 1]
    return (low >> np.uint64(lag)) | ((high << ONE) << np.uint64(63 - lag))


@inline_kernel
def ones(word: Any) -> Any:
    """The number of set bits. LLVM turns this into one instruction."""
    word = word - ((word >> ONE) & np.uint64(0x5555555555555555))
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@inline_kernel
def lowest(word: Any) -> Any:
    """The position of the lowest set bit."""
    return ones(~word & (word - ONE))
