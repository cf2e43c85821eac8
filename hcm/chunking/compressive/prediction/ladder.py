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

from typing import NamedTuple

import numpy as np

from hcm.chunking.compressive.prediction.reader import Evidence
from hcm.chunking.compressive.prediction.tallies import AGAIN, SEEN, TALLIES
from hcm.core.jit import inline_kernel, lean_kernel, vector_kernel

PER_SEEN, PER_AGAIN, RATES = range(TALLIES, TALLIES + 3)  # u and v follow w among the rates
_LIMIT = np.float32(10)  # of a gate, either way


class Weights(NamedTuple):
    """gate = `outer` @ relu(`inner` @ cues + `bias`)."""

    rates: np.ndarray  # [rung, rate], positive
    inner: np.ndarray  # [unit, cue]
    bias: np.ndarray
    outer: np.ndarray  # [rung, unit]


class Work(NamedTuple):
    """What is computed on the way to the probabilities. A column for each symbol."""

    units: np.ndarray  # of the gate
    gates: np.ndarray  # exp(gate) of each expert
    chances: np.ndarray  # below the ladder, and above each rung
    scales: np.ndarray  # 1 / (w · sums + escape)
    escapes: np.ndarray

    @classmethod
    def blank(cls, rungs: int, units: int, columns: int, atoms: int) -> "Work":
        gate = (np.ones((rows, columns), dtype=np.float32) for rows in (units, rungs))
        return cls(*gate, *(np.full((rungs + more, columns), 1 / atoms) for more in (1, 0, 0)))


@inline_kernel
def _product(weights: np.ndarray, first: float, rows: np.ndarray, out: np.ndarray) -> None:
    """`out` = `first` + `weights` @ `rows`, which come in pairs."""
    for i in range(len(out)):
        out[i] = first
    for row in range(0, len(rows), 2):
        one, other, by_one, by_other = rows[row], rows[row + 1], weights[row], weights[row + 1]
        for i in range(len(out)):
            out[i] += by_one * one[i] + by_other * other[i]


@lean_kernel
def open_gates(weights: Weights, cues: np.ndarray, work: Work, columns: int) -> None:
    """exp(x) is taken as (1 + x / 256) ** 256, which runs in SIMD lanes."""
    for unit in range(len(work.units)):
        out = work.units[unit][:columns]
        _product(weights.inner[unit], weights.bias[unit], cues, out)
        for i in range(columns):
            out[i] = max(out[i], np.float32(0))
    for rung in range(len(work.gates)):
        out = work.gates[rung][:columns]
        _product(weights.outer[rung], np.float32(0), work.units, out)
        for i in range(columns):
            power = np.float32(1) + min(max(out[i], -_LIMIT), _LIMIT) / np.float32(256)
            for _ in range(8):
                power *= power
            out[i] = power


@inline_kernel
def _weigh(rates: np.ndarray, tallies: np.ndarray, out: np.ndarray, columns: int) -> None:
    seen, again, novel, recent = rates[0], rates[1], rates[2], rates[3]
    for i in range(columns):
        out[i] = seen * tallies[0, i] + again * tallies[1, i]
        out[i] += novel * tallies[2, i] + recent * tallies[3, i]


@lean_kernel
def climb(
    rates: np.ndarray, tallies: np.ndarray, sums: np.ndarray, work: Work, columns: int
) -> None:
    """Apply the formula above. The last row of `work.chances` is the result."""
    for rung in range(len(rates)):
        below, above = work.chances[rung], work.chances[rung + 1]
        gate, escape, scale = work.gates[rung], work.escapes[rung], work.scales[rung]
        seen, again = sums[rung][SEEN], sums[rung][AGAIN]
        per_seen, per_again = rates[rung, PER_SEEN], rates[rung, PER_AGAIN]
        _weigh(rates[rung], tallies[rung], above, columns)
        _weigh(rates[rung], sums[rung], scale, columns)
        for i in range(columns):
            escape[i] = gate[i] * (1 + per_seen * seen[i] + per_again * again[i])
        for i in range(columns):
            scale[i] = 1 / (scale[i] + escape[i])
            above[i] = (above[i] + escape[i] * below[i]) * scale[i]


class Slopes(NamedTuple):
    """Of the nats of a block of symbols."""

    by_chance: np.ndarray  # by each of `Work.chances`
    by_gate: np.ndarray  # [rung, column]
    by_rate: np.ndarray  # by the log of each rate, summed over the columns

    @classmethod
    def of(cls, rates: np.ndarray, evidence: Evidence, work: Work) -> "Slopes":
        """Climbs the ladder with the gates in `work`, and comes down again."""
        climb(rates, evidence.tallies, evidence.sums, work, work.gates.shape[1])
        slopes = cls(np.empty_like(work.chances), np.empty_like(work.gates), np.empty_like(rates))
        slopes.by_chance[-1] = -1 / work.chances[-1]
        _descend(rates, evidence, work, slopes)
        return slopes


@vector_kernel
def _descend(rates: np.ndarray, evidence: Evidence, work: Work, out: Slopes) -> None:
    """With D = w · sums + escape, the formula above gives

    dp'/dp = escape / D,   dp'/d escape = (p - p') / D,   dp'/dw = (tallies - p' · sums) / D.
    """
    for rung in range(len(rates) - 1, -1, -1):
        below, above = work.chances[rung], work.chances[rung + 1]
        gate, escape, scale = work.gates[rung], work.escapes[rung], work.scales[rung]
        slope, lower, by_gate = out.by_chance[rung + 1], out.by_chance[rung], out.by_gate[rung]
        for i in range(len(slope)):
            lower[i] = slope[i] * escape[i] * scale[i]
        for i in range(len(slope)):
            by_gate[i] = lower[i] * (below[i] - above[i])
        for tally in range(TALLIES):
            tallies, sums, total = evidence.tallies[rung][tally], evidence.sums[rung][tally], 0.0
            for i in range(len(slope)):
                total += slope[i] * scale[i] * (tallies[i] - above[i] * sums[i])
            out.by_rate[rung, tally] = total * rates[rung, tally]
        for rate, tally in ((PER_SEEN, SEEN), (PER_AGAIN, AGAIN)):
            sums, total = evidence.sums[rung][tally], 0.0
            for i in range(len(slope)):
                total += slope[i] * scale[i] * (below[i] - above[i]) * gate[i] * sums[i]
            out.by_rate[rung, rate] = total * rates[rung, rate]
