"""Fitting a hidden Markov model: EM from random starts of several sizes, judged on validation.

There are three kinds of start.

    dense   Every state may emit every symbol.
    cloned  Each state emits one symbol. That affords far more states, and has fewer poor optima on
            data made of chunks (Dedieu et al. 2019).
    tied    Cloned, with as many states for each symbol, of which the i-th all have the same
            transitions. That is a probabilistic automaton with so many states, and has few
            parameters where different symbols lead to the same state.
"""

from typing import Literal, NamedTuple

import numpy as np

from baselines.hmm.baum_welch import Parameters, emitters, expect, forward
from hcm.core.alphabet import END, Corpus

Kind = Literal["dense", "cloned", "tied"]

MAX_STATES = 1024
MAX_EMISSIONS = 20_000_000  # states × symbols
_WIDTHS = (1, 2, 4, 8, 16, 32, 64)  # states that may emit each symbol
_COSTLY = 16  # two widths that bring nothing end the search, and from this one on, one does
_VALIDATION, _MOST_VALIDATION = 0.2, 20_000  # the share of the symbols, and their number at most
_WORK_PER_SYMBOL, _LEAST_WORK, _MOST_WORK = 1.5e5, 4e8, 2e10  # the budget, in units of `Run.work`
GAIN = 0.5  # nats on the validation part that count as progress
_PRIOR, _EMISSION_PRIOR = 1.0, 0.1  # counts that are added to each distribution, in all
_BLOCK, _LARGEST_BLOCK = 4096, 65_536  # symbols per step of EM
_ROUND, _MOST_ROUNDS = 10, 30  # steps between validations; validations
_PATIENCE = 2  # rounds
_MOMENTUM, _PASSES = 0.9, 5  # in `converge`: the share of a step that is repeated; steps in a round
_FINAL_STEPS, _FINAL_SYMBOLS = 5, 500_000  # passes over all the data; fewer if they would read more


class Run(NamedTuple):
    """What EM made of one start."""

    loss: float
    model: Parameters
    work: float  # what it took, estimated from the sizes alone so that results repeat; about 1 ns
    opening: np.ndarray  # each state's share of the time, for a text that opens in mid-sequence
    kind: Kind


def probabilities(
    model: Parameters, spans: np.ndarray, opening: np.ndarray, text: np.ndarray
) -> np.ndarray:
    out = np.empty(len(text))
    forward(model, spans, opening, text, np.empty((2, len(opening))), out)
    return np.minimum(out, 1)


def _entries(model: Parameters) -> int:
    return model.transition.size + model.emission.size


def _beyond(old: Parameters, new: Parameters) -> Parameters:
    """Where most of the step from `old` to `new` leads if it is taken again, in logarithms."""
    start, transition, emission = (
        after * np.clip(after / np.where(before > 0, before, 1), 0.5, 2) ** _MOMENTUM
        for before, after in zip(old, new, strict=True)
    )
    transition /= transition.sum(axis=1, keepdims=True)
    return Parameters(start / start.sum(), transition, emission / emission.sum(axis=0))


