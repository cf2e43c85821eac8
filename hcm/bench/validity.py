"""The check that every model passes whenever it is scored, so that its bits are earned.

Bits are comparable only if each is -log2 of a probability that was fixed before its symbol came.
So the start of a held-out sequence is scored again: cut short, and with other last symbols. That
costs a few dozen short calls. `hcm.check_model` is the thorough check.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hcm.core.capabilities import GivesProbabilities, can
from hcm.core.errors import InputError
from hcm.core.sequences import without_torch

_SHORT, _LONG = 7, 90  # the lengths at which a sequence is cut
_MOST_ENDINGS = 64  # last symbols to try on the short cut, if a model has no `predict_proba`
_SUM_TOLERANCE = 2e-3
_ROUNDING_BITS = 1e-4  # by which a certain symbol's surprisal may fall below 0

Chances = Callable[[Any], np.ndarray]  # the probability of each symbol, by its surprisal


class InvalidModelError(InputError):
    """A model's surprisal is not that of a causal, normalised distribution."""


class _UnearnedError(Exception):
    """Its message goes on from "as it"."""


def _same(one: Any, other: Any) -> bool:
    """Of probabilities: up to the rounding of float32 sums that are taken in another order."""
    return bool(np.allclose(one, other, rtol=5e-3, atol=1e-6))


def check_bits(bits: Any, length: int, name: str) -> np.ndarray:
    """What `name`.surprisal gave for `length` symbols, as an array."""
    bits = np.asarray(without_torch(bits))
    if bits.shape != (length,):
        raise InvalidModelError(
            f"{name}.surprisal must give a number for each of {length:,} symbols, the first "
            f"included, and gave the shape {bits.shape}"
        )
    if (bits < -_ROUNDING_BITS).any():
        raise InvalidModelError(
            f"{name}.surprisal must give -log2 p, which is never negative: {bits.min():.3g}"
        )
    return bits


def check_reader(
    reader: Any, name: str, seq: Any, bits: np.ndarray, alphabet: Sequence[Any] | None
) -> None:
    """Raise InvalidModelError unless `bits`, which `reader` gave for `seq`, were earned.

    `alphabet` is all that the model can predict, or None if that is not known.
    """

    if np.ndim(seq[0]):
        from hcm.grid.chunk_model import GridChunkModel

        # These charge a chunk to its first frame. The sum is a lossless code, so it is earned.
        if isinstance(reader, GridChunkModel):
            return

    def chances(part: Any) -> np.ndarray:
        return np.exp2(-check_bits(reader.surprisal(part), len(part), name).astype(float))

    try:
        for length in sorted({min(cut, len(seq)) for cut in (_SHORT, _LONG)}):
            scored = np.exp2(-bits[:length].astype(float))
            if not _same(chances(seq[:length]), scored):
                raise _UnearnedError(
                    f"is not causal: the surprisal of the first {length} symbols changes when "
                    "they are scored again without the rest. Does it look ahead, learn from what "
                    "it has scored, or leave dropout on?"
                )
            if np.ndim(seq[0]):  # a frame, whose alternatives are too many to try
                continue
            if can(reader, GivesProbabilities):
                _check_probabilities(reader, chances, list(seq[:length]), scored)
            else:
                _check_endings(chances, list(seq[:length]), alphabet, list(dict.fromkeys(seq)))
    except _UnearnedError as failure:
        raise InvalidModelError(f"{name} gets no score, as it {failure}") from None


def _rows(reader: Any, seq: list[Any]) -> np.ndarray:
    return np.array(without_torch(reader.predict_proba(seq)), dtype=float)


def _check_probabilities(reader: Any, chances: Chances, seq: list[Any], scored: np.ndarray) -> None:
    """The rows of `predict_proba` sum to 1, ignore their own symbol, and give the surprisal."""
    symbols = list(reader.alphabet)
    column = {symbol: at for at, symbol in enumerate(symbols)}
    rows = _rows(reader, seq)
    if rows.shape != (len(seq), len(symbols)):
        raise _UnearnedError(
            f"gives probabilities of the shape {rows.shape}, not {(len(seq), len(symbols))}"
        )
    sums = rows.sum(axis=1)
    if not (rows.min() >= 0 and np.allclose(sums, 1, rtol=0, atol=_SUM_TOLERANCE)):
        raise _UnearnedError(
            f"is not normalised: a row of predict_proba sums to {sums[abs(sums - 1).argmax()]:.4g}"
            f", and the least probability is {rows.min():.3g}"
        )
    agrees = _same(rows[np.arange(len(seq)), [column[symbol] for symbol in seq]], scored)
    others = [at for at in np.argsort(-rows[-1])[:2] if symbols[at] != seq[-1]]
    for other in others[:1]:  # the likeliest other ending
        changed = [*seq[:-1], symbols[other]]
        if not _same(_rows(reader, changed), rows):
            raise _UnearnedError(
                f"is not causal: its probabilities for symbol {len(seq)} of a sequence, or for "
                "earlier ones, depend on that symbol"
            )
        agrees = agrees and _same(chances(changed)[-1], rows[-1, other])
    if not agrees:
        raise _UnearnedError("gives a surprisal that is not -log2 of its predict_proba")


def _check_endings(
    chances: Chances, seq: list[Any], alphabet: Sequence[Any] | None, met: list[Any]
) -> None:
    """With `surprisal` alone: all last symbols have a probability of 1 together, and some less."""
    most = _MOST_ENDINGS if len(seq) <= _SHORT else _MOST_ENDINGS // 8
    endings = list(dict.fromkeys([seq[-1], *met, *(alphabet or ())]))
    tried = np.array([chances([*seq[:-1], symbol]) for symbol in endings[:most]])
    if not _same(tried[:, :-1], tried[0, :-1]):
        raise _UnearnedError(
            f"is not causal: the surprisal of earlier symbols depends on symbol {len(seq)}"
        )
    total, tried_all = tried[:, -1].sum(), alphabet is not None and len(endings) <= most
    if not (1 - _SUM_TOLERANCE if tried_all else 0) <= total <= 1 + _SUM_TOLERANCE:
        raise _UnearnedError(
            f"is not normalised, or not causal: the probabilities of {len(tried)} symbols in the "
            f"same place sum to {total:.4g}, not 1. Does it see a symbol before it scores it?"
        )
