"""Batches of windows for networks.

A text is an array of codes with time on its first axis, and END before each sequence and after
the last. A window's steps but the last are inputs, and its steps but the first are targets. END
as an input says that a sequence starts; as a target it is padding.
"""

from collections.abc import Iterator

import numpy as np
import torch

from hcm.core.alphabet import END


class Text:
    def __init__(self, codes: np.ndarray) -> None:
        self.codes = codes
        self._ends = np.flatnonzero(codes.reshape(len(codes), -1)[:, 0] == END)
        self.size = len(codes) - len(self._ends)

    @classmethod
    def of(cls, codes: np.ndarray) -> "Text":
        """From sequences that each have END after them, as in a `Corpus`."""
        return cls(np.concatenate([codes[-1:], codes]))

    def split(self, held: int) -> tuple["Text", "Text"]:
        """Set the last `held` steps aside."""
        end = self.codes[-1:]
        cut = int(np.delete(np.arange(len(self.codes)), self._ends)[self.size - held])
        return Text(np.concatenate([self.codes[:cut], end])), Text.of(self.codes[cut:])

    def windows(self, starts: np.ndarray, width: int) -> torch.Tensor:
        """`width` inputs from each start, padded where the sequence ends."""
        stops = self._ends[np.searchsorted(self._ends, starts, side="right")]
        steps = np.arange(min(width + 1, int((stops - starts).max())))
        return torch.from_numpy(
            self.codes[np.minimum(starts[:, None] + steps, stops[:, None])]
        ).long()

    def random_starts(self, count: int, width: int, rng: np.random.Generator) -> np.ndarray:
        """Starts of windows round steps drawn uniformly, moved to lie inside their sequence."""
        nth = rng.integers(self.size, size=count)
        sequence = np.searchsorted(self._ends - np.arange(len(self._ends)), nth, side="right")
        first, stop = self._ends[sequence - 1], self._ends[sequence]
        starts = nth + sequence - 1 - rng.integers(width, size=count)
        return np.maximum(np.minimum(starts, stop - 1 - width), first)

    def ordered_starts(self, width: int, stride: int) -> np.ndarray:
        """Starts `stride` apart, as many as it takes to cover each sequence."""
        return np.concatenate(
            [
                np.arange(first, max(stop - 1 - width, first) + stride, stride)
                for first, stop in zip(self._ends[:-1], self._ends[1:], strict=True)
                if stop > first + 1
            ]
        )


class RandomWindows:
    """`batches` new batches each time it is iterated."""

    def __init__(self, text: Text, width: int, size: int, batches: int, seed: int | None) -> None:
        self._text, self._width, self._size, self._batches = text, width, size, batches
        self._rng = np.random.default_rng(seed)

    def __len__(self) -> int:
        return self._batches

    def __iter__(self) -> Iterator[torch.Tensor]:
        for _ in range(self._batches):
            starts = self._text.random_starts(self._size, self._width, self._rng)
            yield self._text.windows(starts, self._width)


class OrderedWindows:
    """Windows `stride` apart, in the order of the text."""

    def __init__(self, text: Text, width: int, size: int, stride: int) -> None:
        self._text, self._width, self._size = text, width, size
        self._starts = text.ordered_starts(width, stride)

    def __len__(self) -> int:
        return -(-len(self._starts) // self._size)

    def __iter__(self) -> Iterator[torch.Tensor]:
        for i in range(0, len(self._starts), self._size):
            yield self._text.windows(self._starts[i : i + self._size], self._width)
