"""Automata that predict the next symbol from templates.

One is the model's own templates. With few data, which templates are found is partly luck, and an
average over several sets predicts better than any one. So more sets are searched for then, less
strictly. Each is also loosened into a hidden Markov model in which any place may follow any other,
which can learn that a slot holds whole chunks.
"""

from collections.abc import Iterator

import numpy as np

from hcm.chunking.flexible.alignment import BACKGROUND, CHOICES, Alignment
from hcm.chunking.flexible.estimate import Estimate
from hcm.chunking.flexible.forward import Automaton
from hcm.chunking.flexible.steps import Steps
from hcm.chunking.flexible.units import Units
from hcm.core.alphabet import END

FEW_SYMBOLS = 6000  # up to which more sets of templates are searched for
_STRICTNESS = (0.15, 0.0, 0.5)  # of each such search
_MOST_STATES = 150  # of a loosened model
_BLOCK, _PASSES = 150, 15  # its EM reads the text in blocks, side by side
_ONCE = 1.2  # a smaller count is not kept in the end, since it could give away a sequence
_PRIOR = 0.3  # visits' worth of weight that each of its states gives to the usual ones


def experts(
    alignment: Alignment, stop: int, atoms: int, max_length: int
) -> Iterator[tuple[Automaton, Automaton]]:
    """Pairs: an automaton that knows only the text up to `stop`, and the same for all of it."""
    # A template that pays only thanks to the rest of the text would give that rest away.
    steps = Steps(alignment.before(stop), atoms, max_length)
    steps.settle(rounds=2)
    if len(steps.alignment.sizes) and len(alignment.sizes):
        yield automaton_of(steps.alignment, atoms), automaton_of(alignment, atoms)
    if len(alignment.text) > FEW_SYMBOLS:
        return
    for strictness in _STRICTNESS:
        steps = Steps(Alignment.empty(steps.alignment.text), atoms, max_length, strictness)
        steps.go_rounds(7)
        steps.settle(rounds=2)
        later = Steps(steps.alignment.continued(alignment.text), atoms, max_length, strictness)
        later.settle(rounds=0)
        later.go_rounds(2)
        later.settle(rounds=1)
        both = steps.alignment, later.alignment
        if all(len(each.sizes) for each in both):
            yield automaton_of(both[0], atoms), automaton_of(both[1], atoms)
            if all(len(each.repeats) + atoms <= _MOST_STATES for each in both):
                yield loosened(both[0], atoms), loosened(both[1], atoms)


def automaton_of(alignment: Alignment, atoms: int) -> Automaton:
    """The templates, each of which depends on the unit before it."""
    templates = Estimate(alignment, atoms, to_keep=True).templates
    counts = np.bincount(alignment.text[alignment.in_background], minlength=atoms) + 0.5
    follows = Units(alignment, atoms, np.zeros(atoms + 1, dtype=bool)).follows()
    shape = templates.offsets, templates.repeats, templates.choose
    return Automaton(*shape, templates.emit.T, templates.extra.T, counts / counts.sum(), follows)


def loosened(alignment: Alignment, atoms: int) -> Automaton:
    """A state for each place and each symbol of the background, trained by Baum and Welch's EM.

    As an automaton, each state is a template of one place. While it trains, END is the last
    symbol, and has the last state.
    """
    text, places = alignment.text % (atoms + 1), len(alignment.repeats)
    outside = (alignment.place == BACKGROUND) | alignment.inserted
    path, states = np.where(outside, places + text, alignment.place), places + atoms + 1
    moves = np.bincount(np.roll(path, 1) * states + path, minlength=states**2)
    gives = np.bincount(path * (atoms + 1) + text, minlength=states * (atoms + 1))
    moves = 0.95 * _rows(moves.reshape(states, states) + 0.01) + 0.05 / states
    gives = 0.95 * _rows(gives.reshape(states, atoms + 1) + 0.2) + 0.05 / (atoms + 1)
    blocks = np.append(text, np.full(-len(text) % _BLOCK, atoms)).reshape(-1, _BLOCK).T
    for left in reversed(range(_PASSES)):
        gives[:-1, END], gives[-1] = 0, np.arange(atoms + 1) == atoms
        moved, given = expected_counts(moves, _rows(gives), blocks)
        moved[-1, -1] = 0  # from the ends that fill up the last block
        least = 0 if left else _ONCE
        moves = _smoothed(moved, least, moved.sum(axis=0) / moved.sum())
        gives = _smoothed(given, least, np.full(atoms + 1, 0.5 / atoms))
    count = states - 1
    follows = np.vstack([moves[:-1, :-1], moves[-1, :-1], moves[-1, :-1]])  # no background is used
    follows = _rows(np.hstack([follows, np.full((count + 2, 1), 1e-9)]))
    emit, even = _rows(gives[:-1, :-1]).T, np.full(atoms, 1 / atoms)
    shape = np.arange(states), np.zeros(count, dtype=bool), np.zeros((count, CHOICES))
    return Automaton(*shape, emit, emit, even, follows)


def expected_counts(
    moves: np.ndarray, gives: np.ndarray, blocks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of each move and of each state's symbols, in the columns of `blocks`, from any state."""
    likely, states = gives.T[blocks], len(moves)  # [time, block, state]
    forward, onward = np.empty((2, *likely.shape))
    belief = np.full(likely.shape[1:], 1 / states)
    for t in range(len(blocks)):
        likely[t] /= (belief * likely[t]).sum(axis=1, keepdims=True)
        forward[t] = belief * likely[t]
        belief = forward[t] @ moves
    backward, visits = np.ones_like(belief), np.empty_like(forward)
    for t in reversed(range(len(blocks))):
        visits[t], onward[t] = forward[t] * backward, backward * likely[t]
        backward = onward[t] @ moves.T
    moved = moves * (forward[:-1].reshape(-1, states).T @ onward[1:].reshape(-1, states))
    return moved, visits.reshape(-1, states).T @ np.eye(gives.shape[1])[blocks.ravel()]


def _smoothed(counts: np.ndarray, least: float, usually: np.ndarray) -> np.ndarray:
    """Counts below `least` are spread over the usual outcomes, as the prior is."""
    kept = counts * (counts >= least)
    return _rows(kept + (_PRIOR + (counts - kept).sum(axis=1, keepdims=True)) * usually + 1e-6)


def _rows(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True)
