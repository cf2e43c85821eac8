"""Models that learn each subject apart, as songbirds need, compared across the subjects."""

import copy
from collections.abc import Mapping
from itertools import chain, combinations
from typing import Any

import numpy as np
import pandas as pd

from hcm.analysis.group_figures import by_subject
from hcm.analysis.subjects import Subjects
from hcm.analysis.timeline import Timeline
from hcm.core.errors import InputError, check_float
from hcm.data.source import Split, hold_out
from hcm.stats.intervals import interval


def score_subjects(
    data: Any, models: Mapping[str, Any], *, subjects: Any = None, holdout: float = 0.2
) -> pd.DataFrame:
    """`subject, model, bits`: a copy of each model learns each subject, and is scored on its end.

    `subjects` has a label for each sequence. Without them, each sequence is a subject.
    """
    holdout = check_float("holdout", holdout, 0, 1, ends="()")
    if not isinstance(models, Mapping):
        raise InputError("give each model a name, as in {'chunks': hcm.CompressiveHCM()}")
    cohort, rows = Subjects.of(Timeline.of(data), None, subjects), []
    for subject, own in zip(cohort.rows["subject"], cohort.sequences(), strict=True):
        train, test = hold_out(own, holdout)
        for name, model in models.items():
            learner = copy.deepcopy(model)
            learner.fit(train, alphabet=Split(train=train, test=test).alphabet)
            bits = np.mean(list(chain.from_iterable(map(learner.surprisal, test))))
            rows.append({"subject": subject, "model": name, "bits": bits})
    return pd.DataFrame(rows)


def compare_models(scores: pd.DataFrame) -> pd.DataFrame:
    """For each two models of `score_subjects`: the mean `difference` in bits, `model` minus
    `against`, its paired 95% interval, and in how many subjects `model` is `ahead`."""
    bits, rows = by_subject(scores, "bits", "model"), []
    for model, against in combinations(bits.columns, 2):
        paired = (bits[model] - bits[against]).dropna()
        rows.append((model, against, *interval(paired), int((paired < 0).sum()), len(paired)))
    columns = ["model", "against", "difference", "low", "high", "ahead", "subjects"]
    return pd.DataFrame(rows, columns=columns)
