"""Batches of windows for networks.

A window's steps but the last are inputs, and its steps but the first are targets. END as an input
says that a sequence starts; as a target it is padding.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from hcm.core.alphabet import END

_GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class Text:
    """Spans of `codes`, an array with time on its first axis.

    A span's targets are the `length` steps after its `start`. The step at its start is only an
    input: END where a sequence begins, and otherwise the symbol before the first target.
    """

    codes: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray) -> "Text":
        """A span per sequence, from sequences that each have END after them, as in a `Corpus`."""
        codes = np.concatenate([codes[-1:], codes])
        ends = np.flatnonzero(codes.reshape(len(codes), -1)[:, 0] == END)
        return cls(codes, ends[:-1], np.diff(ends) - 1)

    @property
    def size(self) -> int:
        """The number of targets."""
        return int(self.lengths.sum())

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, spans: slice | np.ndarray) -> "Text":
        return Text(self.codes, self.starts[spans], self.lengths[spans])

    def __add__(self, other: "Text") -> "Text":
        starts, lengths = (
            np.append(self.starts, other.starts),
            np.append(self.lengths, other.lengths),
        )
        return Text(self.codes, starts, lengths)

    def targets(self) -> list[np.ndarray]:
        """Those of each span."""
        spans = zip(self.starts + 1, self.lengths, strict=True)
        return [self.codes[first : first + length] for first, length in spans]

    def split(self, held: int) -> tuple["Text", "Text"]:
        """Set `held` targets aside: whole spans, and the end of one more.

        Files are often sorted by kind, so the spans come from all over the text. Multiples of the
        golden ratio, modulo 1, spread them evenly without falling into step with any period.
        """
        text = self[np.argsort(np.arange(len(self)) * _GOLDEN_RATIO % 1)]
        before = np.cumsum(text.lengths) - text.lengths
        kept = np.clip(self.size - held - before, 0, text.lengths)
        head = Text(self.codes, text.starts, kept)
        tail = Text(self.codes, text.starts + kept, text.lengths - kept)
        return head[head.lengths > 0], tail[tail.lengths > 0]

    def cut(self, width: int, rng: np.random.Generator | None = None) -> "Text":
        """Spans of at most `width` targets, which hold each target exactly once.

        With `rng`, the cuts of a longer span are shifted at random.
        """
        shifts = np.zeros_like(self.lengths)
        if rng is not None:
            shifts = np.where(self.lengths > width, rng.integers(width, size=len(self)), 0)
        span, nth = _enumerate(-(-(self.lengths + shifts) // width))
        offsets = nth * width - shifts[span]
        first, stop = np.maximum(offsets, 0), np.minimum(offsets + width, self.lengths[span])
        return Text(self.codes, self.starts[span] + first, stop - first)

    def shuffled(self, width: int, least: int, rng: np.random.Generator) -> "Text":
        """`least` windows or more in random order, in which all targets occur equally often."""
        copies = -(-least // len(self.cut(width)))
        windows = self[np.tile(np.arange(len(self)), copies)].cut(width, rng)
        return windows[rng.permutation(len(windows))]

    def sliding(self, width: int) -> "Text":
        """Every window of `width` targets, in order. A shorter span is one window."""
        span, nth = _enumerate(np.maximum(self.lengths - width, 0) + 1)
        return Text(self.codes, self.starts[span] + nth, np.minimum(self.lengths[span], width))

    def mean_window(self, width: int) -> float:
        """The mean number of targets in the windows of `shuffled`."""
        windows = np.where(self.lengths > width, (self.lengths + width - 1) / width, 1)
        return self.size / float(windows.sum())

    def batch(self) -> torch.Tensor:
        """A row per span, padded with END."""
        steps = np.arange(self.lengths.max() + 1)
        rows = self.codes[self.starts[:, None] + np.minimum(steps, self.lengths[:, None])]
        rows[steps > self.lengths[:, None]] = END
        return torch.from_numpy(rows).long()


def _enumerate(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For counts [2, 3], the owners [0, 0, 1, 1, 1] and their items [0, 1, 0, 1, 2]."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


class RandomWindows:
    """Pass after pass over a text, each cut and shuffled anew, `batches` batches at a time.

    Checkpoints keep its `place`, so a resumed fit gets the same batches.
    """

    def __init__(self, text: Text, width: int, size: int, batches: int, seed: int) -> None:
        self._text, self._width, self._size, self._batches = text, width, size, batches
        self.mean_targets = size * text.mean_window(width)  # of a batch
        self.seek({"seed": seed, "passes": 0, "served": 0})

    def __len__(self) -> int:
        return self._batches

    def __iter__(self) -> Iterator[torch.Tensor]:
        for _ in range(self._batches):
            windows = self._take(self._size)
            if len(windows) < self._size:
                self._begin_pass(self._passes + 1)
                windows += self._take(self._size - len(windows))
            yield windows.batch()

    def place(self) -> dict[str, int]:
        return {"seed": self._seed, "passes": self._passes, "served": self._served}

    def seek(self, place: dict[str, int]) -> None:
        self._seed = place["seed"]
        self._begin_pass(place["passes"])
        self._served = place["served"]

    def _begin_pass(self, passes: int) -> None:
        rng = np.random.default_rng([self._seed, passes])
        self._windows = self._text.shuffled(self._width, self._size, rng)
        self._passes, self._served = passes, 0

    def _take(self, count: int) -> Text:
        windows = self._windows[self._served : self._served + count]
        self._served += len(windows)
        return windows


class OrderedWindows:
    """The spans of a text, in order. Like `RandomWindows`, it resumes where it stopped."""

    def __init__(self, windows: Text, size: int) -> None:
        self._windows, self._size = windows, size
        self._served = self._skipped = 0

    def __len__(self) -> int:
        return -(-len(self._windows) // self._size)

    def __iter__(self) -> Iterator[torch.Tensor]:
        first, self._skipped = self._skipped, 0
        for batch in range(first, len(self)):
            self._served = batch + 1
            yield self._windows[batch * self._size : (batch + 1) * self._size].batch()

    def place(self) -> dict[str, int]:
        return {"served": self._served % len(self)}

    def seek(self, place: dict[str, int]) -> None:
        self._skipped = place["served"]


Windows = RandomWindows | OrderedWindows
