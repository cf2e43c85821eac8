"""Sequences whose true chunks are known."""

import copy
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from torch import Tensor

from hcm.core.errors import InputError, check_int
from hcm.core.model import SequenceModel
from hcm.interpret.finding import need_cases

if TYPE_CHECKING:
    from hcm.data.generators.hierarchy import Hierarchy


def as_indices(name: str, values: Any, dimensions: tuple[int, ...]) -> np.ndarray:
    """A list, array or tensor of whole numbers, as an int64 array."""
    wanted = f"{name} must be a {' or '.join(f'{n}-D' for n in dimensions)} array of integers"
    try:
        array = np.asarray(values.detach().cpu() if isinstance(values, Tensor) else values)
    except ValueError:
        raise InputError(f"{wanted}, but its rows differ in length") from None
    if array.ndim not in dimensions or array.dtype.kind not in "iu" or not array.size:
        raise InputError(f"{wanted}, not {array.dtype} of shape {array.shape}")
    return array.astype(np.int64)


class Cases(NamedTuple):
    """Predictions from inside a chunk: the symbol after each row of `inputs` continues it."""

    inputs: np.ndarray
    targets: np.ndarray
    chunks: np.ndarray
    offsets: np.ndarray  # of the last input


class Labelled:
    """Sequences as a network's indices, with each step's true chunk and its offset in that chunk.

    Whatever a method fits or picks, it does so on the first half of the sequences, and is scored on
    the second half. None of them should have been trained on.

    Args:
        symbols: (sequences, time), or one long sequence, which is cut into pieces of `width`.
        chunks: Any integer that names the chunk of each step.
        offsets: 0 where a chunk begins, then 1, 2, ...
        truth: A model of the source, whose `alphabet` is in the order of the indices. With it, the
            methods keep only the cases whose right answer the context reveals.
    """

    def __init__(
        self,
        symbols: Any,
        chunks: Any,
        offsets: Any,
        *,
        truth: SequenceModel | None = None,
        width: int = 64,
    ) -> None:
        given = {"symbols": symbols, "chunks": chunks, "offsets": offsets}
        arrays = [as_indices(name, values, (1, 2)) for name, values in given.items()]
        if len({array.shape for array in arrays}) > 1:
            shapes = ", ".join(str(array.shape) for array in arrays)
            raise InputError(f"symbols, chunks and offsets must have one shape, not {shapes}")
        if min(arrays[0].min(), arrays[2].min()) < 0:
            raise InputError("symbols and offsets must not be negative")
        if arrays[0].ndim == 1:
            width = check_int("width", width, 2)
            arrays = [array[: len(array) // width * width].reshape(-1, width) for array in arrays]
        self.symbols, self.chunks, self.offsets = arrays
        if min(self.symbols.shape) < 2:
            raise InputError(
                f"at least 2 sequences of 2 steps are needed, so that one can be held out, "
                f"not {len(self.symbols)} of {self.symbols.shape[1]}"
            )
        if truth is not None and self.symbols.max() >= len(truth.alphabet):
            raise InputError(f"symbol {self.symbols.max()} is no index into the truth's alphabet")
        self.truth = truth

    @classmethod
    def sample(
        cls, truth: "Hierarchy", n: int, *, width: int = 64, seed: int | None = None
    ) -> Self:
        """Draw `n` symbols from a hierarchy, as indices into its `alphabet`."""
        symbols, chunks, offsets = truth.sample_labelled(n, seed=seed)
        index = {symbol: i for i, symbol in enumerate(truth.alphabet)}
        return cls([index[s] for s in symbols], chunks, offsets, truth=truth, width=width)

    def __repr__(self) -> str:
        return "<Labelled: {} sequences of {} steps>".format(*self.symbols.shape)


def check_labelled(data: Any) -> None:
    if not isinstance(data, Labelled):
        raise InputError(f"expected Labelled(symbols, chunks, offsets), not {type(data).__name__}")


def halves(data: Labelled) -> tuple[Labelled, Labelled]:
    """The sequences to fit on, and those to score on."""
    check_labelled(data)
    first, second = copy.copy(data), copy.copy(data)
    for name in ("symbols", "chunks", "offsets"):
        for half, rows in zip((first, second), np.array_split(getattr(data, name), 2), strict=True):
            setattr(half, name, rows)
    return first, second


def example(data: Labelled, steps: int) -> np.ndarray:
    """An input that a module takes if it takes any `steps` symbols of the data."""
    return np.full((1, steps), data.symbols.max())


def windows(array: np.ndarray, context: int, ahead: int, *, stride: int = 1) -> np.ndarray:
    """Stretches of `context` steps within a row, each with the `ahead` steps that follow it."""
    check_int("context", context, 2, array.shape[1] - ahead)
    view = np.lib.stride_tricks.sliding_window_view(array, context + ahead, axis=1)
    return view[:, ::stride].copy().reshape(-1, context + ahead)


def draw_cases(
    data: Labelled, count: int, context: int, rng: np.random.Generator, *, least_offset: int = 0
) -> Cases:
    """Up to `count` predictions, in random order, whose chunk began within the context."""
    check_labelled(data)
    symbols, chunks, offsets = (
        windows(array, context, 1) for array in (data.symbols, data.chunks, data.offsets)
    )
    found = np.flatnonzero((offsets[:, -1] > least_offset) & (offsets[:, -1] <= context))
    need_cases(len(found), f"steps that follow {least_offset + 1} or more symbols of their chunk")
    picked = rng.permutation(found)[: check_int("count", count, 1)]
    return Cases(symbols[picked, :-1], symbols[picked, -1], chunks[picked, -1], offsets[picked, -2])


def true_next(truth: SequenceModel, inputs: np.ndarray) -> np.ndarray:
    """The truth's distribution of the symbol after each row."""
    alphabet = truth.alphabet
    rows = ([alphabet[i] for i in (*row, 0)] for row in inputs.tolist())
    return np.array([truth.predict_proba(row)[-1] for row in rows]).reshape(-1, len(alphabet))
