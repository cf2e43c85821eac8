"""People's reaction times: the chunks that they show, and how well a model explains them."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hcm.analysis.designs import Effects, compare_measures
from hcm.analysis.practice import quick_trials
from hcm.analysis.repertoire import Repertoire, column_of
from hcm.analysis.time_regression import covariates, explains, regress
from hcm.analysis.timeline import Timeline
from hcm.chunking.chunk_model import Spelling
from hcm.core.capabilities import Streams, can
from hcm.core.errors import InputError
from hcm.data.files.trials import Participant

_FEWEST_TRIALS = 6  # the regression with covariates has five coefficients
MEASURES = {"rt": "Mean RT (ms)", "slope": "Slope (ms per bit)", "size": "Chunk size (trials)"}


@dataclass
class ReactionTimes:
    """What `explain_times` found.

    Attributes:
        regression: `rho`, and `beta` from `beta_low` to `beta_high`, per standard deviation of
            surprisal. The `adjusted_` values have practice and repetition as covariates.
        trials: `stimulus, rt, surprisal`, and whether the trial `continues` a chunk.
        chunks: Those that the person `formed` twice or more, out of their `occurrences`.
        explained: Whether surprising trials are slower, beyond what the covariates explain.
    """

    regression: pd.Series
    trials: pd.DataFrame
    chunks: pd.DataFrame
    explained: bool


def chunk_lengths(inside: np.ndarray) -> list[int]:
    """Of the chunks, from whether each trial continues one."""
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
            "occurrences": Repertoire.exact(chunks, timeline.alphabet).totals(timeline.text)[0],
            "first_rt": [pd.Series(each[:, 0]).mean() for each in times],
            "later_rt": [each[:, 1:].mean() for each in times],
        }
    )


def measures_of(
    person: Participant, bits: np.ndarray, inside: np.ndarray, trials: Any = True
) -> dict[str, float]:
    """The `MEASURES` of a person's scored trials, or of those among them that the mask picks.

    The slope is that of RT on surprisal, given the covariates.
    """
    picked = trials & ~np.isnan(person.rt)
    if picked.sum() < _FEWEST_TRIALS:
        return dict.fromkeys(MEASURES, np.nan)
    fixed = np.column_stack([bits, covariates(person)])[picked]
    rt = person.rt[picked]
    slope = np.linalg.lstsq(fixed - fixed.mean(axis=0), rt - rt.mean(), rcond=None)[0][0]
    return {"rt": rt.mean(), "slope": slope, "size": len(rt) / max((~inside[picked]).sum(), 1)}


def _watched(model: Any, stimuli: Any, rt: Any) -> tuple[Participant, np.ndarray]:
    """One person's checked trials, and the surprisal of a copy of `model` that watches them."""
    if not can(model, Streams):
        raise InputError("reaction times need a model with observe, such as hcm.OnlineHCM()")
    timeline, times = Timeline.of(stimuli), np.asarray(rt, dtype=float)
    if timeline.lengths.tolist() != list(times.shape) or times.ndim != 1:
        raise InputError("give one sequence of stimuli, and one RT for each stimulus")
    if np.isinf(times).any() or len(np.unique(times[~np.isnan(times)])) < _FEWEST_TRIALS:
        raise InputError(f"the regression needs finite RTs, and {_FEWEST_TRIALS} different ones")
    person = Participant("", timeline.decoded()[0], times)
    bits = copy.deepcopy(model).observe(person.stimuli, alphabet=timeline.alphabet.symbols)
    return person, np.asarray(bits)


def explain_times(model: Any, stimuli: Any, rt: Any) -> ReactionTimes:
    """A copy of `model` watches the `stimuli`, and `rt` is regressed on its surprisal.

    `rt` is in ms, and NaN for a trial that is seen but not scored.
    """
    person, bits = _watched(model, stimuli, rt)
    (inside,), fit = quick_trials([person]), regress([person], [bits])
    trials = {"stimulus": person.stimuli, "rt": person.rt, "surprisal": bits, "continues": inside}
    return ReactionTimes(
        pd.Series(fit).drop("bic_ml"),
        pd.DataFrame(trials),
        formed_chunks(person, inside),
        explains(fit),
    )


def compare_times(
    model: Any, stimuli: Sequence[Any], rt: Sequence[Any], groups: Any, **design: Any
) -> Effects:
    """Test whether groups differ in mean `rt`, in its `slope` on surprisal, or in chunk `size`.

    `stimuli`, `rt` and `groups` have an entry for each session, the first two as `explain_times`
    takes them. `design` holds any of `subjects, paired, reference, covariates, trend, seed`, as for
    `compare_groups`. A subject's sessions in one group are averaged.
    """
    if not len(stimuli) == len(rt) > 0:
        raise InputError(f"stimuli has {len(stimuli)} sessions, and rt has {len(rt)}")
    watched = [_watched(model, *session) for session in zip(stimuli, rt, strict=True)]
    people, bits = zip(*watched, strict=True)
    sessions = pd.DataFrame(map(measures_of, people, bits, quick_trials(people)))
    return compare_measures(sessions, groups, **design)
