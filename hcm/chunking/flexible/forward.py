"""What the templates expect next, summed over all parses of the past: the forward algorithm.

The naive twin of the kernel is `naive_forward` in tests/chunking/flexible/test_flexible_kernels.py.
"""

from typing import Any, NamedTuple

import numpy as np

from hcm.chunking.flexible.alignment import (
    INSERT,
    INSERT_MORE,
    RUN_LIMITS,
    SKIP,
    SKIP_TOO,
    STAY,
)
from hcm.chunking.flexible.templates import distributions, restored_places
from hcm.core.alphabet import END
from hcm.core.jit import lean_kernel
from hcm.core.storage import pack_array

_NEGLIGIBLE = 1e-9  # a state that is less probable than this is dropped
_FAINT = 1e-7  # and a unit whose end is less probable than this leads to no other
_RUN_CLASS = np.searchsorted(RUN_LIMITS, np.arange(RUN_LIMITS[-1] + 2))  # of each length

# What a gate may go by: 1; how likely the background is, and the likeliest place; and three fading
# averages of the templates' lead over a rival predictor, each scaled to about the same spread.
CUES = 6
_FADING, _SCALES = np.array([0.5, 0.9, 0.99]), np.array([4.0, 8.0, 12.0])


class Automaton(NamedTuple):
    """The templates, as the kernel reads them."""

    offsets: np.ndarray
    repeats: np.ndarray
    choose: np.ndarray
    emit: np.ndarray  # [symbol, place]
    extra: np.ndarray  # [symbol, template]
    background: np.ndarray  # the probability of each symbol there
    follows: np.ndarray  # as `Units.follows` gives it

    def among(self, exists: np.ndarray) -> "Automaton":
        """Ready for the kernel, with no probability for a symbol that does not exist."""
        emit, extra, background = (
            np.ascontiguousarray((columns.T * exists).T / (exists @ columns))
            for columns in (self.emit, self.extra, self.background)
        )
        return self._replace(emit=emit, extra=extra, background=background)

    def state(self) -> dict[str, Any]:
        rows = self._replace(emit=self.emit.T, extra=self.extra.T)
        return {name: pack_array(array) for name, array in rows._asdict().items()}

    @classmethod
    def restored(cls, state: dict[str, Any], atoms: int) -> "Automaton":
        offsets, repeats, emit, extra, choose = restored_places(state, atoms)
        background = distributions(state["background"], (atoms,))
        follows = distributions(state["follows"], (len(extra) + 2, len(extra) + 1))
        return cls(offsets, repeats, choose, emit.T, extra.T, background, follows)


class Belief(NamedTuple):
    """The probability of each source of the next symbol."""

    places: np.ndarray  # that each place gives it
    gaps: np.ndarray  # that it is inserted after each place
    inserting: np.ndarray  # their sum for each template
    ended: np.ndarray  # that each unit has just ended, ordered as the rows of `follows`
    entered: np.ndarray  # that each unit begins now; the last is the background
    run: np.ndarray  # the last symbol, and the length of its run
    leads: np.ndarray  # the fading averages

    @classmethod
    def of(cls, automaton: Automaton) -> "Belief":
        places, count = len(automaton.repeats), len(automaton.offsets) - 1
        arrays = [np.zeros(size) for size in (places, places, count, count + 2, count + 1)]
        return cls._make([*arrays, np.zeros(2, dtype=np.int64), np.zeros(len(_FADING))])


def expect(
    automaton: Automaton, text: np.ndarray, rival: np.ndarray, *, rows: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each position: the probability of its symbol, or with `rows` of each symbol; and cues.

    `rival` is the probability that the other predictor gave each symbol.
    """
    chances = np.zeros((len(text), len(automaton.background) if rows else 1))
    cues, before = np.zeros((len(text), CUES)), np.append(np.int32(END), text[:-1])
    advance(automaton, Belief.of(automaton), before, np.roll(rival, 1), text, chances, cues)
    return chances, cues


@lean_kernel
def advance(
    automaton: Automaton,
    belief: Belief,
    before: np.ndarray,
    rival: np.ndarray,
    text: np.ndarray,
    chances: np.ndarray,
    cues: np.ndarray,
) -> None:
    """For each t: take `before[t]`, to which the rival gave `rival[t]`, and predict the next."""
    offsets, repeats, choose, emit, extra, background, follows = automaton
    places, gaps, inserting, ended, entered, run, leads = belief
    count = len(inserting)
    for t in range(len(text)):
        # Weigh each source by the symbol that came, and see which units may have ended with it.
        last, total = before[t], 0.0
        run[0], run[1] = last, run[1] + 1 if last == run[0] else 1
        stay = _RUN_CLASS[min(run[1], len(_RUN_CLASS) - 1)]
        goes_on = 1.0 if last != END else 0.0
        for k in range(count):
            leaving = skipping = 0.0
            for p in range(offsets[k], offsets[k + 1]):
                places[p] *= emit[last, p] * goes_on
                gaps[p] *= extra[last, k] * goes_on
                total += places[p] + gaps[p]
                skipping = leaving * choose[p, SKIP] + skipping * choose[p, SKIP_TOO]
                leaving = places[p] * (1 - choose[p, STAY + stay * repeats[p]])
                leaving *= 1 - choose[p, INSERT]
            ended[k] = leaving + skipping
        ended[count], ended[count + 1] = entered[count] * background[last] * goes_on, 1 - goes_on
        scale = 1 / (total + ended[count] + ended[count + 1])
        lead = 1 / (1 + rival[t] * scale) - 0.5
        for i in range(len(leads)):
            leads[i] = (lead + _FADING[i] * (leads[i] - lead)) * goes_on
            cues[t, 3 + i] = _SCALES[i] * leads[i]

        # Move on to the sources of the next symbol.
        for k in range(count + 1):
            entered[k] = 0.0
        for unit in range(count + 2):
            if ended[unit] * scale > _FAINT:
                for k in range(count + 1):
                    entered[k] += ended[unit] * scale * follows[unit, k]
        total, most = entered[count], 0.0
        for k in range(count):
            ready, skipping, inserting[k] = entered[k], 0.0, 0.0
            for p in range(offsets[k], offsets[k + 1]):
                was, more = places[p] * scale, gaps[p] * scale
                was, more = was * (was > _NEGLIGIBLE), more * (more > _NEGLIGIBLE)
                stays = was * choose[p, STAY + stay * repeats[p]]
                skips = ready * choose[p, SKIP] + skipping * choose[p, SKIP_TOO]
                gaps[p] = (was - stays) * choose[p, INSERT] + more * choose[p, INSERT_MORE]
                places[p] = ready + skipping - skips + stays
                ready, skipping = was - stays + more - gaps[p], skips * (skips > _NEGLIGIBLE)
                total, most = total + places[p] + gaps[p], max(most, places[p])
                inserting[k] += gaps[p]

        cues[t, 0], cues[t, 1], cues[t, 2] = 1.0, entered[count] / total, most / total
        for column in range(chances.shape[1]):
            symbol = column if chances.shape[1] > 1 else text[t]
            chance = entered[count] * background[symbol]
            for p in range(len(places)):
                chance += places[p] * emit[symbol, p]
            for k in range(count):
                chance += inserting[k] * extra[symbol, k]
            chances[t, column] = chance / total
