"""What chunks add: each of our learners beside the same predictor without chunks."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from hcm.report.blocks import Block, Table, Text
from hcm.report.models import readable
from hcm.report.wording import counted, with_interval
from hcm.studies.prediction.ranking import Estimate, Losses, ratio

LEARNERS, CONTROL = ("hcm_compressive", "hcm_flexible"), "hcm_no_chunks"


def controls(models: Mapping[str, Losses]) -> dict[str, str]:
    """For each learner's label, that of the control with the same options, if both were run."""
    found = {}
    for label in models:
        name, bracket, options = label.partition(" (")
        if name in LEARNERS and (control := f"{CONTROL}{bracket}{options}") in models:
            found[label] = control
    return found


def saving(estimate: Estimate) -> str:
    mean, low, high = estimate
    return with_interval((1 - mean, 1 - high, 1 - low), "+.1%")


def what_chunks_add(track: str, models: Mapping[str, Losses]) -> Iterator[Block]:
    for label, control in controls(models).items():
        learner, without = models[label], models[control]
        datasets = learner.logs.index.intersection(without.logs.index, sort=False)
        ratios = [ratio(learner.on(name), without.on(name)) for name in datasets]
        if not ratios:
            continue
        text = (
            f"{readable(control)} predicts as {readable(label)} does, but without chunks. On "
            f"{counted(len(ratios), 'data set')}, chunks save {saving(ratio(learner, without))} "
            "of its bits."
        )
        if not np.isnan(ratios).any():
            text += (
                f" They clearly save bits on {sum(high < 1 for _, _, high in ratios)}, and "
                f"cost bits on {sum(low > 1 for _, low, _ in ratios)}."
            )
        yield Text(text)
        table = pd.DataFrame(
            {
                "data set": datasets,
                "bits with chunks": np.exp(learner.logs[datasets]),
                "bits without": np.exp(without.logs[datasets]),
                "saved by chunks": list(map(saving, ratios)),
            }
        )
        caption = "The 95% intervals are paired: both models are scored on each draw of the test."
        yield Table(f"chunks_add_{track}_{label}", table, caption)
