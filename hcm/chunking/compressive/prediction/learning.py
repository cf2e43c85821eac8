"""Chooses the predictor's experts and learns their weights, from the training data alone.

Every expert is right about the text that it has counted. So the weights are learned on stretches
of the text that are predicted from what came before them, as a test would be.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hcm.chunking.chain import Chain
from hcm.chunking.compressive.batch_search import pruned
from hcm.chunking.compressive.description import Description
from hcm.chunking.compressive.prediction.contexts import CHUNKS, LADDER, Expert
from hcm.chunking.compressive.prediction.ladder import GATE_LIMIT, Slopes, Weights
from hcm.chunking.compressive.prediction.predictor import Predictor
from hcm.chunking.compressive.prediction.reader import Evidence, gather, train
from hcm.chunking.compressive.prediction.tallies import AGAIN
from hcm.chunking.compressive.prediction.wager import CERTAIN, LEAST_ODDS, Wager
from hcm.core.alphabet import END

# What bounds time and memory.
MOST_COUNTED = 2_000_000  # the last symbols of training, which the experts count in
_HELD_OUT, _LEAD_IN = 40_000, 200_000  # symbols that weights are learned on, and predicted from
_LADDERS = (34, 27, 22)  # the numbers of experts that are left after each round of choosing

_PARTS = 5  # of the text
_UNITS, _BATCH = 16, 256
_FIRST_RATES = np.log([[0.1], [0.3], [0.3], [0.1], [0.7], [0.1]])
_RATE_PRIOR, _GATE_PRIOR = 0.3, 5.0  # precisions of normal priors on log rates, and on the gate
_OPTIMISM = 1.0  # nats for each expert: by Akaike's rule, that is one free parameter
_EPOCHS, _STEPS, _LR = 5, 600, 0.02


class _Trial(NamedTuple):
    """A stretch of the text, what came before it, and the chunks that this alone supports."""

    before: np.ndarray
    stretch: np.ndarray
    chunks: Chain


def learn_wager(described: Description, chunks: Chain, *, memory: bool) -> Wager | None:
    """`chunks` is the chain of independent chunks. None means that the ladder would never count."""
    atoms, trials = chunks.lexicon.atoms, list(_trials(described))
    ladder = [expert for expert in LADDER if memory or not expert.in_memory]
    ladder, log_rates = _choose(ladder, _evidence(ladder, trials), atoms)
    evidence = _evidence(ladder, trials)  # again, since NOVEL depends on who is on the ladder
    log_rates = _learn_rates(log_rates, evidence, atoms)

    # The log odds are the nats that the ladder saves, less what fitting it to these symbols gave.
    alone = -np.log(evidence.tallies[:, AGAIN, ladder.index(CHUNKS)], dtype=float).sum()
    alone -= described.saving * len(evidence.cues) / len(described.text)
    odds = alone - _ungated(log_rates, evidence, atoms).nats.sum() - _OPTIMISM * len(ladder)
    if not memory:  # then the odds must not move with the sequence either
        if odds < 0:
            return None
        odds = CERTAIN
    weights = _learn_gate(log_rates, evidence, atoms)
    predictor = Predictor(ladder, weights, chunks, described.text[-MOST_COUNTED:])
    return Wager(described.chain(), predictor, float(np.clip(odds, LEAST_ODDS, CERTAIN)))


def _trials(described: Description) -> Iterator[_Trial]:
    """The last fifths of the text, from its end, cut between sequences where that is near."""
    text = described.text
    starts = np.append(0, np.flatnonzero(text == END) + 1)
    stop, size = len(text), min(-(-len(text) // _PARTS), _HELD_OUT)
    for part in range(1, _PARTS):
        cut = max(len(text) - part * size, 0)
        nearest = starts[np.abs(starts - cut).argmin()]
        cut = nearest if abs(nearest - cut) < size / 4 else cut
        before = np.append(text[max(cut - _LEAD_IN, 0) : cut], np.int32(END))
        # A chunk that pays only thanks to the stretch would give it away.
        earlier = pruned(Description(before, described.lexicon, described.counts))
        yield _Trial(before, text[cut:stop], earlier.chain())
        stop = cut
        if part * size >= _HELD_OUT or cut == 0:
            return


def _evidence(ladder: Sequence[Expert], trials: Sequence[_Trial]) -> Evidence:
    found = [gather(ladder, t.chunks, train(ladder, t.chunks, t.before), t.stretch) for t in trials]
    return Evidence(*map(np.concatenate, zip(*found, strict=True)))


def _choose(
    ladder: list[Expert], evidence: Evidence, atoms: int
) -> tuple[list[Expert], np.ndarray]:
    """Drop the experts whose loss costs least, a few at a time, as some stand in for others."""
    log_rates = np.tile(_FIRST_RATES, len(ladder))
    for size in _LADDERS:
        if size < len(ladder):
            log_rates = _learn_rates(log_rates, evidence, atoms)
            left = _ungated(log_rates, evidence, atoms).without
            worth = -np.log(left.clip(1e-6)).sum(axis=0)
            worth[ladder.index(CHUNKS)] = np.inf
            kept = np.sort(np.argsort(-worth, kind="stable")[:size])
            ladder, log_rates = [ladder[i] for i in kept], log_rates.take(kept, axis=1)
            tallies, sums, cues = evidence
            evidence = Evidence(tallies.take(kept, axis=2), sums.take(kept, axis=2), cues)
    return ladder, log_rates


def _ungated(
    log_rates: np.ndarray, evidence: Evidence, atoms: int, rows: np.ndarray | None = None
) -> Slopes:
    rows = np.arange(len(evidence.cues)) if rows is None else rows
    gates = np.ones((len(rows), log_rates.shape[1]), dtype=np.float32)
    return Slopes.of(np.exp(log_rates), gates, evidence, rows, atoms)


def _learn_rates(log_rates: np.ndarray, evidence: Evidence, atoms: int) -> np.ndarray:
    log_rates, symbols = log_rates.copy(), len(evidence.cues)

    def slopes(rows: np.ndarray) -> list[np.ndarray]:
        by_rate = _ungated(log_rates, evidence, atoms, rows).by_rate
        return [by_rate / len(rows) + _RATE_PRIOR * (log_rates - _FIRST_RATES) / symbols]

    _adam([log_rates], slopes, symbols, steps=60, stride=0.3)
    return log_rates


def _learn_gate(log_rates: np.ndarray, evidence: Evidence, atoms: int) -> Weights:
    """The rates go on learning with it."""
    (symbols, inputs), usual = evidence.cues.shape, evidence.cues.mean(axis=0)
    inner = np.random.default_rng(0).normal(0, inputs**-0.5, (_UNITS, inputs)).astype(np.float32)
    bias, outer = np.zeros(_UNITS, np.float32), np.zeros((log_rates.shape[1], _UNITS), np.float32)
    log_rates = log_rates.copy()

    def slopes(rows: np.ndarray) -> list[np.ndarray]:
        cues = evidence.cues[rows] - usual
        units = np.maximum(cues @ inner.T + bias, 0)
        gates = np.exp((units @ outer.T).clip(-GATE_LIMIT, GATE_LIMIT))
        _, by_rate, by_gate, _ = Slopes.of(np.exp(log_rates), gates, evidence, rows, atoms)
        by_unit = (by_gate @ outer) * (units > 0)
        return [
            by_rate / len(rows) + _RATE_PRIOR * (log_rates - _FIRST_RATES) / symbols,
            by_unit.T @ cues / len(rows) + _GATE_PRIOR * inner / symbols,
            by_unit.mean(axis=0),
            by_gate.T @ units / len(rows) + _GATE_PRIOR * outer / symbols,
        ]

    steps = min(_EPOCHS * symbols // _BATCH, _STEPS)
    _adam([log_rates, inner, bias, outer], slopes, symbols, steps=steps, stride=_LR)
    return Weights(np.exp(log_rates), inner, bias - inner @ usual, outer)


def _adam(
    arrays: list[np.ndarray],
    slopes: Callable[[np.ndarray], list[np.ndarray]],
    symbols: int,
    *,
    steps: int,
    stride: float,
) -> None:
    """Kingma and Ba's descent, in place, on batches of symbols. The stride falls to 0."""
    rng, moments = np.random.default_rng(0), [np.zeros((2, *array.shape)) for array in arrays]
    for step in range(1, steps + 1):
        rows = rng.integers(symbols, size=_BATCH) if symbols > _BATCH else np.arange(symbols)
        scale = stride * (1 - step / (steps + 1)) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for array, slope, (mean, square) in zip(arrays, slopes(rows), moments, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            array -= scale * mean / (np.sqrt(square) + 1e-7)
