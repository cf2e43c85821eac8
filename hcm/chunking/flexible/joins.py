"""New templates, made by joining neighbours in a parse, as HCM does."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from hcm.chunking.flexible.alignment import BACKGROUND, OFTEN, Alignment, ranges
from hcm.chunking.flexible.units import Groups, Units
from hcm.core.alphabet import END

ENTRY = 3.0  # nats that a template costs, besides naming its parts
MOST_ADDED = 5  # a join that adds more places need save no more than one that adds so many
_SURE = 0.8  # the share of a unit's uses that must have one neighbour for it to be sure of it
_FREE = 0.7  # the share of a join's occurrences that better joins must have left alone
_OPENS = 1.2  # how much more often than by chance an opening symbol begins a sequence
_AGAIN = 0.1  # the share of them that must follow each other, if a part comes in series


class Join(NamedTuple):
    """`length` units become one, at each of the positions `at` among the units."""

    length: int
    at: np.ndarray


def sure_joins(units: Units, max_length: int, *, one_sided: bool) -> list[Join]:
    """Neighbours that are sure of each other; or else, those that are so across a slot or two.

    If there are none and `one_sided`, it is enough that the first be sure of the second. Chunks
    then end where the sequence can branch, so that two samples of it are cut alike.
    """
    pairs = next(units.neighbours())[1]
    return (
        _surest(units, pairs, 2, max_length, mutual=True)
        or _surest(units, units.around_slots(1), 3, max_length, mutual=True)
        or _surest(units, units.around_slots(2), 4, max_length, mutual=True)
        or (_surest(units, pairs, 2, max_length, mutual=False) if one_sided else [])
    )


def _surest(
    units: Units, groups: Groups, length: int, max_length: int, *, mutual: bool
) -> list[Join]:
    """A join waits while a surer one overlaps it. So a cycle is cut at its weakest link."""
    first, count, total = groups.at[groups.firsts], groups.counts, max(units.uses.sum(), 1)
    left, right = units.names[first], units.names[first + length - 1]
    sureness = count / np.maximum(units.uses[left], units.uses[right] * mutual)
    chance = units.uses[left] / total * units.uses[right]
    naming = np.log(total / units.uses[left]) + np.log(total / units.uses[right])
    pays = (xlogy(count, count / chance) - count + chance > naming + ENTRY) & (count > chance)
    fits = (units.sizes[left] + units.sizes[right] + length - 2 <= max_length) & (left != right)
    sure = np.flatnonzero(pays & fits & (sureness >= _SURE))
    taken, joins = np.zeros(len(units.names), dtype=bool), []
    for group in sure[np.argsort(-sureness[sure], kind="stable")]:
        at = groups.members(group)
        if len(free := _free(taken, at, length)) > _SURE * len(at):
            joins.append(Join(length, free))
        taken[at[:, None] + np.arange(length)] = True
    return joins


def _free(taken: np.ndarray, at: np.ndarray, length: int) -> np.ndarray:
    """The positions at which a string overlaps nothing that is taken, nor itself."""
    overlaps = taken[at[:, None] + np.arange(length)].any(axis=1)
    return at[~overlaps & (np.diff(at, prepend=-length) >= length)]


def paying_joins(
    units: Units,
    nats: np.ndarray,
    demand: float,
    max_length: int,
    most: int,
    tried: set[tuple[int, ...]],
    leads: np.ndarray,
) -> list[Join]:
    """Up to `most` strings of units that would save most as one, and that hardly overlap.

    `nats` is what each unit costs now, and `demand` what each added place must save at each use.
    A join is added to `tried`, and is not offered again. A unit that `leads` can only come first.
    """
    found, total = [], units.uses.sum()
    in_series = np.append(np.zeros(units.atoms, dtype=bool), units.alignment.in_series)
    for length, groups, slot_nats in _strings(units):
        names = units.names[groups.at[groups.firsts, None] + np.arange(length)]
        sizes, again = units.sizes[names], groups.repeated(length)
        added = np.minimum(sizes.sum(axis=1) - sizes.max(axis=1), MOST_ADDED)
        saved = _saved_nats(groups, length, nats, total) - groups.counts * demand * added
        saved -= np.log(total / units.uses[names]).sum(axis=1) + ENTRY + slot_nats
        # Neither a template twice, nor the step from one series to the next, is a chunk.
        ordered = np.sort(names, axis=1)
        fits = ~((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= units.atoms)).any(axis=1)
        fits &= ~in_series[names].any(axis=1) | (again > _AGAIN * groups.counts)
        fits &= ~leads[names[:, 1:]].any(axis=1)
        good = np.flatnonzero(fits & (saved > 0) & (sizes.sum(axis=1) <= max_length))
        good = good[np.argsort(-saved[good], kind="stable")[: 8 * most]]
        found += [(saved[group], length, groups.members(group)) for group in good.tolist()]
    taken = np.zeros(len(units.names), dtype=bool)
    joins: list[Join] = []
    for _, length, at in sorted(found, key=lambda each: -each[0]):
        if len(joins) < most and len(free := _free(taken, at, length)) > _FREE * len(at):
            key = (length, len(at), *units.starts[at[[0, len(at) // 2, -1]]].tolist())
            if key not in tried:
                tried.add(key)
                joins.append(Join(length, free))
                taken[free[:, None] + np.arange(length)] = True
    return joins


def _saved_nats(groups: Groups, length: int, nats: np.ndarray, total: int) -> np.ndarray:
    """By naming each group's string once, and not its units. It may tend to follow itself."""
    spent, count, again = np.append(0, nats.cumsum()), groups.counts, groups.repeated(length)
    fresh = count - again
    in_series = ENTRY - xlogy(fresh, fresh / total * fresh / count) - xlogy(again, again / count)
    then = np.minimum(in_series, count * np.log(total / count))
    return groups.sums(spent[groups.at + length] - spent[groups.at]) - then


