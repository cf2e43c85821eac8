"""Changes to a lexicon of any size: many joins and deletions at once, by their estimated gains.

With prior count h, a stream that uses K chunks n_1 ... n_K times, N in all, costs

    log Γ(N + Kh) - log Γ(Kh) - Σ [log Γ(n_i + h) - log Γ(h)]   nats.

So a change of one count saves R(n, d) = log Γ(n + d + h) - log Γ(n + h), which is `_rise`, and a
change of N costs the like. Each gain below adds up such terms, with the parse held fixed.

The naive twin is `fixed_size_nats` in tests/chunking/compressive/test_kernels.py.
"""

import math
from collections.abc import Iterator

import numpy as np

from hcm.chunking.chunk_model import PRIOR_COUNT
from hcm.chunking.compressive.description import Description
from hcm.chunking.lexicon import Lexicon
from hcm.core.alphabet import END
from hcm.core.jit import inline_kernel, lean_kernel

_ROUNDS = 25
_SETTLED = 1e-3  # a round that shortens the description by a smaller share is the last to join
_SLACK = 3.0  # nats that a join may seem to lose and still be tried, as estimates are rough
_GROWTH = 2  # joins per round, as a multiple of the lexicon's size


class Batches:
    """Each round proposes all joins that promise to pay. Its refit deletes what does not."""

    def __init__(self, max_length: int) -> None:
        self._max_length, self._rounds_left, self._before = max_length, _ROUNDS, math.inf

    def propose(self, current: Description) -> Iterator[Description]:
        """Joins; and if they fail, or the search has settled, no change but the deletions."""
        if current.nats > self._before * (1 - _SETTLED):
            self._rounds_left = min(self._rounds_left, 1)
        self._rounds_left, self._before = self._rounds_left - 1, current.nats
        if self._rounds_left > 0:
            yield _with_joins(current, self._max_length)
        if self._rounds_left >= 0:
            yield Description(current.text, current.lexicon, current.counts, current.lattice)

    def refit(self, proposal: Description) -> Description:
        return pruned(proposal)


def pruned(described: Description) -> Description:
    """Fit the counts, delete the chunks whose parts would serve better, and fit again."""
    described.reestimate()
    lexicon, counts = described.lexicon, described.counts.copy()
    kept = np.ones(len(lexicon), dtype=bool)
    order = lexicon.atoms + np.argsort(counts[lexicon.atoms :], kind="stable")
    _delete(counts, counts.sum(), *described.parts(), order, *_entry_nats(described), kept)
    smaller = described.without(kept, counts)
    smaller.reestimate()
    return smaller


