"""Hierarchies with variable slots: a chunk joins chunks or slots, and a slot draws a chunk.

No chunk holds itself, so each can be written out with a state for every place at which a symbol can
stand. That makes it an `Automaton`, with an exact surprisal.
"""

from dataclasses import dataclass

import numpy as np

from hcm.data.generators.automaton import Automaton, Moves
from hcm.data.generators.hierarchy import EMPTY

FEWEST, MOST = 2, 5  # the parts of a chunk, and the chunks of a slot
MAX_PLACES = 100  # a chunk that would need more states is drawn again
_SLOT_SHARE = 1 / 3  # of a chunk's parts
_REUSE = 1 / 2  # the chance that such a slot is one that exists


@dataclass(frozen=True)
class Slot:
    """Draws one of its chunks, afresh each time."""

    chunks: tuple["Part", ...]
    chances: tuple[float, ...]


Part = int | Slot | tuple["Part", ...]  # an atom, a slot, or a chunk of these parts


def random_slots(depth: int, atoms: int, rng: np.random.Generator) -> Slot:
    """`depth` chunks, the first of which has a slot. Returns the slot that draws any chunk or atom.

    As in the paper's generator, atom 0 is empty and never joined.
    """
    joinable: list[Part] = [*range(EMPTY + 1, atoms)]
    slots: list[Slot] = []

    def slot_of(chunks: list[Part]) -> Slot:
        return Slot(tuple(chunks), tuple(rng.dirichlet(np.ones(len(chunks))).tolist()))

    def part() -> Part:
        if rng.random() >= _SLOT_SHARE:
            return joinable[rng.integers(len(joinable))]
        if slots and rng.random() < _REUSE:
            return slots[rng.integers(len(slots))]
        size = rng.integers(FEWEST, min(MOST, len(joinable)) + 1)
        return slot_of([joinable[i] for i in rng.choice(len(joinable), size, replace=False)])

    while len(joinable) < atoms - 1 + depth:
        chunk = tuple(part() for _ in range(rng.integers(FEWEST, MOST + 1)))
        new = [each for each in chunk if isinstance(each, Slot) and each not in slots]
        if (slots or new) and chunk not in joinable and _places(chunk) <= MAX_PLACES:
            joinable.append(chunk)
            slots += new
    return slot_of([EMPTY, *joinable])


def _places(part: Part) -> int:
    if isinstance(part, int):
        return 1
    return sum(map(_places, part.chunks if isinstance(part, Slot) else part))


def as_automaton(top: Slot, atoms: int) -> Automaton:
    """The source that draws from `top` again and again."""
    symbols: list[int] = []
    moves: list[Moves] = []

    def enter(part: Part, after: Moves) -> Moves:
        """Add the states of `part`, which `after` follows. Returns the moves that lead into it."""
        if isinstance(part, int):
            symbols.append(part)
            moves.append(after)
            return {len(moves) - 1: 1.0}
        if isinstance(part, Slot):
            return {
                state: chance * onward
                for chunk, chance in zip(part.chunks, part.chances, strict=True)
                for state, onward in enter(chunk, after).items()
            }
        for each in reversed(part):
            after = enter(each, after)
        return after

    start = enter(top, {})
    return Automaton(start, moves, np.eye(atoms)[symbols])
