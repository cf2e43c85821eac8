"""Deleting the templates whose occurrences the others explain nearly as well."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from hcm.chunking.flexible.alignment import Alignment, ranges
from hcm.chunking.flexible.estimate import LEAST_BACKGROUND, Estimate, naming_nats
from hcm.chunking.flexible.joins import ENTRY, MOST_ADDED
from hcm.chunking.flexible.units import FEWEST, Units
from hcm.chunking.flexible.viterbi import Costs, align
from hcm.core.alphabet import END

_OWNED = 0.65  # the share of a part's uses that a template must have to be kept for that alone
_KEPT = 0.8  # the share of what a join must save, so that none is made and deleted in turn
_FLANK = 3  # symbols of background on each side that are parsed again with an occurrence
_HEIR = 0.15  # the share of a template's occurrences that another must take over to be needed


def pruned(
    estimate: Estimate, background: np.ndarray, repeating: np.ndarray, demand: float, shortest: int
) -> Alignment:
    """Parse each occurrence without its own template, and keep that parse where it is as good.

    `background` has the nats of each symbol as such, and `demand` is as in `paying_joins`. A
    template needs `shortest` places. It stays, whatever it saves, if it owns one of its parts.
    """
    old, trial = estimate.alignment, _Without(estimate, background)
    longest_part = np.where(2 * trial.handed[:, :-1] > old.uses[:, None], old.sizes, 1).max(axis=1)
    least = _KEPT * demand * np.clip(old.sizes - longest_part, 1, MOST_ADDED) * old.uses
    too_small = (old.uses < FEWEST) | (old.sizes < shortest)
    unwanted = too_small | ((trial.lost_nats() < least) & ~trial.owns_a_part(repeating))
    gone, needed = np.zeros((2, len(old.sizes)), dtype=bool)
    for k in np.flatnonzero(unwanted)[np.argsort(old.uses[unwanted], kind="stable")]:
        heirs = trial.handed[k, :-1] > _HEIR * old.uses[k]
        if too_small[k] or not (needed[k] or gone[heirs].any()):
            gone[k] = True
            needed |= heirs
    return trial.taken_over(gone) if gone.any() else old


class _Without:
    """All occurrences as sequences of their own, each parsed by the other templates."""

    def __init__(self, estimate: Estimate, background: np.ndarray) -> None:
        self.estimate, self.old = estimate, estimate.alignment
        old, self.count = self.old, len(self.old.sizes)
        starts, stops = old.starts.copy(), old.stops.copy()
        for _ in range(_FLANK):
            starts -= old.in_background[starts - 1]
            stops += old.in_background[stops]
        self.at, occurrence = ranges(starts, stops + 1)  # of each symbol, in the old text
        is_end = self.at == stops[occurrence]
        self.source, self.background = old.templates[occurrence], background[self.at]
        self.is_flank = old.in_background[self.at] & ~is_end
        self.is_own = ~(self.is_flank | is_end)
        text = np.where(is_end, np.int32(END), old.text[self.at])
        self.new = align(Costs.of(estimate.tolerant), text, self.background, self.source)

    def _table(self, source: np.ndarray, column: np.ndarray, columns: int) -> np.ndarray:
        counts = np.bincount(source * columns + column, minlength=self.count * columns)
        return counts.reshape(self.count, columns)

    @cached_property
    def _to_background(self) -> np.ndarray:
        """1 for a symbol that the background would gain, and -1 for one that it would lose."""
        return self.new.in_background * 1.0 - self.is_flank

    @cached_property
    def handed(self) -> np.ndarray:
        """[template, other]: the uses that the other would gain. The background is last."""
        handed = self._table(self.source[self.new.starts], self.new.templates, self.count + 1)
        handed[:, -1] = np.bincount(self.source, self._to_background, self.count)
        return handed

    def lost_nats(self) -> np.ndarray:
        """By how much the description of the text would grow without each template."""
        estimate, uses, handed = self.estimate, self.old.uses, self.handed[:, :-1]
        inner = estimate.added_nats(self.new, self.source, self.count)
        inner = inner + np.bincount(self.source, self.background * self._to_background, self.count)
        # A template is itself spelled with the others, or with symbols.
        naming = -xlogy(handed, (uses + handed) / (estimate.entries.sum() + 1)).sum(axis=1)
        spelling = np.minimum((inner + naming) / uses, estimate.spelling_nats) + ENTRY
        return inner - estimate.charged_nats + self._naming_nats() - spelling

    def _repeated(self) -> np.ndarray:
        """[template, other]: how often the other would then follow itself, also across an edge."""
        old, new = self.old, self.new
        now, then = old.owner[old.place], old.owner[old.place]
        then[self.at[self.is_own]] = new.owner[new.place[self.is_own]]
        source, before, after = self.source[new.starts], self.at[new.starts] - 1, self.at[new.stops]
        follows = np.where(now[before] == source, then[before], now[before]) == new.templates
        times = follows * 1 + (now[after] == new.templates)
        repeated = self._table(source.repeat(times), new.templates.repeat(times), self.count)
        return np.minimum(repeated, self.handed[:, :-1])

    def _naming_nats(self) -> np.ndarray:
        """The change in the cost of saying which unit comes next."""
        estimate, uses = self.estimate, self.old.uses
        handed, more, repeated = self.handed[:, :-1], self.handed[:, -1], self._repeated()
        own = naming_nats(uses, estimate.repeated)
        others = naming_nats(uses + handed, estimate.repeated + repeated) - own
        total, outside = estimate.entries.sum(), estimate.entries[-1]
        total_then = total - estimate.entries[:-1] + (handed - repeated).sum(axis=1) + more
        total_then, outside_then = np.maximum(total_then, 1), np.maximum(outside + more, 0)
        nats = others.sum(axis=1) - own + xlogy(total_then, total_then) - xlogy(total, total)
        nats -= xlogy(outside_then, outside_then) - xlogy(outside, outside)
        too_dear = np.log(LEAST_BACKGROUND * total_then / (outside + np.abs(more) / 2 + 1))
        return nats - more * np.maximum(too_dear, 0)

    def owns_a_part(self, repeating: np.ndarray) -> np.ndarray:
        """Whether each template has several parts, one of which seldom comes without it.

        A chain predicts such a template as well as it does, but it is a chunk all the same.
        """
        old, atoms = self.old, len(self.estimate.usually)
        units = Units(self.new, atoms, repeating)
        own = self.is_own[units.starts] | (units.names >= atoms)
        within = self._table(self.source[units.starts[own]], units.names[own], len(units.sizes))
        everywhere = np.append(np.zeros(atoms), old.uses) + within
        everywhere[:, :atoms] = Units(Alignment.empty(old.text), atoms, repeating).uses
        owns = within > _OWNED * np.maximum(old.uses[:, None], everywhere)
        owns[:, atoms - 1] = False  # the rare symbols
        return owns.any(axis=1) & (within.sum(axis=1) >= 1.5 * old.uses)

    def taken_over(self, gone: np.ndarray) -> Alignment:
        """The old alignment, with the new one for the occurrences of the templates `gone`."""
        old, new, moved = self.old, self.new, gone[self.source] & self.is_own
        place, inserted, first = old.place.copy(), old.inserted.copy(), old.first.copy()
        at = self.at[moved]
        place[at], inserted[at] = new.place[moved], new.inserted[moved]
        first[at] |= new.first[moved]
        return replace(old, place=place, inserted=inserted, first=first).without(gone)
