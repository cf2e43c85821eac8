"""The likeliest parse of a text into templates and background, by Viterbi's algorithm.

`_scan` finds the occurrences, and `_trace` then aligns each with its template. Their naive twins
are `naive_scan` and `naive_cost` in tests/chunking/flexible/test_flexible_kernels.py.
"""

from typing import NamedTuple

import numpy as np

from hcm.chunking.flexible.alignment import (
    BACKGROUND,
    INSERT,
    INSERT_MORE,
    SKIP,
    SKIP_TOO,
    STAY,
    Alignment,
    run_classes,
)
from hcm.chunking.flexible.templates import Templates
from hcm.core.alphabet import END
from hcm.core.jit import lean_kernel

NO, YES = 0, 1
BEAM = 18.0  # nats behind the best path at which a path is given up
DOUBT = 6.0  # nats that a template may lose on its first symbols, and still be tried
_AHEAD = 4  # the symbols by which that is judged
_SHIFT, _WORST = 2.5, 3.0  # nats lost if one of them is off by a place, and if it fits none
_NEVER = 1e30


class Costs(NamedTuple):
    """The nats of each step through the templates."""

    offsets: np.ndarray
    repeats: np.ndarray
    emit: np.ndarray  # [symbol, place]
    extra: np.ndarray  # [symbol, template], of an inserted symbol
    choose: np.ndarray  # [place, kind, answer]
    finish: np.ndarray  # of ending an occurrence after leaving each place
    enter: np.ndarray  # each template, and last the background
    again: np.ndarray  # [template, answer]: whether it follows itself; the background is last
    promise: np.ndarray  # [distance, symbol, template]: the most that it may save there

    @classmethod
    def of(cls, templates: Templates) -> "Costs":
        offsets, repeats = templates.offsets, templates.repeats
        yes = np.append(templates.again, 0)
        with np.errstate(divide="ignore"):
            choose = -np.log(np.stack([1 - templates.choose, templates.choose], axis=-1))
            again = -np.log(np.stack([1 - yes, yes], axis=-1))
        last = np.repeat(offsets[1:] - 1, np.diff(offsets))
        place, skipped = np.arange(len(last)), choose[:, SKIP_TOO, YES].cumsum()
        following = np.minimum(place + 1, last)
        finish = choose[:, INSERT, NO] + choose[following, SKIP, YES]
        finish = (finish + skipped[last] - skipped[following]) * (place < last)
        emit = -np.log(templates.emit.T, dtype=np.float32, order="C")
        extra = -np.log(templates.extra.T, dtype=np.float32, order="C")
        promise = _promises(-np.log(templates.usually)[:, None] - emit, offsets, repeats)
        enter = -np.log(templates.enter)
        return cls(offsets, repeats, emit, extra, choose, finish, enter, again, promise)


