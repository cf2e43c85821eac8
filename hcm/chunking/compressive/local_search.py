"""Changes to a small lexicon, one at a time, each judged by a fit of its own."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from hcm.chunking.compressive.description import Description
from hcm.chunking.compressive.exclusive import Exclusive, splits_of
from hcm.chunking.compressive.proposals import families, halves, joins
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.trie import Codes

_NEAR = 20.0  # nats that a join may lose, and still be tried in place of another chunk
_DISAGREEMENT = 4e-3  # nats a symbol by which the two codes may differ about a change
_WORK, _WORK_PER_SYMBOL = 30_000_000, 40  # of a descent, in positions that EM passes over


class Candidate(NamedTuple):
    """Its fit is given up once `goal`, in nats, is out of reach."""

    described: Description
    goal: float


class SingleChanges:
    """Delete a chunk; add one, perhaps in place of another; trim a family or a chunk."""

    def __init__(self, max_length: int) -> None:
        self._max_length, self._spent = max_length, 0
        self._goals: dict[frozenset[Codes], float] = {}  # that each lexicon was fitted against
        self._losses: dict[Hashable, float] = {}  # the nats that each change has cost

    def propose(self, current: Description) -> Iterator[Candidate]:
        return self._around(current, current.nats, common=False)

    def propose_afresh(self, current: Description, goal: float) -> Iterator[Candidate]:
        """For another code to judge: also lexicons that were fitted before, and common pairs."""
        self._goals.clear()
        return self._around(current, goal, common=True)

    def refit(self, proposal: Candidate) -> Description:
        described, goal = proposal
        described.converge(goal)
        self._spent += described.passes * (len(described.text) + 20 * len(described.lexicon) + 2000)
        return described

    def is_spent(self, current: Description) -> bool:
        return self._spent > _WORK + _WORK_PER_SYMBOL * len(current.text)

    def _around(self, current: Description, goal: float, *, common: bool) -> Iterator[Candidate]:
        """Each candidate has been refitted by the time that the next is asked for."""
        atoms = current.lexicon.atoms
        yield from self._deletions(current, goal)
        for string, count in joins(current, self._max_length, common=common).items():
            for grown in self._changed(current, goal + _NEAR, [], {string: count}):
                yield grown
                # The new chunk may do better in place of one whose uses it has taken.
                left = grown.described.counts[atoms:-1] / (current.counts[atoms:] + 1)
                for rival in np.argsort(left, kind="stable")[:2]:
                    if left[rival] < 0.7:
                        yield from self._changed(grown.described, goal, [atoms + rival], {})
        for deleted, trimmed in chain(families(current), halves(current)):
            yield from self._changed(current, goal, deleted, trimmed)

    def _deletions(self, current: Description, goal: float) -> Iterator[Candidate]:
        atoms = current.lexicon.atoms
        for chunk in atoms + np.argsort(current.counts[atoms:], kind="stable"):
            yield from self._changed(current, goal, [chunk], {})

    def _changed(
        self, base: Description, goal: float, deleted: Sequence[int], added: Mapping[Codes, float]
    ) -> Iterator[Candidate]:
        """The changed lexicon.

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
        fitted = self._goals.get(key := frozenset(longer), -math.inf) >= goal
        if hopeless or fitted or self.is_spent(base):
            return
        self._goals[key], start = goal, np.array(list(counts.values()))
        changed = Description(base.text, Lexicon(lexicon.atoms, longer), start)
        yield Candidate(changed, goal)
        self._losses[change] = changed.nats - base.nats


class Deletions(SingleChanges):
    """Delete a chunk."""

    def __init__(self) -> None:
        super().__init__(max_length=0)

    def propose(self, current: Description) -> Iterator[Candidate]:
        return self._deletions(current, current.nats)


class ExclusiveChanges:
    """Under the exclusive code: split a chunk elsewhere, or make a single change.

    Its fits are slow, so only the changes that cost the plain code little get one.
    """

    def __init__(self, max_length: int) -> None:
        self._single = SingleChanges(max_length)

    def start(self, plain: Description) -> Exclusive:
        return self.refit((Exclusive(plain, {}), math.inf))

    def propose(self, current: Exclusive) -> Iterator[tuple[Exclusive, float]]:
        plain, lexicon = current.plain, current.lexicon
        for string, cuts in zip(lexicon.strings[lexicon.atoms :], splits_of(lexicon), strict=True):
            for cut in cuts.keys() - {current.splits.get(string)}:
                if not self._single.is_spent(plain):
                    yield Exclusive(plain, {**current.splits, string: cut}), current.nats
        goal = plain.nats + _NEAR + len(plain.text) * _DISAGREEMENT
        for candidate in self._single.propose_afresh(plain, goal):
            if (changed := self._single.refit(candidate)).nats < goal:
                yield Exclusive(changed, current.splits), current.nats

    def refit(self, proposal: tuple[Exclusive, float]) -> Exclusive:
        described, goal = proposal
        self._single.refit(Candidate(described, goal))
        if not described.attracts():
            described.nats = math.inf
        return described
