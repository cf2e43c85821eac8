"""Which sequences are copies of others, and which are only equal by chance.

A recording that was saved twice is no new evidence, and a model that trained on one copy has
memorised the other. But two short trials, or two renditions of a stereotyped song, may well be
equal. So equal sequences count as copies only where the data's own statistics make a second
one improbable.
"""

from collections.abc import Hashable, Sequence
from itertools import chain

import numpy as np

_FALSE_COPIES = 0.05  # the false discovery rate: the share of copies that may be chance after all
_PRIOR = 2.0  # counts spread over the symbols after each context, so that rare ones are not certain


def originals(sequences: Sequence[Sequence[Hashable]]) -> np.ndarray:
    """For each sequence, the index of the first of its copies: its own, if it is no copy.

    Among n sequences, another one equals a given one with a chance of about (n - 1) P, where P is
    its probability by `_log_probabilities`. Those chances are p values, and Benjamini and
    Hochberg's rule says which are small enough.
    """
    own, seen = np.arange(len(sequences)), dict[tuple[Hashable, ...], int]()
    first = np.array([seen.setdefault(tuple(seq), i) for i, seq in enumerate(sequences)], dtype=int)
    repeated = np.array([i for i in np.unique(first[first != own]) if len(sequences[i])], dtype=int)
    if not len(repeated):
        return own
    chance = (len(sequences) - 1) * np.exp(_log_probabilities(sequences)[repeated])
    ranked = np.sort(chance)
    small = ranked[ranked <= _FALSE_COPIES * np.arange(1, len(ranked) + 1) / len(seen)]
    return np.where(np.isin(first, repeated[chance <= small.max(initial=-1)]), first, own)


def _log_probabilities(sequences: Sequence[Sequence[Hashable]]) -> np.ndarray:
    """Of each sequence: of its length, and of its symbols under a second-order Markov chain.

    Both are estimated from all the sequences, so a kind of trial that is common is probable.
    """
    lengths = np.array([len(seq) for seq in sequences])
    numbers: dict[Hashable, int] = {}
    codes = np.array([numbers.setdefault(s, len(numbers)) for s in chain.from_iterable(sequences)])
    size = len(numbers)
    position = np.arange(len(codes)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    one_back, two_back = (np.where(position >= k, np.roll(codes, k), size) for k in (1, 2))
    context = np.unique(one_back * (size + 1) + two_back, return_inverse=True)[1]
    p = (_frequency(context * size + codes) + _PRIOR / size) / (_frequency(context) + _PRIOR)
    sequence = np.repeat(np.arange(len(lengths)), lengths)
    of_symbols = np.bincount(sequence, np.log(p), minlength=len(lengths))
    return of_symbols + np.log(_frequency(lengths) / len(lengths))


def _frequency(values: np.ndarray) -> np.ndarray:
    """How often each entry's value occurs."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[inverse]
