"""Minimal pairs: contexts that end inside a chunk, intact and with one symbol replaced."""

from typing import Any

import numpy as np

from hcm.core.errors import InputError, check_flag, check_int
from hcm.interpret.finding import FEWEST_CASES, generator, need_cases
from hcm.interpret.tasks.labelled import Labelled, as_indices, draw_cases, halves, true_next
from hcm.interpret.tasks.metrics import log_probability
from hcm.interpret.tasks.task import Task

_CONTRAST = 2  # by the truth, breaking the chunk makes the target this many times less likely
_CANDIDATES = 8  # drawn for each pair that is wanted


class Pairs(Task):
    """The task of continuing a chunk, whose metric is the log probability of `targets`.

    `intact` holds contexts (pairs, time) after which the targets go on with a chunk, and `broken`
    the same ones broken.
    """

    def __init__(self, intact: Any, broken: Any, targets: Any) -> None:
        self.intact = as_indices("intact", intact, (2,))
        self.broken = as_indices("broken", broken, (2,))
        self.targets = as_indices("targets", targets, (1,))
        if self.intact.shape != self.broken.shape or len(self.targets) != len(self.intact):
            raise InputError(
                "intact and broken must have one shape, and a row per target, not "
                f"{self.intact.shape} and {self.broken.shape} for {len(self.targets)} targets"
            )
        super().__init__(self.intact, self.broken, log_probability(self.targets))

    def __getitem__(self, rows: slice) -> "Pairs":
        return Pairs(self.intact[rows], self.broken[rows], self.targets[rows])


def minimal_pairs(
    data: Labelled,
    *,
    distant: bool = True,
    count: int = 256,
    context: int = 12,
    seed: int | None = 0,
) -> Pairs:
    """Up to `count` contexts that end inside a chunk, each with one symbol of that chunk replaced.

    If `distant`, that symbol lies before the last one, so a model of symbol pairs sees no change.
    Otherwise it is the last one. Each half of the pairs comes from its own half of the data.
    """
    rng, distant = generator(seed), check_flag("distant", distant)
    each = check_int("count", count, 2 * FEWEST_CASES) // 2
    parts, present, drawn = halves(data), np.unique(data.symbols), []
    for half in parts:
        cases = draw_cases(half, _CANDIDATES * each, context, rng, least_offset=int(distant))
        rows, broken = np.arange(len(cases.targets)), cases.inputs.copy()
        where = -2 - rng.integers(cases.offsets) if distant else -1
        shift = rng.integers(1, max(len(present), 2), size=len(rows))
        other = np.searchsorted(present, broken[rows, where]) + shift
        broken[rows, where] = present[other % len(present)]
        keep = (broken != cases.inputs).any(axis=1)
        if data.truth is not None:
            before, after = (
                true_next(data.truth, inputs)[rows, cases.targets]
                for inputs in (cases.inputs, broken)
            )
            keep &= before >= _CONTRAST * after
        each = min(each, int(keep.sum()))
        need_cases(each, "minimal pairs in one of their halves")
        drawn.append((cases.inputs[keep], broken[keep], cases.targets[keep]))
    return Pairs(*(np.concatenate([a[:each], b[:each]]) for a, b in zip(*drawn, strict=True)))
