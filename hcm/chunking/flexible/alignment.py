"""A text, with the place of a template that each of its symbols stands at.

A template is a row of places. Each place of an occurrence gives one symbol, or several if it
repeats, or none if it is skipped. Symbols may also be inserted between two places. Everything that
the model learns is counted in an `Alignment`, and the search changes templates by editing one.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import entr

from hcm.core.alphabet import END

BACKGROUND = -1  # the place, and the template, of a symbol that is in no occurrence

OFTEN = 0.2  # the share of its visits in which a place must give several symbols to be a repeat
_SERIES = 0.25  # the share of occurrences that must follow their like for there to be series

# The yes-or-no choices at a place. Whether it gives one more symbol depends on how long the run of
# equal symbols is by then, so STAY is the first of several.
SKIP, SKIP_TOO, INSERT, INSERT_MORE, STAY = range(5)
RUN_LIMITS = np.array([1, 2, 3, 4, 5, 7, 10, 15])
RUN_CLASSES = len(RUN_LIMITS) + 1
CHOICES = STAY + RUN_CLASSES


def run_classes(text: np.ndarray) -> np.ndarray:
    """For each symbol, the class of the length that its run has reached: 0 for the first."""
    at = np.arange(len(text))
    began = np.maximum.accumulate(np.where(np.diff(text, prepend=END) != 0, at, 0))
    return np.searchsorted(RUN_LIMITS, at - began + 1).astype(np.int32)


def ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of many ranges end to end, and the index of the range that each is from."""
    sizes = np.maximum(stops - starts, 0)
    which = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(which)) + (starts - sizes.cumsum() + sizes)[which], which


