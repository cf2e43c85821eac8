"""How well sets of measures tell groups apart, by repeated cross-validation over subjects."""

from collections.abc import Mapping

import numpy as np
from scipy import stats

from hcm.stats.permutation import LEVEL

FOLDS, REPEATS = 5, 10


def _splits(groups: np.ndarray, paired: bool, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Rows to learn from and to test. Each fold holds every group, and its subjects whole."""
    from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

    sizes = np.bincount(groups)
    options = {
        "n_splits": min(FOLDS, int(sizes.min())),
        "n_repeats": REPEATS,
        "random_state": seed % 2**32,
    }
    if not paired:
        return list(RepeatedStratifiedKFold(**options).split(groups, groups))
    rows = np.arange(len(groups)).reshape(-1, len(sizes))
    return [(rows[a].ravel(), rows[b].ravel()) for a, b in RepeatedKFold(**options).split(rows)]


def fold_accuracies(
    measures: Mapping[str, np.ndarray], groups: np.ndarray, paired: bool, seed: int
) -> dict[str, np.ndarray]:
    """The balanced accuracy of a ridge logistic regression, on the same folds for each set.

    `groups` are numbered from 0. If `paired`, rows come subject by subject, each with every group.
    """
    import sklearn
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    def accuracy(values: np.ndarray, learned: np.ndarray, tested: np.ndarray) -> float:
        """As `cross_val_score` gives it, which spends most of its time on checks."""
        scaled = StandardScaler().fit(values[learned]).transform(values)
        classifier = LogisticRegression(class_weight="balanced", max_iter=1000)
        said = classifier.fit(scaled[learned], groups[learned]).predict(scaled[tested])
        truth = groups[tested]
        return float(np.mean(np.bincount(truth, said == truth) / np.bincount(truth)))

    splits = _splits(groups, paired, seed)
    with sklearn.config_context(skip_parameter_validation=True):
        return {
            name: np.array([accuracy(values, *split) for split in splits])
            for name, values in measures.items()
        }


def fold_interval(scores: np.ndarray) -> tuple[float, float, float]:
    """The mean of the folds' scores, and its 95% interval.

    Folds share their training data, so a plain t interval is far too narrow. Nadeau and Bengio's
    correction adds the ratio of tested to training rows to the usual 1 / n.
    """
    folds = len(scores) // REPEATS
    variance = scores.var(ddof=1) * (1 / len(scores) + 1 / (folds - 1))
    half = float(stats.t.isf(LEVEL / 2, len(scores) - 1) * np.sqrt(variance))
    mean = float(scores.mean())
    return mean, mean - half, mean + half
