"""Which templates to delete: those whose occurrences the others explain nearly as well.

Each occurrence is parsed again without its own template. Whatever takes it over is fitted to it
before the costs are compared, so two variants merge into one template with a slot.
"""

from functools import cached_property

import numpy as np
from scipy.special import xlogy

from hcm.chunking.flexible.alignment import CHOICES, SKIP_TOO, Alignment, ranges
from hcm.chunking.flexible.estimate import LEAST_BACKGROUND, Estimate
from hcm.chunking.flexible.joins import ENTRY, least_saving
from hcm.chunking.flexible.templates import Templates
from hcm.chunking.flexible.units import FEWEST, Units
from hcm.chunking.flexible.viterbi import Costs, align
from hcm.core.alphabet import END

OWNED = 0.65  # the share of a part's uses that a template must have to be kept for that alone
KEEP = 0.8
VARIANT = 0.1
_FLANK = 3  # symbols of background on each side that are parsed again with an occurrence
_HEIR = 0.15  # the share of a template's occurrences that another must take over to be needed
DEBUG = False


def pruned(
    estimate: Estimate, chain: np.ndarray, repeating: np.ndarray, shortest: int
) -> Alignment:
    """`chain` has the nats of each symbol as background."""
    old, trial = estimate.alignment, _Without(estimate, chain)
    is_variant, owns = trial.relations(repeating)
    owns &= old.sizes >= shortest
    largest = np.where(trial.handed[:, :-1] > old.uses[:, None] / 2, old.sizes, 1).max(axis=1)
    least = KEEP * least_saving(old.sizes - largest, old.entropy)
    margin = trial.lost_nats() / old.uses - least
    if DEBUG:
        print(np.c_[old.uses, old.sizes, margin, is_variant, owns].round(1))
    unwanted = ((margin < 0) & (is_variant | ~owns)) | (old.uses < FEWEST)
    gone, needed = np.zeros((2, len(old.sizes)), dtype=bool)
    for k in np.flatnonzero(unwanted)[np.argsort(old.uses[unwanted], kind="stable")]:
        heirs = trial.handed[k, :-1] > _HEIR * old.uses[k]
        if old.uses[k] < FEWEST or not (needed[k] or gone[heirs].any()):
            gone[k] = True
            needed |= heirs
    return trial.taken_over(gone)


