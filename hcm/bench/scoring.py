"""Scoring held-out data. Every study, and every number of bits in a report, comes through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypedDict

import numpy as np

from hcm.bench.timing import timed
from hcm.bench.validity import check_bits, check_reader
from hcm.core import tracks
from hcm.core.capabilities import Predicts, lacking
from hcm.core.errors import InputError
from hcm.core.model import SequenceModel
from hcm.core.sequences import read_sequences
from hcm.core.tracks import Track
from hcm.data.source import Split

_ENOUGH_SEQUENCES = 8
_BLOCKS = 20


class Blocks(TypedDict):
    """The parts of the test that a bootstrap draws. They are the same for every model."""

    kind: str  # "sequences" or "blocks"
    symbols: list[int]
    bits: list[float]  # of the whole part


@dataclass(frozen=True)
class HeldOut:
    """How a model did on held-out sequences."""

    surprisals: list[np.ndarray]  # for each sequence, the bits of each symbol
    cpu_seconds: float = 0.0  # of scoring, and of tuning how the model adapts
    reader: str | None = None  # how the model adapted, or None if it was frozen

    @property
    def bits(self) -> float | None:
        """The mean per symbol, or None without data."""
        if not any(map(len, self.surprisals)):
            return None
        return float(np.concatenate(self.surprisals).mean())

    def blocks(self) -> Blocks:
        """Sums over nearly independent parts: the sequences, or equal blocks if those are few."""
        kind, parts = "sequences", [part.astype(float) for part in self.surprisals]
        if len(parts) < _ENOUGH_SEQUENCES:
            whole = np.concatenate(parts)
            kind, parts = "blocks", np.array_split(whole, min(_BLOCKS, len(whole)))
        return {
            "kind": kind,
            "symbols": [len(part) for part in parts],
            "bits": [float(part.sum()) for part in parts],
        }


def held_out(
    model: Any,
    test: Sequence[Any],
    *,
    track: Track = "frozen",
    train: Sequence[Any] = (),
    alphabet: Sequence[Any] | None = None,
) -> HeldOut:
    """Score a fitted model, and check that its bits are finite and earned.

    Args:
        test: Sequences, each of which starts from the fitted model. A film is one sequence.
        train: What the model was fitted on. In the adaptive track, adapting is tuned on it.
        alphabet: The symbols that it was fitted for, if it has no `alphabet` of its own.
    """
    sequences, name = [list(s) if isinstance(s, str) else s for s in test], type(model).__name__
    if not any(map(len, sequences)):
        return HeldOut([np.empty(0) for _ in sequences])
    with timed() as watch:
        reader = tracks.reader(model, track, train if len(train) else None)
        given = _surprisals(reader, sequences)
    surprisals = [check_bits(b, len(seq), name) for b, seq in zip(given, sequences, strict=True)]
    if not all(np.isfinite(bits).all() for bits in surprisals):
        raise FloatingPointError("the model diverged: its held-out surprisal is not finite")
    longest = int(np.argmax([len(seq) for seq in sequences]))
    known = getattr(model, "alphabet", alphabet)
    symbols = None if known is None else list(known)
    check_reader(reader, name, sequences[longest], surprisals[longest], symbols)
    adaptation = None if track == "frozen" else tracks.adaptation(model, track)
    return HeldOut(surprisals, watch.cpu_seconds, adaptation)


def _surprisals(reader: Any, sequences: list[Any]) -> list[Any]:
    """A `SequenceModel` is faster with all sequences at once. Any other may take only one."""
    if getattr(type(reader), "surprisal", None) is SequenceModel.surprisal:
        return reader.surprisal(sequences)
    return [reader.surprisal(seq) if len(seq) else np.empty(0) for seq in sequences]


def on_split(model: Any, split: Split, track: Track | None) -> HeldOut:
    """`held_out` for a model that was fitted on `split`. The truth has nothing to learn."""
    track = "frozen" if track is None or model is split.truth else track
    return held_out(model, split.test, track=track, train=split.train, alphabet=split.alphabet)


def score(model: Any, train: Any, test: Any, *, track: Track = "frozen") -> float:
    """Fit a copy of `model` on `train`, and return its mean bits per symbol of `test`.

    This is the benchmark's protocol, so that the numbers of different models are comparable.
    `train` and `test` are one sequence or several each, and the alphabet is that of both.

    Args:
        track: "frozen": the model changes no weight and no count while it reads. "adaptive": it
            also learns from the past of the sequence that it is reading.
    """
    if isinstance(model, type) or lacking(model, Predicts):
        raise InputError(f"score needs a model with fit and surprisal, not {model!r}")
    split = Split(train=_as_lists("train", train), test=_as_lists("test", test))
    twin = tracks.for_track(model, track)
    twin.fit(split.train, alphabet=split.alphabet)
    bits = on_split(twin, split, track).bits
    assert bits is not None
    return bits


def _as_lists(name: str, data: Any) -> list[list[Any]]:
    sequences = [s.tolist() if hasattr(s, "tolist") else list(s) for s in read_sequences(data)[0]]
    if next(chain.from_iterable(sequences), None) is None:
        raise InputError(f"{name} is empty")
    return sequences
