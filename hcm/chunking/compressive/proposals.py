"""The changes to a small lexicon that are worth a fit."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from hcm.chunking.compressive.description import Description, weights_of
from hcm.chunking.lattice import Lattice
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.matcher import Matcher
from hcm.chunking.trie import Codes
from hcm.core.alphabet import END

_PROPOSED = 200  # pairs, and as many triples, whose gain is estimated
_TRIED = 6  # of those, how many are fitted
_COMMON = 8
_FAINT = 1e-6  # scales a proposal's weight down so far that it changes no parse


def joins(current: Description, max_length: int, *, common: bool) -> dict[Codes, float]:
    """The most promising joins of two or three neighbours, and their uses beyond chance.

    Neighbours among a chunk's parts follow, and with `common` the commonest pairs.
    """
    lexicon, weights, parse = current.lexicon, weights_of(current.counts), current.parse()
    chances: dict[Codes, float] = defaultdict(float)
    for runs in (_commonest_runs(parse, len(lexicon), length) for length in (2, 3)):
        for run, chance in zip(runs.tolist(), weights[runs].prod(axis=1).tolist(), strict=True):
            chances[lexicon.join(run)] += chance
    known = set(lexicon.strings)
    new = [string for string in chances if string not in known and len(string) <= max_length]
    chance = np.array([chances[string] for string in new])

    # The best parse shuns some neighbours, so count where each would fit over all parses.
    wider = Matcher(Lexicon(lexicon.atoms, [*lexicon.strings[lexicon.atoms :], *new]))
    counts = Lattice.of(wider, current.text).expect(np.append(weights, chance * _FAINT))[1]
    seen, expected = counts[len(lexicon) :] / _FAINT, chance * counts.sum()
    excess = np.maximum(seen - expected, 0)
    gains = seen * np.log1p(excess / expected) - excess  # Poisson's log likelihood ratio
    best = np.argsort(-gains, kind="stable")[:_TRIED]
    found = {new[i]: excess[i] for i in best if gains[i] > 0.5}
    inner = [lexicon.join(pair) for parts in current.part_lists() for pair in pairwise(parts)]
    others = [*inner, *new[: _COMMON * common]]
    return found | {string: 1.0 for string in others if not (string in known or string in found)}


def _commonest_runs(parse: np.ndarray, size: int, length: int) -> np.ndarray:
    """A row for each run of `length` chunks that occurs more than once."""
    columns = [parse[i : len(parse) - length + 1 + i] for i in range(length)]
    inside = np.logical_and.reduce([column != END for column in columns])
    keys = np.ravel_multi_index([column[inside] for column in columns], (size,) * length)
    keys, counts = np.unique(keys, return_counts=True)
    best = np.argsort(-counts, kind="stable")[:_PROPOSED]
    return np.transpose(np.unravel_index(keys[best[counts[best] > 1]], (size,) * length))


def families(current: Description) -> Iterator[tuple[list[int], dict[Codes, float]]]:
    """The chunks that begin, or end, with one symbol, and what they are without it.

    Together, 01, 02, 03, ... stand in for the atom 0, so that none of them can be deleted alone.
    """
    strings = current.lexicon.strings
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        families = defaultdict(list)
        for chunk in range(current.lexicon.atoms, len(strings)):
            families[strings[chunk][end]].append(chunk)
        for family in families.values():
            yield family, {strings[chunk][rest]: current.counts[chunk] for chunk in family}


def halves(current: Description) -> Iterator[tuple[list[int], dict[Codes, float]]]:
    """A chunk, and what is left of it without a shorter chunk at its start or its end."""
    strings, known = current.lexicon.strings, set(current.lexicon.strings)
    for chunk, string in enumerate(strings):
        for cut in range(1, len(string)):
            if len(unknown := {string[:cut], string[cut:]} - known) == 1:
                yield [chunk], dict.fromkeys(unknown, current.counts[chunk])
