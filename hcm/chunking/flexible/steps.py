"""The steps of the search for templates."""

from collections.abc import Callable

import numpy as np
from scipy.special import xlogy

from hcm.chunking.flexible import joins
from hcm.chunking.flexible.alignment import BACKGROUND, Alignment
from hcm.chunking.flexible.background import Contexts
from hcm.chunking.flexible.estimate import LEAST_NOISE, Estimate, naming_nats
from hcm.chunking.flexible.pruning import pruned
from hcm.chunking.flexible.revision import revised
from hcm.chunking.flexible.rotation import rotated
from hcm.chunking.flexible.splits import LONG, split
from hcm.chunking.flexible.units import Units, repeating_symbols
from hcm.chunking.flexible.variants import fragments, merged
from hcm.chunking.flexible.viterbi import Costs, align
from hcm.core.alphabet import END

MOST_TEMPLATES = 600
_FEWEST_JOINS = 40  # that a round may make; with more templates, it may double their number
_STRONG = 0.04  # no join runs into an opening symbol that is this clear, beside the clearest
_AMPLE = 0.3  # the share of the text from which the background is fitted to itself alone
_SEARCH_NOISE = 0.03  # the least rate of each kind of error, while new templates have met none

# In enough data the faintest dependence pays for a chunk. So each place that a chunk adds to its
# longest part must also save a share of a symbol's entropy, at each occurrence.
_DEMAND, _MOST_DEMANDED = 0.135, 0.4  # that share, and its limit in nats