def _strings(units: Units) -> Iterator[tuple[int, Groups, np.ndarray | float]]:
    """Lengths, groups, and the nats that each group's slot would cost."""
    for length, groups in units.neighbours():
        yield length, groups, 0.0
    groups = units.around_slots(1)
    keys = groups.numbers * units.atoms + units.names[groups.at + 1]
    keys, count = np.unique(keys, return_counts=True)
    group, symbol = np.divmod(keys, units.atoms)
    naming = np.log(units.uses.sum() / units.uses[symbol])
    nats = naming - xlogy(count, count / groups.counts[group])
    yield 3, groups, np.bincount(group, nats, len(groups.counts))


def openers(text: np.ndarray, atoms: int) -> np.ndarray:
    """For each symbol, how clearly it tends to begin a sequence. 0 if no more than by chance."""
    counts = np.bincount(text[text != END], minlength=atoms)
    starts = np.bincount(text[(np.roll(text, 1) == END) & (text != END)], minlength=atoms)
    starts[-1] = 0  # the rare symbols
    return starts**1.5 / (counts + 50) * (starts > _OPENS * counts * starts.sum() / counts.sum())


def opening_joins(units: Units, opens: np.ndarray, max_length: int) -> list[Join]:
    """The strings that recur if a text without templates is cut before each opening symbol."""
    names = units.names
    is_end, opening = names == END, opens[names] > 0
    cuts = np.flatnonzero(is_end | np.roll(is_end, 1) | (opening & ~np.roll(opening, 1)))
    found = defaultdict(list)
    for start, stop in pairwise(cuts.tolist()):
        if 1 < stop - start <= max_length:
            found[stop - start, names[start:stop].tobytes()].append(start)
    return [Join(length, np.array(at)) for (length, _), at in found.items() if len(at) > 1]


def joined(units: Units, joins: list[Join], most: int) -> Alignment:
    """With a new template for each of the `most` commonest joins, which do not overlap."""
    old, atoms = units.alignment, units.atoms
    if not joins:
        return old
    sizes, repeats, offset = [], [old.repeats], len(old.repeats)
    changed, shifts, leading = [], [], []
    for length, at in sorted(joins, key=lambda join: -len(join.at))[:most]:
        begin = offset
        for i in range(length):
            name, members = units.names[at[0] + i], at + i
            if name < atoms:
                longer = units.stops[members] - units.starts[members] > 1
                low, own = BACKGROUND, np.array([longer.mean() > OFTEN])
            else:
                low, high = old.offsets[name - atoms : name - atoms + 2]
                own = old.repeats[low:high]
            repeats.append(own)
            changed.append(members)
            shifts.append(np.full(len(at), offset - low))
            offset += len(own)
        sizes.append(offset - begin)
        leading.append(at)
    members = np.concatenate(changed)
    positions, member = ranges(units.starts[members], units.stops[members])
    place, first = old.place.copy(), old.first.copy()
    place[positions] += np.concatenate(shifts)[member]
    first[positions] = False
    first[units.starts[np.concatenate(leading)]] = True
    templates = np.append(old.sizes, sizes), np.concatenate(repeats)
    return Alignment(old.text, *templates, place, old.inserted, first).tidied()
