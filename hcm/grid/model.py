"""The interface of every model of frames."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from hcm.core.errors import InputError, check_int, check_seed
from hcm.core.locking import locked
from hcm.core.persistence import Persistent
from hcm.grid.frames import as_frames, check_size, describe, values_of


class FrameModel(Persistent):
    """Checks input, so that a subclass deals in int32 arrays of (frames, sites) alone.

    A site is a channel, or a pixel counted row by row.
    """

    _shape: tuple[int, ...] | None = None
    _values: tuple[int, ...] = ()

    @abstractmethod
    def _fit(self, frames: np.ndarray) -> None:
        """Learn from scratch."""

    @abstractmethod
    def _surprisal(self, frames: np.ndarray) -> np.ndarray:
        """The bits spent at each of one or more frames, whose values are all in the alphabet."""

    @abstractmethod
    def _sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Draw one or more frames."""

    @locked
    def fit(self, data: Any, y: Any = None, *, alphabet: Any = None) -> Self:
        """Learn from scratch, and return the model.

        `data` is an integer array of shape (T, H, W) or (T, channels). `alphabet` declares values
        that `data` may lack. If fitting fails, the model keeps what it knew.
        """
        before = dict(vars(self))
        try:
            self._fit(self._adopt(data, alphabet))
        except BaseException:
            self.__dict__ = before
            raise
        return self

    @property
    def alphabet(self) -> tuple[int, ...]:
        """The values that a cell may have, in order."""
        self._fitted()
        return self._values

    @locked
    def surprisal(self, data: Any) -> np.ndarray:
        """The bits spent at each frame. Their sum is the length of a lossless code for `data`."""
        frames = self._flat(as_frames(data))
        if unknown := set(values_of(frames)) - set(self.alphabet):
            raise InputError(
                f"the value {min(unknown)} is not in the alphabet: declare it with "
                "fit(..., alphabet=...)"
            )
        return self._surprisal(frames) if len(frames) else np.empty(0)

    def score(self, data: Any, y: None = None) -> float:
        """Minus the mean bits per frame, so that higher is better. `y` is not used."""
        bits = self.surprisal(data)
        if not len(bits):
            raise InputError("there are no frames to score")
        return -float(bits.mean())

    @locked
    def sample(self, n: int, *, seed: int | None = None) -> np.ndarray:
        """Draw exactly `n` frames."""
        shape = (check_int("n", n, 0), *self._fitted())
        check_size(shape)
        rng = np.random.default_rng(check_seed(seed))
        return self._sample(shape[0], rng).reshape(shape) if n else np.empty(shape, np.int32)

    def _adopt(self, data: Any, alphabet: Any) -> np.ndarray:
        """Take the shape and the values of training data for the model's own."""
        frames = as_frames(data)
        if not len(frames):
            raise InputError("there are no frames to learn from")
        self._values, self._shape = values_of(frames, alphabet), frames.shape[1:]
        return self._flat(frames)

    def __sklearn_is_fitted__(self) -> bool:
        return self._shape is not None

    def _fitted(self) -> tuple[int, ...]:
        """The shape of a frame."""
        if self._shape is None:
            raise self._not_fitted()
        return self._shape

    def _flat(self, frames: np.ndarray) -> np.ndarray:
        shape = self._fitted()
        if frames.shape[1:] != shape:
            raise InputError(
                f"the model knows frames of {describe(shape)} points, "
                f"but these have {describe(frames.shape[1:])}"
            )
        return frames.reshape(len(frames), np.prod(shape))

    def _content(self) -> dict[str, Any]:
        return {"shape": self._fitted(), "alphabet": self.alphabet, **super()._content()}

    def _take_content(self, body: dict[str, Any]) -> None:
        nothing = as_frames(np.empty((0, *body["shape"]), np.int32))
        self._shape, self._values = nothing.shape[1:], values_of(nothing, body["alphabet"])
        if not self._values:
            raise ValueError("the alphabet is empty")
        super()._take_content(body)