def _count_pairs(parse: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The left and right chunks of each pair of neighbours, and how often it occurs."""
    keys = parse[:-1].astype(np.int64) * size + parse[1:]
    keys, counts = np.unique(keys[(parse[:-1] != END) & (parse[1:] != END)], return_counts=True)
    return keys // size, keys % size, counts


def _entry_nats(current: Description) -> tuple[float, float]:
    """What one more chunk of two parts costs, apart from those parts; and each further part.

    One more chunk adds h to the stream's N + Kh and Kh, which costs about h log(1 + N / Kh). With L
    longer chunks and E parts beyond their second, Laplace's rule ends a chunk with probability
    L / (L + E), and goes on with E / (L + E). The lexicon's order says nothing: log L comes back.
    """
    size, total = len(current.lexicon), current.counts.sum()
    longer = size - current.lexicon.atoms + 1
    extra = len(current.parts()[0]) - 2 * longer + 3
    widening = PRIOR_COUNT * math.log1p(total / (PRIOR_COUNT * size))
    return widening + math.log((longer + extra) / longer**2), math.log1p(longer / extra)


def _with_joins(current: Description, max_length: int) -> Description:
    lexicon, parse = current.lexicon, current.parse()
    uses = lexicon.count(parse).astype(float)
    left, right, together = _count_pairs(parse, len(lexicon))
    together = np.where(left == right, np.minimum(together, uses[left] // 2), together)
    likely = np.flatnonzero(
        (together > np.maximum(uses[left] * uses[right] / uses.sum(), 1))
        & (lexicon.lengths[left] + lexicon.lengths[right] <= max_length)
    )
    left, right, together = left[likely], right[likely], together[likely]
    least = _entry_nats(current)[0] - _SLACK
    paying = np.flatnonzero(_join_gains(uses, left, right, together) > least)
    paying = paying[np.argsort(-together[paying], kind="stable")][: _GROWTH * len(lexicon)]
    strings, counts = lexicon.strings, dict.fromkeys(lexicon.strings[lexicon.atoms :], 0.0)
    # The share of each chunk's uses that earlier joins took as their left part, and as their right.
    as_left, as_right, share = [0.0] * len(uses), [0.0] * len(uses), (1 / uses.clip(1)).tolist()
    for a, b, count in zip(*(x[paying].tolist() for x in (left, right, together)), strict=True):
        if (1 - as_right[a]) * (1 - as_left[b]) > 0.5:  # or else they overlap most of this pair
            string = strings[a] + strings[b]
            counts[string] = counts.get(string, 0.0) + count
            as_left[a] += count * share[a]
            as_right[b] += count * share[b]
    start = np.append(np.zeros(lexicon.atoms), list(counts.values()))
    start[: len(uses)] += current.counts * np.maximum(1 - np.add(as_left, as_right), 1 / 8)
    return Description(current.text, Lexicon(lexicon.atoms, counts), start)


def _join_gains(
    uses: np.ndarray, left: np.ndarray, right: np.ndarray, together: np.ndarray
) -> np.ndarray:
    """The nats that the stream saves if each pair becomes one chunk, and is spelled once.

    If ab is used c times, then a and b each lose c uses and get one as a part, and N changes by
    2 - c. So the gain is R(0, c) + R(n_a, 1 - c) + R(n_b, 1 - c), less the cost of that change.
    """
    gains = np.empty(len(left))
    _fill_gains(uses, uses.sum(), left, right, together, gains)
    return gains


@inline_kernel
def _rise(count: float, change: float) -> float:
    """The nats that the stream saves when one chunk's count changes, at a fixed total."""
    after = max(count + change, 0.0)
    return math.lgamma(after + PRIOR_COUNT) - math.lgamma(count + PRIOR_COUNT)


@lean_kernel
def _fill_gains(
    uses: np.ndarray,
    total: float,
    left: np.ndarray,
    right: np.ndarray,
    together: np.ndarray,
    gains: np.ndarray,
) -> None:
    """The loop of `_join_gains`."""
    total += PRIOR_COUNT * (len(uses) - 1)  # `_rise` adds the last
    for i in range(len(gains)):
        count, a, b = together[i], uses[left[i]], uses[right[i]]
        b += (1 - count) * (left[i] == right[i])
        saved = _rise(0.0, count) + _rise(a, 1 - count) + _rise(b, 1 - count)
        gains[i] = saved - _rise(total, 2 - count)


@lean_kernel
def _delete(
    counts: np.ndarray,
    total: float,
    parts: np.ndarray,
    offsets: np.ndarray,
    order: np.ndarray,
    entry: float,
    further: float,
    kept: np.ndarray,
) -> None:
    """Try each chunk in turn, handing the uses of a deleted one to its parts.

    This undoes a join. A chunk with c uses and m parts loses them all, each part gains c - 1, and N
    changes by (c - 1) m - c. Its entry is saved too. A chunk stays for now if a part has just gone.
    """
    atoms = len(counts) - len(order)
    total += PRIOR_COUNT * (len(counts) - 1)
    for chunk in order:
        own = parts[offsets[chunk - atoms] : offsets[chunk - atoms + 1]]
        count, intact = counts[chunk], True
        change = (count - 1) * len(own) - count
        gain = entry + further * (len(own) - 2) + _rise(count, -count) - _rise(total, change)
        for part in own:
            gain += _rise(counts[part], count - 1)
            counts[part] += count - 1
            intact &= kept[part]
        if count < 1 or (gain > 0 and intact):
            kept[chunk], total = False, total + change
        else:
            for part in own:
                counts[part] -= count - 1
