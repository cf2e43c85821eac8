"""One rule that reads chunks off reaction times, or off any model's surprisal.

It is the rule that the paper applies to reaction times: fit a mixture of three Gaussians, and take
the lowest component to mean "inside a chunk".
"""

import math
import warnings
from typing import Any

import numpy as np

_RESOLUTION = 0.1  # bits: no component is narrower, and closer means count as one
_MOST_FITTED = 20_000


def _mixture(values: np.ndarray, components: int) -> Any:
    """The likelier of two fits. From k-means alone, outliers can take all components but one."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    at_quantiles = {
        "means_init": np.quantile(values, np.linspace(0.1, 0.9, components))[:, None],
        "weights_init": np.full(components, 1 / components),
        "precisions_init": np.full((components, 1, 1), _RESOLUTION**-2),
    }
    mixtures = [
        GaussianMixture(components, reg_covar=_RESOLUTION**2, random_state=0, **start)
        for start in ({}, at_quantiles)
    ]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return max(mixtures, key=lambda mixture: mixture.fit(values).score(values))


def inside_chunk(surprisal: np.ndarray) -> np.ndarray:
    """Whether each symbol continues a chunk. None does if all are about equally surprising."""
    values = np.asarray(surprisal, dtype=float)[:, None]
    fitted = values[:: math.ceil(len(values) / _MOST_FITTED)]
    components = min(3, len(np.unique(fitted.round(3))))
    if components < 2:
        return np.zeros(len(values), dtype=bool)
    mixture = _mixture(fitted, components)
    means = mixture.means_[:, 0]
    lowest = means < means.min() + _RESOLUTION
    if lowest.all():
        return np.zeros(len(values), dtype=bool)
    # A wide component also claims the far tails, so the lowest one sets a threshold instead.
    claimed = values[lowest[mixture.predict(values)] & (values[:, 0] < means[~lowest].min())]
    return values[:, 0] <= claimed.max(initial=means.min())
