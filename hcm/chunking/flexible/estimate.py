"""The templates that an alignment implies, and what their occurrences cost to send."""

from functools import cached_property

import numpy as np

from hcm.chunking.flexible.alignment import (
    CHOICES,
    INSERT,
    INSERT_MORE,
    SKIP,
    SKIP_TOO,
    STAY,
    Alignment,
)
from hcm.chunking.flexible.dirichlet import Rows
from hcm.chunking.flexible.templates import LEAST, Templates
from hcm.core.alphabet import END

_HABIT = 0.4  # a place that errs more often does so by habit, and says nothing about the others
LEAST_BACKGROUND = 0.3
CAP = 4


class Estimate:
    """No kind of error is expected less often than `noise`."""

    def __init__(self, alignment: Alignment, atoms: int, noise: float) -> None:
        self.alignment, self._noise = alignment, noise
        text, place, at = alignment.text, alignment.place, alignment.matched
        places = len(alignment.repeats)
        self.usually = np.bincount(text[text != END], minlength=atoms) + 0.5
        self.usually /= self.usually.sum()
        given = np.bincount(place[at] * atoms + text[at], minlength=places * atoms)
        given = given.reshape(places, atoms)
        self.usual = given.argmax(axis=1)  # the commonest symbol of each place
        self.symbols = Rows(given, self._expected_symbols(given))
        _, number, answer = alignment.choices()
        answers = np.bincount(2 * number + answer, minlength=2 * CHOICES * places)
        yes = self._expected_answers(answers.reshape(places, CHOICES, 2)).ravel()
        self.answers = Rows(answers.reshape(-1, 2), np.stack([1 - yes, yes], axis=1))
        self.repeated = np.bincount(alignment.templates, alignment.again, len(alignment.sizes))
        self.entries = np.append(alignment.uses - self.repeated, alignment.in_background.sum())

    def _shared_rate(self, errors: np.ndarray, totals: np.ndarray, least: float) -> float:
        """The rate of an error at the places where it is no habit."""
        rates, weights = errors / np.maximum(totals, 1), np.minimum(totals, 30)
        weights = weights * (rates < _HABIT)
        return max(float(rates @ weights / (weights.sum() + 1)), least)

    def _expected_symbols(self, given: np.ndarray) -> np.ndarray:
        """The usual symbol, or one of those that stand in for it at other places."""
        atoms, totals, rows = given.shape[1], given.sum(axis=1), np.arange(len(given))
        rate = self._shared_rate(totals - given[rows, self.usual], totals, 2 * self._noise)
        self.substituted = rate
        self.cap = min(CAP * rate, 0.95)
        self.surcharge = -np.log(self.cap)
        seen = given > 0
        seen[rows, self.usual] = False
        row, symbol = np.nonzero(seen)
        pairs = np.bincount(self.usual[row] * atoms + symbol, minlength=atoms**2)
        pairs = pairs.reshape(atoms, atoms)
        others = pairs[self.usual[row], symbol] - 1
        spread = pairs.sum(axis=1)[self.usual[row]] - seen.sum(axis=1)[row]
        strengths = np.array([3.0, 10, 30, 100, 1000])[:, None]
        fits = np.log((others + strengths * self.usually[symbol]) / (spread + strengths))
        expected = pairs[self.usual] - seen + strengths[fits.sum(axis=1).argmax()] * self.usually
        expected[rows, self.usual] = 1e-9
        expected *= rate / expected.sum(axis=1, keepdims=True)
        expected[rows, self.usual] += 1 - rate
        return expected

    def _expected_answers(self, answers: np.ndarray) -> np.ndarray:
        """The chance of a yes, by place and kind."""
        yes, totals, repeats = answers[..., 1], answers.sum(axis=2), self.alignment.repeats
        expected = np.empty(yes.shape)
        for kind in (SKIP, INSERT):
            expected[:, kind] = self._shared_rate(yes[:, kind], totals[:, kind], self._noise)
        self.intact = (1 - self.substituted) * (1 - expected[:, SKIP].max(initial=0))
        for kind in (SKIP_TOO, INSERT_MORE):
            asked = totals[:, kind] > 0
            rates = yes[asked, kind] / totals[asked, kind]
            expected[:, kind] = (rates.sum() + 0.5) / (len(rates) + 3)
        own = (yes[:, STAY:].sum(axis=1) + 1) / (totals[:, STAY:].sum(axis=1) + 2)
        slip = self._shared_rate(yes[~repeats, STAY], totals[~repeats, STAY], self._noise / 4)
        expected[:, STAY:] = np.where(repeats, own, slip)[:, None]
        return expected

    @cached_property
    def templates(self) -> Templates:
        alignment = self.alignment
        offsets, repeats, uses = alignment.offsets, alignment.repeats, alignment.uses
        choose = self.answers.probabilities()[:, 1].reshape(-1, CHOICES).clip(1e-6, 1 - 1e-6)
        choose[offsets[1:] - 1, INSERT] = 0
        choose[:, SKIP_TOO] = np.minimum(choose[:, SKIP_TOO], self.cap)
        edges = np.append(offsets[:-1], offsets[1:] - 1)
        choose[edges[~repeats[edges]], STAY] = 0
        enter = (self.entries + 0.5) / (self.entries + 0.5).sum()
        enter[-1] = max(enter[-1], LEAST_BACKGROUND)
        again = (self.repeated + 2 * enter[:-1]) / (uses + 2)
        emit = np.maximum(self.symbols.probabilities(), LEAST)
        return Templates(offsets, repeats, emit, self._extra(), choose, enter, again, self.usually)

    def _extra(self) -> np.ndarray:
        """An inserted symbol is like those of the whole text, or like those of its template."""
        alignment, given = self.alignment, self.symbols.counts
        if not len(given):
            return given.astype(float)
        own = np.add.reduceat(given, alignment.offsets[:-1])
        own = own / own.sum(axis=1, keepdims=True)
        symbol = alignment.text[alignment.inserted]
        template = alignment.owner[alignment.place[alignment.inserted]]
        shares = np.linspace(0.05, 0.85, 5)[:, None]
        fits = np.log(shares * own[template, symbol] + (1 - shares) * self.usually[symbol])
        share = shares[fits.sum(axis=1).argmax()]
        return share * own + (1 - share) * self.usually

    @cached_property
    def inner_nats(self) -> np.ndarray:
        """Of each template's occurrences, once it is known where they begin."""
        alignment = self.alignment
        nats = self.symbols.nats + self.answers.nats.reshape(-1, CHOICES).sum(axis=1)
        template = alignment.owner[alignment.place[alignment.inserted]]
        extra = -np.log(self.templates.extra[template, alignment.text[alignment.inserted]])
        count = len(alignment.sizes)
        return np.bincount(alignment.owner[:-1], nats, count) + np.bincount(template, extra, count)
