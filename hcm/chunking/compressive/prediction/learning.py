"""Chooses the predictor's experts and learns their weights, from the training data alone.

Every expert is right about the text that it has counted. So the weights are learned on stretches
of the text that are predicted from what came before them, as a test would be.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from hcm.chunking.chain import NOISE, Chain
from hcm.chunking.compressive.description import Description
from hcm.chunking.compressive.prediction.contexts import CHUNKS, LADDER, Expert
from hcm.chunking.compressive.prediction.ladder import Slopes, Weights, Work, open_gates
from hcm.chunking.compressive.prediction.parses import Parser
from hcm.chunking.compressive.prediction.predictor import Predictor
from hcm.chunking.compressive.prediction.reader import Evidence, gather, train
from hcm.chunking.compressive.prediction.tallies import AGAIN
from hcm.chunking.compressive.prediction.wager import CERTAIN, LEAST_ODDS, Wager
from hcm.chunking.compressive.search import supported
from hcm.core.alphabet import END

# These bound time and memory.
MOST_COUNTED = 2_000_000  # the last symbols of training, which the experts count in
_HELD_OUT, _LEAD_IN = 40_000, 100_000  # symbols that weights are learned on, and predicted from
_LADDERS = (32, 25, 20, 17, 14)  # experts that are left after each round of choosing
_LONG_TEXT, _SHORT_LADDERS = 200_000, (12, 10)  # large tables are slow, so more experts go

# A test may repeat itself where training did not, so these experts always stay.
_ALWAYS = [CHUNKS, *(expert for expert in LADDER if expert.in_memory and expert.context in (4, 12))]
_PARTS = 5  # of the text
_BATCH, _JUDGED = 256, 80  # symbols of a batch; batches on which an expert's worth is judged
_UNITS = 16  # of the gate
_FIRST_RATES = np.log([0.1, 0.3, 0.3, 0.1, 0.7, 0.1])
_RATE_PRIOR, _GATE_PRIOR = 0.3, 3.0  # precisions of the normal priors on log rates and on the gate
_OPTIMISM = 2.0  # nats that an expert seems to save just by having been chosen and fitted
_CAUTION = 10.0  # nats saved for each unit of log odds, as every sequence starts from those odds
_CLEAR = 8.0  # log odds at which the ladder is taken, if they cannot move with the sequence


class _Trial(NamedTuple):
    """A stretch of the text, what came before it, and the chunks that this alone supports."""

    before: np.ndarray
    stretch: np.ndarray
    parser: Parser


def learn_wager(described: Description, chunks: Chain, *, memory: bool) -> Wager | None:
    """Choose the experts, learn their weights, and set the odds on them against the chunks alone.

    `chunks` is the chain of independent chunks. None means that the chunks alone are to predict.
    """
    atoms, trials = chunks.lexicon.atoms, list(_trials(described))
    sizes = _LADDERS + _SHORT_LADDERS if len(described.text) > _LONG_TEXT else _LADDERS
    ladder = [expert for expert in LADDER if memory or not expert.in_memory]
    ladder, log_rates = _choose(ladder, sizes, _batches(ladder, trials), atoms)
    batches = _batches(ladder, trials)  # again, since NOVEL depends on who is on the ladder
    log_rates = _learn_rates(log_rates, batches, atoms)

    # The nats that the ladder saves over the chunks alone, under their best code.
    held_out = sum(batch.cues.shape[1] for batch in batches) / len(described.text)
    saved = -_OPTIMISM * len(ladder) - described.saving * held_out
    for batch in batches:
        top = _ungated(log_rates, batch, atoms)[0].chances[-1]
        saved += np.log(top / batch.tallies[ladder.index(CHUNKS), AGAIN].clip(NOISE)).sum()
    odds = float(np.clip(saved / _CAUTION, LEAST_ODDS, CERTAIN))
    if not memory and odds < _CLEAR:
        return None
    weights = _learn_gate(log_rates, batches, atoms)
    predictor = Predictor(ladder, weights, chunks, described.text[-MOST_COUNTED:])
    return Wager(described.chain(), predictor, odds if memory else CERTAIN)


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
        earlier = supported(Description(before, described.lexicon, described.counts))
        yield _Trial(before, text[cut:stop], Parser(earlier.chain()))
        stop = cut
        if part * size >= _HELD_OUT or cut == 0:
            return


def _batches(ladder: Sequence[Expert], trials: Sequence[_Trial]) -> list[Evidence]:
    """The evidence about the stretches' symbols, shuffled into batches of equal size."""
    found = [gather(ladder, t.parser, train(ladder, t.parser, t.before), t.stretch) for t in trials]
    arrays = [np.concatenate(parts) for parts in zip(*found, strict=True)]
    order = np.random.default_rng(0).permutation(len(arrays[0]))
    count = -(-len(order) // _BATCH)
    return [
        Evidence(*(np.moveaxis(array[rows], 0, -1).copy() for array in arrays))
        for rows in order[len(order) % count :].reshape(count, -1)
    ]


def _choose(
    ladder: list[Expert], sizes: Sequence[int], batches: list[Evidence], atoms: int
) -> tuple[list[Expert], np.ndarray]:
    """Drop the experts whose loss costs least, a few at a time, as some stand in for others."""
    log_rates = np.tile(_FIRST_RATES, (len(ladder), 1))
    for size in sizes:
        if size < len(ladder):
            log_rates = _learn_rates(log_rates, batches, atoms)
            judged = (_worth(*_ungated(log_rates, batch, atoms)) for batch in batches[:_JUDGED])
            worth = sum(judged, start=np.zeros(len(ladder), np.float32))
            worth[[expert in _ALWAYS for expert in ladder]] = np.inf
            kept = np.sort(np.argsort(-worth, kind="stable")[:size])
            ladder, log_rates = [ladder[i] for i in kept], log_rates[kept]
            batches = [Evidence(b.tallies[kept], b.sums[kept], b.cues) for b in batches]
    return ladder, log_rates


def _worth(work: Work, slopes: Slopes) -> np.ndarray:
    """The nats lost without each expert. The top of the ladder is linear in each rung's result."""
    left = 1 + slopes.by_chance[1:] * np.diff(work.chances, axis=0)
    return -np.log(left.clip(NOISE), dtype=np.float32).sum(axis=1)


def _ungated(log_rates: np.ndarray, batch: Evidence, atoms: int) -> tuple[Work, Slopes]:
    work = Work.blank(len(log_rates), 0, batch.cues.shape[1], atoms)
    return work, Slopes.of(np.exp(log_rates), batch, work)


def _learn_rates(log_rates: np.ndarray, batches: list[Evidence], atoms: int) -> np.ndarray:
    log_rates, share = log_rates.copy(), 1 / len(batches)

    def slopes(batch: Evidence) -> list[np.ndarray]:
        by_rate = _ungated(log_rates, batch, atoms)[1].by_rate
        return [by_rate + share * _RATE_PRIOR * (log_rates - _FIRST_RATES)]

    _adam([log_rates], slopes, batches, steps=60, stride=0.3)
    return log_rates


def _learn_gate(log_rates: np.ndarray, batches: list[Evidence], atoms: int) -> Weights:
    """The rates go on learning with it. Cues are centred meanwhile, which speeds that up."""
    log_rates, share, (cues, columns) = log_rates.copy(), 1 / len(batches), batches[0].cues.shape
    usual = np.mean([batch.cues.mean(axis=1) for batch in batches], axis=0)
    inner = np.random.default_rng(0).normal(0, cues**-0.5, (_UNITS, cues)).astype(np.float32)
    bias, outer = np.zeros(_UNITS, np.float32), np.zeros((len(log_rates), _UNITS), np.float32)
    work = Work.blank(len(log_rates), _UNITS, columns, atoms)

    def weights() -> Weights:
        return Weights(np.exp(log_rates), inner, bias - inner @ usual, outer)

    def slopes(batch: Evidence) -> list[np.ndarray]:
        open_gates(now := weights(), batch.cues, work, columns)
        _, by_gate, by_rate = Slopes.of(now.rates, batch, work)
        by_unit = (outer.T @ by_gate) * (work.units > 0)
        by_bias = by_unit.sum(axis=1)
        return [
            by_rate + share * _RATE_PRIOR * (log_rates - _FIRST_RATES),
            by_unit @ batch.cues.T - np.outer(by_bias, usual) + share * _GATE_PRIOR * inner,
            by_bias,
            by_gate @ work.units.T + share * _GATE_PRIOR * outer,
        ]

    steps = min(6 * len(batches), 600)
    _adam([log_rates, inner, bias, outer], slopes, batches, steps=steps, stride=0.02)
    return weights()


def _adam(
    arrays: list[np.ndarray],
    slopes: Callable[[Evidence], list[np.ndarray]],
    batches: list[Evidence],
    *,
    steps: int,
    stride: float,
) -> None:
    """Kingma and Ba's descent, in place. The stride falls to 0."""
    moments = [np.zeros((2, *array.shape)) for array in arrays]
    for step, batch in zip(range(1, steps + 1), cycle(batches)):
        scale = stride * (1 - step / (steps + 1)) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for array, slope, (mean, square) in zip(arrays, slopes(batch), moments, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            array -= scale * mean / (np.sqrt(square) + 1e-5)
