"""One person's reaction times: the chunks that they show, and how well a model explains them."""

import copy
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hcm.analysis.finder import Finder, Spelling, column_of
from hcm.analysis.time_regression import regress
from hcm.analysis.timeline import Timeline
from hcm.core.capabilities import Streams, can
from hcm.core.errors import InputError
from hcm.data.files.trials import Participant
from hcm.stats.mixture import inside_chunk

_FEWEST_TRIALS = 5  # the regression with covariates has four coefficients


@dataclass
class ReactionTimes:
    """What `explain_times` found.

    Attributes:
        regression: `rho`, and `beta` from `beta_low` to `beta_high`, per standard deviation of
            surprisal. The `adjusted_` values have the trial and the repetition as covariates.
        trials: `stimulus, rt, surprisal`, and whether the trial `continues` a chunk.
        chunks: Those that the person `formed` twice or more, out of their `occurrences`.
    """

    regression: pd.Series
    trials: pd.DataFrame
    chunks: pd.DataFrame


def quick(rt: np.ndarray) -> np.ndarray:
    """Whether each RT is in the quickest component. A trial that is not scored begins a chunk."""
    inside = np.zeros(len(rt), dtype=bool)
    inside[~np.isnan(rt)] = inside_chunk(rt[~np.isnan(rt)])
    return inside


def chunk_lengths(inside: np.ndarray) -> list[int]:
    return np.diff([0, *np.flatnonzero(~inside[1:]) + 1, len(inside)]).tolist()


def formed_chunks(person: Participant, inside: np.ndarray) -> pd.DataFrame:
    """A chunk is a trial with the quick ones after it. Those that cover most trials come first."""
    starts: dict[Spelling, list[int]] = defaultdict(list)
    lengths = chunk_lengths(inside)
    for start, length in zip(np.cumsum(lengths) - lengths, lengths, strict=True):
        starts[tuple(person.stimuli[start : start + length])].append(start)
    chunks = [chunk for chunk, met in starts.items() if len(chunk) > 1 and len(met) > 1]
    chunks.sort(key=lambda chunk: -len(chunk) * len(starts[chunk]))
    times = [person.rt[np.add.outer(starts[chunk], range(len(chunk)))] for chunk in chunks]
    timeline = Timeline.of([person.stimuli])
    return pd.DataFrame(
        {
            "chunk": column_of(chunks),
            "formed": [len(each) for each in times],
            "occurrences": Finder(chunks, timeline.alphabet).totals(timeline.text)[0],
            "first_rt": [pd.Series(each[:, 0]).mean() for each in times],
            "later_rt": [each[:, 1:].mean() for each in times],
        }
    )


def explain_times(model: Any, stimuli: Any, rt: Any) -> ReactionTimes:
    """A copy of `model` watches the `stimuli`, and `rt` is regressed on its surprisal.

    `rt` is in ms, and NaN for a trial that is seen but not scored.
    """
    if not can(model, Streams):
        raise InputError("reaction times need a model with observe, such as hcm.OnlineHCM()")
    timeline, times = Timeline.of(stimuli), np.asarray(rt, dtype=float)
    if timeline.lengths.tolist() != list(times.shape) or times.ndim != 1:
        raise InputError("give one sequence of stimuli, and one RT for each stimulus")
    if np.isinf(times).any() or len(np.unique(times[~np.isnan(times)])) < _FEWEST_TRIALS:
        raise InputError(f"the regression needs finite RTs, and {_FEWEST_TRIALS} different ones")
    person, inside = Participant("", timeline.decoded()[0], times), quick(times)
    bits = copy.deepcopy(model).observe(person.stimuli, alphabet=timeline.alphabet.symbols)
    trials = {"stimulus": person.stimuli, "rt": times, "surprisal": bits, "continues": inside}
    return ReactionTimes(
        pd.Series(regress([person], [np.asarray(bits)])).drop("bic_ml"),
        pd.DataFrame(trials),
        formed_chunks(person, inside),
    )
