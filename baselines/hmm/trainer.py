"""Random starts for a hidden Markov model, and EM that stops by the loss on a validation part."""

from typing import NamedTuple

import numpy as np

from baselines.hmm.baum_welch import Tables, emitters, expect, forward
from hcm.core.alphabet import END, Corpus

GAIN = 0.5  # nats on the validation part that count as progress
_PRIOR, _EMISSION_PRIOR = 1.0, 0.1  # counts that are added to each distribution, in all
_BLOCK, _LARGEST_BLOCK = 4096, 65_536  # symbols per step of EM
_ROUND, _MOST_ROUNDS = 10, 30  # steps between validations; validations
_PATIENCE = 2  # rounds
_FINAL_STEPS, _FINAL_SYMBOLS = 5, 500_000  # passes over all the data; fewer if they would read more


class Fit(NamedTuple):
    loss: float
    model: Tables
    work: float  # what it took, estimated from the sizes alone so that results repeat; about 1 ns


def probabilities(
    model: Tables, spans: np.ndarray, opening: np.ndarray, text: np.ndarray
) -> np.ndarray:
    out = np.empty(len(text))
    forward(model, spans, opening, text, np.empty((2, len(opening))), out)
    return np.minimum(out, 1)


def _entries(model: Tables) -> int:
    return model.transition.size + model.emission.size


class Trainer:
    """Runs EM on `train`, and judges each run on `held`."""

    def __init__(self, train: Corpus, held: Corpus, rng: np.random.Generator) -> None:
        self.text, self.held, self.rng = np.roll(train.text, 1), held.text, rng
        counts = np.bincount(train.text[train.text != END], minlength=len(train.alphabet)) + 0.5
        self.frequency = counts / counts.sum()

    def random(self, states: int, *, cloned: bool) -> Tables:
        size, rng = len(self.frequency), self.rng
        if cloned:  # each symbol gets one state, and frequent ones get more
            share = np.sqrt(self.frequency).cumsum()
            bounds = np.round(share / share[-1] * (states - size)) + np.arange(1, size + 1)
            emitted = np.searchsorted(bounds, np.arange(states), side="right")
            emission = np.zeros((size, states))
            emission[emitted, np.arange(states)] = 1
        else:
            emission = self.frequency[:, None] * (rng.exponential(size=(size, states)) + 1e-3)
        transition = rng.dirichlet(np.ones(states), size=states)
        return Tables(np.full(states, 1 / states), transition, emission / emission.sum(axis=0))

    def train(self, model: Tables) -> Fit:
        """Each step moves the counts towards one block's, and less far once progress stalls."""
        spans, opening = emitters(model.emission), model.start
        blocks = self._blocks(self.text, model)
        rate = 1.0 if len(blocks) == 1 else 0.5
        counts = None
        best, stalls, work = Fit(np.inf, model, 0), 0, 0.0
        # A step's cost: the states that a typical symbol keeps alive, and a pass over the tables.
        width = np.diff(spans)[:, 0] @ self.frequency
        cost = len(blocks[0]) * (80 + 8 * width + width**2 / 2) + 12 * _entries(model)
        for steps in np.resize(self.rng.permutation(len(blocks)), (_MOST_ROUNDS, _ROUND)):
            work += _ROUND * cost
            for block in steps:
                found = expect(model, spans, opening, blocks[block])
                counts = Tables(*(
                    (1 - rate) * old + rate * len(blocks) * new
                    for old, new in zip(counts or found, found, strict=True)
                ))  # fmt: skip
                model, opening = self._maximise(counts, model)
            loss = -np.log(probabilities(model, spans, opening, self.held)).sum()
            if loss > best.loss - GAIN:
                stalls, rate = stalls + 1, max(rate / 2, 1 / len(blocks))
            if loss < best.loss:
                best = Fit(loss, model, 0)
            if stalls > _PATIENCE:
                break
        return best._replace(work=work)

    def finish(self, model: Tables, corpus: Corpus) -> Tables:
        """A few steps of plain EM on all the data."""
        spans, opening = emitters(model.emission), model.start
        for _ in range(min(max(_FINAL_SYMBOLS // len(corpus), 1), _FINAL_STEPS)):
            counts = Tables(*map(np.zeros_like, model))
            for block in self._blocks(np.roll(corpus.text, 1), model):
                for total, found in zip(counts, expect(model, spans, opening, block), strict=True):
                    total += found
            model, opening = self._maximise(counts, model)
        return model

    @staticmethod
    def _blocks(text: np.ndarray, model: Tables) -> list[np.ndarray]:
        """Large tables get large blocks, as a block should say something about most entries."""
        length = min(max(_BLOCK, _entries(model) // 16), _LARGEST_BLOCK)
        return np.array_split(text, -(-len(text) // length))

    def _maximise(self, counts: Tables, old: Tables) -> tuple[Tables, np.ndarray]:
        """The smoothed probabilities, and each state's share of the time."""
        visits = counts.emission.sum(axis=0) + 0.5
        share = visits / visits.sum()
        start, transition = counts.start + _PRIOR * share, counts.transition + _PRIOR * share
        # A state that emitted many symbols about once will emit new ones too (Good-Turing).
        unseen = _EMISSION_PRIOR + (counts.emission * np.exp(-counts.emission)).sum(axis=0)
        emission = counts.emission + unseen / len(self.frequency) * (old.emission > 0)
        transition /= transition.sum(axis=1, keepdims=True)
        return Tables(start / start.sum(), transition, emission / emission.sum(axis=0)), share
