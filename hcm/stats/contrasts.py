"""Differences between groups, with intervals that let each group have a variance of its own."""

import numpy as np
from scipy import stats

from hcm.stats.permutation import LEVEL, PERMUTATIONS

_BATCH = 2_000_000  # labels that are held at a time


def contrast(
    values: np.ndarray,
    groups: np.ndarray,
    weights: np.ndarray,
    covariates: np.ndarray,
    level: float,
) -> np.ndarray:
    """Three rows: the weighted sum of the groups' means in each column, and its interval's ends.

    The means are adjusted to where the covariates are 0. The variance is the sandwich estimate
    HC2, with Satterthwaite's degrees of freedom over the groups. Without covariates, that gives
    Welch's interval for two groups, and Student's for one.
    """
    members = np.eye(len(weights))[groups]
    design = np.hstack([members, covariates])
    inverse = np.linalg.pinv(design, rcond=1e-10)
    shares = weights @ inverse[: len(weights)]  # of each row in the effect
    free = 1 - np.einsum("ij,ji->i", design, inverse)  # one minus each row's leverage
    squares = (values - design @ (inverse @ values)) ** 2
    parts = members.T @ (squares * (shares**2 / np.maximum(free, 1e-9))[:, None])
    variance = parts.sum(axis=0)
    spread = (parts**2 / np.maximum(members.T @ free, 1e-9)[:, None]).sum(axis=0)
    freedom = np.divide(variance**2, spread, out=np.ones(len(variance)), where=spread > 0)
    half = stats.t.isf(level / 2, np.maximum(freedom, 1)) * np.sqrt(variance)
    return shares @ values + np.outer([0, -1, 1], half)


def ratio(above: np.ndarray, below: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column, `sum(above) / sum(below)`, and its variance with the rows as the unit."""
    total, rows = below.sum(axis=0), (below > 0).sum(axis=0)
    value = above.sum(axis=0) / total
    squares = ((above - value * below) ** 2).sum(axis=0)
    return value, squares / total**2 * rows / np.maximum(rows - 1, 1)


def compare_ratios(
    above: np.ndarray, below: np.ndarray, later: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    """Each column's `ratio` `before` and `after`, the `effect` from `low` to `high`, and its `p`.

    `later` says which rows come after. p is the larger of two: that of permuting `later`, which
    holds for rare events, and that of the t interval, which holds where one side's rows are longer.
    """
    sides = [(above[rows], below[rows]) for rows in (~later, later)]
    (before, early), (after, late) = (ratio(*side) for side in sides)
    fewer = np.minimum(*((counts > 0).sum(axis=0) for _, counts in sides))
    effect, error, student = (
        after - before,
        np.sqrt(early + late),
        stats.t(np.maximum(fewer - 1, 1)),
    )
    half = student.isf(LEVEL / 2) * error
    residuals = above - ratio(above, below)[0] * below
    columns = np.hstack([residuals, residuals**2, below])

    def statistic(labels: np.ndarray) -> np.ndarray:
        sums = labels.astype(float) @ columns
        (first, squares, size), (rest, rest_squares, rest_size) = (
            np.split(each, 3, axis=1) for each in (sums, columns.sum(axis=0) - sums)
        )
        difference = first * rest_size - rest * size
        return difference**2 / (squares * rest_size**2 + rest_squares * size**2 + 1e-9)

    rng, to_reach = np.random.default_rng(seed), statistic(later[None]) * (1 - 1e-9) - 1e-12
    batches = -(-PERMUTATIONS * max(columns.shape) // _BATCH)
    reached = sum(
        (statistic(rng.permuted(np.tile(later, (len(batch), 1)), axis=1)) >= to_reach).sum(axis=0)
        for batch in np.array_split(np.arange(PERMUTATIONS), batches)
    )
    return {
        "before": before,
        "after": after,
        "effect": effect,
        "low": effect - half,
        "high": effect + half,
        "p": np.maximum(
            (reached + 1) / (PERMUTATIONS + 1), 2 * student.sf(abs(effect) / (error + 1e-12))
        ),
    }
