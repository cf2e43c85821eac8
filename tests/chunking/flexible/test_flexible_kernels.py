"""The kernels against naive twins, which walk a template's states one by one."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest

from hcm.chunking.flexible.alignment import (
    CHOICES,
    INSERT,
    INSERT_MORE,
    RUN_LIMITS,
    SKIP,
    SKIP_TOO,
    STAY,
)
from hcm.chunking.flexible.background import LEVELS, Contexts
from hcm.chunking.flexible.dirichlet import Rows
from hcm.chunking.flexible.experts import expected_counts
from hcm.chunking.flexible.forward import Automaton, expect
from hcm.chunking.flexible.templates import Templates
from hcm.chunking.flexible.viterbi import Costs, align
from hcm.core.alphabet import END

ATOMS, SEEDS = 3, range(8)


def random_case(seed):
    rng = np.random.default_rng(seed)
    offsets = np.append(0, rng.integers(2, 5, size=3).cumsum())
    places = offsets[-1]
    choose = rng.uniform(0.02, 0.4, (places, CHOICES))
    choose[offsets[1:] - 1, INSERT] = 0
    templates = Templates(
        offsets,
        rng.random(places) < 0.4,
        0.97 * rng.dirichlet([0.3] * ATOMS, places) + 0.01,
        rng.dirichlet([3] * ATOMS, 3),
        choose,
        rng.dirichlet([3] * 4),
        rng.uniform(0.05, 0.6, 3),
        np.full(ATOMS, 1 / ATOMS),
    )
    text = np.repeat(rng.integers(ATOMS, size=24), rng.integers(1, 3, 24)).astype(np.int32)
    text[[11, -1]] = END
    return templates, text, rng


def arrivals(templates, k, place, chance):
    """The places that may give the next symbol once `place` is due, or the end, with chances."""
    found, kind = {}, SKIP
    for p in range(place, templates.offsets[k + 1]):
        found[k, p, False] = chance * (1 - templates.choose[p, kind])
        chance, kind = chance * templates.choose[p, kind], SKIP_TOO
    return found | {"end": chance}


def naive_moves(templates, state, past):
    """From a state (template, place, whether it inserts) that gave the last symbol of `past`."""
    k, p, inserts = state
    choose = templates.choose[p]
    if inserts:
        return arrivals(templates, k, p + 1, 1 - choose[INSERT_MORE]) | {state: choose[INSERT_MORE]}
    run = len(list(next(itertools.groupby(reversed(past)))[1]))
    stay = choose[STAY + sum(run > RUN_LIMITS) * templates.repeats[p]]
    onward = arrivals(templates, k, p + 1, (1 - stay) * (1 - choose[INSERT]))
    return onward | {state: stay, (k, p, True): (1 - stay) * choose[INSERT]}


def gives(templates, state, symbol):
    k, p, inserts = state
    return templates.extra[k, symbol] if inserts else templates.emit[p, symbol]


def naive_cost(templates, k, text, start, stop):
    """Of the likeliest way for template k to give text[start:stop]."""
    due = arrivals(templates, k, templates.offsets[k], 1.0)
    for t in range(start, stop):
        here = {s: c * gives(templates, s, text[t]) for s, c in due.items() if s != "end"}
        due = Counter()
        for state, chance in here.items():
            for after, move in naive_moves(templates, state, text[: t + 1]).items():
                if not (after == "end" and state[2]):  # no occurrence ends in an insertion
                    due[after] = max(due[after], chance * move)
    return -math.log(due["end"])


def naive_scan(templates, text, background, banned):
    """The occurrences, if only the cheapest parse up to each symbol goes on."""
    best, begun = [(0.0, None, ())], 0
    for t, symbol in enumerate(text):

        def fee(last, k):
            if last == k:
                return -math.log(templates.again[k])
            leave = 1 if last is None else 1 - templates.again[last]
            return -math.log(leave * templates.enter[k])

        cost, last, found = best[t]
        options = [(cost + fee(last, -1) + background[t], None, found)]
        begun = t + 1 if symbol == END else begun
        for start, k in itertools.product(range(begun, t + 1), range(len(templates.again))):
            cost, last, found = best[start]
            cost += fee(last, k) + naive_cost(templates, k, text, start, t + 1)
            if banned[start] != k:
                options.append((cost, k, (*found, (start, t + 1, k))))
        best.append(min(options, key=lambda option: option[0]))
    return list(best[-1][2])


@pytest.mark.parametrize("seed", SEEDS)
def test_the_parse_and_its_alignment_are_the_naive_ones(seed):
    templates, text, rng = random_case(seed)
    background, banned = rng.uniform(0.5, 2, len(text)), rng.integers(-1, 3, len(text))
    found = align(Costs.of(templates), text, background, banned, beam=1e6, doubt=1e6)
    occurrences = list(zip(found.starts, found.stops, found.templates, strict=True))
    assert occurrences and occurrences == naive_scan(templates, text, background, banned)

    # The choices that are read off the alignment cost what the likeliest way costs.
    _, number, answer = found.choices
    yes, at, extra = templates.choose.ravel()[number], found.matched, found.inserted
    chances = [
        np.where(answer, yes, 1 - yes),
        templates.emit[found.place[at], text[at]],
        templates.extra[found.owner[found.place[extra]], text[extra]],
    ]
    least = sum(naive_cost(templates, k, text, start, stop) for start, stop, k in occurrences)
    assert -np.log(np.concatenate(chances)).sum() == pytest.approx(least, abs=1e-4)


def naive_forward(templates, background, follows, codes):
    """The distribution of each symbol of one sequence, given those before it."""
    count, rows = len(templates.again), []
    due, ended = Counter(), {count + 1: 1.0}
    for t, symbol in enumerate(codes):
        for (last, chance), k in itertools.product(ended.items(), range(count)):
            due.update(arrivals(templates, k, templates.offsets[k], chance * follows[last, k]))
        del due["end"]  # a template that would give no symbol
        outside = sum(chance * follows[last, count] for last, chance in ended.items()) * background
        row = outside + sum(c * gives(templates, s, np.arange(ATOMS)) for s, c in due.items())
        rows.append(row / row.sum())
        here, due, ended = due, Counter(), Counter({count: outside[symbol]})
        for state, chance in here.items():
            chance *= gives(templates, state, symbol)
            for after, move in naive_moves(templates, state, codes[: t + 1]).items():
                if after != "end":
                    due[after] += chance * move
                elif not state[2]:
                    ended[state[0]] += chance * move
    return np.array(rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_forward_algorithm_is_the_naive_one(seed):
    templates, text, rng = random_case(seed)
    background, follows = rng.dirichlet([3] * ATOMS), rng.dirichlet([1] * 4, 5)
    shape = templates.offsets, templates.repeats, templates.choose
    automaton = Automaton(*shape, templates.emit.T, templates.extra.T, background, follows)
    automaton, rival = automaton.among(np.ones(ATOMS, dtype=bool)), rng.random(len(text))
    rows, cues = expect(automaton, text, rival, rows=True)
    for part in (slice(11), slice(12, -1)):
        naive = naive_forward(templates, background, follows, text[part])
        assert rows[part] == pytest.approx(naive, abs=1e-5)
    came, same_cues = expect(automaton, text, rival, rows=False)
    assert came[:, 0] == pytest.approx(rows[np.arange(len(text)), text])
    assert np.array_equal(cues, same_cues)
    assert not cues[[0, 12], 3:].any(), "a sequence starts without a lead"


def test_expected_counts_are_those_of_all_paths():
    rng = np.random.default_rng(0)
    moves, emits = rng.dirichlet([1] * 3, 3), rng.dirichlet([1] * 2, 3)
    blocks = rng.integers(2, size=(4, 2))
    moved, given = np.zeros((3, 3)), np.zeros((3, 2))
    paths = np.array(list(itertools.product(range(3), repeat=4)))
    for block in blocks.T:
        weights = moves[paths[:, :-1], paths[:, 1:]].prod(1) * emits[paths, block].prod(1)
        weights = weights[:, None] / weights.sum()
        np.add.at(moved, (paths[:, :-1], paths[:, 1:]), weights)
        np.add.at(given, (paths, block), weights)
    found = expected_counts(moves, emits, blocks)
    assert found[0] == pytest.approx(moved) and found[1] == pytest.approx(given)


def test_a_row_gives_its_next_outcome_what_adding_it_would_cost():
    rng = np.random.default_rng(0)
    rows = Rows(rng.integers(0, 9, (4, 3)) ** 2, rng.dirichlet([2] * 3, 4))
    row, column = np.divmod(np.arange(12), 3)
    nats = rows.added_nats(np.arange(12), row, column, 12)
    assert np.exp(-nats) == pytest.approx(rows.probabilities().ravel())
    assert rows.probabilities().sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(("order", "levels"), [(0, [0]), (1, [0, 1]), (2, [0, 1, 3])])
def test_the_background_finds_the_order_of_a_chain(order, levels):
    rng = np.random.default_rng(1)
    table, codes = rng.dirichlet([0.6] * 4, 4**order).cumsum(axis=1), [0, 0]
    for draw in rng.random(3000):
        codes.append(table[(4 * codes[-2] + codes[-1]) % 4**order].searchsorted(draw))
    text = np.array([*codes, END], dtype=np.int32)
    contexts = Contexts(text, 4)
    strengths = contexts.choose(text != END, LEVELS)
    assert [level for level in strengths if level != 2] == levels  # a run also tells of the second
    background = contexts.background(strengths, text != END)
    last = [background.costs(np.append(text[:20], code))[-1] for code in range(4)]
    assert np.exp(-np.array(last)).sum() == pytest.approx(1)
