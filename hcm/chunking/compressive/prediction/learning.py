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
from hcm.chunking.compressive.prediction.average import CERTAIN, LEAST_ODDS, ModelAverage
from hcm.chunking.compressive.prediction.backoff import Slopes, Weights, Work, compute_gates
from hcm.chunking.compressive.prediction.contexts import CHUNKS, EXPERTS, Expert
from hcm.chunking.compressive.prediction.parses import Parser
from hcm.chunking.compressive.prediction.predictor import Predictor
from hcm.chunking.compressive.prediction.pruning import trained_counts
from hcm.chunking.compressive.prediction.reader import Evidence, gather
from hcm.chunking.compressive.prediction.tallies import AGAIN, Counts
from hcm.chunking.compressive.search import supported
from hcm.core.alphabet import END

# These bound time and memory.
MOST_COUNTED = 2_000_000  # the last symbols of training, which the experts count in
_HELD_OUT, _LEAD_IN = 40_000, 100_000  # symbols that weights are learned on, and predicted from
_KEPT = (38, 30, 24, 20, 18)  # experts that are left after each round of choosing
_LONG_TEXT, _FEWER_KEPT = 200_000, (14, 12, 10)  # large tables are slow, so more experts go

# A test may repeat itself where training did not, so these experts always stay.
_ALWAYS = [
    CHUNKS,
    *(expert for expert in EXPERTS if expert.in_memory and expert.context in (4, 12)),
]
_PARTS = 5  # of the text
_BATCH, _JUDGED = 256, 80  # symbols of a batch; batches on which an expert's worth is judged
_UNITS = 16  # of the gate
_FIRST_RATES = np.log([0.1, 0.3, 0.3, 0.1, 0.7, 0.1, 0.7])
_RATE_PRIOR, _GATE_PRIOR = 0.3, 3.0  # precisions of the normal priors on log rates and on the gate
_OPTIMISM = 2.0  # nats that an expert seems to save just by having been chosen and fitted
_CAUTION = 10.0  # nats saved for each unit of log odds, as every sequence starts from those odds
_CLEAR = 8.0  # log odds at which the experts are taken, if they cannot move with the sequence


class _Fold(NamedTuple):
    """A stretch of the text, what came before it, and the chunks that this alone supports."""

    before: np.ndarray
    stretch: np.ndarray
    parser: Parser


def learn_predictor(described: Description, chunks: Chain, *, memory: bool) -> ModelAverage | None:
    """Choose the experts, learn their weights, and set the odds on them against the chunks alone.

    `chunks` is the chain of independent chunks. None means that the chunks alone are to predict.
    """
    atoms, folds = chunks.lexicon.atoms, list(_folds(described))
    sizes = _KEPT + _FEWER_KEPT if len(described.text) > _LONG_TEXT else _KEPT
    experts = [expert for expert in EXPERTS if memory or not expert.in_memory]
    experts, log_rates = _choose(experts, sizes, _batches(experts, folds), atoms)
    batches = _batches(experts, folds)  # again, since NOVEL depends on which experts there are
    log_rates = _learn_rates(log_rates, batches, atoms)

    # The nats that the experts save over the chunks alone, under their best code.
    held_out = sum(batch.features.shape[1] for batch in batches) / len(described.text)
    saved = -_OPTIMISM * len(experts) - described.saving * held_out
    for batch in batches:
        top = _ungated(log_rates, batch, atoms)[0].chances[-1]
        saved += np.log(top / batch.tallies[experts.index(CHUNKS), AGAIN].clip(NOISE)).sum()
    odds = float(np.clip(saved / _CAUTION, LEAST_ODDS, CERTAIN))
    if not memory and odds < _CLEAR:
        return None
    weights = _learn_gate(log_rates, batches, atoms)
    parser = Parser(chunks)
    predictor = Predictor(
        experts, weights, parser, trained_counts(experts, parser, described.text[-MOST_COUNTED:])
    )
    return ModelAverage(described.chain(), predictor, odds if memory else CERTAIN)


def _folds(described: Description) -> Iterator[_Fold]:
    """Up to four fifths of the text, the last first. Each is cut at a sequence's start, if near."""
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
        yield _Fold(before, text[cut:stop], Parser(earlier.chain()))
        stop = cut
        if part * size >= _HELD_OUT or cut == 0:
            return


