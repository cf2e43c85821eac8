"""The search for templates.

It first joins the neighbours that are sure of each other. Then it goes in rounds: join what pays,
parse the text again, revise each template's places, merge variants, and delete what does not pay.
Against a background without memory, that turns every dependence into a chunk. So three other
accounts of the text are weighed against the result.

- In a stereotyped song, the sure chunks cover most of the text, and what is left is their syntax.
  Longer chunks would cut that syntax at arbitrary places, and another sample at other places.
- Where a chunk is said many times in a row, joins seldom find where it begins. The symbols that
  begin sequences give a second start.
- If the background is a Markov chain, a chunk must predict its symbols better than the chain does.
"""

import numpy as np

from hcm.chunking.flexible.alignment import Alignment
from hcm.chunking.flexible.background import LEVELS
from hcm.chunking.flexible.steps import Steps
from hcm.core.alphabet import END

_ROUNDS, _LATER_ROUNDS = 10, 5
_STEREOTYPED = 0.45  # the share of a text that sure chunks must cover
_SYNTAX = 0.04  # nats that a chunk must tell of the next one
_CLEAR = 0.98  # the second start must describe the text in this share of the nats
_LONG_MEMORY = 0.025  # the share of a chain's nats that a third symbol of context must save


def search(text: np.ndarray, atoms: int, max_length: int) -> tuple[Alignment, int]:
    """The alignment of a text with its templates, and the levels that its background may use."""
    steps = Steps(Alignment.empty(text), atoms, max_length)
    steps.join_sure(one_sided=True)
    steps.settle(rounds=2)
    sure = steps.alignment
    _grow(steps, _ROUNDS)
    if sure.coverage > _STEREOTYPED and steps.units().dependence() > _SYNTAX:
        return sure, 1

    if steps.alignment.comes_in_series:
        other = Steps(Alignment.empty(text), atoms, max_length)
        other.start_from_openers()
        _grow(other, _LATER_ROUNDS)
        steps = other if other.nats() < _CLEAR * steps.nats() else steps

    accounts = [(steps.nats(), steps.alignment, 1)]
    if len(steps.contexts.choose(steps.alignment.in_background)) > 1:
        steps.levels = LEVELS
        steps.settle()
        if _is_chain(steps, accounts[0][0]):
            accounts.append((steps.nats(), steps.alignment, LEVELS))
            _grow(steps, _LATER_ROUNDS)
            accounts.append((steps.nats(), steps.alignment, LEVELS))
    return min(accounts, key=lambda account: account[0])[1:]


def _grow(steps: Steps, rounds: int) -> None:
    steps.go_rounds(rounds)
    steps.rotate()
    steps.settle()
    steps.repair()


def _is_chain(steps: Steps, nats_of_chunks: float) -> bool:
    """Whether the background has a short memory, so that a chain is a fair account of it.

    In speech and song each longer context helps, and a chain that is long enough to win would only
    hide the chunks. If it helps a little, the chunks must at least beat a chain of the first order.
    """
    contexts, outside = steps.contexts, steps.alignment.in_background
    if LEVELS - 1 not in steps.strengths:
        return True
    shorter, longest = (
        contexts.costs(contexts.choose(outside, levels), outside)[outside].sum()
        for levels in (LEVELS - 1, LEVELS)
    )
    everything = steps.alignment.text != END
    first_order = contexts.nats(contexts.choose(everything, 2), everything)
    return bool(longest > (1 - _LONG_MEMORY) * shorter) and first_order < nats_of_chunks
