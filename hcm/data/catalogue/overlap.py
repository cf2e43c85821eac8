"""How much of a test repeats training, and how much of it is new."""

from collections.abc import Iterator
from itertools import chain
from typing import TypedDict

import numpy as np

from hcm.core.alphabet import Symbol
from hcm.data.source import Split

STRETCH = 20  # symbols


class Overlap(TypedDict):
    """Shares of the test's symbols."""

    copied: float  # in a sequence that training has whole
    repeated: float  # in a stretch of `STRETCH` symbols that training has
    unseen: float  # that training lacks


def _stretches(seq: list[Symbol]) -> Iterator[tuple[Symbol, ...]]:
    return (tuple(seq[at : at + STRETCH]) for at in range(len(seq) - STRETCH + 1))


def overlap(split: Split) -> Overlap:
    asked = {stretch for seq in split.test for stretch in _stretches(seq)}
    shared = asked.intersection(chain.from_iterable(map(_stretches, split.train)))
    sequences, symbols = set(map(tuple, split.train)), set(chain.from_iterable(split.train))
    repeated = 0
    for seq in split.test:
        covered = np.zeros(len(seq), bool)
        for at, stretch in enumerate(_stretches(seq)):
            if stretch in shared:
                covered[at : at + STRETCH] = True
        repeated += int(covered.sum())
    total = sum(map(len, split.test))
    return {
        "copied": sum(len(seq) for seq in split.test if tuple(seq) in sequences) / total,
        "repeated": repeated / total,
        "unseen": sum(symbol not in symbols for seq in split.test for symbol in seq) / total,
    }