def _batches(experts: Sequence[Expert], folds: Sequence[_Fold]) -> list[Evidence]:
    """The evidence about the stretches' symbols, shuffled into batches of equal size."""
    found = [
        gather(
            experts,
            parser,
            Counts.from_list(experts, trained_counts(experts, parser, before)),
            stretch,
        )
        for before, stretch, parser in folds
    ]
    arrays = [np.concatenate(parts) for parts in zip(*found, strict=True)]
    order = np.random.default_rng(0).permutation(len(arrays[0]))
    count = -(-len(order) // _BATCH)
    return [
        Evidence(*(np.moveaxis(array[rows], 0, -1).copy() for array in arrays))
        for rows in order[len(order) % count :].reshape(count, -1)
    ]


def _choose(
    experts: list[Expert], sizes: Sequence[int], batches: list[Evidence], atoms: int
) -> tuple[list[Expert], np.ndarray]:
    """Drop the experts whose loss costs least, a few at a time, as some stand in for others."""
    log_rates = np.tile(_FIRST_RATES, (len(experts), 1))
    for size in sizes:
        if size < len(experts):
            log_rates = _learn_rates(log_rates, batches, atoms)
            judged = (_worth(*_ungated(log_rates, batch, atoms)) for batch in batches[:_JUDGED])
            worth = sum(judged, start=np.zeros(len(experts), np.float32))
            worth[[expert in _ALWAYS for expert in experts]] = np.inf
            kept = np.sort(np.argsort(-worth, kind="stable")[:size])
            experts, log_rates = [experts[i] for i in kept], log_rates[kept]
            batches = [Evidence(b.tallies[kept], b.sums[kept], b.features) for b in batches]
    return experts, log_rates


def _worth(work: Work, slopes: Slopes) -> np.ndarray:
    """The nats lost without each expert. The final probability is linear in each level's result."""
    left = 1 + slopes.by_chance[1:] * np.diff(work.chances, axis=0)
    return -np.log(left.clip(NOISE), dtype=np.float32).sum(axis=1)


def _ungated(log_rates: np.ndarray, batch: Evidence, atoms: int) -> tuple[Work, Slopes]:
    work = Work.blank(len(log_rates), 0, batch.features.shape[1], atoms)
    return work, Slopes.of(np.exp(log_rates), batch, work)


def _learn_rates(log_rates: np.ndarray, batches: list[Evidence], atoms: int) -> np.ndarray:
    log_rates, share = log_rates.copy(), 1 / len(batches)

    def slopes(batch: Evidence) -> list[np.ndarray]:
        by_rate = _ungated(log_rates, batch, atoms)[1].by_rate
        return [by_rate + share * _RATE_PRIOR * (log_rates - _FIRST_RATES)]

    _adam([log_rates], slopes, batches, steps=120, stride=0.3)
    return log_rates


def _learn_gate(log_rates: np.ndarray, batches: list[Evidence], atoms: int) -> Weights:
    """The rates go on learning with it. Cues are centred meanwhile, which speeds that up."""
    log_rates, share, (features, columns) = (
        log_rates.copy(),
        1 / len(batches),
        batches[0].features.shape,
    )
    usual = np.mean([batch.features.mean(axis=1) for batch in batches], axis=0)
    inner = (
        np.random.default_rng(0).normal(0, features**-0.5, (_UNITS, features)).astype(np.float32)
    )
    bias, outer = np.zeros(_UNITS, np.float32), np.zeros((len(log_rates), _UNITS), np.float32)
    work = Work.blank(len(log_rates), _UNITS, columns, atoms)

    def weights() -> Weights:
        return Weights(np.exp(log_rates), inner, bias - inner @ usual, outer)

    def slopes(batch: Evidence) -> list[np.ndarray]:
        compute_gates(now := weights(), batch.features, work, columns)
        _, by_gate, by_rate = Slopes.of(now.rates, batch, work)
        by_unit = (outer.T @ by_gate) * (work.units > 0)
        by_bias = by_unit.sum(axis=1)
        return [
            by_rate + share * _RATE_PRIOR * (log_rates - _FIRST_RATES),
            by_unit @ batch.features.T - np.outer(by_bias, usual) + share * _GATE_PRIOR * inner,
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
