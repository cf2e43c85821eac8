"""Any models, mixed."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.signal import lfilter
from scipy.special import softmax

from hcm.core import tracks
from hcm.core.alphabet import Alphabet, Corpus, Symbol, in_order
from hcm.core.capabilities import GivesProbabilities, HasSize, Predicts, can, lacking
from hcm.core.errors import InputError, check_seed
from hcm.core.gate import Gate, Predictions
from hcm.core.locking import locked
from hcm.core.model import Cursor, Rereading, SequenceModel
from hcm.core.persistence import Persistent, from_document, to_document
from hcm.core.sequences import Symbols

Sequences = list[list[Symbol]]
FitMember = Callable[..., Any]  # (model, sequences, alphabet=) fits the model in place

_VALIDATION, _MOST_VALIDATION = 0.15, 10_000  # the share of the symbols, and their number at most
# A member's recent success is summed over about 3 symbols, and over about 20.
_DECAYS, _SCALES = np.array([0.7, 0.95]), np.array([1, 0.25])
_SPREADS = np.array([3, 0.5, 0.5])  # of the priors: on a weight, and on how far those sums sway it
_USUAL_RATE = 0.02


def _plain_fit(model: Any, sequences: Sequences, *, alphabet: Any) -> None:
    model.fit(sequences, alphabet=alphabet)


class Mixture(SequenceModel):
    """Predicts each symbol by a weighted mean of several models' predictions.

    A member's weight is a function of how well it predicted the last few symbols, fitted on a part
    of the training data that the members have not seen. In the adaptive track, each member adapts
    in its own way, and that function is learned further while a sequence is read.

    Args:
        models: Two or more with `fit` and `surprisal`. Copies are fitted, and these stay unchanged.
        device: Of the members that have one. "auto" leaves each its own.
        seed: Added to the seed of each member that has one. Equal seeds are then made to differ.
    """

    adaptation = "each member in its own way, and their weights"

    def __init__(
        self, models: Sequence[Any], *, device: str = "auto", seed: int | None = 0
    ) -> None:
        if not isinstance(models, list | tuple) or len(models) < 2:
            raise InputError(f"models must be a list of two or more models, not {models!r}")
        for model in models:
            if isinstance(model, type) or lacking(model, Predicts):
                raise InputError(f"a member must be a model with fit and surprisal, not {model!r}")
        self.models, self.device, self.seed = list(models), str(device), check_seed(seed)
        self._fit_member: FitMember = _plain_fit

    @property
    def members(self) -> list[Any]:
        """The fitted copies of `models`, as the frozen track reads with them."""
        self._fitted()
        return list(self._members)

    @property
    def weights(self) -> np.ndarray:
        """Of the members, at the start of a sequence."""
        return self._gate.weights(self._with_cues(np.ones((1, len(self.members)))))[0]

    @property
    def n_parameters(self) -> int:
        sizes = [member.n_parameters for member in self.members if can(member, HasSize)]
        return sum(sizes) + self._gate.coefficients.size + self._usual.size

    @property
    def can_be_saved(self) -> bool:
        """False if a member is of a user's class, which a file cannot hold."""
        return all(
            isinstance(model, Persistent) and getattr(model, "can_be_saved", True)
            for model in self.models
        )

    @locked
    def fit_members_with(self, fit: FitMember, data: Any, *, alphabet: Any = None) -> Self:
        """As `fit`, but each member is fitted by `fit(member, sequences, alphabet=)`.

        The benchmark passes its own, so that its Trainer's settings and its logger reach a network.
        """
        self._fit_member = fit
        try:
            return self.fit(data, alphabet=alphabet)
        finally:
            self._fit_member = _plain_fit

    @locked
    def adaptive_reader(self, train: Any) -> tracks.GatedReader:
        gate = self._gate._replace(rate=_USUAL_RATE)
        if train is not None:
            gate = self._tuned(gate, "adaptive", Corpus.of(train, self.alphabet))
        readers = [tracks.reader(member, "adaptive", train) for member in self._adapting]
        return tracks.GatedReader(self, gate, partial(self._predictions, readers))

    def _fit(self, corpus: Corpus) -> None:
        sequences, count = _sequences(corpus), len(self.models)
        self._members = [self._new_member(i, "frozen", sequences) for i in range(count)]
        self._adapting = [
            self._new_member(i, "adaptive", sequences) if _depends_on_track(member) else member
            for i, member in enumerate(self._members)
        ]
        self._usual = np.zeros(count)  # each member's mean success
        self._gate = self._tuned(Gate(np.zeros((count, len(_SPREADS))), 0.0), "frozen", corpus)

    def _new_member(self, index: int, track: tracks.Track, sequences: Sequences) -> Any:
        model, options = self.models[index], dict[str, Any]()
        if hasattr(model, "seed"):
            options["seed"] = self._seeds()[index]
        if hasattr(model, "device") and self.device != "auto":
            options["device"] = self.device
        member = tracks.for_track(model, track, **options)
        self._fit_member(member, sequences, alphabet=list(self.alphabet))
        return member

    def _seeds(self) -> list[int | None]:
        seeds: list[int | None] = []
        for own in (getattr(model, "seed", None) for model in self.models):
            seed = None if own is None or self.seed is None else (own + self.seed) % 2**63
            while seed is not None and seed in seeds:
                seed = (seed + 2**40) % 2**63
            seeds.append(seed)
        return seeds

    def _tuned(self, gate: Gate, track: tracks.Track, corpus: Corpus) -> Gate:
        """`gate`, tuned on sequences that are held out from a second copy of each member.

        A network has such a copy from its own validation, so the others hold out the same part.
        """
        if len(corpus) < 2:
            return gate
        members, train = self._members if track == "frozen" else self._adapting, _sequences(corpus)
        own = [m.before_refit(train) if hasattr(m, "before_refit") else None for m in members]
        parts = corpus.split(min(_VALIDATION, _MOST_VALIDATION / len(corpus)))
        head, held = next((each[1:] for each in own if each and each[2]), map(_sequences, parts))
        readers = [
            tracks.reader(each[0], track, train)
            if each and each[2] == held
            else tracks.reader(self._new_member(i, track, head), track, head)
            for i, each in enumerate(own)
        ]
        found = self._all_predictions(readers, held)
        if track == "frozen":
            self._usual = _success(np.concatenate([each.chances for each in found])).mean(axis=0)
            found = [self._with_cues(each.chances) for each in found]  # they depend on it
        return gate.tuned(found, _SPREADS)

    def _all_predictions(self, readers: list[Any], sequences: list[Any]) -> list[Predictions]:
        """Our models are quickest with all sequences at once, and a user's may take only one."""
        bits = [
            each.surprisal(sequences)
            if isinstance(each, SequenceModel)
            else list(map(each.surprisal, sequences))
            for each in readers
        ]
        return [
            self._with_cues(
                np.exp2(-np.array(own, dtype=float).T), partial(self._mix, readers, seq)
            )
            for seq, *own in zip(sequences, *bits, strict=True)
        ]

    def _with_cues(self, chances: np.ndarray, mix_rows: Any = None) -> Predictions:
        """The members' `chances` (time, member). Cues say who has lately done better than usual."""
        chances = np.maximum(chances, np.finfo(float).tiny)
        lead = _success(chances) - self._usual
        recent = [
            scale * lfilter([0, decay], [1, -decay], lead, axis=0)
            for decay, scale in zip(_DECAYS, _SCALES, strict=True)
        ]
        cues = np.stack([np.ones_like(lead), *recent], axis=2).astype(np.float32)
        return Predictions(np.ascontiguousarray(chances), cues, mix_rows)

    def _predictions(self, readers: list[Any], seq: Symbols) -> Predictions:
        alphabet = self._fitted()
        return self._all_predictions(readers, [alphabet.decode(alphabet.encode(seq))])[0]

    def _mix(self, readers: list[Any], seq: list[Symbol], weights: np.ndarray) -> np.ndarray:
        rows = np.zeros((len(seq), len(self.alphabet)))
        for each, weight in zip(readers, weights.T, strict=True):
            rows += weight[:, None] * self._rows(each, seq)
        return np.minimum(rows, 1)

    def _rows(self, member: Any, seq: list[Symbol]) -> np.ndarray:
        """A member's distributions, with the columns in the order of the mixture's alphabet."""
        if lacking(member, GivesProbabilities):  # so it is asked about each symbol in each place
            pasts = [seq[:t] for t in range(len(seq))]
            bits = [[member.surprisal([*past, s])[-1] for s in self.alphabet] for past in pasts]
            return np.exp2(-np.array(bits, dtype=float))
        rows = np.asarray(member.predict_proba(seq), dtype=float)
        if tuple(member.alphabet) == self.alphabet:
            return rows
        return rows[:, Alphabet(in_order(member.alphabet)).encode(list(self.alphabet))]

    def _predict_proba(self, codes: np.ndarray) -> np.ndarray:
        seq = self._fitted().decode(codes)
        rows = np.array([self._rows(member, seq) for member in self._members])
        weights = self._gate.weights(self._with_cues(rows[:, np.arange(len(codes)), codes].T))
        return np.minimum(np.einsum("tk,kta->ta", weights, rows), 1)

    def _surprisal(self, codes: np.ndarray) -> np.ndarray:
        return self._surprisals([codes])[0]

    def _surprisals(self, sequences: list[np.ndarray]) -> list[np.ndarray]:
        each = self._all_predictions(self._members, list(map(self._fitted().decode, sequences)))
        return list(map(self._gate.surprisal, each))

    def _cursor(self) -> Cursor:
        def own(member: Any) -> Cursor:
            if isinstance(member, SequenceModel) and member.alphabet == self.alphabet:
                return member._cursor()
            return Rereading(lambda codes: self._rows(member, self._fitted().decode(codes)))

        return _MixedCursor(list(map(own, self._members)), self._gate, self._usual)

    def __repr__(self) -> str:
        return f"Mixture({self.models!r}{'' if self.seed == 0 else f', seed={self.seed}'})"

    def _settings(self) -> dict[str, Any]:
        """The members are saved with their own options, so only their seeds are needed here."""
        return {"seed": self.seed, "seeds": [getattr(each, "seed", None) for each in self.models]}

    def _state(self) -> dict[str, Any]:
        for member in self._members:
            if not isinstance(member, Persistent):
                raise InputError(f"a Mixture with a {type(member).__name__} cannot be saved")
        pairs = zip(self._members, self._adapting, strict=True)
        return {
            "members": list(map(to_document, self._members)),
            "adapting": [None if other is one else to_document(other) for one, other in pairs],
            "coefficients": self._gate.coefficients,
            "usual": self._usual,
        }

    @classmethod
    def _from_body(cls, body: dict[str, Any]) -> Self:
        members = [from_document(each, "a member") for each in body["state"]["members"]]
        models = [
            tracks.for_track(
                member, "frozen", **({"seed": seed} if hasattr(member, "seed") else {})
            )
            for member, seed in zip(members, body["settings"]["seeds"], strict=True)
        ]
        mixture = cls(models, seed=body["settings"]["seed"])
        mixture._members = members
        mixture._take_content(body)
        return mixture

    def _restore(self, state: dict[str, Any]) -> None:
        self._adapting = [
            member if stored is None else from_document(stored, "a member")
            for member, stored in zip(self._members, state["adapting"], strict=True)
        ]
        # A file without the usual success also lacks the longer sum's coefficients. Both are 0.
        count, width = len(self.models), len(_SPREADS) if "usual" in state else 2
        self._usual = np.array(state.get("usual", np.zeros(count)), dtype=float).reshape(count)
        coefficients = np.zeros((count, len(_SPREADS)))
        coefficients[:, :width] = np.array(state["coefficients"], dtype=float).reshape(count, width)
        if not (np.isfinite(coefficients).all() and np.isfinite(self._usual).all()):
            raise ValueError("a weight is not finite")
        if any(set(each.alphabet) != set(self.alphabet) for each in self._members + self._adapting):
            raise ValueError("a member has another alphabet")
        self._gate = Gate(coefficients, 0.0)


class _MixedCursor:
    def __init__(self, cursors: list[Cursor], gate: Gate, usual: np.ndarray) -> None:
        self._cursors, self._gate, self._usual = cursors, gate, usual
        self._recent = np.zeros((len(cursors), len(_DECAYS)))

    def row(self) -> np.ndarray:
        self._rows = np.array([each.row() for each in self._cursors])
        constant, slopes = self._gate.coefficients[:, 0], self._gate.coefficients[:, 1:]
        return softmax(constant + (slopes * self._recent) @ _SCALES) @ self._rows

    def take(self, code: int) -> None:
        lead = _success(self._rows[:, code]) - self._usual
        self._recent = _DECAYS * (self._recent + lead[:, None])
        for each in self._cursors:
            each.take(code)


def _depends_on_track(model: Any) -> bool:
    return tracks.track_options(model, "frozen") != tracks.track_options(model, "adaptive")


def _sequences(corpus: Corpus) -> Sequences:
    return list(map(corpus.alphabet.decode, corpus.sequences()))


def _success(chances: np.ndarray) -> np.ndarray:
    """How each member did on a symbol, against their mean. One bad miss counts only so much."""
    return np.log(chances / chances.mean(axis=-1, keepdims=True) + 0.02)
