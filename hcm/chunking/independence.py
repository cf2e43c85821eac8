"""The χ² test that decides whether two neighbouring chunks depend on each other.

The naive twin is in `rational`, in tests/naive.py.
"""

from statistics import NormalDist

from hcm.core.jit import inline_kernel

CORRECTIONS = (None, "bonferroni")


def pair_critical_value(alpha: float) -> float:
    """The value that χ² with one degree of freedom exceeds with probability `alpha`."""
    return NormalDist().inv_cdf(alpha / 2) ** 2


@inline_kernel
def attraction(pair: float, row: float, column: float, total: float) -> float:
    """χ² of the 2×2 table of "a or not" by "b or not"; 0 unless ab is commoner than expected.

    The counts are of pairs: ab, those that begin with a, those that end with b, and all.
    """
    excess = float(pair) * total - float(row) * column
    spread = float(row) * (total - row) * column * (total - column)
    return total * excess * excess / spread if excess > 0 and spread > 0 else 0.0