@dataclass(frozen=True)
class Alignment:
    """The places of all templates are numbered together. An occurrence begins and ends at one."""

    text: np.ndarray  # ends with END
    sizes: np.ndarray  # the number of places of each template
    repeats: np.ndarray  # whether each place is one that repeats
    place: np.ndarray  # of each symbol; of an inserted one, the place before it
    inserted: np.ndarray
    first: np.ndarray  # whether each symbol begins an occurrence

    @classmethod
    def empty(cls, text: np.ndarray) -> "Alignment":
        """All is background."""
        no, place = np.zeros(len(text), dtype=bool), np.full(len(text), BACKGROUND)
        return cls(text, np.zeros(0, dtype=np.int64), no[:0], place, no, no)

    @cached_property
    def offsets(self) -> np.ndarray:
        """The first place of each template, and the number of all places."""
        return np.append(0, self.sizes.cumsum())

    @cached_property
    def owner(self) -> np.ndarray:
        """The template of each place. The last entry is that of BACKGROUND."""
        return np.append(np.repeat(np.arange(len(self.sizes)), self.sizes), BACKGROUND)

    @cached_property
    def starts(self) -> np.ndarray:
        """Of the occurrences."""
        return np.flatnonzero(self.first)

    @cached_property
    def stops(self) -> np.ndarray:
        ends = self.first[1:] | (self.place[1:] == BACKGROUND)
        return np.flatnonzero(ends & (self.place[:-1] != BACKGROUND)) + 1

    @cached_property
    def templates(self) -> np.ndarray:
        """Of the occurrences."""
        return self.owner[self.place[self.starts]]

    @cached_property
    def uses(self) -> np.ndarray:
        return np.bincount(self.templates, minlength=len(self.sizes))

    @cached_property
    def again(self) -> np.ndarray:
        """Whether each occurrence comes straight after one of the same template."""
        return self.owner[self.place[self.starts - 1]] == self.templates

    @property
    def in_series(self) -> np.ndarray:
        """Whether each template often follows itself."""
        return np.bincount(self.templates, self.again, len(self.sizes)) > _SERIES * self.uses

    @property
    def comes_in_series(self) -> bool:
        """Whether occurrences follow their like often, beyond what chance gives."""
        count = max(len(self.starts), 1)
        return bool(self.again.sum() / count > _SERIES + ((self.uses / count) ** 2).sum())

    @cached_property
    def in_background(self) -> np.ndarray:
        return (self.place == BACKGROUND) & (self.text != END)

    @property
    def entropy(self) -> float:
        """Of a symbol of the text, in nats."""
        counts = np.bincount(self.text[self.text != END])
        return float(entr(counts / counts.sum()).sum())

    @property
    def coverage(self) -> float:
        """The share of the symbols that are in occurrences."""
        return float((self.stops - self.starts).sum() / np.count_nonzero(self.text != END))

    @cached_property
    def matched(self) -> np.ndarray:
        """The positions of the symbols that a place gave."""
        return np.flatnonzero((self.place != BACKGROUND) & ~self.inserted)

    @cached_property
    def stayed(self) -> np.ndarray:
        """Whether each symbol is from the same visit to a place as the one before."""
        same = (self.place == np.roll(self.place, 1)) & (self.place != BACKGROUND)
        return same & ~self.inserted & ~self.first

    @cached_property
    def visits(self) -> np.ndarray:
        """How many occurrences do not skip each place."""
        arrivals = self.matched[~self.stayed[self.matched]]
        return np.bincount(self.place[arrivals], minlength=len(self.repeats))

    @cached_property
    def choices(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each choice made: its position, its number (place × CHOICES + kind) and its answer."""
        place, owner, offsets = self.place, self.owner, self.offsets
        at, extra = self.matched, np.flatnonzero(self.inserted)
        run = run_classes(self.text)[at] * self.repeats[place[at]]
        stays = self.stayed[at + 1]
        left = at[~stays & (owner[place[at] + 1] == owner[place[at]])]
        # Skips come before the place that a symbol arrives at, or after an occurrence's last.
        arrived, last = at[~self.stayed[at]], self.stops - 1
        since = np.where(
            self.first[arrived], offsets[owner[place[arrived]]], place[arrived - 1] + 1
        )
        since, where = np.append(since, place[last] + 1), np.append(arrived, last)
        passed, gap = ranges(since, np.append(place[arrived] + 1, offsets[self.templates + 1]))
        groups = [
            (at, place[at], STAY + run, stays),
            (left, place[left], INSERT, self.inserted[left + 1]),
            (extra, place[extra], INSERT_MORE, self.inserted[extra + 1]),
            (
                where[gap],
                passed,
                np.where(passed == since[gap], SKIP, SKIP_TOO),
                passed != place[where[gap]],
            ),
        ]
        columns = ((where, which * CHOICES + kind, yes) for where, which, kind, yes in groups)
        positions, numbers, answers = map(np.concatenate, zip(*columns, strict=True))
        return positions, numbers, answers.astype(np.int64)

    def before(self, stop: int) -> "Alignment":
        """Of the text up to `stop`."""
        text, place = (
            np.append(self.text[:stop], np.int32(END)),
            np.append(self.place[:stop], BACKGROUND),
        )
        inserted, first = (np.append(flags[:stop], False) for flags in (self.inserted, self.first))
        return Alignment(text, self.sizes, self.repeats, place, inserted, first).tidied()

    def continued(self, text: np.ndarray) -> "Alignment":
        """Of a longer text that begins with this one. The rest is background."""
        more = 0, len(text) - len(self.text)
        place = np.pad(self.place, more, constant_values=BACKGROUND)
        inserted, first = np.pad(self.inserted, more), np.pad(self.first, more)
        return Alignment(text, self.sizes, self.repeats, place, inserted, first)

    def without(self, gone: np.ndarray) -> "Alignment":
        """The occurrences of the templates `gone` become background."""
        place = np.where(np.append(gone, False)[self.owner[self.place]], BACKGROUND, self.place)
        return replace(self, place=place).tidied()

    def tidied(self) -> "Alignment":
        """After an edit: without insertions at the edges of occurrences, and unused templates.

        A template of one place is no chunk, so its symbols go to the background.
        """
        occurrence = self.first.cumsum()
        at = self.matched[self.sizes[self.owner[self.place[self.matched]]] > 1]
        starts = at[np.diff(occurrence[at], prepend=-1) != 0]
        stops = at[np.diff(occurrence[at], append=-1) != 0] + 1
        inside, first = np.zeros((2, len(self.text)), dtype=bool)
        inside[ranges(starts, stops)[0]], first[starts] = True, True
        used = np.bincount(self.owner[self.place[starts]], minlength=len(self.sizes)) > 0
        kept = used[self.owner[:-1]]
        place = np.where(inside, np.append(kept.cumsum() - 1, 0)[self.place], BACKGROUND)
        return Alignment(
            self.text, self.sizes[used], self.repeats[kept], place, self.inserted & inside, first
        )
