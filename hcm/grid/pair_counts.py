"""Counting and testing pairs of chunks that are close in space and time.

The naive twin is in `test_pair_counts`, in tests/grid/test_grid_kernels.py.
"""

import math
from typing import NamedTuple

import numpy as np

from hcm.chunking.independence import attraction
from hcm.core.jit import inline_kernel, kernel, lean_kernel
from hcm.grid.bit_sets import ONE, ZERO, bit, lowest, ones, shifted
from hcm.grid.parsing import Layout

ANYWHERE = -1


class Reach(NamedTuple):
    """Which pairs are neighbours: those with two cells within `radius` and `lag` of each other."""

    height: int
    width: int
    radius: int  # in rows and in columns, or ANYWHERE
    lag: int
    duration: int  # of the two together, at most


class Threshold(NamedTuple):
    """What a pair must exceed."""

    pairs: float
    chi_squared: float
    bits: float


class Candidates(NamedTuple):
    """The frames at which each chunk can be the first and the second of a pair."""

    firsts: np.ndarray
    seconds: np.ndarray
    counts: np.ndarray
    frames: int
    active: np.ndarray  # the chunks to consider
    site_offsets: np.ndarray  # these three: the cells of the active chunks, by site
    site_chunks: np.ndarray
    site_dt: np.ndarray


@inline_kernel
def _xlogx(x: float) -> float:
    """x log2(x), which is 0 at 0."""
    return x * math.log2(x) if x > 0 else 0.0


@lean_kernel
def strength(pair: float, row: float, column: float, total: float, threshold: Threshold) -> float:
    """χ² of a 2×2 table over frames, or -1 if the pair does not exceed the threshold."""
    chi_squared = attraction(pair, row, column, total)
    if pair <= threshold.pairs or chi_squared <= threshold.chi_squared:
        return -1.0
    if threshold.bits > 0:  # the mutual information of the table is what joining would save
        saved = _xlogx(pair) + _xlogx(row - pair) + _xlogx(column - pair) + _xlogx(total)
        saved += _xlogx(total - row - column + pair)
        saved -= _xlogx(row) + _xlogx(total - row) + _xlogx(column) + _xlogx(total - column)
        if saved <= threshold.bits:
            return -1.0
    return chi_squared


@kernel
def strengths(tables: np.ndarray, threshold: Threshold) -> np.ndarray:
    """`strength` for each row of (pair, row, column, total)."""
    found = np.empty(len(tables))
    for i in range(len(tables)):
        found[i] = strength(tables[i, 0], tables[i, 1], tables[i, 2], tables[i, 3], threshold)
    return found


class _Scratch(NamedTuple):
    near: np.ndarray  # per site: the frames, from the first chunk's start, that are within reach
    sites: np.ndarray
    lags: np.ndarray  # per chunk: the lags at which it is a neighbour
    chunks: np.ndarray


@lean_kernel
def _neighbours(
    first: int, layout: Layout, candidates: Candidates, reach: Reach, out: _Scratch
) -> int:
    """List the neighbours of `first` in `out.chunks`, with their lags, and return how many."""
    if reach.radius == ANYWHERE:
        for i, second in enumerate(candidates.active):
            out.chunks[i], out.lags[second] = second, bit(layout.durations[first] + reach.lag) - ONE
        return len(candidates.active)
    sites = found = 0
    for cell in range(layout.offsets[first], layout.offsets[first + 1]):
        dt, (row, column) = layout.dt[cell], divmod(layout.site[cell], reach.width)
        frames = bit(dt + reach.lag + 1) - bit(max(0, dt - reach.lag))
        for y in range(max(0, row - reach.radius), min(reach.height, row + reach.radius + 1)):
            left, right = max(0, column - reach.radius), min(reach.width, column + reach.radius + 1)
            for site in range(y * reach.width + left, y * reach.width + right):
                if not out.near[site]:
                    out.sites[sites] = site
                    sites += 1
                out.near[site] |= frames
    for i in range(sites):
        site = out.sites[i]
        for entry in range(candidates.site_offsets[site], candidates.site_offsets[site + 1]):
            second = candidates.site_chunks[entry]
            lags = out.near[site] >> np.uint64(candidates.site_dt[entry])
            if lags and not out.lags[second]:
                out.chunks[found] = second
                found += 1
            out.lags[second] |= lags
        out.near[site] = ZERO
    return found


@kernel
def count_pairs(
    layout: Layout, candidates: Candidates, reach: Reach, threshold: Threshold, keep: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Rows of (first, second, lag, count) above the threshold, their χ², and the number of tests.

    Of the pairs with one first chunk, only the `keep` strongest are returned.
    """
    sites, size = reach.height * reach.width, len(candidates.counts)
    scratch = _Scratch(
        np.zeros(sites, np.uint64),
        np.empty(sites, np.int64),
        np.zeros(size, np.uint64),
        np.empty(size, np.int64),
    )
    pairs = np.empty((keep * len(candidates.active), 4), np.int64)
    scores = np.empty(len(pairs))
    end = tested = 0
    for first in candidates.active:
        begin = weakest = end
        for i in range(_neighbours(first, layout, candidates, reach, scratch)):
            second = scratch.chunks[i]
            lags = scratch.lags[second] & (bit(reach.duration - layout.durations[second] + 1) - ONE)
            scratch.lags[second] = ZERO
            if second <= first:
                lags &= ~ONE  # a pair without a lag has no order
            while lags:
                lag = lowest(lags)
                lags &= lags - ONE
                tested += 1
                count = 0
                for word in range(candidates.firsts.shape[1] - 1):
                    later = shifted(candidates.seconds, second, word, lag)
                    count += ones(candidates.firsts[first, word] & later)
                row, column = float(candidates.counts[first]), float(candidates.counts[second])
                score = strength(float(count), row, column, float(candidates.frames), threshold)
                if score < 0 or (end - begin == keep and score <= scores[weakest]):
                    continue
                slot = end if end - begin < keep else weakest
                end = max(end, slot + 1)
                pairs[slot, 0], pairs[slot, 1], pairs[slot, 2] = first, second, lag
                pairs[slot, 3], scores[slot] = count, score
                if end - begin == keep:
                    for other in range(begin, end):
                        if scores[other] < scores[weakest]:
                            weakest = other
    return pairs[:end], scores[:end], tested
