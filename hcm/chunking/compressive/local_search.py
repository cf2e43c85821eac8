"""The search for small lexicons: change a few chunks, refit, and keep what is shorter."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TypeVar

import numpy as np

from hcm.chunking.compressive.description import Description
from hcm.chunking.compressive.exclusive import Exclusive, splits_of
from hcm.chunking.compressive.proposals import families, halves, joins
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.trie import Codes

D = TypeVar("D", bound=Description)

_TOLERANCE = 0.01  # nats
_NEAR = 20.0  # nats that a join may lose, and still be tried in place of another chunk
_DISAGREEMENT = 4e-3  # nats a symbol by which the two codes may differ about a change


class LocalSearch:
    """`budget` bounds the work of each descent, in positions that EM passes over."""

    def __init__(self, max_length: int, budget: int) -> None:
        self._max_length, self._budget, self._spent = max_length, budget, 0
        self._goals: dict[frozenset[Codes], float] = {}  # that each lexicon was fitted against
        self._losses: dict[Hashable, float] = {}  # the nats that each deletion has cost

    def descend(self, current: Description) -> Description:
        """Take the first change that shortens the description, until none does."""
        current.converge(_TOLERANCE)
        return self._descend(current, lambda at: self._neighbours(at, at.nats))

    def descend_exclusive(self, plain: Description) -> Exclusive:
        """The same under the exclusive code, among the changes that cost the plain code little."""
        return self._descend(self._exclusive(plain, {}, math.inf), self._exclusive_neighbours)

    def _descend(self, current: D, neighbours: Callable[[D], Iterator[D]]) -> D:
        self._spent = 0
        while True:
            for changed in neighbours(current):
                if changed.nats < current.nats - _TOLERANCE:
                    current = changed
                    break
                if self._spent > self._budget:
                    return current
            else:
                return current

    def _neighbours(
        self, current: Description, goal: float, *, common: bool = False
    ) -> Iterator[Description]:
        """Delete a chunk; add one, perhaps in place of another; trim a family or a chunk."""
        atoms = current.lexicon.atoms
        for chunk in atoms + np.argsort(current.counts[atoms:], kind="stable"):
            yield from self._changed(current, goal, [chunk], {})
        for string, count in joins(current, self._max_length, common=common).items():
            for grown in self._changed(current, goal + _NEAR, [], {string: count}):
                yield grown
                left = grown.counts[atoms:-1] / (current.counts[atoms:] + 1)
                for rival in np.argsort(left, kind="stable")[:2]:
                    if left[rival] < 0.7:
                        yield from self._changed(grown, goal, [atoms + rival], {})
        for deleted, trimmed in chain(families(current), halves(current)):
            yield from self._changed(current, goal, deleted, trimmed)

    def _exclusive_neighbours(self, current: Exclusive) -> Iterator[Exclusive]:
        plain, lexicon = current.plain, current.lexicon
        for string, cuts in zip(lexicon.strings[lexicon.atoms :], splits_of(lexicon), strict=True):
            for cut in cuts.keys() - {current.splits.get(string)}:
                yield self._exclusive(plain, {**current.splits, string: cut}, current.nats)
        goal = plain.nats + _NEAR + len(plain.text) * _DISAGREEMENT
        self._goals.clear()
        for changed in self._neighbours(plain, goal, common=True):
            if changed.nats < goal:
                yield self._exclusive(changed, current.splits, current.nats)

    def _changed(
        self, base: Description, goal: float, deleted: Sequence[int], added: Mapping[Codes, float]
    ) -> Iterator[Description]:
        """The changed lexicon, fitted as long as it may get below `goal`.

        Nothing, if it has been fitted, or if this change lost heavily while the counts were alike.
        """
        lexicon = base.lexicon
        counts = dict(zip(lexicon.strings, base.counts.tolist(), strict=True))
        for string, count in added.items():
            counts[string] = counts.get(string, 0.0) + count
        gone = (lexicon.strings[chunk] for chunk in deleted)
        change = (*added, *((s, round(4 * math.log1p(counts.pop(s)))) for s in gone))
        longer = list(counts)[lexicon.atoms :]
        hopeless = base.nats + self._losses.get(change, 0.0) / 2 > goal + _NEAR
        if hopeless or self._goals.get(key := frozenset(longer), -math.inf) >= goal:
            return
        self._goals[key], start = goal, np.array(list(counts.values()))
        changed = Description(base.text, Lexicon(lexicon.atoms, longer), start)
        self._fit(changed, goal)
        self._losses[change] = changed.nats - base.nats
        yield changed

    def _exclusive(self, plain: Description, splits: Mapping[Codes, int], goal: float) -> Exclusive:
        changed = Exclusive(plain, splits)
        self._fit(changed, goal)
        changed.nats = changed.nats if changed.attracts() else math.inf
        return changed

    def _fit(self, changed: Description, goal: float) -> None:
        changed.converge(_TOLERANCE, goal)
        self._spent += changed.passes * (len(changed.text) + 20 * len(changed.lexicon) + 2000)