class Steps:
    """Each step replaces `alignment`. `strictness` scales what a chunk must save at each use."""

    def __init__(
        self, alignment: Alignment, atoms: int, max_length: int, strictness: float = 1.0
    ) -> None:
        self.alignment, self.contexts = alignment, Contexts(alignment.text, atoms)
        self.levels = 1  # kinds of context that the background may use
        self._atoms, self._max_length = atoms, max_length
        self._demand = strictness * min(_DEMAND * alignment.entropy, _MOST_DEMANDED)
        self._repeating = repeating_symbols(alignment.text, atoms)
        self._opens = np.zeros(atoms)
        self._noise = LEAST_NOISE
        self._tried: set[tuple[int, ...]] = set()
        self._last = Estimate(alignment, atoms, self._noise)
        self._fit_background()

    def units(self) -> Units:
        return Units(self.alignment, self._atoms, self._repeating)

    def nats(self) -> float:
        """The length of the description of the templates and the text."""
        estimate, alignment = self._estimate(), self.alignment
        entries = estimate.entries
        naming = naming_nats(alignment.uses, estimate.repeated).sum()
        naming += xlogy(entries.sum(), entries.sum()) - xlogy(entries[-1], entries[-1])
        spelling = (estimate.spelling_nats + joins.ENTRY).sum()
        background = self.contexts.nats(self.strengths, alignment.in_background)
        return float(spelling + naming + estimate.inner_nats.sum() + background)

    def join_sure(self, *, one_sided: bool) -> None:
        """Until no neighbours are sure of each other."""
        while (room := MOST_TEMPLATES - len(self.alignment.sizes)) > 0:
            units = self.units()
            if not (found := joins.sure_joins(units, self._max_length, one_sided=one_sided)):
                return
            self.alignment = joins.joined(units, found, room)

    def start_from_openers(self) -> None:
        """Make a template of each string from one opening symbol to the next that recurs."""
        self._opens, self._noise = joins.openers(self.alignment.text, self._atoms), _SEARCH_NOISE
        units = self.units()
        found = joins.opening_joins(units, self._opens, self._max_length)
        self.alignment = joins.joined(units, found, MOST_TEMPLATES)
        for _ in range(3):
            self._parse()
            self._revise()
            self._apply(merged)

    def go_rounds(self, rounds: int) -> None:
        """Add templates, until a round changes little."""
        self._noise = _SEARCH_NOISE
        for _ in range(rounds):
            made = self._join_paying()
            self._parse()
            self._revise()
            self.rotate()
            deleted = self._prune()
            deleted += self._tidy()
            self._fit_background()
            if made + deleted <= len(self.alignment.sizes) // 8:
                break
        self._noise = LEAST_NOISE

    def settle(self, rounds: int = 6) -> None:
        """Make only sure joins, and go on until next to nothing changes."""
        for done in range(rounds):
            self.join_sure(one_sided=False)
            self._fit_background()
            self._parse()
            places = len(self.alignment.repeats)
            self._revise()
            changes = (len(self.alignment.repeats) != places) + self._prune()
            if done and changes <= len(self.alignment.sizes) // 30:
                break
        self._fit_background()
        self._parse()

    def repair(self) -> None:
        """Try three changes that undo the usual faults of long templates. Keep those that pay."""
        for change in (self._split_shared, self._join_one_sided, self._drop_fragments):
            before, nats = self.alignment, self.nats()
            if len(before.sizes) and before.sizes.max() >= LONG:
                change()
            if self.alignment is not before:
                self.settle(rounds=3)
                if self.nats() > nats:
                    self.alignment = before
                    self._fit_background()

    def _split_shared(self) -> None:
        before = self.alignment
        self._apply(split)
        if self.alignment is not before:
            for _ in range(3):
                self._apply(merged)
                self._revise()
            self.go_rounds(2)

    def _join_one_sided(self) -> None:
        """Two variants of a routine's first half keep its second half from being sure of either."""
        self.join_sure(one_sided=True)

    def _drop_fragments(self) -> None:
        """Two pieces of a template keep each other in use, so they must go at once."""
        if (gone := fragments(self._estimate())).any():
            self.alignment = self.alignment.without(gone)
            self._parse()

    def _tidy(self) -> int:
        """Make the sure joins, and merge the variants that come of them."""
        before = len(self.alignment.sizes)
        for _ in range(3):
            last = self.alignment
            self.join_sure(one_sided=False)
            if self.alignment is last:
                break
            self._apply(merged)
        return max(before - len(self.alignment.sizes), 0)

    def rotate(self) -> None:
        """Let the templates that come in series begin where their series do."""
        before = self.alignment
        self._apply(lambda estimate: rotated(estimate, self._opens))
        if self.alignment is not before:
            self._parse()

    def _estimate(self) -> Estimate:
        if self._last.alignment is not self.alignment or self._last.noise != self._noise:
            self._last = Estimate(self.alignment, self._atoms, self._noise)
        return self._last

    def _apply(self, step: Callable[[Estimate], Alignment]) -> None:
        if len(self.alignment.sizes):
            self.alignment = step(self._estimate())

    def _fit_background(self) -> None:
        """A template must beat the chain as it is, and as it would be with all the text."""
        self.strengths = self.contexts.choose(self.alignment.in_background, self.levels)
        self._whole = self.contexts.costs(self.strengths, self.alignment.text != END)
        self._rival = np.minimum(self._background(), self._whole)

    def _background(self) -> np.ndarray:
        """The nats of each symbol there.

        A small background is mostly what templates still lack. If it were fitted to that alone, it
        would keep it. So it leans on the chain of the whole text.
        """
        own = self.contexts.costs(self.strengths, self.alignment.in_background)
        share = min((1 - self.alignment.coverage) / _AMPLE, 1)
        return -np.log(share * np.exp(-own) + (1 - share) * np.exp(-self._whole))

    def _join_paying(self) -> int:
        units, templates = self.units(), self._estimate().templates
        template = np.maximum(units.names - self._atoms, BACKGROUND)
        before, again = np.roll(template, 1), np.append(templates.again, 0)
        is_again = (template == before) & (template != BACKGROUND)
        chance = np.where(is_again, again[before], (1 - again[before]) * templates.enter[template])
        nats = self._rival[units.starts] * (template == BACKGROUND) - np.log(chance)
        count = len(self.alignment.sizes)
        most = min(max(_FEWEST_JOINS, count), MOST_TEMPLATES - count)
        opens = self._opens > _STRONG * self._opens.max()
        leads = np.append(opens, opens[self._estimate().usual[self.alignment.offsets[:-1]]])
        found = joins.paying_joins(
            units, nats, self._demand, self._max_length, most, self._tried, leads
        )
        self.alignment = joins.joined(units, found, most)
        return len(found)

    def _parse(self) -> None:
        text, background = self.alignment.text, self._background()
        self._apply(lambda estimate: align(Costs.of(estimate.templates), text, background).tidied())

    def _revise(self) -> None:
        self._apply(lambda estimate: revised(estimate, self._rival, self._max_length))

    def _prune(self) -> int:
        """Returns how many templates went. In a chain, a pair is just one of its steps."""
        before, shortest = len(self.alignment.sizes), 3 if self.levels > 1 else 2
        self._apply(merged)
        self._apply(lambda each: pruned(each, self._rival, self._repeating, self._demand, shortest))
        return before - len(self.alignment.sizes)