class _Without:
    """All occurrences as sequences of their own, each parsed by the other templates."""

    def __init__(self, estimate: Estimate, chain: np.ndarray) -> None:
        self.estimate, self.old = estimate, estimate.alignment
        old, self.count = self.old, len(self.old.sizes)
        starts, stops = old.starts.copy(), old.stops.copy()
        for _ in range(_FLANK):
            starts -= old.in_background[starts - 1]
            stops += old.in_background[stops]
        self.at, self.occurrence = ranges(starts, stops + 1)  # of each symbol, in the old text
        is_end = self.at == stops[self.occurrence]
        self.source, self.chain = old.templates[self.occurrence], chain[self.at]
        self.is_flank = old.in_background[self.at] & ~is_end
        self.is_own = ~(self.is_flank | is_end)
        text = np.where(is_end, np.int32(END), old.text[self.at])
        self.new = align(Costs.of(tolerant(estimate.templates)), text, self.chain, self.source)

    def _by_source(self, source: np.ndarray, column: np.ndarray, columns: int) -> np.ndarray:
        counts = np.bincount(source * columns + column % columns, minlength=self.count * columns)
        return counts.reshape(self.count, columns)

    @cached_property
    def handed(self) -> np.ndarray:
        """[template, other]: the uses that the other would gain. The background is last."""
        new = self.new
        handed = self._by_source(self.source[new.starts], new.templates, self.count + 1)
        outside = new.in_background * 1 - self.is_flank
        handed[:, -1] = np.bincount(self.source, outside, self.count)
        return handed

    def lost_nats(self) -> np.ndarray:
        """By how much the description of the text would grow without each template."""
        estimate, old, new, count = self.estimate, self.old, self.new, self.count
        source, at, extra = self.source, new.matched, new.inserted
        where, number, answer = new.choices()
        each = self.chain * (new.in_background * 1.0 - self.is_flank)
        each[extra] -= np.log(
            estimate.templates.extra[new.owner[new.place[extra]], new.text[extra]]
        )
        inner = (
            np.bincount(source, each, count)
            + estimate.symbols.added_nats(source[at], new.place[at], new.text[at], count)
            + estimate.answers.added_nats(source[where], number, answer, count)
        )
        inner += estimate.surcharge * np.bincount(
            source[where], answer * (number % CHOICES == SKIP_TOO), count
        )
        own = (
            np.bincount(old.owner[:-1], estimate.answers.counts[SKIP_TOO::CHOICES, 1])
            * estimate.surcharge
        )
        # A template is itself spelled with the others, or with symbols.
        shares = (old.uses[None, :] + self.handed[:, :-1]) / (estimate.entries.sum() + 1)
        by_others = (inner - xlogy(self.handed[:, :-1], shares).sum(axis=1)) / old.uses
        by_symbols = np.bincount(old.owner[:-1], -np.log(estimate.usually[estimate.usual]))
        spelling = np.minimum(by_others, by_symbols) + ENTRY
        return inner - own - estimate.inner_nats + self._naming_nats() - spelling

    def _naming_nats(self) -> np.ndarray:
        """The change in the cost of saying which unit comes next."""
        estimate, old, new, handed = self.estimate, self.old, self.new, self.handed[:, :-1]
        # Which of the new occurrences would follow their like, also across the edges?
        now = old.owner[old.place]
        then = now.copy()
        then[self.at[self.is_own]] = new.owner[new.place[self.is_own]]
        source, before, after = self.source[new.starts], self.at[new.starts] - 1, self.at[new.stops]
        follows = np.where(now[before] == source, then[before], now[before]) == new.templates
        follows = follows * 1 + (now[after] == new.templates)
        repeated = self._by_source(
            source.repeat(follows), new.templates.repeat(follows), self.count
        )
        repeated = np.minimum(repeated, handed)

        total, outside = estimate.entries.sum(), estimate.entries[-1]
        more = self.handed[:, -1]
        total_then = total - estimate.entries[:-1] + (handed - repeated).sum(axis=1) + more
        total_then, outside_then = np.maximum(total_then, 1), np.maximum(outside + more, 0)
        own = naming_nats(old.uses, estimate.repeated)
        others = naming_nats(old.uses + handed, estimate.repeated + repeated) - own
        nats = others.sum(axis=1) - own + xlogy(total_then, total_then) - xlogy(total, total)
        nats -= xlogy(outside_then, outside_then) - xlogy(outside, outside)
        excess = np.log(LEAST_BACKGROUND * total_then / (outside + np.abs(more) / 2 + 1))
        return nats - more * np.maximum(excess, 0)

    def relations(self, repeating: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each template is a variant of one other, and whether it owns one of its parts.

        It owns a part that seldom comes without it, as "axyd" owns x.
        """
        old, atoms = self.old, len(self.estimate.usually)
        units = Units(self.new, atoms, repeating)
        own = self.is_own[units.starts] | (units.names >= atoms)
        begins, names, size = units.starts[own], units.names[own], len(units.sizes)
        within = self._by_source(self.source[begins], names, size)
        elsewhere = Units(old, atoms, repeating).uses
        elsewhere[:atoms] = Units(Alignment.empty(old.text), atoms, repeating).uses
        everywhere = elsewhere + within * (np.arange(size) >= atoms)
        owns = (within > OWNED * np.maximum(old.uses[:, None], everywhere)).any(axis=1)
        return within.sum(axis=1) < 1.5 * old.uses, owns

    def taken_over(self, gone: np.ndarray) -> Alignment:
        """The old alignment, with the new one for the occurrences of the templates `gone`."""
        old, new, moved = self.old, self.new, gone[self.source] & self.is_own
        place, inserted, first = old.place.copy(), old.inserted.copy(), old.first.copy()
        at = self.at[moved]
        place[at], inserted[at] = new.place[moved], new.inserted[moved]
        first[at] |= new.first[moved]
        return Alignment(old.text, old.sizes, old.repeats, place, inserted, first).without(gone)


def naming_nats(uses: np.ndarray, repeated: np.ndarray) -> np.ndarray:
    """The nats of saying where a template comes, apart from the log of all units for each entry."""
    fresh = uses - repeated
    return xlogy(uses, uses) - xlogy(repeated, repeated) - 2 * xlogy(fresh, fresh)


def tolerant(templates: Templates) -> Templates:
    """With more errors allowed, so that a template can take over a variant of itself."""
    choose = np.where(templates.choose > 0, 0.9 * templates.choose + 0.05, 0)
    emit = 0.8 * templates.emit + 0.2 * templates.usually
    enter = np.maximum(templates.enter, templates.enter[:-1].mean() / 2)
    return templates._replace(choose=choose, emit=emit, enter=enter)
