"""The texts that speed is measured on."""

import re

import numpy as np

from hcm.data.catalogue.public import fetch


def _book() -> str:
    return fetch("moby_dick/2701.txt").read_text(encoding="utf-8").lower()


def moby_dick() -> list[str]:
    """The book's letters, cut into sequences at punctuation."""
    pieces = (re.sub("[^a-z]", "", piece) for piece in re.split("[.,;:!?]", _book()))
    return [piece for piece in pieces if piece]


def shuffled_words(n: int) -> np.ndarray:
    """`n` letters of words drawn at random from the book: text of any length, without copies."""
    words = re.findall("[a-z]+", _book())
    drawn = np.random.default_rng(0).integers(len(words), size=n // 4)
    return np.frombuffer("".join(words[i] for i in drawn).encode(), dtype=np.uint8)[:n]