def _promises(savings: np.ndarray, offsets: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """What each symbol may save as the first, second, ... of an occurrence. END is the last."""
    sizes = np.diff(offsets)
    savings = np.vstack([savings, np.full(len(repeats), -_WORST)]).astype(np.float32)
    promise = np.full((_AHEAD, len(savings), len(sizes)), -_WORST, dtype=np.float32)
    has_repeated = np.zeros(len(sizes), dtype=bool)
    for place in range(_AHEAD + 1):
        at = offsets[:-1] + np.minimum(place, sizes - 1)
        saved = savings[:, at] * (place < sizes)
        has_repeated |= repeats[at]
        for distance in range(min(place + 2 + _AHEAD * int(has_repeated.any()), _AHEAD)):
            off = np.where(has_repeated & (distance > place), 0, abs(distance - place))
            np.maximum(promise[distance], saved - _SHIFT * off, out=promise[distance])
    return promise


class _Paths(NamedTuple):
    """The best paths that are open, and those that have ended after each symbol."""

    cost: np.ndarray  # [place, 2]: having given a symbol there, or inserted one after it
    start: np.ndarray  # of the occurrence, likewise
    lowest: np.ndarray  # place of each template with an open path
    highest: np.ndarray  # below `lowest` if there is none
    entry: np.ndarray  # the cost of entering each template now
    ended: np.ndarray  # the template that ends at each symbol, or BACKGROUND
    began: np.ndarray  # where that began


def align(
    costs: Costs,
    text: np.ndarray,
    background: np.ndarray,
    banned: np.ndarray | None = None,
    *,
    beam: float = BEAM,
    doubt: float = DOUBT,
) -> Alignment:
    """`background` has the nats of each symbol as such. A template `banned` there cannot begin."""
    offsets, length = costs.offsets, len(text)
    sizes, runs, places = np.diff(offsets), run_classes(text), len(costs.repeats)
    paths = _Paths(
        np.full((places, 2), _NEVER),
        np.zeros((places, 2), dtype=np.int64),
        offsets[1:].copy(),
        np.full(len(sizes), -1),
        np.empty(len(sizes), dtype=np.float32),
        *np.empty((2, length), dtype=np.int64),
    )
    banned = np.full(length, BACKGROUND) if banned is None else banned
    first = np.zeros(length, dtype=bool)
    _scan(costs, text, runs, background, banned, beam, doubt, paths, first)
    starts = np.flatnonzero(first)
    return traced(costs, text, starts, paths.began[starts], paths.ended[starts])


def traced(
    costs: Costs, text: np.ndarray, starts: np.ndarray, stops: np.ndarray, templates: np.ndarray
) -> Alignment:
    """The likeliest alignment in which these are the occurrences."""
    sizes, place = np.diff(costs.offsets), np.full(len(text), BACKGROUND)
    first, inserted = np.zeros((2, len(text)), dtype=bool)
    first[starts] = True
    cost = np.empty((len(costs.repeats), 2))
    back = np.empty((((stops - starts) * sizes[templates]).max(initial=0), 2), dtype=np.int32)
    _trace(costs, text, run_classes(text), starts, stops, templates, cost, back, place, inserted)
    return Alignment(text, sizes, costs.repeats, place, inserted, first)


@lean_kernel
def _scan(
    costs: Costs,
    text: np.ndarray,
    runs: np.ndarray,
    background: np.ndarray,
    banned: np.ndarray,
    beam: float,
    doubt: float,
    paths: _Paths,
    first: np.ndarray,
) -> None:
    """Mark the `first` symbols of occurrences. There, `began` ends up as the stop of each.

    Of the paths that end a unit at one symbol, only the cheapest goes on.
    """
    offsets, repeats, emit, extra, choose, finish, enter, again, promise = costs
    cost, start, lowest, highest, entry, ended, began = paths
    closed, best, last, final = 0.0, 0.0, BACKGROUND, len(text) - 1
    for t in range(len(text)):
        symbol = text[t]
        ending, unit, since = closed + again[last, NO] + enter[-1] + background[t], BACKGROUND, t
        if symbol == END:
            for k in range(len(entry)):
                for p in range(lowest[k], highest[k] + 1):
                    cost[p, 0] = cost[p, 1] = _NEVER
                lowest[k], highest[k] = offsets[k + 1], -1
            closed, best, last, ended[t], began[t] = 0.0, 0.0, BACKGROUND, BACKGROUND, t
            continue
        one, two = promise[0, symbol], promise[1, text[t + 1]]
        three, four = promise[2, text[min(t + 2, final)]], promise[3, text[min(t + 3, final)]]
        for k in range(len(entry)):
            entry[k] = one[k] + two[k] + three[k] + four[k]
        limit, hopeless = best + beam + background[t], closed - best - doubt
        best = ending
        for k in range(len(entry)):
            fee = again[k, YES] if k == last else again[last, NO] + enter[k]
            enters = entry[k] - fee > hopeless and k != banned[t]
            if not enters and highest[k] < 0:
                continue
            p, top = offsets[k] if enters else lowest[k], highest[k]
            lowest[k], highest[k] = offsets[k + 1], -1
            ready, ready_start = closed + fee if enters else _NEVER, t
            skipping, skipping_start = _NEVER, t
            while p < offsets[k + 1] and (p <= top or min(ready, skipping) < limit):
                was, was_start, more, more_start = cost[p, 0], start[p, 0], cost[p, 1], start[p, 1]
                stay = choose[p, STAY + runs[t - 1] * repeats[p]]
                here, here_start = ready + choose[p, SKIP, NO], ready_start
                if skipping + choose[p, SKIP_TOO, NO] < here:
                    here, here_start = skipping + choose[p, SKIP_TOO, NO], skipping_start
                if was + stay[YES] < here:
                    here, here_start = was + stay[YES], was_start
                here += emit[symbol, p]
                skipping += choose[p, SKIP_TOO, YES]
                if ready + choose[p, SKIP, YES] < skipping:
                    skipping, skipping_start = ready + choose[p, SKIP, YES], ready_start
                was += stay[NO]
                ready, ready_start = was + choose[p, INSERT, NO], was_start
                if more + choose[p, INSERT_MORE, NO] < ready:
                    ready, ready_start = more + choose[p, INSERT_MORE, NO], more_start
                more += choose[p, INSERT_MORE, YES]
                if was + choose[p, INSERT, YES] < more:
                    more, more_start = was + choose[p, INSERT, YES], was_start
                more += extra[symbol, k]
                cost[p, 0] = cost[p, 1] = _NEVER
                if min(here, more) < limit:
                    cost[p, 0], start[p, 0], cost[p, 1] = here, here_start, more
                    start[p, 1], lowest[k], highest[k] = more_start, min(lowest[k], p), p
                    best = min(best, here)
                    here += choose[p, STAY + runs[t] * repeats[p], NO] + finish[p]
                    if here < ending:
                        ending, unit, since = here, k, here_start
                p += 1
        closed, last, ended[t], began[t] = ending, unit, unit, since
    t = final
    while t >= 0:
        since = began[t]
        first[since], ended[since], began[since] = ended[t] != BACKGROUND, ended[t], t + 1
        t = since - 1


@lean_kernel
def _trace(
    costs: Costs,
    text: np.ndarray,
    runs: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    templates: np.ndarray,
    cost: np.ndarray,
    back: np.ndarray,
    place: np.ndarray,
    inserted: np.ndarray,
) -> None:
    """Write the `place` of each symbol of the occurrences, and whether it is `inserted`.

    The steps are those of `_scan`. A state is 2 × its place, plus 1 for an insertion, and `back`
    holds the state before each.
    """
    offsets, repeats, emit, extra, choose, finish = costs[:6]
    for i in range(len(starts)):
        k = templates[i]
        low, size = offsets[k], offsets[k + 1] - offsets[k]
        for p in range(low, low + size):
            cost[p, 0] = cost[p, 1] = _NEVER
        for t in range(starts[i], stops[i]):
            ready, ready_from = 0.0 if t == starts[i] else _NEVER, 0
            skipping, skipping_from = _NEVER, 0
            for p in range(low, low + size):
                was, more = cost[p, 0], cost[p, 1]
                stay = choose[p, STAY + runs[t - 1] * repeats[p]]
                here, here_from = ready + choose[p, SKIP, NO], ready_from
                if skipping + choose[p, SKIP_TOO, NO] < here:
                    here, here_from = skipping + choose[p, SKIP_TOO, NO], skipping_from
                if was + stay[YES] < here:
                    here, here_from = was + stay[YES], 2 * p
                skipping += choose[p, SKIP_TOO, YES]
                if ready + choose[p, SKIP, YES] < skipping:
                    skipping, skipping_from = ready + choose[p, SKIP, YES], ready_from
                was += stay[NO]
                ready, ready_from = was + choose[p, INSERT, NO], 2 * p
                if more + choose[p, INSERT_MORE, NO] < ready:
                    ready, ready_from = more + choose[p, INSERT_MORE, NO], 2 * p + 1
                more, more_from = more + choose[p, INSERT_MORE, YES], 2 * p + 1
                if was + choose[p, INSERT, YES] < more:
                    more, more_from = was + choose[p, INSERT, YES], 2 * p
                cost[p, 0], cost[p, 1] = here + emit[text[t], p], more + extra[text[t], k]
                cell = (t - starts[i]) * size + p - low
                back[cell, 0], back[cell, 1] = here_from, more_from
        state, least = 0, np.inf
        for p in range(low, low + size):
            here = cost[p, 0] + choose[p, STAY + runs[stops[i] - 1] * repeats[p], NO] + finish[p]
            if here < least:
                state, least = 2 * p, here
        for t in range(stops[i] - 1, starts[i] - 1, -1):
            place[t], inserted[t] = state >> 1, state & 1
            state = back[(t - starts[i]) * size + (state >> 1) - low, state & 1]
