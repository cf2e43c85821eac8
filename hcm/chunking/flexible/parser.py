"""The fitted templates and background, which parse any text."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hcm.chunking.flexible.alignment import Alignment
from hcm.chunking.flexible.background import Background, Contexts
from hcm.chunking.flexible.estimate import Estimate
from hcm.chunking.flexible.templates import Templates
from hcm.chunking.flexible.units import FEWEST
from hcm.chunking.flexible.viterbi import Costs, align
from hcm.core.alphabet import END
from hcm.core.storage import pack_array, unpack_array

_MOST_COMMON = 1000


class Coding(NamedTuple):
    """The symbols as templates know them: each common one by itself, and all rare ones as one."""

    common: np.ndarray  # their codes in the alphabet
    size: int  # of the alphabet

    @classmethod
    def of(cls, text: np.ndarray, size: int) -> "Coding":
        counts = np.bincount(text[text != END], minlength=size)
        common = np.argsort(-counts, kind="stable")[:_MOST_COMMON]
        return cls(np.sort(common[counts[common] >= FEWEST]), size)

    @property
    def atoms(self) -> int:
        """The last one stands for the rare symbols."""
        return len(self.common) + 1

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        table = np.full(self.size + 1, len(self.common), dtype=np.int32)
        table[self.common], table[END] = np.arange(len(self.common)), END
        return table[codes]


class Parser:
    """Works on the codes of the model's alphabet."""

    def __init__(self, coding: Coding, templates: Templates, background: Background) -> None:
        self.coding, self.templates, self._background = coding, templates, background

    @classmethod
    def of(cls, coding: Coding, alignment: Alignment, levels: int) -> "Parser":
        """The background may use up to `levels` kinds of context."""
        contexts, outside = Contexts(alignment.text, coding.atoms), alignment.in_background
        background = contexts.background(contexts.choose(outside, levels), outside)
        return cls(coding, Estimate(alignment, coding.atoms, to_keep=True).templates, background)

    @cached_property
    def _costs(self) -> Costs:
        return Costs.of(self.templates)

    def align(self, codes: np.ndarray) -> Alignment:
        """The likeliest parse. Its text has one more END than `codes`."""
        text = self.coding(np.append(codes, END))
        return align(self._costs, text, self._background.costs(text))

    def state(self) -> dict[str, Any]:
        return {
            "common": pack_array(self.coding.common),
            "templates": self.templates.state(),
            "background": self._background.state(),
        }

    @classmethod
    def restored(cls, state: dict[str, Any], size: int) -> "Parser":
        common = unpack_array(state["common"])
        if common.dtype.kind != "i" or common.ndim != 1 or len(common) > _MOST_COMMON:
            raise ValueError("the common symbols are not a list of codes")
        if (np.diff(common, prepend=-1, append=size) <= 0).any():
            raise ValueError("a common symbol is outside the alphabet, or listed twice")
        coding = Coding(common, size)
        templates = Templates.restored(state["templates"], coding.atoms)
        return cls(coding, templates, Background.restored(state["background"], coding.atoms))
