"""The probabilities of the templates, which are profile hidden Markov models."""

from typing import Any, NamedTuple

import numpy as np

from hcm.chunking.flexible.alignment import CHOICES, INSERT
from hcm.core.storage import pack_array, unpack_array

LEAST = 1e-12  # no probability that must not be 0 is smaller


class Templates(NamedTuple):
    """A text is a string of units, each a template or one symbol of background."""

    offsets: np.ndarray  # the first place of each template, and the number of all places
    repeats: np.ndarray  # whether each place is one that repeats
    emit: np.ndarray  # [place, symbol]
    extra: np.ndarray  # [template, symbol], of an inserted symbol
    choose: np.ndarray  # [place, kind of choice], of a yes
    enter: np.ndarray  # of each template, and last of the background, as the next unit
    again: np.ndarray  # that each template follows itself
    usually: np.ndarray  # the share of each symbol in the whole text

    def state(self) -> dict[str, Any]:
        return {name: pack_array(array) for name, array in self._asdict().items()}

    @classmethod
    def restored(cls, state: dict[str, Any], atoms: int) -> "Templates":
        offsets, repeats = (unpack_array(state[name]) for name in cls._fields[:2])
        if offsets.dtype.kind != "i" or offsets[0] != 0 or (np.diff(offsets) < 2).any():
            raise ValueError("a template has fewer than two places")
        count, places = len(offsets) - 1, int(offsets[-1])
        if offsets.ndim != 1 or repeats.shape != (places,):
            raise ValueError("the places do not match their templates")
        templates = cls(
            offsets.astype(np.int64),
            repeats != 0,
            distributions(state["emit"], (places, atoms)),
            distributions(state["extra"], (count, atoms)),
            probabilities(state["choose"], (places, CHOICES), least=0),
            probabilities(state["enter"], (count + 1,)),
            probabilities(state["again"], (count,)),
            distributions(state["usually"], (atoms,)),
        )
        if (templates.choose >= 1).any() or (templates.again >= 1).any():
            raise ValueError("a template never ends")
        if templates.choose[offsets[1:] - 1, INSERT].any():
            raise ValueError("a template has an insertion after its last place")
        if (templates.choose[:, :INSERT] < LEAST / 2).any():
            raise ValueError("a place can never be skipped")
        return templates


def probabilities(packed: Any, shape: tuple[int, ...], least: float = LEAST / 2) -> np.ndarray:
    """A stored array of probabilities, checked."""
    array = unpack_array(packed)
    if array.dtype.kind != "f" or array.shape != shape:
        raise ValueError("an array of probabilities has the wrong shape or type")
    if not ((array >= least) & (array <= 1)).all():
        raise ValueError("a probability is out of range")
    return array.astype(np.float64)


def distributions(packed: Any, shape: tuple[int, ...]) -> np.ndarray:
    """As `probabilities`, with rows that sum to 1."""
    array = probabilities(packed, shape)
    if not np.allclose(array.sum(axis=-1), 1):
        raise ValueError("probabilities do not sum to 1")
    return array
