"""Predicting and sampling from the counts of one moment, by the formula of `kneser_ney`.

A context is a node's number. If it was folded (see `counts`), it is ABSENT minus the
position in the text of the only symbol that followed it.
"""

from typing import NamedTuple

import numpy as np

from baselines.ngram.counts import (
    CONTINUED,
    COUNT,
    LENGTH,
    PARENT,
    ROOT,
    SEEN,
    START,
    SUM,
    SYMBOL,
    Counts,
)
from baselines.ngram.kneser_ney import TINY
from hcm.chunking.chain import NOISE
from hcm.core.alphabet import END
from hcm.core.index import ABSENT, find
from hcm.core.jit import inline_kernel, kernel


class Predictor(NamedTuple):
    """Node c's children are `child[row[c]:row[c + 1]]`, once `with_children` has listed them."""

    edges: np.ndarray
    links: np.ndarray
    values: np.ndarray
    text: np.ndarray
    rest: np.ndarray
    smoothing: np.ndarray
    size: int
    row: np.ndarray = np.empty(0, dtype=np.int64)
    child: np.ndarray = np.empty(0, dtype=np.int64)

    @classmethod
    def of(cls, counts: Counts, smoothing: np.ndarray, size: int) -> "Predictor":
        trie = counts.trie
        return cls(trie.edges, *counts.now(), trie.text, trie.rest, smoothing, size)

    def with_children(self) -> "Predictor":
        """Whole distributions and samples need these lists, and surprisal does not."""
        if len(self.row):
            return self
        parent = self.links[START + 1 :, PARENT]
        row = np.append(0, np.bincount(parent, minlength=len(self.links)).cumsum())
        return self._replace(row=row, child=np.argsort(parent, kind="stable") + START + 1)


@inline_kernel
def _column(model: Predictor, level: int) -> int:
    """The top level counts occurrences, and the others the different symbols that came before."""
    return COUNT if level == len(model.smoothing) - 1 else CONTINUED


@inline_kernel
def _spare(model: Predictor, context: int, level: int) -> tuple[float, float]:
    """What a context leaves to the level below, and the denominator."""
    total = seen = 1.0
    if context >= 0:
        total = np.float64(model.values[context, SUM + _column(model, level)])
        seen = np.float64(model.values[context, SUM + SEEN])
    strength = model.smoothing[level, 1] + TINY
    return (strength + model.smoothing[level, 0] * seen) / (total + strength), total + strength


@inline_kernel
def _discounted(model: Predictor, node: int, level: int) -> float:
    """An n-gram's count less its discount. A folded one has occurred once."""
    count = seen = 1.0
    if node >= 0:
        count = np.float64(model.values[node, _column(model, level)])
        seen = np.float64(model.values[node, SEEN])
    return max(count - model.smoothing[level, 0] * seen, 0.0)


@inline_kernel
def _ngram(model: Predictor, context: int, symbol: int) -> int:
    """The context followed by the symbol: a node, a folded n-gram or ABSENT."""
    if context >= 0:
        return find(model.edges, context, symbol)
    return context - 1 if model.text[ABSENT - context] == symbol else ABSENT


@inline_kernel
def _as_context(model: Predictor, ngram: int) -> int:
    """ABSENT if the n-gram is, or if it is folded and nothing followed it."""
    if ngram >= 0 and model.rest[ngram]:
        ngram = ABSENT - model.rest[ngram]
    return ABSENT if ngram < ABSENT and model.text[ABSENT - ngram] == END else ngram


@inline_kernel
def _advance(model: Predictor, path: np.ndarray, depth: int, symbol: int) -> int:
    """Move `path` on by one symbol. Returns how many of its contexts have occurred."""
    known = depth + 1
    for level in range(depth - 1, -1, -1):
        path[level + 1] = _as_context(model, _ngram(model, path[level], symbol))
        if path[level + 1] == ABSENT:
            known = level + 1
    return min(known, len(model.smoothing))


@kernel
def predict(model: Predictor, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The probability of each code. If `rows` has rows, add the whole distributions to them."""
    path, out = np.full(len(model.smoothing) + 1, START), np.empty(len(codes))
    path[0], depth = ROOT, min(len(model.smoothing), 2)
    for t, code in enumerate(codes):
        weight, total = 1 - NOISE, 0.0
        for level in range(depth - 1, -1, -1):
            context = path[level]
            backoff, denominator = _spare(model, context, level)
            ngram = _ngram(model, context, code)
            if ngram != ABSENT:
                total += weight * (_discounted(model, ngram, level) / denominator)
            if len(rows) and context < 0:
                mass = _discounted(model, context, level) / denominator
                rows[t, model.text[ABSENT - context]] += weight * mass
            elif len(rows):
                for node in model.child[model.row[context] : model.row[context + 1]]:
                    mass = _discounted(model, node, level) / denominator
                    rows[t, model.links[node, SYMBOL]] += weight * mass
            weight *= backoff
        rest = (weight + NOISE) / model.size
        for column in range(rows.shape[1]):
            rows[t, column] += rest
        out[t], depth = min(total + rest, 1.0), _advance(model, path, depth, code)
    return out


@inline_kernel
def _pick(model: Predictor, cumulative: np.ndarray, context: int, target: float) -> int:
    """The symbol of the context's child at which their discounted counts reach `target`."""
    low, high = model.row[context], model.row[context + 1] - 1
    target += cumulative[low]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cumulative[middle + 1] <= target else (low, middle)
    return model.links[model.child[low], SYMBOL]


@kernel
def draw(model: Predictor, uniform: np.ndarray) -> np.ndarray:
    """A symbol for each uniform number."""
    order, cumulative = len(model.smoothing), np.zeros(len(model.child) + 1)
    for i, node in enumerate(model.child):
        level = min(model.links[node, LENGTH], order) - 1
        cumulative[i + 1] = cumulative[i] + _discounted(model, node, level)
    path, out = np.full(order + 1, START), np.empty(len(uniform), np.int32)
    path[0], depth = ROOT, min(order, 2)
    for t, left in enumerate(uniform):
        level = depth - 1
        while level >= 0:
            backoff, denominator = _spare(model, path[level], level)
            if left >= backoff:
                break
            left, level = left / backoff, level - 1
        context = path[max(level, 0)]
        if level >= 0 and context < 0:
            out[t] = model.text[ABSENT - context]
        elif level >= 0 and model.row[context] < model.row[context + 1]:
            out[t] = _pick(model, cumulative, context, (left - backoff) * denominator)
        else:
            out[t] = min(int(left * model.size), model.size - 1)
        depth = _advance(model, path, depth, out[t])
    return out
