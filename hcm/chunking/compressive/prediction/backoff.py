"""How the experts' tallies become one probability, and its derivatives.

The experts back off to each other, from the most specific at the top to the most general at level
0. Below that, all symbols are equally likely. Each expert improves on the probability p that the
experts below it give a symbol:

    p' = (w · tallies + escape · p) / (w · sums + escape)
    escape = exp(gate) · (1 + u · SEEN + v · AGAIN + f · FORGOTTEN), of the sums.

The tallies add up to the sums, so p' is a distribution if p is. An expert that has not met its
context changes nothing. Witten-Bell, Kneser-Ney and Pitman-Yor smoothing are choices of w, u and
v; here each expert learns its own. The gate is a small network that sees how much every expert has
seen, how well it has predicted of late and how sure the parse is. It says how far to trust each
expert at this place.

The naive twin is `predict` in tests/chunking/compressive/naive_predictor.py. The derivatives are
compared with finite differences.
"""

from typing import NamedTuple

import numpy as np

from hcm.chunking.compressive.prediction.reader import Evidence
from hcm.chunking.compressive.prediction.tallies import AGAIN, FORGOTTEN, SEEN, TALLIES
from hcm.core.jit import inline_kernel, lean_kernel, vector_kernel

PER_SEEN, PER_AGAIN, PER_FORGOTTEN, RATES = range(TALLIES, TALLIES + 4)  # the rates: w, u, v, f
_LIMIT = np.float32(10)  # of a gate, either way


class Weights(NamedTuple):
    """gate = `outer` @ relu(`inner` @ features + `bias`)."""

    rates: np.ndarray  # [level, rate], positive
    inner: np.ndarray  # [unit, feature]
    bias: np.ndarray
    outer: np.ndarray  # [level, unit]


class Work(NamedTuple):
    """What is computed on the way to the probabilities. A column for each symbol."""

    units: np.ndarray  # of the gate
    gates: np.ndarray  # exp(gate) of each expert
    chances: np.ndarray  # below level 0, and above each level
    scales: np.ndarray  # 1 / (w · sums + escape)
    escapes: np.ndarray

    @classmethod
    def blank(cls, levels: int, units: int, columns: int, atoms: int) -> "Work":
        gate = (np.ones((rows, columns), dtype=np.float32) for rows in (units, levels))
        return cls(*gate, *(np.full((levels + more, columns), 1 / atoms) for more in (1, 0, 0)))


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
def compute_gates(weights: Weights, features: np.ndarray, work: Work, columns: int) -> None:
    """Run the gate network. exp(x) is taken as (1 + x / 256) ** 256, which runs in SIMD lanes."""
    for unit in range(len(work.units)):
        out = work.units[unit][:columns]
        _product(weights.inner[unit], weights.bias[unit], features, out)
        for i in range(columns):
            out[i] = max(out[i], np.float32(0))
    for level in range(len(work.gates)):
        out = work.gates[level][:columns]
        _product(weights.outer[level], np.float32(0), work.units, out)
        for i in range(columns):
            power = np.float32(1) + min(max(out[i], -_LIMIT), _LIMIT) / np.float32(256)
            for _ in range(8):
                power *= power
            out[i] = power


@inline_kernel
def _weigh(rates: np.ndarray, tallies: np.ndarray, out: np.ndarray, columns: int) -> None:
    """`out` = w · `tallies`, for each column."""
    seen, again, novel, recent = rates[0], rates[1], rates[2], rates[3]
    for i in range(columns):
        out[i] = seen * tallies[0, i] + again * tallies[1, i]
        out[i] += novel * tallies[2, i] + recent * tallies[3, i]


@lean_kernel
def interpolate(
    rates: np.ndarray, tallies: np.ndarray, sums: np.ndarray, work: Work, columns: int
) -> None:
    """Apply the formula above. The last row of `work.chances` is the result."""
    for level in range(len(rates)):
        below, above = work.chances[level], work.chances[level + 1]
        gate, escape, scale = work.gates[level], work.escapes[level], work.scales[level]
        seen, again, forgotten = sums[level][SEEN], sums[level][AGAIN], sums[level][FORGOTTEN]
        u, v, f = rates[level, PER_SEEN], rates[level, PER_AGAIN], rates[level, PER_FORGOTTEN]
        _weigh(rates[level], tallies[level], above, columns)
        _weigh(rates[level], sums[level], scale, columns)
        for i in range(columns):
            escape[i] = gate[i] * (1 + u * seen[i] + v * again[i] + f * forgotten[i])
        for i in range(columns):
            scale[i] = 1 / (scale[i] + escape[i])
            above[i] = (above[i] + escape[i] * below[i]) * scale[i]


class Slopes(NamedTuple):
    """Of the nats of a window of symbols."""

    by_chance: np.ndarray  # by each of `Work.chances`
    by_gate: np.ndarray  # [level, column]
    by_rate: np.ndarray  # by the log of each rate, summed over the columns

    @classmethod
    def of(cls, rates: np.ndarray, evidence: Evidence, work: Work) -> "Slopes":
        """A pass up the levels with the gates in `work`, and one back down."""
        interpolate(rates, evidence.tallies, evidence.sums, work, work.gates.shape[1])
        slopes = cls(np.empty_like(work.chances), np.empty_like(work.gates), np.empty_like(rates))
        slopes.by_chance[-1] = -1 / work.chances[-1]
        _backpropagate(rates, evidence, work, slopes)
        return slopes


@vector_kernel
def _backpropagate(rates: np.ndarray, evidence: Evidence, work: Work, out: Slopes) -> None:
    """Fill in the slopes, from the top level down. With D = w · sums + escape,

    dp'/dp = escape / D,   dp'/d escape = (p - p') / D,   dp'/dw = (tallies - p' · sums) / D.
    """
    for level in range(len(rates) - 1, -1, -1):
        below, above = work.chances[level], work.chances[level + 1]
        gate, escape, scale = work.gates[level], work.escapes[level], work.scales[level]
        slope, lower, by_gate = out.by_chance[level + 1], out.by_chance[level], out.by_gate[level]
        for i in range(len(slope)):
            lower[i] = slope[i] * escape[i] * scale[i]
        for i in range(len(slope)):
            by_gate[i] = lower[i] * (below[i] - above[i])
        for tally in range(TALLIES):
            tallies, sums, total = evidence.tallies[level][tally], evidence.sums[level][tally], 0.0
            for i in range(len(slope)):
                total += slope[i] * scale[i] * (tallies[i] - above[i] * sums[i])
            out.by_rate[level, tally] = total * rates[level, tally]
        for rate, tally in ((PER_SEEN, SEEN), (PER_AGAIN, AGAIN), (PER_FORGOTTEN, FORGOTTEN)):
            sums, total = evidence.sums[level][tally], 0.0
            for i in range(len(slope)):
                total += slope[i] * scale[i] * (below[i] - above[i]) * gate[i] * sums[i]
            out.by_rate[level, rate] = total * rates[level, rate]
