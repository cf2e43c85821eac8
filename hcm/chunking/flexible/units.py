"""A parse as a string of units, each a template or a symbol of the background."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hcm.chunking.flexible.alignment import BACKGROUND, Alignment
from hcm.chunking.flexible.dirichlet import without_lone
from hcm.core.alphabet import END

FEWEST = 3  # occurrences of a chunk
_LONGEST = 6  # units that are joined at once
_STRENGTHS = np.array([2.0, 6, 20, 60, 200, 1e4])[:, None]


def repeating_symbols(text: np.ndarray, atoms: int) -> np.ndarray:
    """Whether each symbol often follows itself, and more than by chance. END is the last."""
    counts = np.bincount(text[text != END], minlength=atoms)
    twice = np.bincount(text[1:][(text[1:] == text[:-1]) & (text[1:] != END)], minlength=atoms)
    chance = counts / max(counts.sum(), 1)
    return np.append(twice > counts * (chance + 0.1 * (1 - chance)) + 2, False)


class Groups(NamedTuple):
    """Positions among the units, grouped by the string of units that begins there."""

    at: np.ndarray
    firsts: np.ndarray  # of each group in `at`
    counts: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray, at: np.ndarray) -> "Groups":
        """Only those with enough members to be a chunk."""
        order = np.argsort(keys, kind="stable")
        counts = np.diff(np.flatnonzero(np.diff(keys[order], prepend=-1, append=-1)))
        at, counts = at[order][np.repeat(counts >= FEWEST, counts)], counts[counts >= FEWEST]
        return cls(at, counts.cumsum() - counts, counts)

    @property
    def numbers(self) -> np.ndarray:
        """The group of each of `at`."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def members(self, group: int) -> np.ndarray:
        return self.at[self.firsts[group] :][: self.counts[group]]

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.numbers, values, len(self.counts))

    def repeated(self, length: int) -> np.ndarray:
        """How often each group's string, of this length, comes straight after itself."""
        follows_itself = np.diff(self.at, prepend=0) == length
        follows_itself[self.firsts] = False
        return self.sums(follows_itself)


class Units:
    """A unit's name is its symbol, or `atoms` + its template. END is a unit too.

    A run of a symbol that tends to repeat is one unit. The last atom stands for all rare symbols,
    so it joins nothing.
    """

    def __init__(self, alignment: Alignment, atoms: int, repeating: np.ndarray) -> None:
        self.alignment, self.atoms = alignment, atoms
        text, outside = alignment.text, alignment.place == BACKGROUND
        goes_on = outside & np.roll(outside, 1) & (text == np.roll(text, 1)) & repeating[text]
        self.starts = np.flatnonzero(alignment.first | (outside & ~goes_on))
        self.stops = np.append(self.starts[1:], len(text))
        template = alignment.owner[alignment.place[self.starts]]
        self.names = np.where(template == BACKGROUND, text[self.starts], atoms + template)
        self.sizes = np.append(np.ones(atoms, dtype=np.int64), alignment.sizes)  # by name
        self.uses = np.bincount(self.names[self.names != END], minlength=len(self.sizes))
        self._can_join = (self.names != END) & (self.names != atoms - 1)

    def neighbours(self) -> Iterator[tuple[int, Groups]]:
        """The strings of 2 units, then 3 and so on, with their lengths."""
        names, at = self.names, np.flatnonzero(self._can_join)
        keys = names[at]
        for length in range(2, _LONGEST + 1):
            last = at + length - 1
            fits = self._can_join[last]
            groups = Groups.of((keys * len(self.sizes) + names[last])[fits], at[fits])
            yield length, groups
            at, keys = groups.at, groups.numbers

    def around_slots(self, slots: int) -> Groups:
        """Two units with any so many symbols between them, of which one at least is a template."""
        left, right = self.names[: -slots - 1], self.names[slots + 1 :]
        symbols = np.cumsum((self.names != END) & (self.names < self.atoms))
        fits = self._can_join[: -slots - 1] & self._can_join[slots + 1 :] & (left != right)
        fits &= symbols[slots:-1] - symbols[: -slots - 1] == slots
        at = np.flatnonzero(fits & (np.maximum(left, right) >= self.atoms))
        return Groups.of(left[at] * len(self.sizes) + right[at], at)

    def follows(self) -> np.ndarray:
        """[unit, next]: the probability that one comes after the other.

        The templates come first, then the background, and last a row for a sequence's start.
        """
        pairs = without_lone(self._pairs(self.names))
        usually = 0.5 + 0.5 * (pairs > 0).sum(axis=0) + 0.1 * pairs.sum(axis=0)
        usually = np.broadcast_to(usually / usually.sum(), pairs.shape)
        strength = _STRENGTHS[_saved_by_context(pairs, usually).argmax()]
        return (pairs + strength * usually) / (pairs.sum(axis=1, keepdims=True) + strength)

    def dependence(self) -> float:
        """The nats that a template tells of the next one, apart from whether it comes again."""
        pairs = self._pairs(self.names[(self.names >= self.atoms) | (self.names == END)])
        total, templates = max(pairs.sum(), 1), np.arange(len(self.alignment.sizes))
        pairs[templates, templates] = 0
        usually = np.tile(pairs.sum(axis=0) + 0.5, (len(pairs), 1))
        usually[templates, templates] = 0
        usually /= usually.sum(axis=1, keepdims=True)
        return float(_saved_by_context(pairs, usually).max() / total)

    def _pairs(self, names: np.ndarray) -> np.ndarray:
        """[unit, next]: counts of the neighbours among `names`, as `follows` orders them."""
        count = len(self.alignment.sizes)
        unit = np.where(names < self.atoms, count + (names == END), names - self.atoms)
        pairs = np.bincount(np.roll(unit, 1) * (count + 2) + unit, minlength=(count + 2) ** 2)
        return pairs.reshape(count + 2, count + 2)[:, :-1]


def _saved_by_context(pairs: np.ndarray, usually: np.ndarray) -> np.ndarray:
    """For each strength of smoothing, the nats saved if each pair is predicted from the others."""
    row, column = np.nonzero(pairs)
    count, chance = pairs[row, column], usually[row, column]
    others = (count - 1 + _STRENGTHS * chance) / (pairs.sum(axis=1)[row] - 1 + _STRENGTHS)
    return np.log(others / chance) @ count
