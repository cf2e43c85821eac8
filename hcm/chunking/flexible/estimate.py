"""The templates that an alignment implies, and what their occurrences cost to send."""

from functools import cached_property

import numpy as np
from scipy.special import xlogy

from hcm.chunking.flexible.alignment import (
    CHOICES,
    INSERT,
    INSERT_MORE,
    SKIP,
    SKIP_TOO,
    STAY,
    Alignment,
)
from hcm.chunking.flexible.dirichlet import Rows, without_lone
from hcm.chunking.flexible.templates import LEAST, Templates
from hcm.core.alphabet import END

LEAST_NOISE = 0.005  # the least rate of skips and of insertions; that of substitutions is twice it
# If the background were rare and so very dear, templates would swallow whatever is odd.
LEAST_BACKGROUND = 0.3  # as a share of the units
_HABIT = 0.4  # a place that errs more often does so by habit, and says nothing about the others
# If whole stretches could be skipped cheaply, one template would stand for many chunks.
_MOST_SKIPPED = 4.0  # the chance of one more skip, as a multiple of the rate of substitutions
_STRENGTHS = np.array([3.0, 10, 30, 100, 1000])[:, None]


class Estimate:
    """No skip or insertion is expected less often than `noise`.

    An estimate that is `to_keep` may be saved, so it forgets a place's only odd symbol.
    """

    def __init__(
        self, alignment: Alignment, atoms: int, noise: float = LEAST_NOISE, *, to_keep: bool = False
    ) -> None:
        self.alignment, self.noise = alignment, noise
        text, at, places = alignment.text, alignment.matched, len(alignment.repeats)
        self.usually = np.bincount(text[text != END], minlength=atoms) + 0.5
        self.usually /= self.usually.sum()

        given = np.bincount(alignment.place[at] * atoms + text[at], minlength=places * atoms)
        given = given.reshape(places, atoms)
        self.usual = given.argmax(axis=1)  # the commonest symbol of each place
        totals = given.sum(axis=1)
        substituted = _shared_rate(totals - given.max(axis=1), totals, 2 * noise)
        given = without_lone(given) if to_keep else given
        self.symbols = Rows(given, self._expected_symbols(given, substituted))

        _, number, answer = alignment.choices
        answers = np.bincount(2 * number + answer, minlength=2 * CHOICES * places)
        yes = self._expected_answers(answers.reshape(places, CHOICES, 2))
        self.answers = Rows(answers.reshape(-1, 2), np.stack([1 - yes.ravel(), yes.ravel()], 1))
        # The chance that a place is neither substituted nor skipped, unless by habit.
        self.intact = (1 - substituted) * (1 - yes[:, SKIP].max(initial=0))
        self._most_skipped = min(_MOST_SKIPPED * substituted, 0.95)

        self.repeated = np.bincount(alignment.templates, alignment.again, len(alignment.sizes))
        self.entries = np.append(alignment.uses - self.repeated, alignment.in_background.sum())

    def _expected_symbols(self, given: np.ndarray, substituted: float) -> np.ndarray:
        """The usual symbol, or one of those that stand in for it at other places."""
        atoms, usual, rows = given.shape[1], self.usual, np.arange(len(given))
        seen = given > 0
        seen[rows, usual] = False
        row, symbol = np.nonzero(seen)
        pairs = np.bincount(usual[row] * atoms + symbol, minlength=atoms**2).reshape(atoms, atoms)
        elsewhere = pairs[usual] - seen
        fits = elsewhere[row, symbol] + _STRENGTHS * self.usually[symbol]
        fits = np.log(fits / (elsewhere.sum(axis=1)[row] + _STRENGTHS)).sum(axis=1)
        expected = elsewhere + _STRENGTHS[fits.argmax()] * self.usually
        expected[rows, usual] = LEAST
        expected *= substituted / expected.sum(axis=1, keepdims=True)
        expected[rows, usual] += 1 - substituted
        return expected

    def _expected_answers(self, answers: np.ndarray) -> np.ndarray:
        """The chance of a yes, by place and kind of choice."""
        yes, totals, repeats = answers[..., 1], answers.sum(axis=2), self.alignment.repeats
        expected = np.empty(yes.shape)
        for kind in (SKIP, INSERT):
            expected[:, kind] = _shared_rate(yes[:, kind], totals[:, kind], self.noise)
        for kind in (SKIP_TOO, INSERT_MORE):
            asked = totals[:, kind] > 0
            rates = yes[asked, kind] / totals[asked, kind]
            expected[:, kind] = (rates.sum() + 0.5) / (len(rates) + 3)
        own = (yes[:, STAY:].sum(axis=1) + 1) / (totals[:, STAY:].sum(axis=1) + 2)
        slip = _shared_rate(yes[~repeats, STAY], totals[~repeats, STAY], self.noise / 4)
        expected[:, STAY:] = np.where(repeats, own, slip)[:, None]
        return expected

    @cached_property
    def templates(self) -> Templates:
        offsets, repeats = self.alignment.offsets, self.alignment.repeats
        choose = self.answers.probabilities()[:, 1].reshape(-1, CHOICES).clip(1e-6, 1 - 1e-6)
        choose[:, SKIP_TOO] = np.minimum(choose[:, SKIP_TOO], self._most_skipped)
        # What comes after the last place, or again at an edge that does not repeat, is background.
        choose[offsets[1:] - 1, INSERT] = 0
        edges = np.append(offsets[:-1], offsets[1:] - 1)
        choose[edges[~repeats[edges]], STAY] = 0
        enter = (self.entries + 0.5) / (self.entries + 0.5).sum()
        enter[-1] = max(enter[-1], LEAST_BACKGROUND)
        again = (self.repeated + 2 * enter[:-1]) / (self.alignment.uses + 2)
        emit = np.maximum(self.symbols.probabilities(), LEAST)
        return Templates(offsets, repeats, emit, self._extra(), choose, enter, again, self.usually)

    def _extra(self) -> np.ndarray:
        """An inserted symbol is like those of the whole text, or like those of its template."""
        alignment, given = self.alignment, self.symbols.counts
        if not len(given):
            return given.astype(float)
        own = np.add.reduceat(given, alignment.offsets[:-1])
        own = (own + LEAST) / (own + LEAST).sum(axis=1, keepdims=True)
        symbol = alignment.text[alignment.inserted]
        template = alignment.owner[alignment.place[alignment.inserted]]
        shares = np.linspace(0.05, 0.85, 5)[:, None]
        fits = np.log(shares * own[template, symbol] + (1 - shares) * self.usually[symbol])
        share = shares[fits.sum(axis=1).argmax()]
        return share * own + (1 - share) * self.usually

    @cached_property
    def tolerant(self) -> Templates:
        """With more errors allowed, so that a template can take over another's occurrences."""
        templates = self.templates
        return templates._replace(
            choose=np.where(templates.choose > 0, 0.9 * templates.choose + 0.05, 0),
            emit=0.8 * templates.emit + 0.2 * templates.usually,
            enter=np.maximum(templates.enter, templates.enter[:-1].mean() / 2),
        )

    @cached_property
    def place_nats(self) -> np.ndarray:
        """Of the symbols and the choices at each place, with the cost of learning its habits."""
        return self.symbols.nats + self.answers.nats.reshape(-1, CHOICES).sum(axis=1)

    @cached_property
    def spelling_nats(self) -> np.ndarray:
        """Of each template's usual symbols."""
        return self._by_template(-np.log(self.usually[self.usual]))

    @cached_property
    def inner_nats(self) -> np.ndarray:
        """Of each template's occurrences, once it is known where they begin."""
        alignment = self.alignment
        template = alignment.owner[alignment.place]
        inserted = self._inserted_nats(alignment, template, len(alignment.sizes))
        return self._by_template(self.place_nats) + inserted

    @cached_property
    def charged_nats(self) -> np.ndarray:
        """`inner_nats`, and a charge for skipped stretches, even where they are a habit."""
        skipped = self._by_template(self.answers.counts[SKIP_TOO::CHOICES, 1])
        return self.inner_nats - skipped * np.log(self._most_skipped)

    def added_nats(self, other: Alignment, group: np.ndarray, groups: int) -> np.ndarray:
        """What each group of the symbols of `other` would add to the sum of `charged_nats`."""
        at, (where, number, answer) = other.matched, other.choices
        skipped = np.bincount(group[where], answer * (number % CHOICES == SKIP_TOO), groups)
        return (
            self.symbols.added_nats(group[at], other.place[at], other.text[at], groups)
            + self.answers.added_nats(group[where], number, answer, groups)
            + self._inserted_nats(other, group, groups)
            - skipped * np.log(self._most_skipped)
        )

    def _inserted_nats(self, alignment: Alignment, group: np.ndarray, groups: int) -> np.ndarray:
        at = alignment.inserted
        chances = self.templates.extra[alignment.owner[alignment.place[at]], alignment.text[at]]
        return np.bincount(group[at], -np.log(chances), groups)

    def _by_template(self, of_places: np.ndarray) -> np.ndarray:
        return np.bincount(self.alignment.owner[:-1], of_places, len(self.alignment.sizes))


def naming_nats(uses: np.ndarray, repeated: np.ndarray) -> np.ndarray:
    """Of saying where a template comes, and whether it comes again.

    Each use that is no repeat also costs the log of the number of such entries of all units.
    """
    fresh = uses - repeated
    return xlogy(uses, uses) - xlogy(repeated, repeated) - 2 * xlogy(fresh, fresh)


def _shared_rate(errors: np.ndarray, totals: np.ndarray, least: float) -> float:
    """The rate of an error at the places where it is no habit."""
    rates = errors / np.maximum(totals, 1)
    weights = np.minimum(totals, 30) * (rates < _HABIT)
    return max(float(rates @ weights / (weights.sum() + 1)), least)
