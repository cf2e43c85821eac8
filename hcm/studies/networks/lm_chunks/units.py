"""The words and phrases of a tokenised text, and how well chunks match them.

Phrases come from a rule, and not from a parser: a run of function words and the run of content
words after it ("chinks and chunks", Liberman and Church, 1992). The list is model-written.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

Span = tuple[int, int, int]  # window, start, stop

_FUNCTION_WORDS = (
    "a an the this that these those my your his her its our their thy some any no every each all "
    "of in on at to for from by with without into upon over under through about after before "
    "between among against as than and or but nor if when while though because so yet not "
    "i you he she it we they thou ye who which what whose there "
    "am is are was were be been being have has had do does did "
    "will would shall should can could may might must"
)


def word_offsets(tokens: list[str]) -> np.ndarray:
    """Each token's place in its word, from 0. A mark of punctuation is a word of its own."""
    offsets = np.zeros(len(tokens), dtype=int)
    for i, (before, token) in enumerate(pairwise(tokens), 1):
        if before[-1:].isalnum() and token[:1].isalnum():
            offsets[i] = offsets[i - 1] + 1
    return offsets


def phrase_starts(tokens: list[str], offsets: np.ndarray) -> np.ndarray:
    """Marks the tokens that begin a phrase."""
    starts, before = np.zeros(len(tokens), dtype=bool), "mark"
    function_words = set(_FUNCTION_WORDS.split())
    for start, stop in pairwise([*np.flatnonzero(offsets == 0), len(tokens)]):
        word = "".join(tokens[start:stop]).strip().lower()
        kind = "function" if word in function_words else "content" if word.isalnum() else "mark"
        starts[start] = "mark" in (kind, before) or (before, kind) == ("content", "function")
        before = kind
    return starts


def spans(starts: np.ndarray) -> set[Span]:
    """Units of two or more tokens. Those at a window's ends may be cut off, and are left out."""
    return {
        (row, start, stop)
        for row, marks in enumerate(starts)
        for start, stop in pairwise((np.flatnonzero(marks[1:]) + 1).tolist())
        if stop - start > 1
    }


def chunk_starts(lengths: Iterable[Iterable[int]]) -> np.ndarray:
    """Marks the tokens that begin a chunk, given the lengths of each window's chunks."""
    return np.array([[i == 0 for length in row for i in range(length)] for row in lengths])


def f_score(found: set[Span], true: set[Span]) -> float:
    return 2 * len(found & true) / max(len(found) + len(true), 1)
