"""The search for templates.

It first joins the neighbours that are sure of each other. Then it goes in rounds: join what pays,
parse the text again, revise each template's places, and delete the templates that do not pay.
Against a background without memory, that turns every dependence into a chunk. So two other
accounts of the text are weighed against its result:

- In a stereotyped song, the sure chunks cover most of the text, and what is left is their syntax.
  Longer chunks would cut that syntax at arbitrary places, and another sample at others.
- If the background is a Markov chain, a chunk must predict its symbols better than the chain does.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import xlogy

from hcm.chunking.flexible.alignment import BACKGROUND, Alignment
from hcm.chunking.flexible.background import LEVELS, Contexts
from hcm.chunking.flexible.estimate import Estimate
from hcm.chunking.flexible.joins import (
    ENTRY,
    joined,
    openers,
    opening_joins,
    paying_joins,
    sure_joins,
)
from hcm.chunking.flexible.pruning import naming_nats, pruned
from hcm.chunking.flexible.revision import revised, rotated
from hcm.chunking.flexible.units import Units, repeating_symbols
from hcm.chunking.flexible.variants import merged
from hcm.chunking.flexible.viterbi import Costs, align
from hcm.core.alphabet import END

MOST_TEMPLATES = 600
FINAL_NOISE = 0.005  # the least rate of each kind of error
_SEARCH_NOISE = 0.03  # the same for new templates, which have met no error yet
_ROUNDS, _LATER_ROUNDS = 12, 4
_STEREOTYPED = 0.45  # the share of a text that sure chunks cover
_SYNTAX = 0.1  # nats that one chunk tells of the next

Report = Callable[[Alignment], None]
_SERIES = 0.25
SEEDED_ROUNDS = 6
PRE = 3


def search(text: np.ndarray, atoms: int, max_length: int, report: Report) -> tuple[Alignment, int]:
    """The alignment of a text with its templates, and the levels that the background may use."""
    steps = Steps(Alignment.empty(text), atoms, max_length, report)
    steps.join_sure(one_sided=True)
    sure = steps.alignment
    steps.go_rounds(_ROUNDS)
    if sure.coverage > _STEREOTYPED and steps.units().dependence() > _SYNTAX:
        steps.alignment = sure
        steps.settle(rounds=2)
        return steps.alignment, 1
    steps.settle()
    if steps.alignment.again.sum() > _SERIES * max(len(steps.alignment.starts), 1):
        other = Steps(Alignment.empty(text), atoms, max_length, report)
        other.start_from_openers()
        other.go_rounds(SEEDED_ROUNDS)
        other.settle()
        steps = min(steps, other, key=Steps.nats)
    free, free_nats = steps.alignment, steps.nats()
    if len(steps.contexts.choose(free.in_background)) == 1:
        return free, 1

    steps.levels = LEVELS
    steps.settle()
    # Speech and song have a longer memory than any short chain, and their chunks beat a chain of
    # the first order. There, a chain that is long enough to win would only hide the chunks.
    is_short = LEVELS - 1 not in steps.strengths
    everything = text != END
    first_order = steps.contexts.costs(steps.contexts.choose(everything, 2), everything).sum()
    if not is_short:
        return free, 1
    steps.go_rounds(_LATER_ROUNDS)
    steps.settle()
    return (steps.alignment, LEVELS) if steps.nats() < free_nats else (free, 1)


class Steps:
    """The steps of the search, each of which replaces `alignment`."""

    def __init__(self, alignment: Alignment, atoms: int, max_length: int, report: Report) -> None:
        self.alignment, self.contexts = alignment, Contexts(alignment.text, atoms)
        self.levels = 1  # of contexts that the background may use
        self._atoms, self._max_length, self._report = atoms, max_length, report
        self._repeating = repeating_symbols(alignment.text, atoms)
        self.opens = np.zeros(atoms)
        self._noise = FINAL_NOISE
        self._tried: set[tuple[int, ...]] = set()
        self._fit_background()

    def _fit_background(self) -> None:
        """Templates are judged by the chain as it would be without them, counted in all the text."""
        self.strengths = self.contexts.choose(self.alignment.in_background, self.levels)
        self._chain = self.contexts.costs(self.strengths, self.alignment.text != END)
        outside = self.contexts.costs({0: self.strengths[0]}, self.alignment.in_background)
        if len(self.strengths) == 1:
            self._chain = np.minimum(self._chain, outside)

    def _estimate(self) -> Estimate:
        return Estimate(self.alignment, self._atoms, self._noise)

    def units(self) -> Units:
        return Units(self.alignment, self._atoms, self._repeating)

    def go_rounds(self, rounds: int) -> None:
        self._noise = _SEARCH_NOISE
        for _ in range(rounds):
            self.join_sure(one_sided=False)
            made = self._join_paying()
            if not len(self.alignment.sizes):
                break
            self._parse()
            self._revise()
            if len(self.alignment.sizes):
                self.alignment = rotated(self._estimate(), self.opens)
            self._parse()
            deleted = self._prune()
            self._fit_background()
            self._report(self.alignment)
            if made + deleted <= len(self.alignment.sizes) // 20:
                break
        self._noise = FINAL_NOISE

    def settle(self, rounds: int = 8) -> None:
        """Add no template, and go on until none is deleted."""
        for done in range(rounds):
            self.join_sure(one_sided=False)
            self._fit_background()
            self._parse()
            self._revise()
            if not self._prune() and done:
                break
        self._fit_background()
        self._parse()

    def join_sure(self, *, one_sided: bool) -> None:
        while joins := sure_joins(units := self.units(), self._max_length, one_sided=one_sided):
            room = MOST_TEMPLATES - len(self.alignment.sizes)
            if room <= 0:
                break
            self.alignment = joined(units, sorted(joins, key=lambda join: -len(join.at))[:room])

    def start_from_openers(self) -> None:
        """Make a template of each string from one opening symbol to the next that recurs."""
        self.opens, self._noise = openers(self.alignment.text, self._atoms), _SEARCH_NOISE
        units = self.units()
        if joins := opening_joins(units, self.opens, self._max_length, MOST_TEMPLATES):
            self.alignment = joined(units, joins)
        for _ in range(PRE):
            self._parse()
            self._revise()
            if len(self.alignment.sizes):
                self.alignment = merged(self._estimate())

    def _join_paying(self) -> int:
        units, templates = self.units(), self._estimate().templates
        template = np.maximum(units.names - self._atoms, BACKGROUND)
        before, again = np.roll(template, 1), np.append(templates.again, 0)
        is_again = (template == before) & (template != BACKGROUND)
        chance = np.where(is_again, again[before], (1 - again[before]) * templates.enter[template])
        nats = self._chain[units.starts] * (template == BACKGROUND) - np.log(chance)
        count = len(self.alignment.sizes)
        most = min(max(40, count), MOST_TEMPLATES - count)
        joins = paying_joins(units, nats, self._max_length, most, self._tried) if most > 0 else []
        if joins:
            self.alignment = joined(units, joins)
        return len(joins)

    def _parse(self) -> None:
        if len(self.alignment.sizes):
            background = self.contexts.costs(self.strengths, self.alignment.in_background)
            costs = Costs.of(self._estimate().templates)
            self.alignment = align(costs, self.alignment.text, background).tidied()

    def _revise(self) -> None:
        if len(self.alignment.sizes):
            self.alignment = revised(self._estimate(), self._chain, self._max_length)

    def _prune(self) -> int:
        """Returns how many templates went. In a chain, one sure step is nothing special."""
        before, shortest = len(self.alignment.sizes), 3 if self.levels > 1 else 2
        if before:
            self.alignment = merged(self._estimate())
            self.alignment = pruned(self._estimate(), self._chain, self._repeating, shortest)
        return before - len(self.alignment.sizes)

    def nats(self) -> float:
        """The length of the description of the templates and the text."""
        estimate, alignment = self._estimate(), self.alignment
        outside, entries = alignment.in_background, estimate.entries
        naming = naming_nats(alignment.uses, estimate.repeated).sum()
        naming += xlogy(entries.sum(), entries.sum()) - xlogy(entries[-1], entries[-1])
        spelling = ENTRY * len(alignment.sizes) - np.log(estimate.usually[estimate.usual]).sum()
        background = self.contexts.costs(self.strengths, outside)[outside].sum()
        return float(spelling + naming + estimate.inner_nats.sum() + background)


def supported(alignment: Alignment, atoms: int, max_length: int) -> Alignment:
    """With only the templates that pay in its own text, and their places as that text has them."""
    steps = Steps(alignment, atoms, max_length, lambda _: None)
    steps.settle(rounds=2)
    return steps.alignment
