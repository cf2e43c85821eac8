"""How the experts' tallies become one probability, and its derivatives.

Below the ladder, all symbols are equally likely. Each expert then improves on the probability p
that the experts below it give a symbol:

    p' = (w · tallies + escape · p) / (w · sums + escape)
    escape = exp(gate) · (1 + u · SEEN + v · AGAIN), of the sums.

The tallies add up to the sums, so p' is a distribution if p is. An expert that has not met its
context changes nothing. Witten-Bell, Kneser-Ney and Pitman-Yor smoothing are choices of w, u and
v; here each expert learns its own. The gate is a small network that sees how much every expert has
seen and how sure the parse is, and says how far to trust each one at this place.
"""

import math
from typing import NamedTuple

import numpy as np

from hcm.chunking.compressive.prediction.reader import Evidence
from hcm.chunking.compressive.prediction.tallies import AGAIN, SEEN, TALLIES
from hcm.core.jit import inline_kernel, lean_kernel, vector_kernel

PER_SEEN, PER_AGAIN, RATES = range(TALLIES, TALLIES + 3)  # u and v follow w among the rates
GATE_LIMIT = 10.0


class Weights(NamedTuple):
    """gate = `outer` @ relu(`inner` @ cues + `bias`)."""

    rates: np.ndarray  # [rate, rung], positive
    inner: np.ndarray  # [unit, cue]
    bias: np.ndarray
    outer: np.ndarray  # [rung, unit]


@vector_kernel
def open_gates(weights: Weights, cues: np.ndarray, units: np.ndarray, gates: np.ndarray) -> None:
    """Write exp(gate) for each expert."""
    for unit in range(len(units)):
        total = weights.bias[unit]
        for i in range(len(cues)):
            total += weights.inner[unit, i] * cues[i]
        units[unit] = max(total, np.float32(0))
    for rung in range(len(gates)):
        total = np.float32(0)
        for unit in range(len(units)):
            total += weights.outer[rung, unit] * units[unit]
        gates[rung] = math.exp(min(max(total, np.float32(-GATE_LIMIT)), np.float32(GATE_LIMIT)))


@inline_kernel
def _weighed(rates: np.ndarray, tallies: np.ndarray, rung: int) -> float:
    total = 0.0
    for tally in range(TALLIES):
        total += rates[tally, rung] * tallies[tally, rung]
    return total


@inline_kernel
def _escape(rates: np.ndarray, sums: np.ndarray, gate: float, rung: int) -> float:
    per_seen, per_again = rates[PER_SEEN, rung], rates[PER_AGAIN, rung]
    return gate * (1 + per_seen * sums[SEEN, rung] + per_again * sums[AGAIN, rung])


@inline_kernel
def climb(
    rates: np.ndarray, gates: np.ndarray, tallies: np.ndarray, sums: np.ndarray, steps: np.ndarray
) -> float:
    """The probability at the top. `steps[0]` is that at the bottom, and the rest are written."""
    chance = steps[0]
    for rung in range(len(gates)):
        escape = _escape(rates, sums, gates[rung], rung)
        scale = 1 / (_weighed(rates, sums, rung) + escape)
        chance = _weighed(rates, tallies, rung) * scale + escape * scale * chance
        steps[rung + 1] = chance
    return chance


class Slopes(NamedTuple):
    """Of the nats of some symbols."""

    nats: np.ndarray  # [symbol]
    by_rate: np.ndarray  # their sum's derivative by the log of each rate
    by_gate: np.ndarray  # [symbol, rung]
    without: np.ndarray  # [symbol, rung]: the share of the probability that is left without it

    @classmethod
    def of(
        cls, rates: np.ndarray, gates: np.ndarray, evidence: Evidence, rows: np.ndarray, atoms: int
    ) -> "Slopes":
        """`gates` holds exp(gate) for each of the `rows` of `evidence`."""
        blank = np.empty_like(gates), np.empty_like(gates)
        slopes = cls(np.empty(len(rows)), np.zeros_like(rates), *blank)
        _descend(rates, gates, evidence, rows, np.full(gates.shape[1] + 1, 1 / atoms), slopes)
        return slopes


@lean_kernel
def _descend(
    rates: np.ndarray,
    gates: np.ndarray,
    evidence: Evidence,
    rows: np.ndarray,
    steps: np.ndarray,
    out: Slopes,
) -> None:
    """With D = w · sums + escape, the formula above gives

    dp'/dw = (tallies - p' · sums) / D,   dp'/d escape = (p - p') / D,   dp'/dp = escape / D.
    """
    for i, row in enumerate(rows):
        tallies, sums = evidence.tallies[row], evidence.sums[row]
        chance = climb(rates, gates[i], tallies, sums, steps)
        out.nats[i], slope = -math.log(chance), -1 / chance  # of the nats, by p' of this rung
        for rung in range(gates.shape[1] - 1, -1, -1):
            below, above = steps[rung], steps[rung + 1]
            out.without[i, rung] = 1 + slope * (above - below)
            escape = _escape(rates, sums, gates[i, rung], rung)
            slope /= _weighed(rates, sums, rung) + escape
            for tally in range(TALLIES):
                by_w = slope * (tallies[tally, rung] - above * sums[tally, rung])
                out.by_rate[tally, rung] += by_w * rates[tally, rung]
            by_escape = slope * (below - above)
            out.by_gate[i, rung] = by_escape * escape
            for rate, tally in ((PER_SEEN, SEEN), (PER_AGAIN, AGAIN)):
                term = gates[i, rung] * rates[rate, rung] * sums[tally, rung]
                out.by_rate[rate, rung] += by_escape * term
            slope *= escape