class EM:
    """Runs EM on `train`, and judges each run on `held`."""

    def __init__(self, train: Corpus, held: Corpus, rng: np.random.Generator) -> None:
        self.text, self.held, self.rng = np.roll(train.text, 1), held.text, rng
        counts = np.bincount(train.text[train.text != END], minlength=len(train.alphabet)) + 0.5
        self.frequency = counts / counts.sum()

    def random(self, states: int, kind: Kind) -> Parameters:
        size, rng = len(self.frequency), self.rng
        if kind == "tied":
            width = states // size
            said = self.frequency * rng.exponential(size=(width, size))
            rows = rng.dirichlet(np.full(width, 0.5), size=(width, size)) * said[..., None]
            transition = np.tile(rows.reshape(width, states) / said.sum(axis=1)[:, None], (size, 1))
            emission = np.repeat(np.eye(size), width, axis=1)
            return Parameters(np.full(states, 1 / states), transition, emission)
        if kind == "cloned":  # each symbol gets one state, and frequent ones get more
            share = np.sqrt(self.frequency).cumsum()
            bounds = np.round(share / share[-1] * (states - size)) + np.arange(1, size + 1)
            emitted = np.searchsorted(bounds, np.arange(states), side="right")
            emission = np.zeros((size, states))
            emission[emitted, np.arange(states)] = 1
        else:
            emission = self.frequency[:, None] * (rng.exponential(size=(size, states)) + 1e-3)
        transition = rng.dirichlet(np.ones(states), size=states)
        return Parameters(np.full(states, 1 / states), transition, emission / emission.sum(axis=0))

    def train(self, model: Parameters, kind: Kind) -> Run:
        """Each step moves the counts towards one block's, and less far once progress stalls."""
        spans, opening = emitters(model.emission), model.start
        blocks = self._blocks(self.text, model)
        rate = 1.0 if len(blocks) == 1 else 0.5
        counts = None
        best, stalls, work = Run(np.inf, model, 0, opening, kind), 0, 0.0
        cost = self._cost(model, len(blocks[0]))
        for steps in np.resize(self.rng.permutation(len(blocks)), (_MOST_ROUNDS, _ROUND)):
            work += _ROUND * cost
            for block in steps:
                found = expect(model, spans, opening, blocks[block])
                counts = Parameters(*(
                    (1 - rate) * old + rate * len(blocks) * new
                    for old, new in zip(counts or found, found, strict=True)
                ))  # fmt: skip
                model, opening = self._maximise(counts, model, kind)
            loss = self._loss(model, spans, opening)
            if loss > best.loss - GAIN:
                stalls, rate = stalls + 1, max(rate / 2, 1 / len(blocks))
            if loss < best.loss:
                best = Run(loss, model, 0, opening, kind)
            if stalls > _PATIENCE:
                break
        return best._replace(work=work)

    def converge(self, run: Run, most_work: float) -> Run:
        """Go on from `run` with steps over all the training part, while validation improves.

        `train` ends in the noise of its blocks, or on a plateau that plain EM would take hundreds
        of steps to cross. Momentum crosses it in dozens.
        """
        best, model, opening = run, run.model, run.opening
        ahead, spans, stalls, work = model, emitters(model.emission), 0, 0.0
        cost = self._cost(model, len(self.text))
        while stalls < _PATIENCE and work < most_work:
            work += _PASSES * cost
            for _ in range(_PASSES):
                last, (model, opening) = model, self._pass(ahead, opening, run.kind, self.text)
                ahead = _beyond(last, model)
            loss = self._loss(model, spans, opening)
            stalls = stalls + 1 if loss > best.loss - GAIN else 0
            if loss < best.loss:
                best = Run(loss, model, 0, opening, run.kind)
        return best._replace(work=work)

    def finish(self, model: Parameters, kind: Kind, corpus: Corpus) -> Parameters:
        """A few steps of plain EM on all the data."""
        opening, text = model.start, np.roll(corpus.text, 1)
        for _ in range(min(max(_FINAL_SYMBOLS // len(corpus), 1), _FINAL_STEPS)):
            model, opening = self._pass(model, opening, kind, text)
        return model

    def _pass(
        self, model: Parameters, opening: np.ndarray, kind: Kind, text: np.ndarray
    ) -> tuple[Parameters, np.ndarray]:
        """One step of plain EM."""
        spans, counts = emitters(model.emission), Parameters(*map(np.zeros_like, model))
        for block in self._blocks(text, model):
            for total, found in zip(counts, expect(model, spans, opening, block), strict=True):
                total += found
        return self._maximise(counts, model, kind)

    def _loss(self, model: Parameters, spans: np.ndarray, opening: np.ndarray) -> float:
        """Nats on the validation part."""
        return -np.log(probabilities(model, spans, opening, self.held)).sum()

    def _cost(self, model: Parameters, symbols: int) -> float:
        """Of a step: the states that a typical symbol keeps alive, and a pass over the tables."""
        width = np.diff(emitters(model.emission))[:, 0] @ self.frequency
        return symbols * (80 + 8 * width + width**2 / 2) + 12 * _entries(model)

    @staticmethod
    def _blocks(text: np.ndarray, model: Parameters) -> list[np.ndarray]:
        """Large tables get large blocks, as a block should say something about most entries."""
        length = min(max(_BLOCK, _entries(model) // 16), _LARGEST_BLOCK)
        return np.array_split(text, -(-len(text) // length))

    def _maximise(
        self, counts: Parameters, old: Parameters, kind: Kind
    ) -> tuple[Parameters, np.ndarray]:
        """The smoothed probabilities, and each state's share of the time."""
        visits = counts.emission.sum(axis=0) + 0.5
        share = visits / visits.sum()
        pairs, size = counts.transition, len(self.frequency)
        if kind == "tied":
            pairs = np.tile(pairs.reshape(size, -1, len(share)).sum(axis=0), (size, 1))
        start, transition = counts.start + _PRIOR * share, pairs + _PRIOR * share
        # A state that emitted many symbols about once will emit new ones too (Good-Turing).
        unseen = _EMISSION_PRIOR + (counts.emission * np.exp(-counts.emission)).sum(axis=0)
        emission = counts.emission + unseen / size * (old.emission > 0)
        transition /= transition.sum(axis=1, keepdims=True)
        return Parameters(start / start.sum(), transition, emission / emission.sum(axis=0)), share


class Search:
    """Runs EM from one start after another, and keeps count of the work."""

    best: Run  # on the validation part

    def __init__(self, corpus: Corpus, effort: float, seed: int | None) -> None:
        aside = min(_VALIDATION, _MOST_VALIDATION / len(corpus))
        train, held = corpus.split(aside) if len(corpus) > 1 else (corpus, corpus)
        self.em = EM(train, held, np.random.default_rng(seed))
        self.budget = effort * np.clip(_WORK_PER_SYMBOL * len(corpus), _LEAST_WORK, _MOST_WORK)
        self.runs: list[Run] = []
        self.spent, self._symbols = 0.0, len(corpus.alphabet)

    def try_sizes(self, kind: Kind, share: float, only: int | None = None) -> None:
        """Double the states while validation improves, or try `only` that many.

        It stops before the work, that of earlier runs included, passes this share of the budget.
        """
        least, misses = np.inf, 0
        for width in _WIDTHS if only is None else [1]:
            states = only or width * (1 if kind == "dense" else self._symbols)
            too_large = states > MAX_STATES or states * self._symbols > MAX_EMISSIONS
            if too_large or (kind != "dense" and states < self._symbols):
                continue
            run = self._run(states, kind, GAIN)
            if run.loss < least - GAIN:
                least, misses = run.loss, 0
            else:
                misses += 1
            is_spent = self.spent + 2 * run.work > share * self.budget
            if misses >= (2 if width < _COSTLY else 1) or is_spent:
                break

    def restart(self, like: Run, share: float) -> None:
        """Another start of that kind and size, unless the work would pass this share."""
        if self.spent + like.work <= share * self.budget:
            self._run(len(like.model.start), like.kind, 0)

    def _run(self, states: int, kind: Kind, margin: float) -> Run:
        """It becomes the best run if it is better by `margin`."""
        run = self.em.train(self.em.random(states, kind), kind)
        if not self.runs or run.loss < self.best.loss - margin:
            self.best = run
        self.runs.append(run)
        self.spent += run.work
        return run
