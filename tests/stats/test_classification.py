import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hcm.stats import classification


def test_the_accuracies_are_scikit_learns(monkeypatch):
    monkeypatch.setattr(classification, "REPEATS", 2)
    groups = np.repeat([0, 1, 2], [5, 7, 11])
    values = np.random.default_rng(0).normal(groups[:, None], [1, 30, 0.5])
    classifier = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=3)
    expected = cross_val_score(classifier, values, groups, cv=folds, scoring="balanced_accuracy")
    found = classification.fold_accuracies({"all": values}, groups, False, 3)["all"]
    assert found.tolist() == expected.tolist() and len(set(found)) > 2
