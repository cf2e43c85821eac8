"""Numbers for the short strings that end at each position of a text.

The naive twin is `strings_ending` in tests/chunking/compressive/test_segment_kernels.py.
"""

import numpy as np

from hcm.core.alphabet import END, MAX_ALPHABET
from hcm.core.index import ABSENT, find, find_or_put, new_index
from hcm.core.jit import lean_kernel

UNKNOWN, EMPTY = 0, 1  # the numbers of a string that is not listed, and of the empty one
DEPTH = 4  # symbols in the longest string


class Contexts:
    """Strings of up to `DEPTH` symbols, numbered from the shortest to the longest.

    Row i of `strings` is the string with the number i + 2: its first symbol, and the number of the
    rest. The first symbol may be END, which stands for the start of a sequence.
    """

    def __init__(self, strings: np.ndarray) -> None:
        if strings.dtype != np.int32 or strings.shape[1:] != (2,) or (strings < END).any():
            raise ValueError("the contexts are not pairs of a symbol and a number")
        self.strings, self._index = strings, new_index(len(strings))
        _enter(self._index, strings)

    @classmethod
    def of(cls, text: np.ndarray) -> "Contexts":
        """The strings that occur more than once in `text`."""
        base, rest = MAX_ALPHABET + 1, np.full(len(text), EMPTY)
        strings, first = np.empty((0, 2), dtype=np.int32), text
        for _ in range(DEPTH):
            keys = rest * base + (first - END)
            keys, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
            kept = (counts > 1) & (keys // base != UNKNOWN)
            numbers = np.where(kept, len(strings) + 1 + kept.cumsum(), UNKNOWN)
            longer = np.column_stack([keys[kept] % base + END, keys[kept] // base])
            strings = np.concatenate([strings, longer], dtype=np.int32)
            rest = np.where(first == END, UNKNOWN, numbers[which])
            first = np.append(END, first[:-1])
        return cls(strings)

    def __len__(self) -> int:
        return len(self.strings) + 2

    def ending(self, text: np.ndarray) -> np.ndarray:
        """Entry [k, t] is the number of the k symbols that end with `text[t]`."""
        numbers = np.full((DEPTH + 1, len(text)), UNKNOWN)
        numbers[0] = EMPTY
        _ending(self._index, np.ascontiguousarray(text), numbers)
        return numbers

    def at_start(self) -> np.ndarray:
        """For each string, the number of END followed by it."""
        numbers, rows = np.full(len(self), UNKNOWN), np.flatnonzero(self.strings[:, 0] == END)
        numbers[self.strings[rows, 1]] = rows + 2
        return numbers


@lean_kernel
def _enter(index: np.ndarray, strings: np.ndarray) -> None:
    """Index each string by its first symbol and the number of the rest."""
    for row in range(len(strings)):
        find_or_put(index, strings[row, 0], strings[row, 1], row + 2)


@lean_kernel
def _ending(index: np.ndarray, text: np.ndarray, numbers: np.ndarray) -> None:
    """The loop of `Contexts.ending`."""
    for t in range(len(text)):
        for k in range(DEPTH):
            first = text[t - k] if k <= t else END
            number = find(index, first, numbers[k, t])
            if number == ABSENT:
                break
            numbers[k + 1, t] = number
