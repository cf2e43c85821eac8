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
from hcm.chunking.flexible.background import FIRST_ORDER, LEVELS
from hcm.chunking.flexible.steps import Steps
from hcm.core.alphabet import END

_ROUNDS, _LATER_ROUNDS = 10, 5
_STEREOTYPED = 0.45  # the share of a text that sure chunks must cover
_SYNTAX = 0.04  # nats that a chunk must tell of the next one
_LEEWAY = 1.08  # the second start may take so many times the nats, which say little about its cuts
_LONG_MEMORY = 0.025  # the share of a chain's nats that a third symbol of context must save


def search(text: np.ndarray, atoms: int, max_length: int) -> tuple[Alignment, int]:
    """The alignment of a text with its templates, and the levels that its background may use."""
    steps = Steps(Alignment.empty(text), atoms, max_length)
    steps.join_sure(one_sided=True)
    steps.settle(rounds=2)
    sure = steps.alignment
    _grow(steps, _ROUNDS)
    has_syntax = steps.units().dependence() > _SYNTAX
    if has_syntax and sure.coverage > _STEREOTYPED:
        return sure, 1

    if has_syntax and steps.alignment.comes_in_series:
        other = Steps(Alignment.empty(text), atoms, max_length)
        other.start_from_openers()
        _grow(other, _LATER_ROUNDS)
        steps = other if other.nats() < _LEEWAY * steps.nats() else steps

    accounts = [(steps.nats(), steps.alignment, 1)]
    if (levels := _levels_of_chain(steps)) > 1:
        steps.alignment, steps.levels = accounts[0][1], levels
        steps.settle()
        accounts.append((steps.nats(), steps.alignment, levels))
        _grow(steps, _LATER_ROUNDS)
        accounts.append((steps.nats(), steps.alignment, levels))
    return min(accounts, key=lambda account: account[0])[1:]


def _grow(steps: Steps, rounds: int) -> None:
    steps.go_rounds(rounds)
    steps.rotate()
    steps.settle()
    steps.repair()


def _levels_of_chain(steps: Steps) -> int:
    """The kinds of context of a chain that is a fair rival to the chunks. This uses up `steps`.

    A background with a short memory is a chain, whatever its order. In speech, song and behaviour
    each longer context helps, and a chain that is long enough to win would only hide the chunks.
    There, the rival is of the first order if the chunks do worse than that, and else there is none.
    """
    contexts, everything = steps.contexts, steps.alignment.text != END
    if len(contexts.choose(steps.alignment.in_background)) == 1:
        return 1
    nats, steps.levels = steps.nats(), LEVELS
    steps.settle(rounds=3)
    outside = steps.alignment.in_background
    if LEVELS - 1 not in contexts.choose(outside, least=0.001):
        return LEVELS
    shorter, longest = (
        contexts.costs(contexts.choose(outside, levels), outside)[outside].sum()
        for levels in (LEVELS - 1, LEVELS)
    )
    is_faint = longest > (1 - _LONG_MEMORY) * shorter
    first_order = contexts.nats(contexts.choose(everything, FIRST_ORDER), everything)
    return FIRST_ORDER if is_faint and first_order < nats else 1
