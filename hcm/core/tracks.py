"""Tracks: what a model may do while it reads held-out data.

In the `frozen` track it may carry a state, but changes no weight and no count. In the `adaptive`
track it may also learn from the past of the sequence that it is reading. In both, each sequence
starts from the fitted model, and a symbol is scored before it is learned from.

A model needs nothing for this: it then adapts through `with_ngram_cache`. To adapt in a way of its
own, it has some of these members.

    adaptation              What it does, in a few words for the report. None asks for the wrapper.
    track_options           The options that each track sets before the fit, as a class attribute:
                            {"frozen": {"memory": False}, "adaptive": {"memory": True}}.
    adaptive_reader(train)  An object with the model's `surprisal` and `predict_proba`, which adapts
                            and leaves the model unchanged. Without it, the model is that reader.
"""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from hcm.core.alphabet import Alphabet, in_order
from hcm.core.capabilities import GivesProbabilities, lacking
from hcm.core.errors import InputError, check_choice
from hcm.core.gate import Gate, Predictions
from hcm.core.ngram_cache import USUAL_GATE, with_cache
from hcm.core.sequences import Symbols, read_sequences, without_torch

Track = Literal["frozen", "adaptive"]
TRACKS: tuple[Track, ...] = get_args(Track)
WRAPPER = "n-gram cache (the common wrapper)"
TUNING_SYMBOLS = 6000  # the most on which the wrapper is tuned


def check_track(track: Any) -> Track:
    """Return `track` if it names one."""
    return check_choice("track", track, TRACKS)


def track_options(model: Any, track: Track) -> dict[str, Any]:
    """The options that `track` sets in a model or a class. With none, one fit serves both."""
    return dict(getattr(model, "track_options", {}).get(check_track(track), {}))


def for_track(model: Any, track: Track, **options: Any) -> Any:
    """A copy of `model` to fit for `track`, with any further `options` changed too."""
    options |= track_options(model, track)
    if hasattr(model, "__sklearn_clone__"):
        return model.__sklearn_clone__().set_params(**options)
    twin = copy.deepcopy(model)
    for name, value in options.items():
        setattr(twin, name, value)
    return twin


def adaptation(model: Any, track: Track) -> str:
    """How `reader` makes the model adapt, for the report."""
    if check_track(track) == "frozen":
        return "none"
    own = "its own" if hasattr(model, "adaptive_reader") else None
    name = getattr(model, "adaptation", own)
    return name if isinstance(name, str) else WRAPPER  # a user's number of that name says nothing


def reader(model: Any, track: Track, train: Any = None) -> Any:
    """What scores held-out data for a fitted model: it has `surprisal`, and what else it can.

    `train` is the data that the model was fitted on, on which adaptation is tuned. Without them,
    as for a saved model, it has its usual settings. The model is never changed.
    """
    if check_track(track) == "frozen":
        for name, value in track_options(model, track).items():
            if getattr(model, name) != value:
                raise InputError(
                    f"this {type(model).__name__} learns as it reads, so it cannot be scored "
                    f"frozen: use the adaptive track, or fit it with {name}={value}"
                )
        return model
    if adaptation(model, track) == WRAPPER:
        return with_ngram_cache(model, model, last_part(train))
    return model.adaptive_reader(train) if hasattr(model, "adaptive_reader") else model


def last_part(train: Any, room: int = TUNING_SYMBOLS) -> list[Symbols]:
    """The last `room` symbols of the training data, as sequences. None has none."""
    kept: list[Symbols] = []
    for seq in reversed([] if train is None else read_sequences(train)[0]):
        if len(seq) and room:
            kept.append(seq[-room:])
            room -= len(kept[-1])
    return kept[::-1]


def with_ngram_cache(model: Any, tuned_with: Any, held_out: list[Symbols]) -> "SurprisalReader":
    """The common wrapper: `model`, mixed with counts of the n-grams in the sequence being read.

    The weights are tuned on what the model `tuned_with` says about `held_out`. If that model has
    learned from those sequences, the weights err on its side, until they move while it reads.
    """
    gate = USUAL_GATE.tuned([_with_cache(tuned_with, seq) for seq in held_out])
    kind = SurprisalReader if lacking(model, GivesProbabilities) else GatedReader
    return kind(model, gate, partial(_with_cache, model))


def _with_cache(model: Any, seq: Symbols) -> Predictions:
    bits = np.asarray(without_torch(model.surprisal(seq)), dtype=float)
    if bits.shape != (len(seq),):
        raise InputError(f"surprisal gave the shape {bits.shape} for {len(seq):,} symbols")
    symbols = Alphabet(in_order(seq))

    def mix_rows(weights: np.ndarray) -> np.ndarray:
        rows = weights[:, :1] * np.asarray(without_torch(model.predict_proba(seq)))
        columns = Alphabet(in_order(model.alphabet)).encode(list(symbols.symbols))
        rows[:, columns] += cached.mix_rows(weights)
        return rows

    cached = with_cache(symbols.encode(seq), bits)
    return cached._replace(mix_rows=mix_rows)


class SurprisalReader:
    """Scores a sequence by mixing the predictors that `predict` gives for it."""

    def __init__(self, model: Any, gate: Gate, predict: Callable[[Symbols], Predictions]) -> None:
        self._model, self._gate, self._predict = model, gate, predict

    def surprisal(self, seq: Any) -> Any:
        """As a model's: an array for one sequence, and a list of them for several."""
        return self._each(seq, self._gate.surprisal, np.empty(0))

    def _each(self, data: Any, read: Callable[[Predictions], Any], empty: np.ndarray) -> Any:
        sequences, several = read_sequences(data)
        results = [read(self._predict(seq)) if len(seq) else empty for seq in sequences]
        return results if several else results[0]


class GatedReader(SurprisalReader):
    """The same for a model that gives whole distributions."""

    @property
    def alphabet(self) -> Sequence[Any]:
        return self._model.alphabet

    def predict_proba(self, seq: Any) -> Any:
        return self._each(seq, self._gate.predict_proba, np.empty((0, len(self.alphabet))))
