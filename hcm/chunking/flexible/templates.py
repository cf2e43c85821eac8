"""The probabilities of the templates, which are profile hidden Markov models."""

from typing import Any, NamedTuple

import numpy as np

from hcm.chunking.flexible.alignment import CHOICES, INSERT, INSERT_MORE, SKIP, SKIP_TOO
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
        offsets, repeats, emit, extra, choose = restored_places(state, atoms)
        enter = probabilities(state["enter"], (len(extra) + 1,))
        again = probabilities(state["again"], (len(extra),))
        if (np.diff(offsets) < 2).any() or (again >= 1).any():
            raise ValueError("a template has only one place, or follows itself for ever")
        if (choose[:, [SKIP, SKIP_TOO, INSERT_MORE]] < LEAST).any():
            raise ValueError("a template allows no errors")
        usually = distributions(state["usually"], (atoms,))
        return cls(offsets, repeats, emit, extra, choose, enter, again, usually)


def restored_places(state: dict[str, Any], atoms: int) -> tuple[np.ndarray, ...]:
    """The first five fields of stored `Templates`, checked."""
    offsets, repeats = unpack_array(state["offsets"]), unpack_array(state["repeats"])
    if offsets.dtype.kind != "i" or offsets.ndim != 1 or repeats.shape != (offsets[-1],):
        raise ValueError("the places do not match their templates")
    if offsets[0] != 0 or (offsets[1:] <= offsets[:-1]).any():
        raise ValueError("a template has no place")
    choose = probabilities(state["choose"], (len(repeats), CHOICES), least=0)
    if (choose > 1 - LEAST).any() or choose[offsets[1:] - 1, INSERT].any():
        raise ValueError("a template never ends, or has an insertion after its last place")
    emit = distributions(state["emit"], (len(repeats), atoms))
    extra = distributions(state["extra"], (len(offsets) - 1, atoms))
    return offsets.astype(np.int64), repeats != 0, emit, extra, choose


def probabilities(packed: Any, shape: tuple[int, ...], least: float = LEAST**2) -> np.ndarray:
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
