"""Drops from the counts of the training data whatever would spell a passage that occurs once.

A context that is followed by a symbol once points to that symbol, which gives the next context,
and so on to the end of the passage. So such a follower is dropped, and only the number of those
that were dropped is kept. The exception is a context with at least `CROWD` of them: it does not say
which belongs to which passage, and predicts rare symbols well. That holds only for suffixes of the
sequence, where a longer one's followers are among a shorter one's. The crowds of other contexts
could be intersected with those, which would leave one symbol.

The order in which followers came is dropped too, since it would spell the end of the data.
The naive twin is `pruned` in tests/chunking/compressive/naive_predictor.py.
"""

from collections.abc import Sequence

import numpy as np

from hcm.chunking.compressive.prediction.contexts import GAPPED, Expert
from hcm.chunking.compressive.prediction.parses import Parser
from hcm.chunking.compressive.prediction.reader import count_all
from hcm.chunking.compressive.prediction.tallies import Counts, Followers

CROWD = 2
_LATELY = 4  # the part of the training data that counts as late is one in this many


def trained_counts(experts: Sequence[Expert], parser: Parser, text: np.ndarray) -> Followers:
    """Count in the training data, and keep what may be kept."""
    listed = _pruned(experts, count_all(experts, parser, text))
    if not any(expert.lately for expert in experts):
        return listed
    late = _pruned(experts, count_all(experts, parser, text[-len(text) // _LATELY :], lately=True))
    both = Followers(*map(np.append, listed, late))
    return both.take(np.argsort(both.keys, kind="stable"))


def _crowd(expert: Expert) -> float:
    """How many single followers a context must have to keep them."""
    if expert.lately or expert.context in GAPPED:
        return np.inf
    return CROWD if expert.context else 1  # the alphabet tells which symbols occur


def _pruned(experts: Sequence[Expert], counts: Counts) -> Followers:
    listed, crowd = counts.to_list(), np.array([_crowd(expert) for expert in experts])
    context, is_single = _contexts_of(listed.keys), listed.counts == 1
    singles = np.bincount(context, is_single)[context]
    is_exposed = singles < crowd[listed.levels()]
    forgotten = np.where(is_exposed, singles, 0).astype(np.uint16)
    return listed._replace(forgotten=forgotten).take(~(is_single & is_exposed))


def _contexts_of(keys: np.ndarray) -> np.ndarray:
    """Numbers the different keys of a sorted array."""
    return np.cumsum(np.append(False, keys[1:] != keys[:-1]))[: len(keys)]
